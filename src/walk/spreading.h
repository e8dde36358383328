/* Decides whether a directory stays with the worker that opened it, even though it is large or slow
 * enough to be spread over all the workers. */
#ifndef WALK_SPREADING_H
#define WALK_SPREADING_H

#include "walk/permits.h"

/* For the visit that has just opened its directory. */
void spreading_begin(struct worker *worker);
/* Takes note of a run of stats, which each blocked for `stat_ns` on average. `backlog` is where
 * their names came from, or NULL. The visit's `stats_wait` must be that of this run. */
void spreading_note_run(struct worker *worker, const struct backlog *backlog, uint64_t stat_ns);

/* Under a cap, stats that are made on credit must not wait in the queue: see permits.c. */
static inline bool spreading_is_barred(const struct worker *worker)
{
    return worker->visit.stays || (worker->visit.paced.trusted_stats > 0 && is_capped(worker));
}

/* Whether the remainder of the listing should go to the queue. */
static inline bool spreading_hands_on_listing(const struct worker *worker)
{
    return worker->visit.listed_enough &&
           (worker->visit.many_subdirs || !spreading_is_barred(worker));
}

#endif
