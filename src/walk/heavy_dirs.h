/* The merger's table of heavy directories.
 *
 * Sums are made in the directories themselves: each adds its own to its parent's when it is
 * finished. If that sum is heavy compared with the walk's totals so far, the directory is offered
 * here by its path. The totals only grow, so no directory that is heavy at the end is missed. A
 * finished sum does not depend on other rows, so any row can be dropped at any time. Unfinished
 * directories are offered now and then with what they have so far. */
#ifndef WALK_HEAVY_DIRS_H
#define WALK_HEAVY_DIRS_H

#include "model/directories.h"

struct heavy_dirs {
    struct directories directories;
    /* In a shared walk, a directory may be finished several times over, a part each time. */
    bool in_parts;
    struct cost finished[MAX_DIRECTORIES];
    /* A row's index plus one, or 0 for none. The last `first_child` is that of the roots. */
    uint16_t first_child[MAX_DIRECTORIES + 1], next_sibling[MAX_DIRECTORIES];
};

/* What a directory must exceed, in any one figure, to be heavy. */
struct cost heavy_threshold(struct cost totals);

static inline bool is_heavy(struct cost cost, struct cost threshold)
{
    return cost.entries > threshold.entries || cost.bytes > threshold.bytes ||
           cost.work_ns > threshold.work_ns;
}

/* `path` has `length` bytes, and leads from the root to the directory. */
void heavy_dirs_offer(struct heavy_dirs *heavy, unsigned root, const char *path, size_t length,
                      struct cost cost, bool finished, struct cost threshold);
/* Raises each unfinished row to the sum of its children, so that the table can be shown. */
void heavy_dirs_reconcile(struct heavy_dirs *heavy);
/* Keeps only what is finished and heavy. */
void heavy_dirs_finish(struct heavy_dirs *heavy, struct cost threshold);
void heavy_dirs_clear(struct heavy_dirs *heavy);

#endif
