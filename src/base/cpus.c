#include "base/cpus.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_CPUS = 8192 /* the kernel's own limit */
};

struct membership {
    bool v1;
    char group[PATH_MAX];
};

static bool has_cpu_controller(char *list)
{
    for (const char *name; (name = strsep(&list, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* The controller is in one hierarchy at a time, and a v1 line that names it rules out v2. */
static bool find_membership(const char *cgroup_file, struct membership *found)
{
    FILE *file = fopen(cgroup_file, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    while (!found->v1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        bool v2 = !*controllers;
        found->v1 = has_cpu_controller(controllers);
        if (found->v1 || v2)
            snprintf(found->group, sizeof found->group, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
    return *found->group;
}

/* Finds the group's folder, and returns the length of the mount point in it, or 0. A container
 * often mounts only its own part of the hierarchy, which mountinfo gives as the mount's root. */
static size_t find_folder(const char *mountinfo_file, const struct membership *member, char *folder)
{
    FILE *file = fopen(mountinfo_file, "re");
    if (!file)
        return 0;
    size_t top = 0, capacity = 0;
    char *line = NULL;
    while (!top && getline(&line, &capacity, file) > 0) {
        char root[1024], point[1024], type[16], options[256];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
            strcmp(type, member->v1 ? "cgroup" : "cgroup2") != 0 ||
            (member->v1 && !has_cpu_controller(options)) ||
            sscanf(line, "%*s %*s %*s %1023s %1023s", root, point) != 2)
            continue;
        size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
        if (strncmp(member->group, root, shared) == 0 &&
            snprintf(folder, PATH_MAX, "%s%s", point, member->group + shared) < PATH_MAX)
            top = strlen(point);
    }
    free(line);
    fclose(file);
    return top;
}

/* Reads up to two numbers; "max" and a missing file both give zeroes. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX + 32], text[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file))
            *text = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static double quota_of(const char *folder, bool v1)
{
    long long quota[2], period[2];
    read_numbers(folder, v1 ? "cpu.cfs_quota_us" : "cpu.max", quota);
    if (quota[0] <= 0)
        return INFINITY;
    period[0] = quota[1];
    if (v1)
        read_numbers(folder, "cpu.cfs_period_us", period);
    return period[0] > 0 ? (double)quota[0] / (double)period[0] : INFINITY;
}

double cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file)
{
    struct membership member = {0};
    char folder[PATH_MAX];
    if (!find_membership(cgroup_file, &member))
        return INFINITY;
    size_t top = find_folder(mountinfo_file, &member, folder);
    if (!top)
        return INFINITY;
    double tightest = quota_of(folder, member.v1);
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        tightest = fmin(tightest, quota_of(folder, member.v1));
    }
    return tightest;
}

double usable_cpus(void)
{
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    long count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                     ? CPU_COUNT_S(sizeof allowed, allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return fmin((double)count, cgroup_cpu_quota("/proc/self/cgroup", "/proc/self/mountinfo"));
}
