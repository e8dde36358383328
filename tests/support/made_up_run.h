/* Runs that never happened, for drawing any state without threads or storage. */
#ifndef SUPPORT_MADE_UP_RUN_H
#define SUPPORT_MADE_UP_RUN_H

#include "analysis/run.h"

/* A walk of /mnt/projects on a server with 16 slots, each good for 500 entries a second. Workers
 * spend 90% of their time at work, 6% starved, 2% on the lock and 1.5% sending. */
struct run *made_up_run(void);
/* From now on its mount has NFS counters and a response time, and another mount has neither. */
void made_up_mounts(struct run *run);
/* Goes on for `seconds`, in polls of 100 ms. */
void made_up_walk(struct run *run, unsigned workers, unsigned chunk, double seconds);
/* Adds a finished tuning that recommends 16 workers and chunk 4, and three of auto's decisions. */
void made_up_steering(struct run *run);
/* Puts `bytes` in every name, path and caption. */
void made_up_names(struct run *run, const char *bytes);
/* Turns the walk so far into a program that is watched, with a main thread and a pool. */
void made_up_watching(struct run *run);

/* Makes that the only other tool which counts as installed. */
void made_up_tool(const char *name);

#endif
