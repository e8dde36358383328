/* One look at one thread of another process. It reads only what the kernel already knows, and
 * neither stops nor signals the thread. */
#ifndef WATCH_SIGHTING_H
#define WATCH_SIGHTING_H

#include <limits.h>

#include "watch/proc.h"
#include "watch/sleep.h"

/* The two files that every look reads are kept open if descriptors can be spared; else -1. */
struct task_files {
    int process; /* borrowed */
    pid_t tid;
    int schedstat, syscall;
};

struct task_files task_files_open(int process, pid_t tid, bool keep_open);
void task_files_close(struct task_files *files);

enum sighted {
    SIGHTED_GONE,
    SIGHTED_ZOMBIE, /* it has ended, but its last figures are still there */
    SIGHTED_RUNNABLE,
    SIGHTED_ASLEEP
};

struct sighting {
    uint64_t at_ns; /* from before anything was read */
    enum sighted state;
    enum sleep sleep;
    uint64_t cpu_ns, run_queue_ns, timeslices; /* over its life, as schedstat has them */
    unsigned caveats;

    enum operand operand;
    uint64_t arguments[2];
};

struct sighting sighting_take(const struct task_files *files, uint64_t now_ns);

struct whereabouts {
    char path[2 * PATH_MAX];
    bool from_descriptor; /* the path begins with what a descriptor's link reads */
    int mount_id;         /* if a descriptor proves it; else -1 */
};

/* Finds the path that the call acts on. The sighting must be fresh. False if it cannot be told. */
bool sighting_locate(const struct task_files *files, const struct sighting *sighting,
                     struct whereabouts *whereabouts);

struct switches {
    uint64_t voluntary, forced;
};

/* The figures that cost more to read; `inner_id` is the one that the thread itself knows. Returns
 * false, and changes nothing, if it has gone. */
bool task_read_status(const struct task_files *files, char name[COMM_SIZE],
                      struct switches *switches, unsigned *inner_id);

#endif
