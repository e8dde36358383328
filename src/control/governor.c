/* This is delay-based congestion control, with four additions.
 *
 * Fairness. With one threshold for all, whoever has measured the highest idle time takes all the
 * capacity. So the slowdown that a walk aims at falls as its own count grows, as in Google's Swift:
 * at any one response time the large walks shrink and the small ones grow.
 *
 * Latecomers. A walk that starts on a busy server takes its response time for idle, and easing off
 * alone would show it little, since the others' load stays. So walks ease off by the time of day.
 * Those on every client with a synchronised clock do it in the same quarter of a second.
 *
 * Pacing. One worker saturates a throttled disk, so below one the calls are paced. There the
 * response time jumps rather than grows, so the pace moves in smaller steps than the count.
 *
 * Many clients. The window is the whole job's. Where it is less than a worker for each client, the
 * calls are paced so that only that many are under way at a time. */
#include "control/governor.h"

#include <math.h>

#include "base/format.h"

#define FEELS_NOTHING 0.75 /* of the way from the aim down to idle */

#define TIDY_AIM 0.5
#define NOISY_AIM 0.12
#define NOISY_SLOPE 1.7
#define MOST_NOISY_AIM 1.4
#define GIVEN_AIM 0.7
#define GIVEN_NOISE_MARGIN 0.5

#define PATIENCE_S 4.0
#define FEW_WORKERS 5.0
#define TRIAL_SHARE 1.03
#define PLAIN_BREACH 2.0
#define GROSS_FACTOR 0.2
#define UNCUT_S 5.0
#define CALM_KEPT 0.6
#define OPENING_WINDOW 2.0
#define FEW_CLIENTS 8
#define CALL_MEMORY_S 0.02
#define WINDOW_ON_A_DEAD_MOUNT 16.0
#define AMPLE_WINDOW 4.0 /* times the workers, from which it binds no more */
#define SMALL_WALK 5.0
#define GROWTH 0.5 /* workers a second */
#define HASTE 1.6
#define LEAST_SLACK 0.5
#define UNBLOCKED_SHARE 0.1
#define LOOK_NS (300 * NS_PER_MS)
#define FIRST_LOOK_NS (20 * NS_PER_MS)
#define HELD_FOR_NS (2 * NS_PER_S)

#define TENSION_S 2.0
#define CONTESTED 0.35
#define TICK_NS (4 * NS_PER_S)
#define EASE_NS (250 * NS_PER_MS)
#define SHORTEST_EASE_NS (60 * NS_PER_MS)
#define LONGEST_EASE_NS (2 * NS_PER_S)
#define SETTLED_NS (100 * NS_PER_MS)
#define STEP_NS (100 * NS_PER_MS)
#define EASING_STEP_NS (25 * NS_PER_MS)

enum {
    TICKS_IN_CONTEST = 2, /* between eases, once the idle time is known */
    TICKS_BETWEEN_CHECKS = 8,
    EASE_SAMPLES = 6,
    SOME_CALLS = 20,
    SILENT_WAITS = 10,
    WAITS_A_SAMPLE = 2
};

static double seconds(uint64_t ns)
{
    return (double)ns / NS_PER_S;
}

static double per_second(uint64_t count, const struct period *period)
{
    return ratio(count, period->duration_ns) * NS_PER_S;
}

