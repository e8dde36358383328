#include "evidence/queueing.h"

#include <math.h>

#include "base/format.h"

/* Standard errors of the queued share: the most with which it is shown, which keeps it within ten
 * points of the truth; and that from which more easing is not worth its cost. */
#define SHOWN_ERROR 0.055
#define SOUGHT_ERROR 0.04
/* A share within the first of 0 is probably no queue at all. Up to the second it may be either,
 * and a few lots may hide how random the waits are. */
#define CHANCE_ERRORS 1.5
#define DOUBTFUL_ERRORS 4.0
#define SLIGHT_SHARE 0.08 /* which misleads nobody, even if it is chance */
/* Fewer may all be of one kind, such as a FUSE server's quick ones. */
#define FEWEST_WAITS 24.0
#define FEWEST_LOTS 5.0

/* A pace lets each worker make one call in turn, so an ease begins with the calls that follow a
 * slow one. Where some calls are answered on this machine, it must last until each has made all
 * kinds. */
#define LOCAL_WAIT_NS (0.5 * NS_PER_MS)
#define MIXED_WAITS 1.4 /* for each call, or calls for each wait */
#define ROUNDS_OF_MIXED 12.0

#define STEADY_SAMPLES 15
#define STEADY_RESPONSE_NS (3 * NS_PER_S / 2)

/* Factors between two counts of workers, and between two times. */
#define SAME_COUNT 1.12
#define SAME_TIME 1.12
#define DISTINCT_COUNT 1.6
#define CHANGED_TIME 1.3 /* beyond chance; half of that change is taken for a queue */
#define EASED_RATE 0.7   /* of the calls under load, from which an ease has reached the workers */
#define DRAIN_WAITS 3.0  /* at half the rate a queue drains in two, and then its last calls end */
#define RECENT_WAITS 400.0
#define MOSTLY_BLOCKED 0.5
#define MOSTLY_DIVIDED 0.8 /* of a run's blocked time, which then stands for the rest */

double queueing_drain_ns(const struct queueing *queueing)
{
    return DRAIN_WAITS * waits_mean_ns(&queueing->recent);
}

/* A call that queues inside an NFS client waits twice, which must not halve the mean. So where
 * there are more waits than calls under load, the mean is that of a call. */
static struct waits waits_in(const struct period *period, const struct period *load)
{
    const struct breakdown *sum = &period->sum;
    return load->sum.waits > load->sum.calls && load->sum.waited_ns > 0 && sum->calls > 0
               ? waits_lot(sum->calls, period_storage_ns(period))
               : waits_lot(sum->waits, sum->waited_ns);
}

static double change_in(const struct waits *before, const struct waits *after)
{
    return log(waits_mean_ns(after) / waits_mean_ns(before));
}

/* How much of that chance could explain, were the waits wholly random. */
static double chance_in(const struct waits *before, const struct waits *after)
{
    return 2 * sqrt(1 / before->count + 1 / after->count);
}

/* A change in the count changes the waits the same way: in proportion on a full server, and by up
 * to the square where it thrashes. */
static bool load_explains(const struct waits *before, const struct waits *after, double more_load)
{
    double change = change_in(before, after), slack = log(CHANGED_TIME) + chance_in(before, after);
    return change > fmin(2 * log(more_load), 0) - slack &&
           change < fmax(2 * log(more_load), 0) + slack;
}

double queueing_least_waits(const struct queueing *queueing)
{
    double per_call = ratio(queueing->load.sum.waits, queueing->load.sum.calls);
    bool mixed = queueing->saw_local_waits || per_call > MIXED_WAITS || per_call < 1 / MIXED_WAITS;
    return mixed ? ROUNDS_OF_MIXED * queueing->workers : 0;
}

/* Without the waits of an ease that has been too short to be like the rest. */
static struct wait_gauge usable_gauge(const struct queueing *queueing)
{
    struct wait_gauge gauge = queueing->gauge;
    if (gauge.latest.count < queueing_least_waits(queueing))
        gauge.latest = (struct waits){0};
    return gauge;
}

static void learn(struct wait_gauge *gauge)
{
    double few_lots = FEWEST_LOTS * gauge->unloaded.count / gauge->unloaded.lots;
    gauge_pool_unloaded(gauge, gauge->latest.lots >= FEWEST_LOTS, fmax(2 * RECENT_WAITS, few_lots));
    gauge->latest = (struct waits){0};
}

static void learn_from(struct queueing *queueing, struct waits unqueued)
{
    queueing->gauge.latest = unqueued;
    learn(&queueing->gauge);
}

/* If many more workers wait just as long, the fewer had no queue. */
static void compare_counts(struct queueing *queueing, double workers)
{
    const struct waits *earlier = &queueing->earlier, *recent = &queueing->recent;
    double more = log(workers / queueing->earlier_workers);
    if (!(fabs(more) > log(DISTINCT_COUNT) && 2 * chance_in(earlier, recent) < fabs(more)))
        return;
    if (fabs(change_in(earlier, recent)) < log(SAME_TIME))
        learn_from(queueing, more > 0 ? *earlier : *recent);
    queueing->earlier = (struct waits){0}; /* looking again would find a match by chance */
}

