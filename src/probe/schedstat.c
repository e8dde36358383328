/* What the kernel's scheduler knows of a thread. */
#include "probe/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool read_text(int descriptor, char *text, size_t size)
{
    ssize_t length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, 0);
    if (length <= 0)
        return false;
    text[length] = '\0';
    return true;
}

static int open_task_file(pid_t thread, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", (int)thread, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int schedstat_open(void)
{
    int descriptor = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    struct rlimit limit;
    if (descriptor >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        (rlim_t)descriptor >= limit.rlim_cur / 2) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool schedstat_read_delay(int descriptor, uint64_t *delay_ns)
{
    /* Time on a CPU, time in the run queue, timeslices; "0 0 0" if accounting is off. */
    char text[72];
    if (!read_text(descriptor, text, sizeof text))
        return false;
    char *rest = text + strcspn(text, " ");
    *delay_ns = strtoull(rest, &rest, 10);
    return strtoull(rest, NULL, 10) > 0;
}

bool thread_read_delay(pid_t thread, uint64_t *delay_ns)
{
    int descriptor = open_task_file(thread, "schedstat");
    if (descriptor < 0)
        return false;
    bool known = schedstat_read_delay(descriptor, delay_ns);
    close(descriptor);
    return known;
}

enum thread_state thread_read_state(pid_t thread)
{
    int descriptor = open_task_file(thread, "stat");
    if (descriptor < 0)
        return THREAD_UNKNOWN;
    /* "PID (NAME) STATE ...", where the name may hold anything, and only numbers follow. */
    char text[96];
    const char *name_end = read_text(descriptor, text, sizeof text) ? strrchr(text, ')') : NULL;
    close(descriptor);
    if (!name_end || !name_end[1])
        return THREAD_UNKNOWN;
    /* Lustre waits in I, which is D without counting towards the load. */
    return name_end[2] && strchr("SDI", name_end[2]) ? THREAD_ASLEEP : THREAD_RUNNABLE;
}