void governor_set_limit(struct governor *governor, double limit, bool given)
{
    if (limit == governor->limit && given == governor->given)
        return;
    if (limit == 0)
        *governor = (struct governor){0};
    governor->limit = limit;
    governor->given = given;
    governor->wait_ns = 0;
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

bool governor_paces(const struct governor *governor)
{
    return governor->pace > 0 || (governor->window > 0 && governor->window < governor->clients);
}

double governor_pace(const struct governor *governor)
{
    if (governor->ease_pace > 0)
        return governor->ease_pace;
    if (governor->pace > 0 || !governor_paces(governor) || governor->call_s == 0)
        return governor->pace;
    /* Calls beyond the window are a queue in the making, which a lower pace must drain. */
    double drain = fmax(fmin(2 - governor->under_way / governor->window, 1), 0.5);
    return fmin(drain * governor->window / governor->call_s, LARGEST_RATE);
}

bool governor_holds(const struct governor *governor)
{
    return governor->elapsed_ns < governor->held_until_ns;
}

/* ---- The window and the pace ---- */

/* What one worker would do in the long run. A single round may fall in a stall, or between a
 * throttled disk's bursts, and say that it does nothing. */
static double lone_worker_rate(const struct governor *governor)
{
    const struct period *unpaced = &governor->unpaced;
    return unpaced->duration_ns == 0 ? 0
                                     : fmin(per_second(unpaced->sum.calls, unpaced),
                                            1 / seconds(governor->least_base_ns));
}

/* One worker's rate is already no more than our share, so half of it ends a queue of our making.
 * Only a limit that the user gave makes way any further for others. */
static void slow_down(struct governor *governor, double factor)
{
    double rate = per_second(governor->round.sum.calls, &governor->round);
    if (governor->pace == 0) {
        double lone_rate = lone_worker_rate(governor);
        governor->least_pace = fmax(fmax(rate / (governor->given ? 8 : 2), lone_rate / 8), 1);
        rate = fmax(rate, lone_rate / 2);
    } else {
        rate = fmin(fmax(rate, governor->pace / 2), governor->pace);
    }
    governor->pace =
        fmax(rate * fmax(factor, governor->was_over ? 0.5 : 0.7), governor->least_pace);
    governor->window = 1;
}

/* `factor` is the aim over the slowdown. A small walk is little of the cause, and cuts less. */
static void give_way(struct governor *governor, const struct frame *frame, double factor,
                     bool breach)
{
    double clients = frame_clients(frame), count = frame->setting.workers * clients;
    double grain = frame->setting.workers > 1 ? clients : 1,
           busy = period_working_threads(&governor->round);
    double window =
        fmin(governor->window > 0 ? governor->window : count + grain / 2, busy + grain / 2);
    bool at_one = clients > 1 ? governor->window == 1 : count == 1;
    double cut = fmax(factor, governor->was_over ? 0.35 : 0.5);
    window *= governor->given ? cut : pow(cut, busy / (busy + SMALL_WALK));
    if (breach && governor->given)
        window = fmin(window, count - 0.51 * grain);
    if (!governor->was_over && busy > governor->settled_workers * clients * TRIAL_SHARE)
        window = fmax(window, governor->settled_workers * clients + 1);

    /* By the usual steps a throttled server, which brings few samples, would suffer for seconds. */
    if (governor->given && factor < GROSS_FACTOR) {
        window = fmin(window, busy * factor / GROSS_FACTOR / 2);
        at_one |= window < 1;
    }

    governor->window = fmax(window, 1);
    if (governor->pace > 0 || (at_one && breach && (governor->given || governor->was_over)))
        slow_down(governor, factor);
    governor->opening = false;
    governor->cuts++;
}

/* `slack` goes from 0 at the aim to 1 at idle. All walks grow by like steps and shrink by like
 * factors, which evens out their shares. Growth quickens while the storage stays calm. */
static void widen(struct governor *governor, const struct frame *frame, double slack)
{
    const struct period *round = &governor->round;
    double span_s = fmin(seconds(round->duration_ns), 1), window = governor->window;
    if (governor->pace > 0) {
        double haste = fmax(governor->uncut_s - 2, 0);
        governor->pace *= fmin(1 + span_s * (0.12 + 0.25 * haste * haste), 2);
        if (governor->pace > 2 * per_second(round->sum.calls, round))
            governor->pace = governor->calm_s = governor->uncut_s = 0;
    } else if (window > 0) {
        double calm_s = fmax(governor->calm_s, governor->uncut_s - UNCUT_S);
        double haste = calm_s * calm_s * sqrt(window);
        double more = span_s * (GROWTH * fmax(slack, LEAST_SLACK) + HASTE * haste);
        if (window < FEW_WORKERS && governor->uncut_s < governor->patience_s)
            return;
        governor->window += governor->opening ? fmax(slack * window, more) : fmin(more, window);
        if (governor->window > AMPLE_WINDOW * (frame->setting.workers * frame_clients(frame) + 1))
            governor->window = 0;
    }
}

static double log_slowdown(const struct response *response, uint64_t excess_ns)
{
    return log1p((double)excess_ns / fmax((double)response->base_ns, UNFELT_NS));
}

/* The aim is the limit to this power. On noisy storage walks disagree more about the idle time, so
 * their size must count for more; and the excess that they see errs low, so a low aim costs less.
 */
static double aim_power(const struct governor *governor, const struct response *response)
{
    double smallness = 1 / (1 + period_working_threads(&governor->round)), noise = response->noise;
    if (governor->given)
        return fmin(GIVEN_AIM + smallness, 1) * (1 - GIVEN_NOISE_MARGIN * noise);
    return (1 - noise) * fmin(TIDY_AIM + smallness, 1) +
           noise * fmin(NOISY_AIM + NOISY_SLOPE * smallness, MOST_NOISY_AIM);
}

static void judge_round(struct governor *governor, const struct frame *frame,
                        const struct response *response)
{
    double aim = aim_power(governor, response) * log(governor->limit);
    double slowdown = log_slowdown(response, response->excess_ns);
    double slack = 1 - log_slowdown(response, response->likely_excess_ns) / aim;

    if (governor->least_base_ns == 0 || response->base_ns < governor->least_base_ns)
        governor->least_base_ns = response->base_ns;

    bool over = slowdown > aim;
    /* Amid noise it takes seconds to see that a count is too high, so it is not tried again soon.
     */
    if (over) {
        governor->patience_s =
            governor->given && !governor->opening ? PATIENCE_S * response->noise : 0;
        give_way(governor, frame, exp(aim - slowdown),
                 slowdown > log(governor->limit * (governor->given ? 1 : PLAIN_BREACH)));
    } else {
        widen(governor, frame, slack);
    }
    double span_s = seconds(governor->round.duration_ns);
    double tension = over ? 1 : fmin(1 - slack, 1);
    governor->tension += fmin(span_s / TENSION_S, 1) * (tension - governor->tension);
    /* One round over the aim may be chance, and must not put off widening the window again for
     * long. */
    double kept = governor->was_over || governor->given ? 0 : CALM_KEPT;
    governor->was_over = over;
    governor->uncut_s = over ? kept * governor->uncut_s : governor->uncut_s + span_s;
    governor->calm_s = over
                           ? kept * governor->calm_s
                           : fmax(governor->calm_s + (slack > FEELS_NOTHING ? span_s : -span_s), 0);
}

/* Fewer workers cannot revive a dead mount, and the rest of the tree needs some that are free. */
static void judge_silence(struct governor *governor, const struct frame *frame)
{
    double window =
        fmax(frame->setting.workers * frame_clients(frame) / 2.0, WINDOW_ON_A_DEAD_MOUNT);
    if (governor->window == 0 || window < governor->window)
        governor->window = window;
    governor->calm_s = 0;
}

/* A cached stretch brings no response times, and needs no limit. */
static void look_at_load(struct governor *governor, const struct frame *frame)
{
    struct period *lately = &governor->lately;
    bool first = governor->calls_per_s == 0;
    if (lately->duration_ns < (first ? FIRST_LOOK_NS : LOOK_NS) || lately->sum.calls == 0)
        return;
    governor->calls_per_s = per_second(lately->sum.calls, lately);
    governor->waits_per_s = per_second(lately->sum.waits, lately);
    if (!(period_blocked_share(lately) < UNBLOCKED_SHARE)) {
        if (governor->blocked_since_ns == 0)
            governor->blocked_since_ns = frame->elapsed_ns;
    } else if (lately->sum.calls >= SOME_CALLS) {
        governor->blocked_since_ns = 0;
        if (governor->pace == 0)
            governor->unpaced = (struct period){0};
        governor->pace = lately->sum.held_ns > lately->duration_ns / 2 ? 4 * governor->pace : 0;
        if (governor->pace == 0)
            governor->window = governor->opening
                                   ? 0
                                   : fmin(2 * governor->window, MAX_WORKERS * frame_clients(frame));
    }
    *lately = (struct period){0};
}

/* Calls that are still under way count too, so that a queue lowers the pace as it builds. */
static void time_calls(struct governor *governor, const struct period *step)
{
    double kept = exp(-seconds(step->duration_ns) / fmax(governor->call_s, CALL_MEMORY_S));
    governor->work_s = kept * governor->work_s + seconds(step->sum.attribution.work_ns);
    governor->calls = kept * governor->calls + (double)step->sum.calls;
    if (step->duration_ns > 0)
        governor->under_way = period_working_threads(step);
    governor->call_s = governor->work_s / fmax(governor->calls, 1);
}

/* ---- Easing off ---- */

static void begin_ease(struct governor *governor, const struct frame *frame, uint64_t length_ns,
                       bool timed)
{
    /* Where our own waits are the samples, the walk must go on making some. */
    double share = timed ? 1.0 / 8 : 1.0 / 4;
    if (!timed)
        length_ns = (uint64_t)fmax((double)length_ns,
                                   fmin(EASE_SAMPLES / (share * governor->waits_per_s) * NS_PER_S,
                                        (double)LONGEST_EASE_NS));
    const struct period *lately = &governor->lately;
    double rate = governor->calls_per_s; /* at first from a glimpse, which may have been a burst */
    if (lately->duration_ns >= SETTLED_NS)
        rate = fmin(rate, fmax(per_second(lately->sum.calls, lately), rate / 4));
    governor->ease_pace = fmax(share * (governor->pace > 0 ? fmin(governor->pace, rate) : rate), 1);
    governor->ease_until_ns = frame->elapsed_ns + min_u64(length_ns, LONGEST_EASE_NS);
    governor->ease_on_ns = governor->given && timed && governor->eases == 0 ? 3 * length_ns : 0;
    governor->eases++;
}

/* Slow servers need a longer ease, so they get it less often, but still on a common tick. */
static void ease_if_due(struct governor *governor, const struct frame *frame,
                        const struct response *response, bool timed, uint64_t time_of_day_ns)
{
    uint64_t usual_ns = min_u64(response->base_ns, response->recent_ns);
    uint64_t stretch = 1, tick = time_of_day_ns / TICK_NS, late_ns = time_of_day_ns % TICK_NS;
    while (EASE_SAMPLES * usual_ns > stretch * EASE_NS && stretch * EASE_NS < LONGEST_EASE_NS)
        stretch *= 2;
    uint64_t length_ns = stretch * EASE_NS;
    bool ticked = tick != governor->tick &&
                  (tick % stretch == 0 || governor->eases_in_company == 0) && late_ns < EASE_NS / 2;
    governor->tick = tick;
    governor->wait_ns = min_u64(STEP_NS, TICK_NS - late_ns);

    uint64_t blocked_ns = governor->blocked_since_ns;
    if (blocked_ns == 0 || frame->elapsed_ns < blocked_ns + SETTLED_NS)
        return;
    if (!timed && governor->pace > 0)
        return; /* fewer waits still would leave nothing to go by */
    bool contested = governor->window > 0 && governor->tension > CONTESTED;
    if (governor->given && governor->eases == 0) {
        begin_ease(governor, frame, response->recent_ns + length_ns, timed);
    } else if (ticked &&
               ((contested && tick % TICKS_IN_CONTEST == 0) || governor->eases_in_company == 0 ||
                response->idle_ns == 0 || tick % TICKS_BETWEEN_CHECKS == 0)) {
        uint64_t enough_ns = response->recent_ns + EASE_SAMPLES * response->base_ns;
        if (!contested && timed && response->idle_ns > 0)
            length_ns = clamp_u64(enough_ns + EASING_STEP_NS, SHORTEST_EASE_NS, length_ns);
        begin_ease(governor, frame, minus(length_ns, late_ns), timed);
        governor->eases_in_company++;
    }
}

/* ---- Steps ---- */

/* The mean of some waits is a sample; workers report theirs only now and then, so it takes a few
 * from each. The time since a call last returned is one too, since a throttled disk may serve a
 * burst at full speed and then nothing for a second. A device's own mean has the requests of its
 * other users in it, and counts if it is the longer. */
static struct response response_from_waits(struct governor *governor,
                                           const struct evidence *evidence)
{
    const struct frame *frame = &evidence->frame;
    const struct period *silence = &evidence->stalls.silence;
    struct response_meter *meter = &governor->waits;
    struct period *batch = &governor->unsampled;
    response_meter_observe(meter, frame);
    period_add(batch, &evidence->step);
    uint64_t blocked_ns = period_storage_ns(batch), waits = batch->sum.waits;
    uint64_t silent_ns = period_working_threads(silence) > 0.5 ? silence->duration_ns : 0;
    if (silent_ns > SILENT_WAITS * meter->response.base_ns && meter->response.base_ns > 0) {
        response_meter_add(meter, silent_ns, silent_ns);
    } else if (waits > 0 && (double)waits >= WAITS_A_SAMPLE * period_working_threads(batch)) {
        uint64_t wait_ns = blocked_ns / waits;
        if (batch->storage.requests > 0 && !frame->limits.easing)
            wait_ns = max_u64(wait_ns, batch->storage.service_ns / batch->storage.requests);
        response_meter_add(meter, batch->duration_ns, wait_ns);
        *batch = (struct period){0};
    }
    return response_meter_read(meter, 0);
}

void governor_step(struct governor *governor, const struct evidence *evidence,
                   uint64_t time_of_day_ns, bool holding, unsigned settled_workers)
{
    if (governor->limit == 0)
        return;
    const struct frame *frame = &evidence->frame;
    struct period step = governor->clients ? evidence->step : (struct period){0};
    bool timed = frame->response.timed;
    struct response response = timed ? frame->response : response_from_waits(governor, evidence);
    if (!governor->clients && frame->elapsed_ns < NS_PER_S && frame_clients(frame) > FEW_CLIENTS) {
        governor_open_slowly(governor);
        governor->window = FEW_CLIENTS;
    }
    time_calls(governor, &step);
    governor->clients = frame_clients(frame);
    governor->elapsed_ns = frame->elapsed_ns;
    governor->settled_workers = settled_workers;
    if (holding && !governor->opening)
        governor->held_until_ns = frame->elapsed_ns + HELD_FOR_NS;

    if (governor->ease_pace == 0) {
        period_add(&governor->round, &step);
        period_add(&governor->lately, &step);
        if (governor->pace == 0)
            period_add(&governor->unpaced, &step);
        look_at_load(governor, frame);
        if (response.rounds != governor->rounds && governor->round.duration_ns > 0) {
            if (timed && governor->round.response.requests == 0)
                judge_silence(governor, frame);
            else if (response.base_ns > 0)
                judge_round(governor, frame, &response);
            governor->rounds = response.rounds;
            governor->round = (struct period){0};
        }
        ease_if_due(governor, frame, &response, timed, time_of_day_ns);
    } else if (frame->elapsed_ns >=
               governor->ease_until_ns + (response.idle_ns ? 0 : governor->ease_on_ns)) {
        governor->ease_pace = 0;
    }
    if (governor->ease_pace > 0)
        governor->wait_ns =
            min_u64(EASING_STEP_NS, frame->elapsed_ns < governor->ease_until_ns
                                        ? governor->ease_until_ns - frame->elapsed_ns
                                        : EASING_STEP_NS);
    else if (governor_paces(governor) && governor->pace == 0)
        governor->wait_ns = min_u64(governor->wait_ns, STEP_NS / 4);
    else if (!timed && governor->blocked_since_ns > 0)
        governor->wait_ns = min_u64(governor->wait_ns, STEP_NS / 2);
    else if (governor->calls_per_s == 0)
        governor->wait_ns = FIRST_LOOK_NS;
}