static void take_block(struct queueing *queueing, const struct period *block)
{
    struct waits waits = waits_in(block, block);
    double workers = period_working_threads(block);
    queueing->load =
        period_blocked_share(block) > MOSTLY_BLOCKED && waits.ns > 0 ? *block : (struct period){0};
    if (waits.ns == 0)
        return;
    bool turned = !(fabs(log(workers / queueing->workers)) < log(SAME_COUNT));
    struct waits before = turned ? queueing->recent : queueing->first;
    waits_fade(&queueing->recent, turned ? 0 : fmax(RECENT_WAITS, 3 * waits.count));
    waits_add(&queueing->recent, &waits);
    bool changed = before.count > 0 && !load_explains(&before, &queueing->recent,
                                                      turned ? workers / queueing->workers : 1);
    if (changed) {
        queueing->gauge = (struct wait_gauge){0};
        queueing->pending = (struct period){0};
        queueing->recent = waits;
    }
    if (turned || changed) {
        queueing->earlier = changed ? (struct waits){0} : before;
        queueing->earlier_workers = queueing->workers;
    }
    compare_counts(queueing, workers);
    if (turned || changed || queueing->first.count < RECENT_WAITS) {
        queueing->first = queueing->recent;
        queueing->workers = workers;
    }
    if (workers < LONE_WORKER)
        learn_from(queueing, waits);
}

static void follow_ease(struct queueing *queueing, const struct period *step, bool easing)
{
    const struct period *load = &queueing->load;
    if (!easing && queueing->gauge.latest.count > 0) {
        queueing->gauge = usable_gauge(queueing);
        if (queueing->gauge.latest.count > 0)
            queueing->first = queueing->recent;
        learn(&queueing->gauge);
    }
    /* The order to ease off takes a while to reach other machines. */
    bool down = easing && (queueing->eased_ns > 0 ||
                           ratio(step->sum.calls, step->duration_ns) <
                               EASED_RATE * ratio(load->sum.calls, load->duration_ns));
    if (down && queueing->eased_ns >= queueing_drain_ns(queueing)) {
        struct waits waits = waits_in(step, load);
        waits_add(&queueing->gauge.latest, &waits);
        queueing->saw_local_waits |= waits.count > 2 && waits_mean_ns(&waits) < LOCAL_WAIT_NS;
    }
    queueing->eased_ns = down ? queueing->eased_ns + (double)step->duration_ns : 0;
}

/* Returns what a wait takes with no queue. */
static double judge(struct queueing *queueing)
{
    struct wait_gauge gauge = usable_gauge(queueing);
    learn(&gauge);
    double served_ns = waits_mean_ns(&gauge.unloaded);
    double served =
        served_ns / sqrt(waits_mean_ns(&queueing->first) * waits_mean_ns(&queueing->recent));
    double error =
        gauge.unloaded.count <
                FEWEST_WAITS * (round(gauge.unloaded.lots) < FEWEST_LOTS ? FEWEST_LOTS : 1)
            ? INFINITY
            : fmin(served, 1) * gauge_error(&gauge, &gauge.unloaded);
    if (1 - served > fmax(CHANCE_ERRORS * error, SLIGHT_SHARE) &&
        1 - served < DOUBTFUL_ERRORS * fmax(error, served / sqrt(gauge.unloaded.count)))
        error = INFINITY;
    bool lone = queueing->workers > 0 && queueing->workers < LONE_WORKER;
    double most_error = SHOWN_ERROR * (queueing->served_share > 0 ? 1.2 : 1); /* or it flickers */
    queueing->served_share = lone                                 ? 1
                             : !(error <= most_error)             ? 0
                             : 1 - served > CHANCE_ERRORS * error ? served
                                                                  : 1;
    queueing->wants_ease = !lone && error > SOUGHT_ERROR && queueing->load.duration_ns > 0;
    return served_ns;
}

/* Whether the timed request has been as quick as on idle storage all along. In a single directory,
 * workers may queue in the kernel where it does not. */
static bool response_shows_no_queue(const struct frame *frame)
{
    const struct response *response = &frame->response;
    return response->totals.samples >= STEADY_SAMPLES && frame->busy_directories != 1 &&
           frame->elapsed_ns > frame->setting_since_ns + STEADY_RESPONSE_NS &&
           (double)max_u64(response->p90_ns, response->recent_ns) <
               SAME_TIME * (double)response->idle_ns;
}

void queueing_feed(struct queueing *queueing, const struct period *step, const struct frame *frame,
                   const struct block *block)
{
    bool easing = frame->limits.easing;
    follow_ease(queueing, step, easing);
    if (block)
        take_block(queueing, &block->period);
    double served_ns = judge(queueing);
    if (queueing->served_share == 0 && response_shows_no_queue(frame)) {
        queueing->served_share = 1;
        queueing->wants_ease = false;
        served_ns = INFINITY;
    }
    struct period *pending = &queueing->pending;
    bool late = pending->sum.waits > 0;
    period_add(pending, step);
    if (queueing->served_share == 0)
        return;
    double blocked_ns = (double)period_storage_ns(pending);
    struct waits waits = waits_in(pending, pending);
    double share = late     ? fmin(served_ns / waits_mean_ns(&waits), 1)
                   : easing ? 1
                            : queueing->served_share;
    queueing->served_ns += share * blocked_ns;
    queueing->queued_ns += (1 - share) * blocked_ns;
    *pending = (struct period){0};
}

struct storage_wait divide_blocked_time(const struct period *period, double served_share)
{
    uint64_t blocked_ns = served_share > 0 ? period_storage_ns(period) : 0;
    uint64_t served_ns = minus(blocked_ns, (uint64_t)((1 - served_share) * (double)blocked_ns));
    return (struct storage_wait){served_ns, blocked_ns - served_ns};
}

struct storage_wait queueing_divide_whole(const struct queueing *queueing,
                                          const struct period *whole)
{
    double divided_ns = queueing->served_ns + queueing->queued_ns;
    return divided_ns > MOSTLY_DIVIDED * (double)period_storage_ns(whole)
               ? divide_blocked_time(whole, queueing->served_ns / divided_ns)
               : (struct storage_wait){0};
}
