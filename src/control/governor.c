/* This is delay-based congestion control towards the aim of aim.c, with two additions.
 *
 * Easing off together. What the waits take without the walk is measured by easing off, at a time
 * of day. Walks on every client with a synchronised clock do it at once, and so do not take each
 * other for a slower server.
 *
 * Pacing. One worker saturates a throttled disk, and a job may have more clients than the server
 * has slots. So a window of less than a worker for each client is kept by spacing the calls. */
#include "control/governor.h"

#include <math.h>

#include "base/format.h"

#define HASTE 0.25       /* what each calm round adds to GAIN, since the knee is then far off */
#define OPENING_GAIN 5.0 /* with which an idle server doubles the window under any usual limit */
/* At a throttle others' delay jumps and does not grow. So a window below one worker gives way by
 * a whole step, and comes back slowly. */
#define PACED_STEP 0.8
#define PACED_GAIN 0.3

#define LEAST_WINDOW 0.02  /* enough to use up a throttle of 100 calls a second on a quick disk */
#define OPENING_WINDOW 2.0 /* so few queue on no server, and show its idle time */

#define ROUND_NS (400 * NS_PER_MS) /* about how soon it gives way */
#define ROUND_WAITS 12.0           /* with fewer, a round lasts three times as long */
#define CALL_MEMORY_S 0.02         /* a pace that follows the calls any slower would swing */
#define HELD_FOR_NS (2 * NS_PER_S) /* so that the screen does not flicker */

/* While the storage is contested, easing off costs about a twentieth of the rate. Beside others'
 * load it can cost a small walk a third. */
#define TICK_NS (4 * NS_PER_S)
#define EASE_NS (250 * NS_PER_MS)
#define EASED_SHARE 0.5     /* of the rate; a server that was full then has no queue */
#define LIGHT_SHARE 0.33    /* nor has a throttle, or a server that others help to fill */
#define EASE_WAITS 10.0     /* the fewest that tell anything, for which an ease is stretched */
#define TELLING_WAITS 100.0 /* which give a mean to a tenth, however random they are */
#define PLAIN_LOAD 20.0     /* workers, whose part in a queue shows in any ease */
#define CONTESTED 0.4       /* the tension from which the storage counts as contested */
#define VAGUE_IDLE 0.07     /* the error in the idle time from which it eases off to learn more */
/* An ease lasts several waits, and a run would feel that until it has lasted this many. */
#define YOUNG_WAITS 100.0
/* Between frames while it eases or paces; else four times that. */
#define STEP_NS (25 * NS_PER_MS)

/* Without a limit it eases off only to tell served from queued. It keeps half the rate, or as
 * little as a quarter if that still makes enough waits. The speed that this may cost is a part of
 * the run's first seconds, and a smaller part of all of it. */
#define MEASURING_WAITS 3000.0 /* a second */
#define EARLY_BUDGET 0.035
#define EARLY_NS (15.0 * NS_PER_S)
#define LASTING_BUDGET 0.005

enum {
    SETTLING_WAITS = 2, /* after a change of load, until the waits that end are of the new one */
    TICKS_BETWEEN_CHECKS = 8, /* without a contest, for a walk that took a busy server for idle */
    TICKS_OF_MEMORY = 3,      /* for the most workers that it has had */
    LONGEST_STRETCH = 8       /* of an ease and the time to the next, on slow storage */
};

void governor_set_limit(struct governor *governor, double limit, bool given)
{
    if (limit == governor->aim.limit && given == governor->aim.given)
        return;
    if (limit == 0 || governor->aim.limit == 0)
        *governor = (struct governor){0};
    governor->aim.limit = limit;
    governor->aim.given = given;
    governor->next_step_ns = 0;
}

void governor_open_slowly(struct governor *governor)
{
    governor->window = OPENING_WINDOW;
    governor->opening = true;
}

