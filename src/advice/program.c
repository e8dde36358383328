#include "advice/program.h"

#include "base/common.h"
#include "base/format.h"

#define HELPER_SHARE 0.05    /* of the busiest thread's work, under which a thread is a helper */
#define SOME_WORK 0.25       /* threads, from which the program has work of its own */
#define ONE_THREAD_SHARE 0.9 /* of all the work */

/* One lock lets about one thread compute, while many that have work wait for it. */
#define LOCKED_CPUS_LOW 0.5
#define LOCKED_CPUS_HIGH 1.5
#define LOCKED_WAITERS 2.0 /* for each thread that computes or waits on storage */

static uint64_t own_work_ns(const struct breakdown *sum)
{
    return sum->cpu_ns + period_storage_ns(&(struct period){.sum = *sum});
}

static uint64_t most_work_ns(const struct snapshot *now)
{
    uint64_t most_ns = 0;
    for (unsigned i = 0; i < now->worker_count; i++)
        if (now->workers[i].id)
            most_ns = max_u64(most_ns, own_work_ns(&now->workers[i].breakdown));
    return most_ns;
}

bool program_has_one_worker(const struct snapshot *now)
{
    return ratio(most_work_ns(now), own_work_ns(&now->frame.sum)) >= ONE_THREAD_SHARE;
}

/* Takes out of each kind of sleep the part that has been the helpers', over the whole run. */
static void leave_out_helpers(const struct snapshot *now, struct period *period)
{
    double least_ns = HELPER_SHARE * (double)most_work_ns(now);
    struct breakdown all = {0}, working = {0};
    for (unsigned i = 0; i < now->worker_count; i++) {
        const struct breakdown *thread = &now->workers[i].breakdown;
        breakdown_add(&all, thread);
        if ((double)own_work_ns(thread) >= least_ns)
            breakdown_add(&working, thread);
    }
    for (enum walktop_reason reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        if (!reason_is_storage(reason) && reason != WALKTOP_REASON_SCHEDULER)
            period->sum.park_ns[reason] =
                (uint64_t)((double)period->sum.park_ns[reason] *
                           ratio(working.park_ns[reason], all.park_ns[reason] + 1));
}

struct finding program_finding(const struct run *run, struct finding finding)
{
    struct period *period = &finding.period;
    double running = period_cpus(period) + period_threads_in(period, WALKTOP_REASON_SCHEDULER);
    double own = running + period_waiting_threads(period);
    if (!(own >= SOME_WORK) || run->now.worker_count < 2)
        return finding;
    struct period working = *period;
    leave_out_helpers(&run->now, &working);
    if (running >= LOCKED_CPUS_LOW && period_cpus(period) <= LOCKED_CPUS_HIGH &&
        finding.bottleneck != BOTTLENECK_CPU &&
        period_threads_in(&working, WALKTOP_REASON_PEERS) > LOCKED_WAITERS * own)
        return (struct finding){BOTTLENECK_LOCK_WAIT, working};
    if (finding.bottleneck == BOTTLENECK_NETWORK || finding.bottleneck == BOTTLENECK_UNKNOWN)
        return (struct finding){program_bottleneck(&working, run->conditions.cpus), working};
    return finding;
}
