#include "evidence/bottleneck.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"
#include "model/traits.h"

#define FULL_CPUS 0.85
#define WAIT_SHARE 0.35      /* from which starving, the lock or sending is the bottleneck */
#define MAIN_SHARE 0.30      /* below which neither storage nor computing explains the time */
#define IDLE_SHARE 0.9       /* starved so much, workers queue for a CPU only to find no work */
#define STANDING_WEIGHT 1.12 /* how much more the evidence for the standing bottleneck counts */

/* Mean numbers of a program's threads. */
#define BUSY_THREADS 0.5 /* with fewer, it does nothing for most of the time */
#define ONE_THREAD 0.9

/* A program that uses the probes may declare why it parks, and name no activity. */
static double wait_share(const struct breakdown *sum, uint64_t activity_ns, uint64_t parked_ns)
{
    const struct walktop_attribution *time = &sum->attribution;
    bool has_activities = time->starved_ns || time->lock_wait_ns || time->send_ns;
    return ratio(has_activities ? activity_ns : parked_ns, time->wall_ns);
}

struct shares period_shares(const struct period *period)
{
    const struct breakdown *sum = &period->sum;
    const struct walktop_attribution *time = &sum->attribution;
    const uint64_t *park_ns = sum->park_ns;
    uint64_t settled_ns = breakdown_settled_ns(sum);
    uint64_t idle_ns = park_ns[WALKTOP_REASON_PEERS] + park_ns[WALKTOP_REASON_OPERATOR_PENDING];
    /* A thread that blocks now and then cannot tell that from having its CPU taken away. */
    uint64_t stolen_ns = min_u64(period->stolen_ns, period_storage_ns(period));
    return (struct shares){
        .send = wait_share(sum, time->send_ns, park_ns[WALKTOP_REASON_MERGE_BACKPRESSURE]),
        .starved = wait_share(sum, time->starved_ns, idle_ns),
        .lock_wait = ratio(time->lock_wait_ns, time->wall_ns),
        .cpu = ratio(sum->cpu_ns, settled_ns),
        .scheduler = ratio(park_ns[WALKTOP_REASON_SCHEDULER] + stolen_ns, settled_ns),
        .storage = ratio(period_storage_ns(period) - stolen_ns, settled_ns),
        .stolen = ratio(stolen_ns, settled_ns),
        .network = ratio(park_ns[WALKTOP_REASON_NETWORK], settled_ns),
        .held = ratio(sum->held_ns, sum->held_ns + time->work_ns)};
}

static double present_threads(const struct period *period)
{
    return ratio(breakdown_settled_ns(&period->sum), period->duration_ns);
}

double period_threads_in(const struct period *period, enum walktop_reason reason)
{
    return ratio(period->sum.park_ns[reason], period->duration_ns);
}

enum walktop_reason chief_storage_reason(const struct period *period)
{
    enum walktop_reason chief = WALKTOP_REASON_STORAGE_METADATA;
    for (enum walktop_reason reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        if (reason_is_storage(reason) && period->sum.park_ns[reason] > period->sum.park_ns[chief])
            chief = reason;
    return chief;
}

static double weight(bool stands)
{
    return stands ? STANDING_WEIGHT : 1;
}

/* CPUs that other processes take never look busy with our work, but our workers queue for them. */
static bool cpus_are_full(const struct period *period, const struct shares *shares, double cpus,
                          double favour)
{
    if (cpus <= 0)
        return false;
    double busy = period_cpus(period);
    double queued = shares->scheduler * present_threads(period);
    return busy * favour >= FULL_CPUS * cpus ||
           ((busy + queued) * favour >= FULL_CPUS * cpus && !(shares->starved > IDLE_SHARE) &&
            (shares->cpu + shares->scheduler) * favour > shares->storage);
}

enum bottleneck period_bottleneck(const struct period *period, double cpus,
                                  enum bottleneck standing)
{
    struct shares shares = period_shares(period);
    if (shares.held * weight(standing == BOTTLENECK_HELD) >= WAIT_SHARE)
        return BOTTLENECK_HELD;
    double network = shares.network * weight(standing == BOTTLENECK_NETWORK);
    if (network >= WAIT_SHARE && network >= shares.storage && network >= shares.cpu)
        return BOTTLENECK_NETWORK;