unsigned governor_most_workers(const struct governor *governor)
{
    double each = round(governor->window / fmax(governor->clients, 1));
    return governor->window > 0 ? (unsigned)fmin(fmax(each, 1), MAX_WORKERS) : MAX_WORKERS;
}

struct mount_bounds governor_mount_bounds(const struct governor *governor)
{
    return loaded_mounts_bounds(&governor->mounts, governor->ease_pace > 0 ? EASED_SHARE : 0);
}

bool governor_paces(const struct governor *governor)
{
    return governor->window > 0 && governor->window < governor->clients;
}

static double pace_for(const struct governor *governor, double window)
{
    /* Calls beyond the window are a queue in the making, which a lower pace must drain. */
    double drain = fmax(fmin(2 - governor->under_way / fmax(window, 1), 1), 0.5);
    return fmin(fmax(drain * window * fmax(governor->calls, 1) / governor->work_s, 1),
                LARGEST_RATE);
}

double governor_pace(const struct governor *governor)
{
    /* If the storage slows just then, a part of the old rate is no less load than before. */
    if (governor->ease_pace > 0)
        return fmin(governor->ease_pace, pace_for(governor, governor->ease_window));
    return governor_paces(governor) && governor->work_s > 0 ? pace_for(governor, governor->window)
                                                            : 0;
}

bool governor_holds(const struct governor *governor)
{
    return governor->elapsed_ns < governor->held_until_ns;
}

/* ---- Rounds ---- */

static void begin_round(struct governor *governor, bool load_changes)
{
    for (unsigned i = 0; i < governor->mounts.count; i++)
        governor->mounts.gauges[i].latest = (struct waits){0};
    governor->round = (struct period){0};
    governor->settled_ns =
        governor->elapsed_ns + (uint64_t)(load_changes * SETTLING_WAITS * governor->wait_ns);
}

static double excess_of(const struct governor *governor, const struct wait_gauge *gauge)
{
    return aim_excess(governor->aim, gauge, period_working_threads(&governor->round));
}

/* If half the calls wait just as long, the delay is not theirs, and all the workers come back. That
 * takes in some of their load, so it is done again only for a new surprise, or it would creep up.
 */
static bool undo_vain_cuts(struct governor *governor, struct wait_gauge *gauge)
{
    double workers = period_working_threads(&governor->round);
    double change = log(governor->wait_ns / governor->before_cuts.wait_ns);
    if (governor->cuts_in_a_row == 0 ||
        fabs(change) > OWN_PART + M_SQRT2 * gauge_error(gauge, &gauge->latest)) {
        /* If the waits have grown, the round before held only the start of the trouble. */
        if (governor->cuts_in_a_row == 0 || change < 0)
            governor->before_cuts.window = fmin(workers + 1, window_bound(governor->window));
        governor->before_cuts.calls_per_s = governor->calls_per_s;
        governor->before_cuts.wait_ns = governor->wait_ns;
    } else if (governor->calls_per_s < (0.5 + 2 * OWN_PART) * governor->before_cuts.calls_per_s &&
               (!aim_is_slow_without_us(governor->aim, gauge) ||
                governor->wait_ns > aim_times_ns(governor->aim, &gauge->unloaded, SURPRISE))) {
        gauge->unloaded = gauge->latest;
        governor->window = governor->before_cuts.window;
        return true;
    }
    return false;
}

static void give_way(struct governor *governor, double excess, unsigned settled_workers)
{
    double busy = period_working_threads(&governor->round);
    double settled = (double)settled_workers * governor->clients;
    double window = fmin(window_bound(governor->window), busy + governor->clients / 2.0);
    double kept = fmin(aim_correction(governor->aim, excess), window < 1 ? PACED_STEP : 1);
    governor->window = fmax(window * kept, LEAST_WINDOW);
    if (governor->cuts_in_a_row++ == 0 && !governor->aim.given && busy > (1 + OWN_PART) * settled)
        governor->window = fmax(governor->window, settled + 1);
    governor->opening = false;
    governor->cuts++;
}

