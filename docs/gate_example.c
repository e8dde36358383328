/* Adds up the sizes of the files named on standard input, with as many threads as pay. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <walktop/gate.h>

static _Atomic long long total;

static void *work(void *gate)
{
    for (char path[PATH_MAX]; fgets(path, sizeof path, stdin);) {
        struct stat status;
        path[strcspn(path, "\n")] = '\0';
        walktop_gate_enter(gate);
        int error = lstat(path, &status);
        walktop_gate_leave(gate, 1);
        total += error ? 0 : status.st_size;
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[128];
    struct walktop_gate *gate = walktop_gate_create("Sizes", 128);
    if (!gate)
        return 1;
    walktop_gate_listen(gate); /* for walktop --attach; it works without */
    int count = 0;
    while (count < 128 && pthread_create(&threads[count], NULL, work, gate) == 0)
        count++;
    while (count > 0)
        pthread_join(threads[--count], NULL);
    walktop_gate_destroy(gate);
    printf("%lld bytes\n", total);
}
