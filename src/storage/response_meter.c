#include "storage/response_meter.h"

#include <math.h>

#include "model/period.h"

#define SMOOTHING_NS (300.0 * NS_PER_MS)
#define LINGER_NS (500 * NS_PER_MS) /* a paced walk blocks only now and then */
#define BLOCKED_THREADS 0.02        /* fewer are page faults and kernel locks, not storage */
#define SLOW_CALL_NS NS_PER_MS
#define LIGHT_THREADS 2.2
#define OPENING_NS (100 * NS_PER_MS)
#define OVERDUE_NS NS_PER_S
#define OVERDUE_EVERY_NS (250 * NS_PER_MS)
#define BUCKETS_PER_DOUBLING 32

/* A timed request is believed while it takes within this factor of the workers' waits. Those are
 * not all alike: a listing may take several times as long, and FUSE answers some at once. */
#define ALIKE 8.0
#define QUICK_WAIT_NS (0.5 * NS_PER_MS) /* below that, the factor says nothing */
#define SLOW_WAIT_NS (0.5 * NS_PER_S)   /* a request that is out could then delay the exit */

/* Timed requests may take this part of the time that the workers wait, after the first few. */
#define BUDGET_SHARE 0.025
#define FREE_NS (150.0 * NS_PER_MS)
/* A share is timed requests for each wait of the load. A rate is timed requests a second. */
#define USUAL_SHARE 0.015
#define EASING_SHARE 0.1 /* more might itself use up a throttled disk's allowance */
#define SLOWEST_RATE 0.5
#define FASTEST_RATE 12.0
#define SLOWEST_EASING_RATE 16.0
#define FASTEST_EASING_RATE 200.0

enum {
    RECENT_SAMPLES = 15,
    LIGHT_BATCH = 8,
    OPENING_REQUESTS = 6,
    TELLING_REQUESTS = 5, /* that show it to be answered without the server */
    TELLING_WAITS = 20    /* that show it to be costly */
};

/* The storage is idle only once the requests that were in flight have been answered. */
static void begin_ease(struct response_meter *meter)
{
    idle_time_end_batch(&meter->idle, meter->now_ns);
    meter->has_eased = true;
    meter->eased_from_ns = meter->now_ns + meter->response.recent_ns;
}

void response_meter_observe(struct response_meter *meter, const struct frame *frame)
{
    uint64_t blocked_ns = period_storage_ns(&(struct period){.sum = frame->sum});
    double passed_ns = (double)minus(frame->elapsed_ns, meter->now_ns);
    uint64_t waits = minus(frame->sum.waits, meter->waits);
    if (meter->polled && passed_ns > 0) {
        double threads = (double)minus(blocked_ns, meter->blocked_ns) / passed_ns;
        /* Blocked time is booked late, but slow calls show at once. */
        uint64_t work_ns = minus(frame->sum.attribution.work_ns, meter->work_ns);
        if (frame->sum.calls > 0 &&
            work_ns > SLOW_CALL_NS * (1 + minus(frame->sum.calls, meter->calls)))
            threads = (double)work_ns / passed_ns;
        if (threads > BLOCKED_THREADS || (waits > 0 && frame->limits.pace > 0))
            meter->active_until_ns = frame->elapsed_ns + (frame->limits.pace > 0 ? LINGER_NS : 1);
        meter->all_blocked_ns += (double)minus(blocked_ns, meter->blocked_ns);
        /* In a single directory, each worker may wait for all the others and not for the server. */
        if (waits > 0) {
            double in_turn = frame->busy_directories == 1 ? fmax(threads, 1) : 1;
            meter->waits_seen += (double)waits * in_turn;
            meter->waited_ns +=
                (double)(frame->sum.waited_ns ? minus(frame->sum.waited_ns, meter->last_waited_ns)
                                              : minus(blocked_ns, meter->blocked_ns));
        }
        if (!frame->limits.easing) {
            /* At first a plain mean, or the rate of the first few calls would linger. */
            meter->smoothed_ns =
                meter->waits_per_s > 0 ? meter->smoothed_ns + passed_ns : passed_ns;
            double weight = fmin(passed_ns / fmin(meter->smoothed_ns, SMOOTHING_NS), 1);
            meter->waits_per_s +=
                weight * ((double)waits * NS_PER_S / passed_ns - meter->waits_per_s);
            meter->blocked_threads = threads;
        }
    }
    /* A frame tells of the limits since the one before it. */
    if (frame->limits.easing && !meter->limits.easing)
        begin_ease(meter);
    if (frame->limits.easing)
        meter->eased_until_ns = frame->elapsed_ns;
    if (frame->limits.cuts != meter->limits.cuts) {
        meter->evidence.count = 0;
        meter->evidence_from_ns =
            meter->now_ns + min_u64(meter->response.recent_ns, OVERDUE_NS / 4);
    }
    meter->polled = true;
    meter->now_ns = frame->elapsed_ns;
    meter->waits = frame->sum.waits;
    meter->blocked_ns = blocked_ns;
    meter->last_waited_ns = frame->sum.waited_ns;
    meter->work_ns = frame->sum.attribution.work_ns;
    meter->calls = frame->sum.calls;
    meter->limits = frame->limits;
}

