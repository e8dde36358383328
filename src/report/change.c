/* A run's speed depends on where in the tree it is, and like runs share that. So each run is cut
 * into the same fractions of its work, and the scatter of the differences between matching parts
 * gives the interval. That cannot see what varies from one run to the next. Repeats can, and the
 * wider of the two intervals stands. */
#include "report/change.h"

#include <math.h>

#include "analysis/rate_meter.h"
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
        return if_measured(run, MEASURED_PARKS,
                           blocked_ns + sum->cpu_ns + sum->park_ns[WALKTOP_REASON_SCHEDULER]);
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

/* One case's figure, and what is known of its noise. Deviations are relative to the figure. */
struct case_figure {
    double value;
    double squares;                               /* of the runs' deviations */
    double parts[MOST_PARTS];                     /* each part's pull on it, over the runs */
    double tops[MOST_PARTS], bottoms[MOST_PARTS]; /* and how much of each total it has */
};

static struct case_figure measure(const struct compared_case *subject, struct quotient figure,
                                  unsigned parts)
{
    struct case_figure result = {0};
    double top = 0, bottom = 0, values[MAX_COMPARED_REPORTS];
    for (unsigned i = 0; i < subject->run_count; i++) {
        const struct saved_report *run = subject->runs[i];
        double own_top = total_at(run, &run->end, figure.top);
        double own_bottom = total_at(run, &run->end, figure.bottom);
        top += own_top;
        bottom += own_bottom;
        values[i] = own_top / own_bottom;
        for (unsigned part = 0; part < parts; part++) {
            double from = (double)part / parts, to = (part + 1.0) / parts;
            double of_top = share_by(run, to, figure.top) - share_by(run, from, figure.top);
            double of_bottom =
                share_by(run, to, figure.bottom) - share_by(run, from, figure.bottom);
            result.parts[part] += (of_top - of_bottom) / subject->run_count;
            result.tops[part] += of_top;
            result.bottoms[part] += of_bottom;
        }
    }
    result.value = bottom > 0 ? top / bottom : NAN;
    for (unsigned i = 0; i < subject->run_count && result.value > 0; i++)
        result.squares +=
            pow(figure.is_share ? values[i] / result.value - 1 : log(values[i] / result.value), 2);
    return result;
}

static unsigned part_count(const struct compared_case *subject)
{
    unsigned parts = MOST_PARTS;
    for (unsigned i = 0; i < subject->run_count; i++)
        parts = (unsigned)min_u64(parts, minus(subject->runs[i]->frame_count, 1) / FRAMES_PER_PART);
    return parts < FEWEST_PARTS ? 0 : parts;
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

struct change change_between(const struct compared_case *before, const struct compared_case *after,
                             struct quotient figure)
{
    unsigned parts = (unsigned)min_u64(part_count(before), part_count(after));
    struct case_figure a = measure(before, figure, parts), b = measure(after, figure, parts);
    /* A ratio is judged by its logarithm, whose noise is the relative one. */
    double a_scale = figure.is_share ? a.value : 1, b_scale = figure.is_share ? b.value : 1;
    double size = figure.is_share ? b.value - a.value : log(b.value / a.value);

    double margin = NAN, squares = 0;
    for (unsigned part = 0; part < parts; part++)
        squares += pow(b_scale * b.parts[part] - a_scale * a.parts[part], 2);
    double worth = fmin(effective_parts(a.tops, parts), effective_parts(a.bottoms, parts));
    if (parts > 0)
        margin = student_t((unsigned)lround(worth) - 1) * sqrt(squares * worth / (worth - 1));
    unsigned freedom = before->run_count + after->run_count - 2;
    if (freedom > 0) {
        double variance = (a_scale * a_scale * a.squares + b_scale * b_scale * b.squares) / freedom;
        margin = fmax(margin, student_t(freedom) *
                                  sqrt(variance / before->run_count + variance / after->run_count));
    }

    struct change change = {{a.value, b.value}, .is_share = figure.is_share};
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

struct figure format_change(struct change change)
{
    double difference = change.side[AFTER] - change.side[BEFORE];
    if (change.is_share && isfinite(difference))
        return figure_of("%+.1f pt", to_tenths(100 * difference));
    return format_ratio(change_ratio(change));
}

struct figure format_change_interval(struct change change)
{
    if (!change.real)
        return figure_of(isfinite(change.side[AFTER] - change.side[BEFORE]) ? "noise" : "N/A");
    if (change.is_share && isfinite(change.low))
        return figure_of("%+.1f to %+.1f", to_tenths(100 * change.low),
                         to_tenths(100 * change.high));
    if (change.low > 0 && isfinite(change.high))
        return figure_of("%s to %s", format_ratio(change.low).text, format_ratio(change.high).text);
    return figure_of("N/A");
}