    /* A worker that loses its CPU while sending is not waiting for the consumer. */
    double sending = shares.send - fmax(shares.scheduler, 0);
    if (sending * weight(standing == BOTTLENECK_SEND) >= WAIT_SHARE)
        return BOTTLENECK_SEND;

    bool queueing = shares.scheduler * weight(standing == BOTTLENECK_SCHEDULER) > 1.5 * shares.cpu;
    if (cpus_are_full(period, &shares, cpus,
                      weight(standing == BOTTLENECK_CPU || standing == BOTTLENECK_SCHEDULER)))
        return queueing ? BOTTLENECK_SCHEDULER : BOTTLENECK_CPU;

    double starved = shares.starved * weight(standing == BOTTLENECK_STARVED);
    double lock_wait = shares.lock_wait * weight(standing == BOTTLENECK_LOCK_WAIT);
    if (starved + lock_wait >= WAIT_SHARE)
        return starved >= lock_wait ? BOTTLENECK_STARVED : BOTTLENECK_LOCK_WAIT;

    double storage = shares.storage * weight(standing == BOTTLENECK_STORAGE);
    double running = (shares.cpu + shares.scheduler) * weight(standing == BOTTLENECK_COMPUTING);
    if (storage >= running && storage >= MAIN_SHARE)
        return BOTTLENECK_STORAGE;
    if (running >= MAIN_SHARE && running + storage > 0.5)
        return queueing ? BOTTLENECK_SCHEDULER : BOTTLENECK_COMPUTING;
    return BOTTLENECK_UNKNOWN;
}

/* Runtimes keep idle helpers, and parents wait for children. So this counts in threads: how many
 * wait on storage, on average, and how many compute. Those that only wait for each other add
 * nothing, however many they are. */
enum bottleneck program_bottleneck(const struct period *period, double cpus)
{
    struct shares shares = period_shares(period);
    double present = present_threads(period);
    double storage = shares.storage * present, cpu = shares.cpu * present;
    double queued = shares.scheduler * present, own = storage + cpu + queued;
    double network = period_threads_in(period, WALKTOP_REASON_NETWORK);
    double pipe = period_threads_in(period, WALKTOP_REASON_MERGE_BACKPRESSURE);
    double unknown = period_threads_in(period, WALKTOP_REASON_UNATTRIBUTED);
    if (!(present >= BUSY_THREADS))
        return BOTTLENECK_UNKNOWN;
    /* Threads that wait for each other are waiting for any of them that waits for input. */
    if (own + network + pipe + unknown < BUSY_THREADS)
        return period_threads_in(period, WALKTOP_REASON_OPERATOR_PENDING) < BUSY_THREADS / 2
                   ? BOTTLENECK_LOCK_WAIT
                   : BOTTLENECK_STARVED;
    /* In a pipeline, the stages that wait to write are held up by one that works. */
    if (network + pipe + unknown > own && storage < BUSY_THREADS && cpu + queued < ONE_THREAD)
        return unknown >= fmax(network, pipe) ? BOTTLENECK_UNKNOWN
               : network >= pipe              ? BOTTLENECK_NETWORK
                                              : BOTTLENECK_SEND;
    if (cpus > 0 && cpu >= FULL_CPUS * cpus)
        return BOTTLENECK_CPU;
    if (storage >= cpu + queued)
        return BOTTLENECK_STORAGE;
    return queued > cpu ? BOTTLENECK_SCHEDULER : BOTTLENECK_COMPUTING;
}

enum bottleneck run_bottleneck(const struct run *run, const struct period *period,
                               enum bottleneck standing)
{
    const struct frame *frame = &run->now.frame;
    if (frame->limits.holder == HOLDER_RATE && period->sum.held_ns > 0)
        return BOTTLENECK_HELD;
    if (traits_of(run)->sampled)
        return program_bottleneck(period, run->conditions.cpus);
    return period_bottleneck(period, run->conditions.cpus * frame_clients(frame), standing);
}

unsigned workers_for_cpus(double cpus)
{
    return (unsigned)fmin(fmax(ceil(cpus), 1), MAX_WORKERS);
}
