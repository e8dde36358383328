/* Repeats show all the noise that there is, so their scatter gives the interval. One run of each
 * case can show only the noise within a run. Its speed depends on where in the tree it is, which
 * like runs share. So each is cut into the same fractions of its work, and the scatter of the
 * differences between matching parts gives the interval. */
#include "report/change.h"

#include <math.h>

#include "base/statistics.h"
#include "report/facts.h"

/* Smaller changes are called noise, whatever their interval. */
#define LEAST_RATIO 1.02
#define LEAST_SHARE 0.01
/* Where there is no interval, changes below these are called noise too. */
#define LEAST_UNCHECKED_RATIO 1.5
#define LEAST_UNCHECKED_SHARE 0.2

enum {
    MOST_PARTS = 12, /* few and long, so that a slow drift shows as scatter */
    FEWEST_PARTS = 3,
    FRAMES_PER_PART = 2
};

static double if_measured(const struct saved_report *run, enum measured figure, uint64_t total)
{
    return measured(&run->conditions, figure) ? (double)total : NAN;
}

/* How far through its work a run was, from 0 to 1. */
static double progress(const struct saved_report *run, const struct frame *frame,
                       const struct frame *last)
{
    if (measured(&run->conditions, MEASURED_ENTRIES))
        return ratio(frame->sum.entries, last->sum.entries);
    return last->sum.waits ? ratio(frame->sum.waits, last->sum.waits)
                           : ratio(frame->sum.cpu_ns, last->sum.cpu_ns);
}

static double total_at(const struct saved_report *run, const struct frame *frame, unsigned total)
{
    const struct breakdown *sum = &frame->sum;
    uint64_t blocked_ns =
        period_storage_ns(&(struct period){.sum = *sum}) + sum->park_ns[WALKTOP_REASON_NETWORK];
    uint64_t busy_ns = blocked_ns + sum->cpu_ns + sum->park_ns[WALKTOP_REASON_SCHEDULER];
    switch (total) {
    case TOTAL_ENTRIES:
        return if_measured(run, MEASURED_ENTRIES, sum->entries);
    case TOTAL_RUNS:
        return !run->complete || run->failed ? NAN
               : frame == &run->end          ? 1
                                             : progress(run, frame, &run->end);
    case TOTAL_SECONDS:
        return (double)frame->elapsed_ns / NS_PER_S;
    case TOTAL_ELAPSED:
        return (double)frame->elapsed_ns;
    case TOTAL_WALL:
        return (double)sum->attribution.wall_ns;
    case TOTAL_SETTLED:
        return if_measured(run, MEASURED_PARKS, breakdown_settled_ns(sum));
    case TOTAL_WAITS:
        return if_measured(run, MEASURED_STORAGE_WAITS, sum->waits);
    case TOTAL_BLOCKED:
        return if_measured(run, MEASURED_PARKS, blocked_ns);
    case TOTAL_BUSY:
        return if_measured(run, MEASURED_PARKS, busy_ns);
    case TOTAL_IDLE:
        return if_measured(run, MEASURED_PARKS, minus(frame->elapsed_ns, busy_ns));
    case TOTAL_BUSY_OR_IDLE:
        return if_measured(run, MEASURED_PARKS, max_u64(frame->elapsed_ns, busy_ns));
    case TOTAL_REQUESTS:
        return run->end.storage.span_ns ? (double)frame->storage.requests : NAN;
    case TOTAL_COUNTED_SECONDS:
        return (double)frame->storage.span_ns / NS_PER_S;
    case TOTAL_TIMED:
        return (double)frame->response.totals.requests;
    case TOTAL_RESPONSE:
        return run->end.response.median_ns
                   ? (double)frame->response.totals.requests * (double)frame->response.median_ns
                   : NAN;
    default:
        if (total >= TOTAL_USES)
            return if_measured(run, MEASURED_PARKS, use_ns(sum, total - TOTAL_USES));
        return activity_share(&run->conditions, &sum->attribution, total - TOTAL_ACTIVITIES) *
               (double)sum->attribution.wall_ns;
    }
}

/* The share of a total that had built up when that much of the work was done. */
static double share_by(const struct saved_report *run, double done, unsigned total)
{
    const struct frame *last = &run->history[run->frame_count - 1], *after = run->history + 1;
    double whole = total_at(run, last, total);
    if (done <= 0 || whole == 0)
        return 0;
    if (done >= 1)
        return 1;
    while (after < last && progress(run, after, last) < done)
        after++;
    double from = progress(run, after - 1, last), to = progress(run, after, last);
    double low = from > 0 ? total_at(run, after - 1, total) : 0;
    return (low + (total_at(run, after, total) - low) * (done - from) / (to - from)) / whole;
}

static double pooled_figure(const struct saved_report *const *runs, unsigned count,
                            struct quotient figure)
{
    double top = 0, bottom = 0;
    for (unsigned i = 0; i < count; i++) {
        top += total_at(runs[i], &runs[i]->end, figure.top);
        bottom += total_at(runs[i], &runs[i]->end, figure.bottom);
    }
    return bottom > 0 ? top / bottom : NAN;
}

/* A share is judged by its difference, and any other figure by the logarithm of its ratio. */
static double distance(double from, double to, struct quotient figure)
{
    return from == to ? 0 : figure.is_share ? to - from : log(to / from);
}