static void widen(struct governor *governor, const struct frame *frame, double slack,
                  bool throttled)
{
    double gain = (GAIN + HASTE * governor->calm_rounds) * (throttled ? PACED_GAIN : 1);
    slack = throttled ? fmin(slack, 1 - PACED_STEP) : slack;
    governor->window *= fmin(exp((governor->opening ? OPENING_GAIN : gain) * slack), 2);
    if (governor->window > AMPLE_WINDOW * (frame->setting.workers * governor->clients + 1))
        governor->window = 0;
    governor->cuts_in_a_row = 0;
}

/* The one furthest over what is allowed; NULL if the walk hardly waits for any. */
static struct wait_gauge *worst_mount(struct governor *governor)
{
    const struct period *round = &governor->round;
    /* A walk that has long been giving way is as good as easing off. */
    double busy = period_working_threads(round);
    governor->most_busy = fmax(
        busy, governor->most_busy * exp(-ratio(round->duration_ns, TICKS_OF_MEMORY * TICK_NS)));
    bool lightly_loaded = busy < LIGHT_SHARE * governor->most_busy;
    struct wait_gauge *worst = NULL, *end = governor->mounts.gauges + governor->mounts.count;
    for (struct wait_gauge *gauge = governor->mounts.gauges; gauge < end; gauge++) {
        if (!governor_paces(governor)) /* or the pace's own swings would pass for chance */
            gauge_learn_scatter(gauge);
        if (lightly_loaded && aim_is_slow_without_us(governor->aim, gauge))
            gauge_learn_unloaded(gauge);
        else
            gauge_learn_loaded(gauge, aim_is_strict(governor->aim, gauge));
        gauge->last_ns = gauge->latest.count > 0 ? waits_mean_ns(&gauge->latest) : 0;
        if (governor->mounts.waiting[gauge - governor->mounts.gauges] > 0 &&
            (!worst || excess_of(governor, gauge) > excess_of(governor, worst)))
            worst = gauge;
    }
    return period_blocked_share(round) < LOADED_SHARE ? NULL : worst;
}

/* For several mounts. Returns false if the whole walk must answer, to one that a worker fills. */
static bool answer_by_mount(struct governor *governor, const struct frame *frame,
                            const struct wait_gauge *worst, double excess)
{
    const struct period *round = &governor->round;
    struct loaded_mounts *mounts = &governor->mounts;
    if (!worst || (excess > 0 && mounts->waiting[worst - mounts->gauges] < LONE_WORKER))
        return false;
    double slack = loaded_mounts_adjust(mounts, governor->aim, round, excess);
    widen(governor, frame, slack, false);
    governor->cuts += excess > 0;
    /* Retire the workers that no mount has room for, so that the count shown is at work. */
    double unseated = ratio(round->sum.held_ns, round->duration_ns);
    if (unseated > 1 && frame->limits.pace == 0) {
        governor->window = fmin(window_bound(governor->window), period_working_threads(round) + 1);
        governor->opening &= slack > 0; /* one full mount must not slow the climb on the others */
    }
    begin_round(governor, excess > 0);
    return true;
}

