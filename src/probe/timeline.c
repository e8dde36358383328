#include "probe/timeline.h"

#include <signal.h>

void timeline_start(struct timeline *timeline)
{
    publish(&timeline->origin_ns, monotonic_ns());
    publish(&timeline->horizon_ns, UINT64_MAX);
}

static bool was_stopped(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

uint64_t timeline_past_horizon_ns(const struct timeline *timeline)
{
    uint64_t horizon = peek(&timeline->horizon_ns);
    bool held = atomic_load(&timeline->paused) || was_stopped();
    uint64_t origin = peek(&timeline->origin_ns);
    uint64_t now = minus(monotonic_ns(), origin);
    return held ? min_u64(now, horizon) : now;
}

/* Must come before the hold is lifted, so that no reader sees the gap. */
static void cut_gap(struct timeline *timeline)
{
    uint64_t now = monotonic_ns() - peek(&timeline->origin_ns);
    publish_add(&timeline->origin_ns, minus(now, peek(&timeline->horizon_ns)));
}

void timeline_set_paused(struct timeline *timeline, bool paused)
{
    if (paused == atomic_load(&timeline->paused))
        return;
    if (paused)
        publish(&timeline->horizon_ns, timeline_now_ns(timeline));
    else
        cut_gap(timeline);
    atomic_store(&timeline->paused, paused);
    if (!paused)
        publish(&timeline->horizon_ns, UINT64_MAX);
}

bool timeline_heartbeat(struct timeline *timeline, uint64_t period_ns)
{
    bool stopped = was_stopped();
    if (stopped) {
        cut_gap(timeline);
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGCONT);
        sigtimedwait(&wanted, NULL, &(struct timespec){0});
    }
    if (!atomic_load(&timeline->paused))
        publish(&timeline->horizon_ns, timeline_now_ns(timeline) + period_ns);
    return stopped;
}
