#include "evidence/stalls.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"

#define SHORTEST_NS (30.0 * NS_PER_MS)  /* a shorter silence may be the host's scheduler */
#define FELT_NS (200 * NS_PER_MS)       /* a shorter stall is left out, but is not worth a remark */
#define LATE_BOOKS_NS (300 * NS_PER_MS) /* by when a blocked thread's time has been booked */
#define WITNESSES 2.5                   /* threads that wait, on average */
#define MEMORY_UNITS 8.0                /* of each worker, in the time that a unit takes */
#define FEW_UNITS 4.0 /* by each worker between two silences, which are then only slow calls */

/* A step with under this part of the expected work may hold the start of a stall, if so much was
 * expected that chance does not explain it. */
#define FALTERING 0.6
#define FALTERING_UNITS 8.0

/* Parts of the time in long silences, at which the storage begins and ceases to count as bursty. */
#define BURSTY 0.45
#define STEADY 0.25
#define BURST_MEMORY_NS (5.0 * NS_PER_S)
#define BEATS_A_BURST 3.0 /* so that a block, of six beats, holds two bursts */

static bool waits_on_storage(const struct period *period)
{
    return period_waiting_threads(period) >= 0.5;
}

/* Workers that move in step are silent for up to a unit's time. Those that queue are answered one
 * after another, and their silences have been much shorter. The fewer the workers, the likelier it
 * is that each of them is merely in a slow call. */
bool stalls_silence_is_long(const struct stalls *stalls)
{
    double waiting = fmax(period_waiting_threads(&stalls->silence), 1);
    double in_step_ns = 1.8 * stalls->unit_ns;
    double queued_ns = fmax(10 * stalls->unit_ns / waiting, 2 * stalls->usual_gap_ns);
    double least_ns = fmin(in_step_ns, queued_ns) + 24 / (waiting * waiting) * stalls->unit_ns;
    return waits_on_storage(&stalls->silence) &&
           (double)stalls->silence.duration_ns >= fmax(least_ns, SHORTEST_NS);
}

double stalls_beat_ns(const struct stalls *stalls)
{
    return fmax(stalls->unit_ns, stalls->bursty ? stalls->cycle_ns / BEATS_A_BURST : 0);
}

static double kept_after(double memory_ns, uint64_t passed_ns)
{
    return memory_ns / (memory_ns + (double)passed_ns + 1);
}

static void time_units(struct stalls *stalls, const struct period *flow, enum cost_unit unit)
{
    double kept = kept_after(MEMORY_UNITS * stalls_beat_ns(stalls), flow->duration_ns);
    stalls->recent_work_ns = kept * stalls->recent_work_ns + (double)flow->sum.attribution.work_ns;
    stalls->recent_units = kept * stalls->recent_units + work_in(&flow->sum, unit);
    if (stalls->recent_units > 0)
        stalls->unit_ns = stalls->recent_work_ns / fmax(stalls->recent_units, 1);
}

static void watch_for_bursts(struct stalls *stalls, uint64_t passed_ns, uint64_t silent_ns)
{
    double kept = kept_after(fmax(BURST_MEMORY_NS, 3 * stalls->cycle_ns), passed_ns);
    stalls->recent_ns = kept * stalls->recent_ns + (double)passed_ns;
    stalls->recent_silent_ns = kept * stalls->recent_silent_ns + (double)silent_ns;
    stalls->recent_silences = kept * stalls->recent_silences + (silent_ns > 0);
    /* One long stall is no habit. */
    double besides_ns = stalls->recent_silent_ns - (double)silent_ns;
    double share = stalls->recent_silent_ns / stalls->recent_ns;
    stalls->bursty = stalls->bursty ? share > STEADY
                                    : share > BURSTY && stalls->recent_silences > 2 &&
                                          silent_ns > 0 && besides_ns > (double)silent_ns;
}

static bool was_witnessed(const struct period *silence)
{
    bool timed_request_waited = silence->response.samples > 0 && silence->response.requests == 0;
    return period_waiting_threads(silence) >= WITNESSES || timed_request_waited;
}