static void judge_round(struct governor *governor, const struct frame *frame,
                        unsigned settled_workers)
{
    loaded_mounts_weigh(&governor->mounts, &governor->round);
    bool several = governor->mounts.several;
    if (!several)
        governor->window = loaded_mounts_give_up_windows(&governor->mounts, governor->window);
    /* The timed request is of one mount, and would then be held against the others too. */
    const struct response *response = several ? &(const struct response){0} : &frame->response;
    governor->aim.request_ns = (double)response->base_ns;
    governor->aim.at_throttle &= !several;
    struct wait_gauge *worst = worst_mount(governor);
    double span_s = ratio(governor->round.duration_ns, NS_PER_S), excess = -INFINITY, tension = 0;
    governor->calls_per_s = governor->waits_per_s = governor->wait_ns = 0;
    if (worst) {
        governor->calls_per_s = (double)governor->round.sum.calls / span_s;
        governor->busy = period_working_threads(&governor->round);
        governor->waits_per_s = worst->latest.count / span_s;
        governor->wait_ns = waits_mean_ns(&worst->latest);
        governor->slowdown = fmin(gauge_slowdown(worst), LARGEST_RATE);
        governor->idle_error = gauge_error(worst, &worst->idle);
        governor->beside_others = !governor->aim.given && governor->busy < PLAIN_LOAD &&
                                  aim_is_slow_without_us(governor->aim, worst);
        governor->aim.at_throttle =
            governor->window > 0 && (governor->window < OPENING_WINDOW || governor->aim.given) &&
            (governor->aim.at_throttle || aim_meets_throttle(governor->aim, worst, response));
        excess = aim_heed_response(governor->aim, worst, response, excess_of(governor, worst));
        double rise = fmax(log(governor->wait_ns / waits_mean_ns(&worst->unloaded)), 0);
        tension = excess >= 0 ? 1 : rise / (rise - excess);
    }
    governor->tension += fmin(span_s, 1) * (tension - governor->tension);
    governor->calm_rounds = tension < CONTESTED ? governor->calm_rounds + 1 : 0;
    governor->rounds++;
    if (several && answer_by_mount(governor, frame, worst, excess))
        return;
    bool cuts = worst && excess > 0 &&
                (aim_is_strict(governor->aim, worst) || !undo_vain_cuts(governor, worst));
    if (cuts)
        give_way(governor, excess,
                 aim_is_slow_without_us(governor->aim, worst) ? MAX_WORKERS : settled_workers);
    else
        widen(governor, frame, fmax(-excess, 0),
              governor->window < 1 && worst && !aim_is_slow_without_us(governor->aim, worst));
    begin_round(governor, cuts);
}

static bool round_is_over(const struct period *round)
{
    double waits = (double)round->sum.waits;
    return round->duration_ns >= ROUND_NS * (waits < ROUND_WAITS ? 3 : 1) && round->sum.calls > 0 &&
           (waits >= fmin(period_working_threads(round), ROUND_WAITS) ||
            period_blocked_share(round) < LOADED_SHARE);
}

/* ---- Easing off ---- */

/* Slow storage needs a longer ease, so it gets one less often, but still on a common tick. */
static void ease_if_due(struct governor *governor, const struct frame *frame,
                        uint64_t time_of_day_ns)
{
    double share = governor_paces(governor) || governor->beside_others ? LIGHT_SHARE : EASED_SHARE;
    uint64_t stretch = 1, tick = time_of_day_ns / TICK_NS, late_ns = time_of_day_ns % TICK_NS;
    double needed_ns =
        fmax(governor->wait_ns, EASE_WAITS / share / governor->waits_per_s * NS_PER_S);
    while ((double)(stretch * EASE_NS) < needed_ns && stretch < LONGEST_STRETCH)
        stretch *= 2;
    bool ticked = tick != governor->tick && late_ns < EASE_NS / 2;
    bool contested = governor->tension > CONTESTED;
    bool wanted = governor->eases < 1U + governor->aim.given || tick % TICKS_BETWEEN_CHECKS == 0 ||
                  ((contested || governor->idle_error > VAGUE_IDLE) && tick % stretch == 0);
    /* A lone worker may saturate a throttled disk, so its first waits are no measure of it. */
    bool at_once = governor->aim.given && governor->eases == 0;
    /* A walk that has met a queue may have taken a crowd for idle, and so must join its eases. */
    bool too_costly = governor->cuts == 0 && !contested && !at_once &&
                      (double)governor->elapsed_ns < YOUNG_WAITS * governor->wait_ns;
    governor->tick = tick;
    governor->next_step_ns = min_u64(4 * STEP_NS, TICK_NS - late_ns);
    if (governor->calls_per_s == 0 || too_costly || !(at_once || (ticked && wanted)))
        return;
    governor->eases++;
    governor->ease_pace = fmax(share * governor->calls_per_s, 1);
    governor->ease_window = share * governor->busy;
    /* The count may have just grown, and its queue must drain too. */
    double queue_ns =
        NS_PER_S *
        (governor_paces(governor) ? governor->under_way : all_workers(job_setting_of(frame))) /
        governor->calls_per_s;
    begin_round(governor, true);
    governor->settled_ns =
        min_u64(governor->settled_ns + (uint64_t)fmin(queue_ns / (1 - share), TICK_NS),
                governor->elapsed_ns + TICK_NS / 4);
    governor->ease_until_ns = governor->settled_ns + stretch * EASE_NS;
}

