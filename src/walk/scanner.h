/* Does the work that a worker has claimed: the roots, some directories, or a slice of names. */
#ifndef WALK_SCANNER_H
#define WALK_SCANNER_H

#include "walk/worker.h"

/* If the worker must yield, this hands back what is left of the claim and returns early. */
void scanner_scan(struct worker *worker, const struct claim *claim);
/* Queues all that the worker has not begun. For another thread, while the worker is in a call. */
void scanner_give_up(struct worker *worker);
/* Frees all that waits in the queue of a walk whose threads have gone. */
void scanner_discard_queue(struct walktop_walk *walk);

#endif
