/* A clock that stands still while the work is paused or the process is stopped. All probes of a
 * profiler share one, so even a thread that is stuck in a system call stops its clock.
 *
 * Any thread may read it. One thread, the poller, controls it. */
#ifndef PROBE_TIMELINE_H
#define PROBE_TIMELINE_H

#include "base/clock.h"
#include "base/published.h"

struct timeline {
    published origin_ns;
    published horizon_ns; /* up to here a reading needs no second look */
    atomic_bool paused;
};

void timeline_start(struct timeline *timeline);
uint64_t timeline_past_horizon_ns(const struct timeline *timeline);

static inline uint64_t timeline_now_ns(const struct timeline *timeline)
{
    uint64_t horizon = peek(&timeline->horizon_ns);
    uint64_t origin = peek(&timeline->origin_ns);
    uint64_t now = minus(monotonic_ns(), origin);
    return now <= horizon ? now : timeline_past_horizon_ns(timeline);
}

void timeline_set_paused(struct timeline *timeline, bool paused);

/* SIGSTOP cannot be caught, and workers wake from it before the poller does. So the poller promises
 * to call again within `period_ns`; a reader that finds the promise broken and SIGCONT pending
 * holds the clock there, and the next call cuts the gap out. SIGCONT must be blocked in every
 * thread. Takes the signal, and returns whether there was one. */
bool timeline_heartbeat(struct timeline *timeline, uint64_t period_ns);

#endif
