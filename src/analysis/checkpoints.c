#include "analysis/checkpoints.h"

#include "analysis/history.h"
#include "base/common.h"

#define GAP_NS (RECENT_NS / (CHECKPOINT_COUNT - 2))

static uint64_t total_wall_ns(const struct thread_sample *threads, unsigned count)
{
    uint64_t wall_ns = 0;
    for (unsigned i = 0; i < count; i++)
        wall_ns += threads[i].breakdown.attribution.wall_ns;
    return wall_ns;
}

void checkpoints_feed(struct checkpoints *checkpoints, const struct snapshot *snapshot)
{
    uint64_t now_ns = snapshot->frame.elapsed_ns;
    uint64_t wall_ns = total_wall_ns(snapshot->workers, snapshot->worker_count);
    if (wall_ns == checkpoints->wall_ns && wall_ns < snapshot->frame.sum.attribution.wall_ns)
        return; /* the frame has moved on without the threads */
    checkpoints->wall_ns = wall_ns;
    checkpoints->sampled_ns = now_ns;
    if (minus(now_ns, checkpoints->taken_ns) < GAP_NS)
        return;

    struct checkpoint *next = &checkpoints->ring[checkpoints->taken++ % CHECKPOINT_COUNT];
    next->at_ns = checkpoints->taken_ns = now_ns;
    next->worker_count = snapshot->worker_count;
    next->helper_count = snapshot->helper_count;
    for (unsigned i = 0; i < next->worker_count; i++)
        next->workers[i] = snapshot->workers[i].breakdown;
    for (unsigned i = 0; i < next->helper_count; i++)
        next->helpers[i] = snapshot->helpers[i].breakdown;
}

const struct checkpoint *checkpoints_start(const struct checkpoints *checkpoints,
                                           enum window window)
{
    if (window == WINDOW_WHOLE)
        return NULL;
    for (uint64_t age = 1; age <= min_u64(checkpoints->taken, CHECKPOINT_COUNT); age++) {
        const struct checkpoint *past =
            &checkpoints->ring[(checkpoints->taken - age) % CHECKPOINT_COUNT];
        if (past->at_ns + RECENT_NS - GAP_NS / 2 <= checkpoints->sampled_ns)
            return past;
    }
    return NULL;
}
