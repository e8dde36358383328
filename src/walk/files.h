/* Stats, reads and counts the entries of a directory that are not directories themselves. */
#ifndef WALK_FILES_H
#define WALK_FILES_H

#include "walk/worker.h"

/* Examines the visit's names, or queues them for all workers if that is slow. `backlog` is where
 * the names came from, or NULL if this visit listed them. */
void files_examine(struct worker *worker, struct backlog *backlog);
/* Counts the visit's own entry, which is `path` in `parent`. That entry can be a file, if it is a
 * root or has replaced a directory, and is then read like any other. */
void files_count_own(struct worker *worker, int parent, const char *path,
                     const struct stat *status);

#endif
