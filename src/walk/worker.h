/* One worker's loop: claim, scan, send; and sleep while retired or paused. */
#ifndef WALK_WORKER_H
#define WALK_WORKER_H

#include <walktop/walk.h>

struct worker;

/* Returns NULL if memory runs out. */
struct worker *worker_create(struct walktop_walk *walk, unsigned id);
void worker_destroy(struct worker *worker);
struct walktop_walk *worker_walk(const struct worker *worker);

/* Returns when the walk is ending. */
void worker_run(struct worker *worker);
/* Wakes the worker if it sleeps and the pool's settings concern it. */
void worker_rouse(struct worker *worker);

#endif
