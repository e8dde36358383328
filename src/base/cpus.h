#ifndef BASE_CPUS_H
#define BASE_CPUS_H

#include <sched.h>

enum {
    MOST_KERNEL_CPUS = 8192
};

/* All zeroes is an empty one. */
struct cpu_mask {
    cpu_set_t parts[MOST_KERNEL_CPUS / CPU_SETSIZE];
};

/* Adds those on which a thread may run; with 0, the calling one. */
void cpu_mask_add_thread(struct cpu_mask *mask, pid_t tid);
/* How many of them process `pid` may use: all, or its cgroup's quota if that is less. */
double cpu_mask_usable(const struct cpu_mask *mask, pid_t pid);
/* The same for the calling thread. */
double usable_cpus(void);

/* The tightest CPU quota of a cgroup and its ancestors, v1 or v2, in CPUs; INFINITY if there is
 * none. The arguments name files laid out as /proc/self/cgroup and /proc/self/mountinfo. */
double cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file);

#endif
