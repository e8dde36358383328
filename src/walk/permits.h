/* The rate cap, as a worker meets it: it takes a permit before each file-system call. */
#ifndef WALK_PERMITS_H
#define WALK_PERMITS_H

#include "walk/worker.h"

/* Whether the caller can hand back its work at this point. */
enum yielding {
    NO_YIELD,
    MAY_YIELD
};

static inline bool is_capped(const struct worker *worker)
{
    return peek(&worker->walk->pace.interval_ns) != 0;
}

/* The slow paths of the two functions below. */
bool permit_await(struct worker *worker, enum yielding yielding);
bool permit_await_in_listing(struct worker *worker, enum call_kind kind);

/* Returns false, without a permit, if the worker may yield and must. */
static inline bool take_permit(struct worker *worker, enum yielding yielding)
{
    return !(yielding == MAY_YIELD && worker_must_yield(worker)) &&
           (!is_capped(worker) || permit_await(worker, yielding));
}

/* As with MAY_YIELD, for a listing call in the visit's directory or a stat of a name that it gave.
 * The permit may be given on credit. */
static inline bool take_permit_in_listing(struct worker *worker, enum call_kind kind)
{
    return !worker_must_yield(worker) &&
           (!is_capped(worker) || permit_await_in_listing(worker, kind));
}

/* Gives credit to the visit's next stats, whose attributes have just been fetched. */
void permit_expect_local_stats(struct worker *worker);

#endif
