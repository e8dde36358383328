/* bystander DIR SECONDS GAP_MS: looks for a new name in DIR again and again, which only the server
 * can deny. It makes uneven pauses of that mean, and prints each answer's time in milliseconds. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/random.h"

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: bystander DIR SECONDS GAP_MS\n");
        return 2;
    }
    uint64_t seed = monotonic_ns(), end_ns = seed + (uint64_t)(strtod(argv[2], NULL) * NS_PER_S);
    setlinebuf(stdout);
    double gap_ns = strtod(argv[3], NULL) * NS_PER_MS;
    for (uint64_t start_ns; (start_ns = monotonic_ns()) < end_ns;) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/absent.%llu", argv[1], (unsigned long long)start_ns);
        if (stat(path, &status) == 0 || errno != ENOENT) {
            perror(argv[1]);
            return 1;
        }
        printf("%.3f\n", (double)(monotonic_ns() - start_ns) / NS_PER_MS);
        struct timespec pause = timespec_of((uint64_t)(gap_ns * random_below(&seed, 2000) / 1000));
        nanosleep(&pause, NULL);
    }
    return 0;
}
