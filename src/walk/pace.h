/* The rate cap: gives out permits for file-system calls, evenly spaced, first come first served.
 *
 * Nothing is booked ahead. The next permit is always one interval after the last, so a new cap acts
 * at once and a worker that leaves the line wastes nothing. Only the first in line keeps a timer.
 *
 * Threads wake late and calls take uneven times, so permits that were missed in the last 30 ms may
 * still be taken: a second holds at most 3% more than the cap, and one call. A longer silence, such
 * as the time before the start or a pause, saves up no permits.
 *
 * A call may also be made on credit, with no permit. It adds to `owed`, and the next permit comes
 * one interval later for it. */
#ifndef WALK_PACE_H
#define WALK_PACE_H

#include <pthread.h>

#include "base/published.h"
#include "walk/kernel.h"

struct pace_waiter {
    struct pace_waiter *next;
    struct bell *bell;
    atomic_bool waiting;
};

struct pace {
    _Alignas(CACHE_LINE) published interval_ns; /* 0 for no cap; see pace_wake */
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    struct pace_waiter *first, *last;
    uint64_t permit_ns; /* when the last permit was due */
    uint64_t given_ns;  /* and when it was given */
    uint64_t known_interval_ns;
    published owed; /* any thread may add to it, without the lock */
};

/* Gives every permit that is due at `now_ns`. With `join`, the waiter first gets in line. It has
 * had its permit once it is no longer `waiting`; until then, it waits for its bell or for the time
 * returned, and calls again. */
uint64_t pace_advance(struct pace *pace, struct pace_waiter *waiter, bool join, uint64_t now_ns);
/* Wakes the first in line if the interval has changed, so that it sets its timer again. */
void pace_wake(struct pace *pace);
void pace_leave(struct pace *pace, struct pace_waiter *waiter);

#endif