/* Half the width of the 95% interval of the distance, by Student's t with a pooled variance. */
static double margin_of_repeats(const struct compared_case *const cases[SIDE_COUNT],
                                const double values[SIDE_COUNT], struct quotient figure)
{
    double squares = 0, weight = 0;
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        for (unsigned i = 0; i < cases[side]->run_count; i++)
            squares += pow(
                distance(values[side], pooled_figure(&cases[side]->runs[i], 1, figure), figure), 2);
        weight += 1.0 / cases[side]->run_count;
    }
    unsigned degrees = cases[BEFORE]->run_count + cases[AFTER]->run_count - 2;
    return student_t(degrees) * sqrt(squares / degrees * weight);
}

/* Where a few parts have most of the time, they make most of the noise, and count as fewer. */
static double effective_parts(const double *weights, unsigned parts)
{
    double squares = 0, fourths = 0;
    for (unsigned part = 0; part < parts; part++) {
        squares += pow(weights[part], 2);
        fourths += pow(weights[part], 4);
    }
    return fmax(squares * squares / fourths, FEWEST_PARTS);
}

/* The polls in which the work went on. A program that only sleeps has no work to cut into parts. */
static unsigned frames_with_progress(const struct saved_report *run)
{
    unsigned count = 0;
    for (unsigned i = 1; i < run->frame_count; i++)
        count += progress(run, &run->history[i], &run->end) >
                 progress(run, &run->history[i - 1], &run->end);
    return count;
}

/* The share of a total that one of a run's `count` parts has. */
static double share_in_part(const struct saved_report *run, unsigned total, unsigned part,
                            unsigned count)
{
    return share_by(run, (part + 1.0) / count, total) - share_by(run, (double)part / count, total);
}

/* Half the width of the interval for one run of each case; NAN if their histories cannot give one.
 */
static double margin_of_parts(const struct saved_report *const runs[SIDE_COUNT],
                              const double values[SIDE_COUNT], struct quotient figure)
{
    uint64_t frames =
        min_u64(frames_with_progress(runs[BEFORE]), frames_with_progress(runs[AFTER]));
    unsigned count = (unsigned)min_u64(frames / FRAMES_PER_PART, MOST_PARTS);
    /* The total that a program's run is cut by is alike in every part, and shows no scatter. */
    unsigned cut_by = runs[BEFORE]->end.sum.waits ? TOTAL_WAITS : TOTAL_USES + USE_ON_CPU;
    if (count < FEWEST_PARTS || (figure.bottom == TOTAL_RUNS && figure.top == cut_by))
        return NAN;
    double tops[SIDE_COUNT][MOST_PARTS], bottoms[SIDE_COUNT][MOST_PARTS], squares = 0;
    for (unsigned part = 0; part < count; part++) {
        double pulls[SIDE_COUNT]; /* how far this part moves each run's figure */
        for (unsigned side = 0; side < SIDE_COUNT; side++) {
            tops[side][part] = share_in_part(runs[side], figure.top, part, count);
            bottoms[side][part] = share_in_part(runs[side], figure.bottom, part, count);
            pulls[side] =
                (tops[side][part] - bottoms[side][part]) * (figure.is_share ? values[side] : 1);
        }
        squares += pow(pulls[AFTER] - pulls[BEFORE], 2);
    }
    double worth =
        fmin(effective_parts(tops[BEFORE], count), effective_parts(bottoms[BEFORE], count));
    return student_t((unsigned)lround(worth) - 1) * sqrt(squares * worth / (worth - 1));
}

struct change change_between(const struct compared_case *before, const struct compared_case *after,
                             struct quotient figure)
{
    struct change change = {{pooled_figure(before->runs, before->run_count, figure),
                             pooled_figure(after->runs, after->run_count, figure)},
                            .real = false};
    double size =
        figure.is_share ? change.side[AFTER] - change.side[BEFORE] : log(change_ratio(change));
    double margin =
        before->run_count + after->run_count > SIDE_COUNT
            ? margin_of_repeats((const struct compared_case *[]){before, after}, change.side,
                                figure)
            : margin_of_parts((const struct saved_report *[]){*before->runs, *after->runs},
                              change.side, figure);
    change.low = figure.is_share ? size - margin : exp(size - margin);
    change.high = figure.is_share ? size + margin : exp(size + margin);
    double least = figure.is_share ? LEAST_SHARE : log(LEAST_RATIO);
    double least_unchecked = figure.is_share ? LEAST_UNCHECKED_SHARE : log(LEAST_UNCHECKED_RATIO);
    change.real = fabs(size) > (isnan(margin) ? least_unchecked : fmax(margin, least));
    return change;
}

/* ---- In words ---- */

/* So that a change too small to show is not written -0.0. */
static double to_tenths(double value)
{
    return round(10 * value) / 10 + 0.0;
}

struct figure format_ratio(double ratio)
{
    if (ratio < 2)
        return figure_of("%+.1f%%", to_tenths(100 * (ratio - 1)));
    int decimals = ratio < 10 ? 2 : ratio < 100;
    return ratio < 1e9 ? figure_of("%.*fx", decimals, ratio) : figure_of("N/A");
}

struct figure format_change_interval(struct change change)
{
    if (!change.real)
        return figure_of(isfinite(change.side[AFTER] - change.side[BEFORE]) ? "within noise"
                                                                            : "N/A");
    if (!(change.low > 0 && isfinite(change.high)))
        return figure_of("N/A");
    bool mixed = change.low < 2 && change.high >= 2; /* one would be a percentage, and one not */
    return figure_of("%s to %s",
                     (mixed ? figure_of("%.2fx", change.low) : format_ratio(change.low)).text,
                     format_ratio(change.high).text);
}
