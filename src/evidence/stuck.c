#include "evidence/stuck.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"

#define BRIEF_RUN_PATIENCE_NS (300 * NS_PER_MS) /* for a call that took up half of a whole run */
/* A cgroup's limit lets reads run into debt, and then holds them all until it is paid. */
#define CGROUP_PATIENCE_NS (20 * NS_PER_S)
/* One listing may send a request for each name, and a write may wait for a slow reader. */
#define LONG_CALL_PATIENCE_NS (10 * NS_PER_S)
#define HOPELESS_NS (5 * NS_PER_S)      /* even while other calls are answered */
#define FIRST_SEEN_NS (300 * NS_PER_MS) /* how long a call may be out before a poll shows it */

enum {
    HOPELESS_WAITS = 50
};

bool storage_has_recovered(const struct snapshot *now, const struct stalls *stalls)
{
    uint64_t ago_ns = minus(now->frame.elapsed_ns, stalls->first_at_ns + FIRST_SEEN_NS);
    unsigned out = 0;
    bool since_first = false;
    for (const struct thread_sample *worker = now->workers;
         worker < now->workers + now->worker_count; worker++) {
        if (!reason_is_storage(worker->reason) || worker->stalled_ns < stalls->longest_ns)
            continue;
        out++;
        since_first |= worker->stalled_ns >= ago_ns;
    }
    return stalls->count > 0 && !(since_first && out >= stalls->most_calls);
}

/* How long an answer takes: over the whole run, or just now if that is longer. Calls that have long
 * been out are left out, since dead mounts would make them most of it. Where waits were not
 * counted, entries stand in for them. */
static uint64_t usual_wait_ns(const struct snapshot *now, const struct stalls *stalls)
{
    struct period whole = period_until(&now->frame);
    uint64_t out_ns = 0, waits = whole.sum.waits ? whole.sum.waits : whole.sum.entries;
    unsigned working = 0, answered = 0;
    for (const struct thread_sample *worker = now->workers;
         worker < now->workers + now->worker_count; worker++) {
        out_ns = saturating_add(out_ns, worker->stalled_ns);
        bool works = worker->stalled_ns > 0 ||
                     (worker->attached && worker->activity == WALKTOP_ACTIVITY_WORK);
        working += works;
        answered += works && worker->stalled_ns < BRIEF_RUN_PATIENCE_NS;
    }
    out_ns = max_u64(out_ns, period_storage_ns(&stalls->silence));
    double overall_ns = ratio(minus(period_storage_ns(&whole), out_ns), waits);
    double lately_ns = stalls->unit_ns * ratio(answered, working);
    return (uint64_t)fmin(fmax(fmax(overall_ns, lately_ns), 0), (double)LONGEST_RUN_NS / 64);
}

uint64_t stuck_patience_ns(const struct run *run, const struct evidence *evidence)
{
    const struct snapshot *now = &run->now;
    const struct stalls *stalls = &evidence->stalls;
    if (evidence->throttling.used_up)
        return CGROUP_PATIENCE_NS;
    uint64_t least_ns =
        now->ending == ENDING_NONE
            ? STUCK_AFTER_NS
            : clamp_u64(now->frame.elapsed_ns / 2, BRIEF_RUN_PATIENCE_NS, STUCK_AFTER_NS);
    uint64_t survived_ns = stalls->bursty                       ? (uint64_t)stalls->cycle_ns
                           : storage_has_recovered(now, stalls) ? stalls->longest_ns
                                                                : 0;
    return max_u64(max_u64(least_ns, min_u64(2 * survived_ns, HOPELESS_NS)),
                   STUCK_AFTER_WAITS * usual_wait_ns(now, stalls));
}

/* Once the run has ended, a long listing has been given up on like any other call. */
bool thread_is_stuck(const struct run *run, const struct thread_sample *thread)
{
    bool may_take_long = thread->reason == WALKTOP_REASON_STORAGE_WRITE ||
                         (thread->call == CALL_LIST && run->now.ending == ENDING_NONE);
    return reason_is_storage(thread->reason) && thread->stalled_ns > 0 &&
           thread->stalled_ns >=
               max_u64(run->stuck_after_ns, may_take_long * LONG_CALL_PATIENCE_NS);
}

struct stuck_calls stuck_calls_of(const struct run *run)
{
    struct stuck_calls stuck = {0};
    for (const struct thread_sample *worker = run->now.workers;
         worker < run->now.workers + run->now.worker_count; worker++) {
        if (!thread_is_stuck(run, worker))
            continue;
        stuck.count++;
        if (!stuck.oldest || worker->stalled_ns > stuck.oldest->stalled_ns)
            stuck.oldest = worker;
    }
    return stuck;
}

bool run_is_stuck(const struct run *run, const struct evidence *evidence)
{
    const struct snapshot *now = &run->now;
    const struct thread_sample *oldest = stuck_calls_of(run).oldest;
    uint64_t silent_ns = evidence->stalls.silence.duration_ns;
    bool ended = now->ending != ENDING_NONE;
    bool stands_still = stalls_silence_is_long(&evidence->stalls) && silent_ns >= FIRST_SEEN_NS;
    if (!oldest) /* the call is gone if the run was ended by killing its thread */
        return ended && stands_still && silent_ns >= run->stuck_after_ns;
    /* A thread that counts no entries shows no progress, however many of its calls return. */
    bool counts = measured(&run->conditions, MEASURED_TREE) || now->frame.sum.entries > 0;
    return stands_still ||
           (counts &&
            ((ended && 4 * oldest->stalled_ns >= now->frame.elapsed_ns) ||
             oldest->stalled_ns >=
                 max_u64(HOPELESS_NS, HOPELESS_WAITS * usual_wait_ns(now, &evidence->stalls))));
}
