/* Keeps a dead mount from holding up the rest of the walk. Both functions are the conductor's. */
#ifndef WALK_RESCUE_H
#define WALK_RESCUE_H

#include "walk/state.h"

#define RESCUE_PERIOD_NS (50 * NS_PER_MS)

/* Every RESCUE_PERIOD_NS: queues the work of stuck workers, and sets the pool's `substitutes`. */
void rescue_stuck_workers(struct walktop_walk *walk);
/* At the end: sends the results of all workers that are still in a call. */
void rescue_results(struct walktop_walk *walk);

#endif