/* Beside others' load the walk may add only a few percent, which a few waits cannot show. So a
 * small walk's ease then goes on, unless it finds the storage quick again. */
static bool ease_is_over(const struct governor *governor)
{
    const struct wait_gauge *gauge = governor->mounts.gauges, *end = gauge + governor->mounts.count;
    bool vague = false;
    for (; governor->beside_others && gauge < end; gauge++)
        vague |=
            gauge->latest.count < TELLING_WAITS &&
            waits_mean_ns(&gauge->latest) > aim_times_ns(governor->aim, &gauge->idle, SURPRISE);
    return governor->elapsed_ns >= governor->ease_until_ns &&
           (!vague || governor->elapsed_ns >= governor->settled_ns + TICK_NS / 2);
}

static void end_ease(struct governor *governor)
{
    for (unsigned i = 0; i < governor->mounts.count; i++) {
        /* Storage is no slower for our easing off. So more than that is chance, or another's load
         * that came just then, and to which the walk has not given way yet. */
        struct wait_gauge *gauge = &governor->mounts.gauges[i];
        double most_ns = gauge->last_ns > 0 ? gauge->last_ns : INFINITY;
        if (governor->aim.given)
            waits_cap(&gauge->latest, most_ns * (1 + 2 * OWN_PART));
        if (!(waits_mean_ns(&gauge->latest) < SURPRISE * most_ns))
            continue;
        /* Beside others' load, each ease holds less of ours than the one before. */
        if (aim_is_slow_without_us(governor->aim, gauge))
            waits_fade(&gauge->unloaded, gauge->latest.count);
        gauge_learn_unloaded(gauge);
    }
    governor->ease_pace = 0;
    begin_round(governor, true);
}

/* ---- Steps ---- */

/* The same period, with only the calls that a pace counts. At a gate those are the ones that block.
 */
static struct period as_paced(const struct evidence *evidence, struct period period)
{
    if (evidence->frame.gate.present && evidence->frame.sum.waits > 0)
        period.sum.calls = min_u64(period.sum.calls, period.sum.waits);
    return period;
}

/* Calls that are still under way count too, so that a queue lowers the pace as it builds. */
static void time_calls(struct governor *governor, const struct period *step)
{
    if (step->sum.attribution.work_ns == 0)
        return;
    double memory_s = fmax(governor->work_s / fmax(governor->calls, 1), CALL_MEMORY_S);
    double kept = exp(-ratio(governor->elapsed_ns - governor->timed_ns, NS_PER_S) / memory_s);
    governor->timed_ns = governor->elapsed_ns;
    governor->work_s = kept * governor->work_s + ratio(step->sum.attribution.work_ns, NS_PER_S);
    governor->calls = kept * governor->calls + (double)step->sum.calls;
    governor->under_way = period_working_threads(step);
}

