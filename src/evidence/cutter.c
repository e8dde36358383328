#include "evidence/cutter.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"
#include "evidence/bottleneck.h"

/* A block lasts 14 beats, but no less than SHORTEST_NS and, if 6 fit, no more than LONG_NS. */
#define BLOCK_BEATS 14.0
#define FEWEST_BEATS 6.0
#define SHORTEST_NS (150.0 * NS_PER_MS)
#define LONG_NS (400.0 * NS_PER_MS)
/* The least for one that is cut short. */
#define USEFUL_BEATS 2.5
#define USEFUL_NS (20.0 * NS_PER_MS)

#define SETTLING_BEATS 2.0
#define SLICES 14.0
#define THINNEST_SLICE_NS (10.0 * NS_PER_MS)
#define RAMP 0.25 /* of a block, at each end */

/* Parts of the workers' time from which they were hindered. */
#define STARVED_SHARE 0.2
#define SENDING_SHARE 0.2
#define HELD_SHARE 0.1
/* Parts of their time on a CPU or blocked. Between the two, a block is like the one before it. */
#define CACHED_SHARE 0.05
#define UNCACHED_SHARE 0.25

enum hindrance hindrance_in(const struct period *period)
{
    struct shares shares = period_shares(period);
    if (shares.held > HELD_SHARE)
        return HINDRANCE_HELD;
    if (shares.starved > STARVED_SHARE)
        return HINDRANCE_STARVED;
    /* On a cached tree, sending is part of the computing that the workers are there for. */
    return shares.send > SENDING_SHARE && period_blocked_share(period) > UNCACHED_SHARE
               ? HINDRANCE_SENDING
               : HINDRANCE_NONE;
}

static double measuring_ns(const struct stalls *stalls)
{
    double beat_ns = stalls_beat_ns(stalls);
    return fmax(fmin(BLOCK_BEATS * beat_ns, fmax(LONG_NS, FEWEST_BEATS * beat_ns)), SHORTEST_NS);
}

double cutter_block_ns(const struct stalls *stalls)
{
    return (SETTLING_BEATS + 1) * stalls_beat_ns(stalls) + measuring_ns(stalls);
}

/* ---- Settling ---- */

/* Whether the surplus workers have gone, and the new ones have come and found work. */
static bool workers_are_in_place(const struct period *flow, double workers)
{
    const struct walktop_attribution *time = &flow->sum.attribution;
    double present = ratio(time->wall_ns + flow->sum.held_ns, flow->duration_ns);
    return present < 1.02 * workers + 0.5 && present > 0.9 * workers &&
           !(ratio(time->starved_ns, time->wall_ns) > STARVED_SHARE / 2);
}

static void go_on_settling(struct cutter *cutter, const struct stalls *stalls,
                           const struct frame *frame, enum cost_unit unit)
{
    period_add(&cutter->settling, &stalls->flow);
    double unit_ns = work_unit_ns(&cutter->settling, unit);
    double passed_ns = (double)minus(frame->elapsed_ns, cutter->unsettled_ns);
    /* A surplus worker that is stuck in a call may never go, and a narrow tree never feeds all. A
     * young run may be a short one, and cannot wait as long for them. */
    double patience_ns = fmin(measuring_ns(stalls), (double)frame->elapsed_ns / 16);
    cutter->has_settled = passed_ns >= SETTLING_BEATS * unit_ns &&
                          (passed_ns >= patience_ns ||
                           workers_are_in_place(&stalls->flow, all_workers(cutter->open.setting)));
}

/* ---- Measuring ---- */

static void close_slice(struct cutter *cutter)
{
    struct block_slice *slice = &cutter->slices[cutter->slice_count++];
    slice->seconds = (double)cutter->slice.duration_ns / NS_PER_S;
    for (enum cost_unit unit = 0; unit < UNIT_COUNT; unit++)
        slice->work[unit] = work_in(&cutter->slice.sum, unit);
    period_add(&cutter->open.period, &cutter->slice);
    cutter->slice = (struct period){0};
}

