#include "watch/offspring.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"

/* A process has one set of children, so this is static. The lock is held over a helper's fork, or
 * the sampler could meet the helper before it is listed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pid_list unrelated;

static void close_all_but(const int *descriptors, size_t count)
{
    char status[1024]; /* the size of the table comes before anything that is long */
    proc_read(AT_FDCWD, 0, "/proc/self/status", status, sizeof status);
    for (int descriptor = (int)proc_labelled(status, "\nFDSize:"); descriptor-- > 0;) {
        bool kept = false;
        for (size_t i = 0; i < count; i++)
            kept |= descriptors[i] == descriptor;
        if (!kept)
            close(descriptor);
    }
}

pid_t offspring_fork_helper(const int *descriptors, size_t count)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&lock);
    pid_t helper = fork();
    if (helper > 0)
        pid_list_add(&unrelated, helper);
    pthread_mutex_unlock(&lock);
    if (helper == 0)
        close_all_but(descriptors, count);
    else
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return helper;
}

static void reap(pid_t child)
{
    waitpid(child, NULL, 0);
    pthread_mutex_lock(&lock);
    pid_t *listed = pid_list_find(&unrelated, child);
    if (listed)
        *listed = pid_list_items(&unrelated)[--unrelated.count];
    pthread_mutex_unlock(&lock);
}

void offspring_end_helper(pid_t helper)
{
    if (pid_list_find(&unrelated, helper) && kill(helper, SIGKILL) == 0)
        reap(helper);
}

/* The kernel gives orphans to the first thread. */
static void each_child(proc_visitor *visit, void *context)
{
    int process = proc_open(getpid());
    proc_each_child(process, getpid(), visit, context);
    close(process);
}

void offspring_adopt_orphans(void)
{
    each_child(pid_list_add, &unrelated);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void offspring_each_orphan(proc_visitor *visit, void *context)
{
    struct pid_list children = {0};
    each_child(pid_list_add, &children);
    for (size_t i = 0; i < children.count; i++) {
        pid_t child = pid_list_items(&children)[i];
        pthread_mutex_lock(&lock);
        bool related = !pid_list_find(&unrelated, child);
        pthread_mutex_unlock(&lock);
        if (related)
            visit(context, child);
    }
    buffer_free(&children.memory);
}

void offspring_reap(pid_t spared)
{
    for (;;) {
        siginfo_t ended = {0};
        waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (!ended.si_pid || ended.si_pid == spared)
            return;
        reap(ended.si_pid);
    }
}
