#ifndef BASE_CPUS_H
#define BASE_CPUS_H

/* The CPUs that this process may use: its affinity, or its cgroup's quota if that is less. */
double usable_cpus(void);

/* The tightest CPU quota of a cgroup and its ancestors, v1 or v2, in CPUs; INFINITY if there is
 * none. The arguments name files laid out as /proc/self/cgroup and /proc/self/mountinfo. */
double cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file);

#endif