static void count_stall(struct stalls *stalls, const struct period *step, uint64_t now_ns)
{
    const struct period *silence = &stalls->silence;
    /* It began and ended between two frames, which adds one step on average. */
    uint64_t stall_ns = silence->duration_ns + min_u64(step->duration_ns, silence->duration_ns);
    stalls->counted = stall_ns >= FELT_NS && was_witnessed(silence);
    if (!stalls->counted)
        return;
    if (stalls->count++ == 0)
        stalls->first_at_ns = minus(now_ns, silence->duration_ns + step->duration_ns);
    stalls->total_ns += stall_ns;
    stalls->longest_ns = max_u64(stalls->longest_ns, silence->duration_ns);
    stalls->most_calls = fmax(stalls->most_calls, round(period_waiting_threads(silence)));
}

static bool falters(const struct stalls *stalls, const struct period *step, enum cost_unit unit)
{
    double expected = (double)step->sum.attribution.work_ns / stalls->unit_ns;
    return stalls->unit_ns > 0 && expected >= FALTERING_UNITS &&
           work_in(&step->sum, unit) < FALTERING * expected;
}

/* Flow is withheld for a step while a stall may be beginning, and until the end of a whole burst.
 */
static bool must_withhold(const struct stalls *stalls, const struct period *step,
                          enum cost_unit unit, bool burst_ended)
{
    if (stalls->bursty)
        return !burst_ended && (double)stalls->withheld.duration_ns < 2 * stalls->cycle_ns;
    return stalls->withheld.duration_ns == step->duration_ns && falters(stalls, step, unit);
}

static void end_silence(struct stalls *stalls, const struct period *step, uint64_t now_ns,
                        enum cost_unit unit)
{
    const struct period *silence = &stalls->silence;
    bool was_long = stalls_silence_is_long(stalls);
    bool is_habit = was_long && stalls->units_each < FEW_UNITS &&
                    now_ns - stalls->resumed_ns < 3 * (silence->duration_ns + step->duration_ns);
    if (was_long) {
        stalls->slow_call = !was_witnessed(silence);
        stalls->cycle_ns =
            fmin((double)(now_ns - stalls->resumed_ns), (double)silence->duration_ns / STEADY);
        stalls->resumed_ns = now_ns;
        stalls->units_each = 0;
    }
    watch_for_bursts(stalls, silence->duration_ns + step->duration_ns,
                     was_long && !is_habit ? silence->duration_ns : 0);
    stalls->resumed = was_long && !is_habit && !stalls->bursty;
    if (stalls->resumed) {
        count_stall(stalls, step, now_ns);
        stalls->withheld = (struct period){0};
        return;
    }
    uint64_t gap_ns = silence->duration_ns + step->duration_ns;
    stalls->usual_gap_ns = fmax(stalls->usual_gap_ns * kept_after(BURST_MEMORY_NS, gap_ns),
                                (double)silence->duration_ns + (double)step->duration_ns / 2);
    if (is_habit) /* the unit was timed on quicker ones, such as a walk's first */
        stalls->recent_work_ns = stalls->recent_units = 0;
    if (silence->duration_ns > 0)
        period_add(&stalls->withheld, silence);
    period_add(&stalls->withheld, step);
    if (must_withhold(stalls, step, unit, was_long))
        return;
    stalls->flow = stalls->withheld;
    stalls->withheld = (struct period){0};
    time_units(stalls, &stalls->flow, unit);
}

void stalls_feed(struct stalls *stalls, const struct period *step, const struct frame *frame,
                 enum cost_unit unit)
{
    struct period *silence = &stalls->silence;
    stalls->flow.duration_ns = stalls->ended.duration_ns = 0;
    stalls->resumed = stalls->counted = stalls->slow_call = false;
    if (period_made_progress(step)) {
        end_silence(stalls, step, frame->elapsed_ns, unit);
        stalls->units_each += work_in(&step->sum, unit) / fmax(period_working_threads(step), 1);
    } else {
        period_add(silence, step);
        if (silence->duration_ns < LATE_BOOKS_NS || waits_on_storage(silence))
            return;
        /* The threads are idle or held, and not waiting. */
        end_silence(stalls, &(struct period){0}, frame->elapsed_ns, unit);
    }
    if (silence->duration_ns > 0) {
        stalls->ended = *silence;
        *silence = (struct period){0};
    }
}
