/* What the kernel's scheduler knows of a thread. */
#ifndef PROBE_SCHEDSTAT_H
#define PROBE_SCHEDSTAT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A descriptor for the calling thread, or -1 if the kernel keeps no such figures. Takes none from
 * the upper half of the descriptor limit: the program's own work comes first. */
int schedstat_open(void);
/* Total time in the run queue, cgroup throttling included, up to when the thread last got a CPU. */
bool schedstat_read_delay(int descriptor, uint64_t *delay_ns);

/* The same for another thread of this process. */
bool task_read_delay(pid_t thread, uint64_t *delay_ns);

enum task_state {
    TASK_UNKNOWN,
    TASK_RUNNABLE,
    TASK_ASLEEP
};

enum task_state task_read_state(pid_t thread);

#endif