void response_meter_end_load(struct response_meter *meter, uint64_t wait_ns)
{
    begin_ease(meter);
    meter->limits.easing = true;
    meter->eased_until_ns = meter->now_ns += wait_ns;
    meter->ended = true;
}

/* Few blocked threads mean little load, unless the slowdown limit has cut the count to that. */
static bool load_is_light(const struct response_meter *meter)
{
    return meter->blocked_threads <= LIGHT_THREADS && !meter->has_eased &&
           meter->limits.holder != HOLDER_SLOWDOWN;
}

static void count_sample(struct response_meter *meter, uint64_t sent_ago_ns, uint64_t ns)
{
    response_totals_add(&meter->response.totals, ns);
    meter->histogram[min_u64((uint64_t)(log2((double)ns) * BUCKETS_PER_DOUBLING),
                             FINE_BUCKETS - 1)]++;
    samples_add(&meter->recent, ns);
    if (minus(meter->now_ns, sent_ago_ns) >= meter->evidence_from_ns)
        samples_add(&meter->evidence, ns);
    meter->has_news = true;
}

void response_meter_add(struct response_meter *meter, uint64_t sent_ago_ns, uint64_t took_ns)
{
    took_ns = max_u64(took_ns, 1);
    if (meter->response.totals.requests++ == 0 || took_ns < meter->quickest_ns)
        meter->quickest_ns = took_ns;
    meter->spent_ns += (double)took_ns;
    /* Going by the answer's time instead would leave out the slower requests. */
    uint64_t sent_ns = minus(meter->now_ns, sent_ago_ns);
    if (sent_ns >= meter->eased_from_ns && sent_ns < meter->eased_until_ns) {
        idle_time_add(&meter->idle, took_ns);
    } else if (!meter->limits.easing) {
        count_sample(meter, sent_ago_ns, took_ns);
        if (load_is_light(meter))
            idle_time_add(&meter->idle, took_ns);
    }
    if (meter->has_eased ? !meter->limits.easing : meter->idle.batch.count >= LIGHT_BATCH)
        idle_time_end_batch(&meter->idle, meter->now_ns);
}

static uint64_t quantile_ns(const struct response_meter *meter, double share)
{
    double below = 0, wanted = share * (double)meter->response.totals.samples;
    for (unsigned i = 0; i < FINE_BUCKETS; i++) {
        below += meter->histogram[i];
        if (below > 0 && below >= wanted)
            return (uint64_t)exp2((i + 0.5) / BUCKETS_PER_DOUBLING);
    }
    return 0;
}

static double mean_wait_ns(const struct response_meter *meter)
{
    return meter->waits_seen > 0 ? meter->waited_ns / meter->waits_seen : 0;
}

/* Whether it seems to be answered by this machine, or by a server that the workers do not load. */
static bool is_too_quick(const struct response_meter *meter)
{
    double median_ns = (double)quantile_ns(meter, 0.5);
    return median_ns > 0 && mean_wait_ns(meter) > fmax(ALIKE * median_ns, QUICK_WAIT_NS);
}

