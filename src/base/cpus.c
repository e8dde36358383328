#include "base/cpus.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/kernel_files.h"

static double quota_of(const struct cgroup *group, struct buffer *buffer)
{
    const char *text = kernel_file_read(buffer, "%s/%s", group->folder,
                                        group->v1 ? "cpu.cfs_quota_us" : "cpu.max");
    uint64_t quota = leading_number(text);
    if (!text || !quota)
        return INFINITY;
    uint64_t period =
        leading_number(group->v1 ? kernel_file_read(buffer, "%s/cpu.cfs_period_us", group->folder)
                                 : strchr(text, ' '));
    return period ? (double)quota / (double)period : INFINITY;
}

double cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file)
{
    struct cgroup group;
    struct buffer buffer = {0};
    double tightest = INFINITY;
    for (bool more = cgroup_find(&group, "cpu", cgroup_file, mountinfo_file); more;
         more = cgroup_go_up(&group))
        tightest = fmin(tightest, quota_of(&group, &buffer));
    buffer_free(&buffer);
    return tightest;
}

void cpu_mask_add_thread(struct cpu_mask *mask, pid_t tid)
{
    struct cpu_mask allowed;
    if (sched_getaffinity(tid, sizeof allowed, allowed.parts) == 0)
        CPU_OR_S(sizeof allowed, mask->parts, mask->parts, allowed.parts);
}

double cpu_mask_usable(const struct cpu_mask *mask, pid_t pid)
{
    return fmin(CPU_COUNT_S(sizeof *mask, mask->parts),
                cgroup_cpu_quota(proc_path(pid, "cgroup").text, "/proc/self/mountinfo"));
}

double usable_cpus(void)
{
    struct cpu_mask mask = {0};
    cpu_mask_add_thread(&mask, 0);
    double cpus = cpu_mask_usable(&mask, 0);
    return cpus > 0 ? cpus : (double)sysconf(_SC_NPROCESSORS_ONLN);
}