void governor_measure(struct governor *governor, const struct evidence *evidence, bool may_ease)
{
    const struct queueing *queueing = &evidence->queueing;
    struct period step = as_paced(evidence, evidence->step),
                  paced = as_paced(evidence, queueing->load);
    const struct period *load = &paced;
    double elapsed_ns = (double)(governor->elapsed_ns = evidence->frame.elapsed_ns);
    time_calls(governor, &step);
    double share = fmin(
        fmax(MEASURING_WAITS * ratio(load->duration_ns, load->sum.waits) / NS_PER_S, 0.25), 0.5);
    governor->lost_ns += governor->ease_pace > 0 ? (1 - share) * (double)step.duration_ns : 0;
    double left_ns =
        EARLY_BUDGET * fmin(elapsed_ns, EARLY_NS) + LASTING_BUDGET * elapsed_ns - governor->lost_ns;
    double useful_ns =
        queueing_drain_ns(queueing) +
        fmax(4 * STEP_NS, fmax(2 * EASE_WAITS, 1.1 * queueing_least_waits(queueing)) / share *
                              ratio(load->duration_ns, min_u64(load->sum.waits, load->sum.calls)));
    /* An ease that is of no use until it is long enough may borrow a little to finish. */
    double credit_ns = queueing_least_waits(queueing) > 0 ? fmin(useful_ns / 2, 2 * EASE_NS) : 0;
    if (!may_ease || !queueing->wants_ease || left_ns <= -credit_ns) {
        governor->ease_pace = 0;
    } else if (governor->ease_pace == 0 && left_ns > (1 - share) * useful_ns) {
        governor->ease_pace = fmax(share * ratio(load->sum.calls, load->duration_ns) * NS_PER_S, 1);
        governor->ease_window = share * period_working_threads(load);
    }
    governor->next_step_ns = governor->ease_pace > 0 ? STEP_NS / 2 : UINT64_MAX;
}

/* The first moments are the only ones with little load that every walk has. */
static void learn_from_opening(struct governor *governor, const struct period *step)
{
    if (governor->rounds > 0 || period_working_threads(step) <= OPENING_WINDOW + 0.5)
        return;
    for (unsigned i = 0; i < governor->mounts.count; i++)
        if (governor->mounts.gauges[i].idle.count == 0)
            gauge_learn_unloaded(&governor->mounts.gauges[i]);
}

void governor_step(struct governor *governor, const struct evidence *evidence,
                   uint64_t time_of_day_ns, bool holding, unsigned settled_workers)
{
    const struct frame *frame = &evidence->frame;
    struct period paced = as_paced(evidence, evidence->step);
    const struct period *step = &paced;
    if (!governor->clients && frame->elapsed_ns < NS_PER_S &&
        frame_clients(frame) > AMPLE_WINDOW * OPENING_WINDOW) {
        governor_open_slowly(governor);
        governor->window *= AMPLE_WINDOW;
    }
    bool settled = governor->elapsed_ns >= governor->settled_ns;
    governor->clients = frame_clients(frame);
    governor->elapsed_ns = frame->elapsed_ns;
    if ((holding && !governor->opening) || loaded_mounts_bounds(&governor->mounts, 0).count > 0)
        governor->held_until_ns = frame->elapsed_ns + HELD_FOR_NS;
    time_calls(governor, step);
    learn_from_opening(governor, step);

    /* A stall is an event that fewer workers would not prevent, unless a cgroup's limit made it. */
    if (evidence->stalls.resumed && !evidence->throttling.used_up) {
        begin_round(governor, true);
    } else if (settled && step->duration_ns > 0) {
        loaded_mounts_take(&governor->mounts, &evidence->waits);
        period_add(&governor->round, step);
    }

    if (governor->ease_pace > 0 && ease_is_over(governor))
        end_ease(governor);
    else if (governor->ease_pace == 0 && round_is_over(&governor->round))
        judge_round(governor, frame, settled_workers);
    if (governor->ease_pace == 0)
        ease_if_due(governor, frame, time_of_day_ns);
    if (governor->ease_pace > 0)
        governor->next_step_ns = STEP_NS;
    else if (governor_paces(governor))
        governor->next_step_ns = min_u64(governor->next_step_ns, STEP_NS);
}