/* Adds a run of slices with no gap in it to the open block. Whole bursts have no ragged ends. */
static void book_slices(struct cutter *cutter, const struct stalls *stalls)
{
    if (cutter->slice.duration_ns > 0)
        close_slice(cutter);
    const struct block_slice *end = cutter->slices + cutter->slice_count;
    double whole_s = 0, before_s = 0;
    for (const struct block_slice *slice = cutter->slices; slice < end; slice++)
        whole_s += slice->seconds;
    double ramp_s = RAMP * fmin(measuring_ns(stalls) / NS_PER_S, 2 * whole_s);
    for (const struct block_slice *slice = cutter->slices; slice < end; slice++) {
        double middle_s = before_s + slice->seconds / 2;
        double weight = stalls->bursty ? 1 : fmin(fmin(middle_s, whole_s - middle_s) / ramp_s, 1);
        cutter->open.seconds += weight * slice->seconds;
        for (enum cost_unit unit = 0; unit < UNIT_COUNT; unit++)
            cutter->open.work[unit] += weight * slice->work[unit];
        before_s += slice->seconds;
    }
    cutter->slice_count = 0;
}

bool cutter_cut_short(struct cutter *cutter, const struct stalls *stalls, struct block *block)
{
    struct block *open = &cutter->open;
    book_slices(cutter, stalls);
    if (open->period.duration_ns == 0)
        return false;
    double cached_share = open->regime.cached ? UNCACHED_SHARE : CACHED_SHARE;
    open->regime.cached = period_blocked_share(&open->period) < cached_share;
    open->hindrance = hindrance_in(&open->period);
    *block = *open;
    *open = (struct block){.setting = open->setting, .regime = open->regime};
    return (double)block->period.duration_ns >= fmax(USEFUL_BEATS * stalls->unit_ns, USEFUL_NS);
}

static bool go_on_measuring(struct cutter *cutter, const struct stalls *stalls,
                            const struct frame *frame, struct block *block)
{
    struct block *open = &cutter->open;
    bool first = open->end_ns == 0;
    open->regime.mount = first || open->regime.mount == frame->mount ? frame->mount : 0;
    open->end_ns = frame->elapsed_ns;
    period_add(&cutter->settled, &stalls->flow);
    period_add(&cutter->slice, &stalls->flow);
    double length_ns = measuring_ns(stalls);
    if ((double)(open->period.duration_ns + cutter->slice.duration_ns) >= length_ns) {
        cutter_cut_short(cutter, stalls, block);
        return block->whole = true;
    }
    if ((double)cutter->slice.duration_ns >= length_ns / SLICES / 2)
        close_slice(cutter);
    if (cutter->slice_count == MAX_SLICES - 1)
        book_slices(cutter, stalls);
    return false;
}

static void unsettle(struct cutter *cutter, const struct stalls *stalls, uint64_t at_ns)
{
    book_slices(cutter, stalls);
    cutter->has_settled = false;
    cutter->unsettled_ns = at_ns;
    cutter->settled = cutter->settling = (struct period){0};
    cutter->unsettlings++;
}

bool cutter_feed(struct cutter *cutter, const struct stalls *stalls, const struct frame *frame,
                 enum cost_unit unit, struct block *block)
{
    struct block *open = &cutter->open;
    bool turned = !same_job_setting(open->setting, job_setting_of(frame)) ||
                  frame->setting_since_ns != cutter->turned_ns;
    bool done = false;
    if (turned || open->regime.repeat != frame->repeat || open->regime.bursty != stalls->bursty) {
        done = cutter_cut_short(cutter, stalls, block);
        *open = (struct block){job_setting_of(frame),
                               .regime = {frame->repeat, open->regime.cached, stalls->bursty, 0}};
        cutter->turned_ns = frame->setting_since_ns;
        unsettle(cutter, stalls, turned ? frame->setting_since_ns : frame->elapsed_ns);
    }
    if (frame->after_stop || frame->limits.easing || stalls->resumed)
        unsettle(cutter, stalls, frame->elapsed_ns);
    else if (stalls->flow.duration_ns > 0 && !cutter->has_settled)
        go_on_settling(cutter, stalls, frame, unit);
    else if (stalls->flow.duration_ns > 0)
        done = go_on_measuring(cutter, stalls, frame, block);

    double slice_ns = cutter->has_settled ? measuring_ns(stalls) / SLICES : stalls->unit_ns / 2;
    slice_ns = fmax(slice_ns, (double)stalls->silence.duration_ns / SLICES / 2);
    cutter->wait_ns = (uint64_t)fmax(slice_ns, THINNEST_SLICE_NS);
    return done;
}