static void judge_request(struct response_meter *meter)
{
    uint64_t requests = meter->response.totals.requests;
    bool costly = requests > 0 && meter->waits_seen >= TELLING_WAITS &&
                  (double)meter->quickest_ns > ALIKE * fmax(mean_wait_ns(meter), UNFELT_NS);
    meter->distrusted |= costly || (requests >= TELLING_REQUESTS &&
                                    meter->waits_seen >= TELLING_WAITS && is_too_quick(meter));
}

struct response response_meter_read(struct response_meter *meter, uint64_t outstanding_ns)
{
    struct response *response = &meter->response;
    bool overdue = outstanding_ns >= OVERDUE_NS;
    if (overdue && meter->now_ns >= meter->overdue_at_ns) {
        count_sample(meter, 0, outstanding_ns);
        meter->overdue_at_ns = meter->now_ns + OVERDUE_EVERY_NS;
    }
    judge_request(meter);
    if (meter->distrusted || is_too_quick(meter))
        return (struct response){.totals.requests = response->totals.requests};
    if (meter->ended)
        idle_time_end_batch(&meter->idle, meter->now_ns);
    else if (meter->has_news)
        idle_time_check(&meter->idle, &meter->recent, meter->now_ns);
    meter->has_news = false;
    response->base_ns = (uint64_t)idle_time_base_ns(&meter->idle, &meter->evidence);
    response->excess_ns = (uint64_t)idle_time_excess_ns(&meter->idle, &meter->evidence);
    response->idle_ns =
        idle_time_is_known(&meter->idle) ? (uint64_t)meter->idle.summary.median_ns : 0;
    response->median_ns = quantile_ns(meter, 0.5);
    response->p90_ns = quantile_ns(meter, 0.9);
    response->recent_ns =
        max_u64((uint64_t)samples_summary(&meter->recent, RECENT_SAMPLES).median_ns,
                overdue ? outstanding_ns : 0);
    return *response;
}

static double wanted_rate(const struct response_meter *meter)
{
    double load = meter->waits_per_s;
    /* FUSE answers many waits without the server, which could not serve more than this. */
    if (meter->quickest_ns > 0)
        load = fmin(load, meter->blocked_threads * NS_PER_S / (double)meter->quickest_ns);
    uint64_t requests = meter->response.totals.requests;
    bool affordable = meter->spent_ns + (double)meter->quickest_ns <=
                      FREE_NS + BUDGET_SHARE * meter->all_blocked_ns;
    bool idle_is_wanted = meter->limits.easing && !idle_time_is_known(&meter->idle);
    if (meter->distrusted || mean_wait_ns(meter) > SLOW_WAIT_NS || !(affordable || idle_is_wanted))
        return 0;
    /* The first moments are the only ones with little load that every walk has. */
    if (requests < OPENING_REQUESTS && meter->now_ns < OPENING_NS)
        return FASTEST_EASING_RATE;
    if (meter->limits.easing && !meter->ended)
        return fmin(fmax(EASING_SHARE * load, SLOWEST_RATE), FASTEST_EASING_RATE);
    if (meter->ended || requests < OPENING_REQUESTS)
        return fmin(fmax(EASING_SHARE * load, SLOWEST_EASING_RATE), FASTEST_EASING_RATE);
    return fmin(fmax(USUAL_SHARE * load, SLOWEST_RATE), FASTEST_RATE);
}

uint64_t response_meter_gap_ns(const struct response_meter *meter)
{
    const struct limits *limits = &meter->limits;
    if (meter->now_ns >= meter->active_until_ns && !meter->ended)
        return UINT64_MAX;
    double rate = wanted_rate(meter);
    if (limits->max_rate > 0) /* timed requests get the part of the cap that the walk leaves */
        rate = fmin(rate, limits->easing ? EASING_SHARE * limits->max_rate
                                         : RESPONSE_SHARE_OF_CAP * limits->max_rate);
    if (limits->max_rate > 0 && !limits->easing && rate * (double)meter->now_ns < NS_PER_S)
        return UINT64_MAX; /* not even the first request is free */
    return rate > 0 ? (uint64_t)fmin(NS_PER_S / rate, (double)LONGEST_RUN_NS) : UINT64_MAX;
}
