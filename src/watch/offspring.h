/* This process's own children, while it runs a program. They are the program, the orphans that it
 * has left, and others that are no part of it: our helpers, and any that a shell handed down.
 *
 * Only offspring_each_orphan is safe from more than one thread. */
#ifndef WATCH_OFFSPRING_H
#define WATCH_OFFSPRING_H

#include <stddef.h>

#include "watch/proc.h"

/* As fork. The helper has every signal blocked, and of our descriptors only those that are listed.
 */
pid_t offspring_fork_helper(const int *descriptors, size_t count);
/* Kills and reaps it, unless it has been reaped. */
void offspring_end_helper(pid_t helper);

/* From now on, descendants whose parent ends become our children. Call it before the program
 * starts. */
void offspring_adopt_orphans(void);
/* Visits the children that belong to the program, its first process included. */
void offspring_each_orphan(proc_visitor *visit, void *context);
/* Reaps the children that have ended, up to `spared` if that is one of them. */
void offspring_reap(pid_t spared);

#endif
