#include "storage/response_meter.h"

#include <math.h>

#include "model/period.h"

#define SMOOTHING_NS (300.0 * NS_PER_MS)
#define LINGER_NS (500 * NS_PER_MS) /* a paced walk blocks only now and then */
#define BLOCKED_THREADS 0.02        /* fewer are page faults and kernel locks, not storage */
#define SLOW_CALL_NS NS_PER_MS
#define LIGHT_THREADS 2.2
#define MANY_THREADS 10.0
#define OPENING_NS (100 * NS_PER_MS)
#define OVERDUE_NS NS_PER_S
#define OVERDUE_EVERY_NS (250 * NS_PER_MS)
#define BUCKETS_PER_DOUBLING 32

/* A round, the evidence for one step of the slowdown limit, needs fewer samples as it ages. */
#define SHORT_ROUND_NS (300 * NS_PER_MS)
#define LONG_ROUND_NS NS_PER_S

/* A share is timed requests for each wait of the load. A rate is timed requests a second. */
#define USUAL_SHARE 0.01
#define GIVEN_SHARE 0.03 /* a tight limit needs many samples */
#define LIMITED_SHARE 0.055
#define BUDGET_SHARE 0.06
#define EASING_SHARE 0.3 /* more might itself use up a throttled disk's allowance */
#define LONG_EASE_SHARE 0.45
#define LONG_EASE_NS (250 * NS_PER_MS)
#define SLOWEST_RATE 0.5
#define SLOWEST_HELD_RATE 3.0
#define ENOUGH_RATE 8.0
#define FASTEST_RATE 50.0
#define SLOWEST_EASING_RATE 16.0
#define FASTEST_EASING_RATE 200.0

enum {
    SHORT_ROUND_SAMPLES = 5,
    LONG_ROUND_SAMPLES = 2,
    RECENT_SAMPLES = 15,
    LIGHT_BATCH = 8,
    OPENING_REQUESTS = 6,
    FREE_REQUESTS = 16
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
        meter->waits_seen += waits;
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
        meter->evidence.count = meter->round_samples = 0;
        meter->evidence_from_ns =
            meter->now_ns + min_u64(meter->response.recent_ns, OVERDUE_NS / 4);
    }
    if (!meter->polled)
        meter->round_start_ns = frame->elapsed_ns;
    meter->polled = true;
    meter->now_ns = frame->elapsed_ns;
    meter->waits = frame->sum.waits;
    meter->blocked_ns = blocked_ns;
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
    if (minus(meter->now_ns, sent_ago_ns) >= meter->evidence_from_ns) {
        samples_add(&meter->evidence, ns);
        meter->round_samples++;
    }
}

void response_meter_add(struct response_meter *meter, uint64_t sent_ago_ns, uint64_t took_ns)
{
    took_ns = max_u64(took_ns, 1);
    meter->response.totals.requests++;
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

static void weigh_evidence(struct response_meter *meter)
{
    struct response *response = &meter->response;
    const struct idle_time *idle = &meter->idle;
    response->base_ns = (uint64_t)idle_time_base_ns(idle, &meter->evidence);
    double limit = meter->limits.max_slowdown > 0 ? meter->limits.max_slowdown : DEFAULT_SLOWDOWN;
    double allowed_ns = (limit - 1) * fmax((double)response->base_ns, UNFELT_NS);
    /* A large walk aims far below the limit, where chance alone would keep cutting it. */
    if (meter->blocked_threads > MANY_THREADS)
        allowed_ns *= pow(MANY_THREADS / meter->blocked_threads, 2);
    response->excess_ns = (uint64_t)idle_time_excess_ns(idle, &meter->evidence, allowed_ns);
    response->likely_excess_ns = (uint64_t)idle_time_likely_excess_ns(idle, &meter->evidence);
    response->noise = idle_time_noise(idle, &meter->evidence);
}

static void end_round_if_due(struct response_meter *meter)
{
    uint64_t age_ns = meter->now_ns - meter->round_start_ns;
    unsigned needed = age_ns >= LONG_ROUND_NS ? LONG_ROUND_SAMPLES : SHORT_ROUND_SAMPLES;
    if (age_ns < SHORT_ROUND_NS || meter->round_samples < needed)
        return;
    idle_time_check(&meter->idle, &meter->recent, meter->now_ns);
    weigh_evidence(meter);
    meter->response.rounds++;
    meter->round_samples = 0;
    meter->round_start_ns = meter->now_ns;
}

struct response response_meter_read(struct response_meter *meter, uint64_t outstanding_ns)
{
    struct response *response = &meter->response;
    bool overdue = outstanding_ns >= OVERDUE_NS;
    if (overdue && meter->now_ns >= meter->overdue_at_ns) {
        count_sample(meter, 0, outstanding_ns);
        meter->overdue_at_ns = meter->now_ns + OVERDUE_EVERY_NS;
    }
    end_round_if_due(meter);
    if (meter->ended) {
        idle_time_end_batch(&meter->idle, meter->now_ns);
        weigh_evidence(meter);
    }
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
    const struct limits *limits = &meter->limits;
    double load = meter->waits_per_s;
    uint64_t requests = meter->response.totals.requests;
    bool held = limits->holder == HOLDER_SLOWDOWN;
    bool spent = (double)requests >= FREE_REQUESTS + BUDGET_SHARE * (double)meter->waits_seen;
    /* A slowdown limit must never be blind, and a mount that dies must still be noticed. */
    if (spent && limits->max_slowdown == 0)
        return load < 1 ? SLOWEST_RATE : 0;
    /* The first moments are the only ones with little load that every walk has. */
    if (requests < OPENING_REQUESTS && meter->now_ns < OPENING_NS)
        return FASTEST_EASING_RATE;
    bool drawn_out = limits->easing && meter->now_ns > meter->eased_from_ns + LONG_EASE_NS;
    if (limits->easing || requests < OPENING_REQUESTS)
        return fmin(fmax((drawn_out ? LONG_EASE_SHARE : EASING_SHARE) * load, SLOWEST_EASING_RATE),
                    FASTEST_EASING_RATE);
    double share = limits->slowdown_given ? GIVEN_SHARE : USUAL_SHARE;
    double rate = fmax(share * load, held ? SLOWEST_HELD_RATE : SLOWEST_RATE);
    rate = fmax(rate,
                fmin((limits->max_slowdown > 0 ? LIMITED_SHARE : GIVEN_SHARE) * load, ENOUGH_RATE));
    return fmin(rate, FASTEST_RATE);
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
