/* Where a path leads for a watched thread, which may have another root and other mounts than ours.
 * It goes by the mount table and the kernel's caches, so that a dead mount does not hold it up. */
#ifndef WATCH_VIEWPOINT_H
#define WATCH_VIEWPOINT_H

#include "storage/mounts.h"
#include "watch/sighting.h"

/* The mount table of the last thread that was asked about. All zeroes is an empty one. */
struct viewpoint {
    char namespace[32], root[PATH_MAX]; /* as their links in /proc read */
    struct mount_table *table;
    uint64_t stale_at_ns;
};

/* Spells the path as the thread does, with the links on its way resolved where the kernel has them
 * at hand. Returns whether it has found the mount too. */
bool viewpoint_resolve(struct viewpoint *viewpoint, const struct task_files *files,
                       struct whereabouts *whereabouts, uint64_t now_ns, struct mount *mount);
void viewpoint_free(struct viewpoint *viewpoint);

#endif
