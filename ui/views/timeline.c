/* Charts over time. Each column is the period between the frames nearest its two edges, so a chart
 * can show any figure that a period has. */
#include "views/parts.h"

#include <math.h>

#define KEPT_NS (3.0 * NS_PER_S) /* the longest gap between two values that the first fills */

enum {
    MOST_COLUMNS = 512,
    PEAKS = 3 /* fewer columns than this cannot stretch the scale far */
};

struct timeline {
    const struct history *history;
    double start_ns, column_ns;
    int width, filled; /* columns */
    const char *name;
};

/* Columns start at multiples of their length, so that the past keeps its shape as it scrolls. */
static struct timeline timeline_of(const struct sheet *sheet, const struct view_data *data)
{
    struct timeline timeline = {
        .history = &data->run->history,
        .width = clamp_int(sheet->area.width - CHART_AXIS_WIDTH, 1, MOST_COLUMNS)};
    double now_ns = (double)data->run->now.frame.elapsed_ns, span_ns = 10.0 * NS_PER_S;
    bool whole = data->screen->window == WINDOW_WHOLE;
    if (is_over(data) && (whole || now_ns < 60.0 * NS_PER_S))
        span_ns = fmax(now_ns, 1);
    else if (whole && now_ns > 60.0 * NS_PER_S)
        span_ns *= exp2(ceil(log2(now_ns / span_ns)));
    else
        span_ns *= fmin(floor(now_ns / span_ns) + 1, 6);

    timeline.column_ns = span_ns / timeline.width;
    double elapsed = floor(now_ns / timeline.column_ns + 1e-6);
    timeline.filled = (int)fmin(elapsed, timeline.width);
    timeline.start_ns = (elapsed - timeline.filled) * timeline.column_ns;
    timeline.name = now_ns > span_ns ? "last 60 s" : "since the start";
    if (timeline.history->count < 2)
        timeline.filled = 0;
    return timeline;
}

/* The frame after which, up to the next, a point lies. */
static const struct frame *frame_before(const struct timeline *timeline, double column)
{
    const struct frame *frames = timeline->history->frames;
    double at_ns = timeline->start_ns + column * timeline->column_ns;
    unsigned low = 0, high = timeline->history->count - 1;
    while (high - low > 1) {
        unsigned middle = (low + high) / 2;
        if ((double)frames[middle].elapsed_ns <= at_ns)
            low = middle;
        else
            high = middle;
    }
    return &frames[low];
}

static const struct frame *frame_nearest(const struct timeline *timeline, int edge)
{
    const struct frame *frame = frame_before(timeline, edge);
    double middle_ns = ((double)frame[0].elapsed_ns + (double)frame[1].elapsed_ns) / 2;
    return frame + (timeline->start_ns + edge * timeline->column_ns > middle_ns);
}

static struct period column_period(const struct timeline *timeline, int x)
{
    const struct frame *before = frame_nearest(timeline, x),
                       *after = frame_nearest(timeline, x + 1);
    if (before == after) {
        before = frame_before(timeline, x + 0.5);
        after = before + 1;
    }
    return period_between(before, after);
}

static double request_ns_of(const struct period *period)
{
    return storage_request_ns(&period->storage);
}

static double response_ns_of(const struct period *period)
{
    return response_typical_ns(&period->response);
}

/* NFS's counters are steadier than the timed request. A disk's leave out time held by a cgroup. */
struct series latency_series(const struct run *run)
{
    const struct frame *frame = &run->now.frame;
    struct series series = {"A request takes", "", NULL, format_duration, INK_STORAGE, 0};
    if (frame->response.median_ns > 0 && frame->storage.kinds != 1 << COUNTERS_NFS) {
        series.of = response_ns_of;
        series.reference = (double)frame->response.idle_ns;
        series.remark = series.reference > 0 ? "╌╌ when idle" : "";
    } else if (storage_request_ns(&frame->storage) > 0) {
        series.of = request_ns_of;
    }
    return series;
}

/* The largest value, unless that is a spike which would flatten all the rest. */
static double scale_of(const double *values, int count)
{
    double peaks[PEAKS] = {0};
    for (int x = 0; x < count; x++) {
        double value = values[x];
        for (int i = 0; i < PEAKS && value > 0; i++) {
            double lower = fmin(value, peaks[i]);
            peaks[i] = fmax(value, peaks[i]);
            value = lower;
        }
    }
    return peaks[0] > 2 * peaks[PEAKS - 1] && peaks[PEAKS - 1] > 0 ? 1.5 * peaks[PEAKS - 1]
                                                                   : peaks[0];
}

void draw_time_chart(struct sheet *sheet, const struct view_data *data, const struct series *series,
                     int rows)
{
    struct timeline timeline = timeline_of(sheet, data);
    double values[MOST_COLUMNS];
    for (int x = 0, known = -1; x < timeline.filled; x++) {
        struct period period = column_period(&timeline, x);
        values[x] = series->of(&period);
        if (!isfinite(values[x]))
            continue;
        if (known >= 0 && (x - known - 1) * timeline.column_ns <= KEPT_NS)
            for (int gap = known + 1; gap < x; gap++)
                values[gap] = values[known];
        known = x;
    }
    sheet_heading(sheet, series->title, series->remark ? series->remark : timeline.name);
    double most = fmax(scale_of(values, timeline.filled), series->reference);
    struct chart chart = chart_begin(sheet, rows - 1, chart_top(most), series->format);
    int line = (chart_eighths(&chart, series->reference) - 1) / 8;
    for (int x = 0; x < timeline.width; x++) {
        int eighths = x < timeline.filled ? chart_eighths(&chart, values[x]) : 0;
        chart_bar(&chart, CHART_AXIS_WIDTH + x, eighths, series->ink);
        if (eighths == 0)
            chart_fill(&chart, CHART_AXIS_WIDTH + x, 0, 1, '_', INK_RULE);
        if (series->reference > 0 && (eighths <= 8 * line || eighths >= 8 * line + 8))
            chart_fill(&chart, CHART_AXIS_WIDTH + x, line, line + 1, U'╌',
                       eighths > 8 * line ? series->ink | CELL_REVERSE : INK_MUTED);
    }
}

/* Each cell goes to the part that lies at its middle. */
static void draw_stack(const struct chart *chart, int x, const struct period *period)
{
    struct parts parts = parts_of(&period->sum, 0);
    parts_divide(&parts, queued_share(period));
    double total_ns = parts_total_ns(&parts), reached_ns = 0;
    int cells = (chart_eighths(chart, total_ns / (double)period->duration_ns) + 7) / 8, from = 0;
    for (int part = 0; part < PART_COUNT && cells > 0; part++) {
        reached_ns += parts.ns[part];
        int to = (int)lround(reached_ns / total_ns * cells);
        chart_fill(chart, x, from, to, part_table[part].glyph, part_table[part].look);
        from = to;
    }
}

void draw_parts_chart(struct sheet *sheet, const struct view_data *data, int rows)
{
    struct timeline timeline = timeline_of(sheet, data);
    sheet_heading(sheet,
                  has_measured(data, MEASURED_ENTRIES) ? "Workers by state" : "Threads by state",
                  timeline.name);
    double most = 0;
    for (int x = 0; x < timeline.filled; x++) {
        struct period period = column_period(&timeline, x);
        most = fmax(most, ratio(saturating_add(period.sum.attribution.wall_ns, period.sum.held_ns),
                                period.duration_ns));
    }
    /* Worker counts are usually doubled, so the scale is a power of two, or one and a half. */
    most = fmax(round(0.98 * most), 1); /* counters that are read one by one may overshoot */
    double top = exp2(ceil(log2(most)));
    if (top >= 8 && most <= 0.75 * top)
        top *= 0.75;
    struct chart chart = chart_begin(sheet, rows - 1, top, format_count);
    for (int x = 0; x < timeline.filled; x++) {
        struct period period = column_period(&timeline, x);
        draw_stack(&chart, CHART_AXIS_WIDTH + x, &period);
    }
}

/* ---- Axes ---- */

static bool same_knobs(const struct frame *a, const struct frame *b)
{
    return same_setting(a->setting, b->setting) && a->clients == b->clients &&
           a->limits.max_rate == b->limits.max_rate;
}

/* Names the knobs that were turned: both if there is room, and else the workers first. */
static struct figure knobs_label(const struct view_data *data, const struct frame *before,
                                 const struct frame *frame, int room)
{
    unsigned chunk = has_measured(data, MEASURED_TREE) ? frame->setting.chunk : 0;
    double cap = frame->limits.max_rate;
    struct figure label = format_workers(job_setting_of(frame)), other = {""};
    if (cap != (before ? before->limits.max_rate : 0))
        other = cap > 0 ? figure_of("cap %s", format_count(cap).text) : figure_of("no cap");
    else if (chunk > 0 && chunk != (before ? before->setting.chunk : DEFAULT_CHUNK))
        other = figure_of("chunk %u", chunk);
    struct figure both = figure_of("%s, %s", label.text, other.text);
    if (other.text[0] && text_width(both.text) <= room)
        return both;
    bool kept = before && before->setting.workers == frame->setting.workers &&
                before->clients == frame->clients;
    return other.text[0] && kept ? other : label;
}

static struct job_setting best_setting(const struct run *run)
{
    for (unsigned i = 0; i < run->trial_count; i++)
        if (run->trials[i].best)
            return trial_setting(&run->trials[i]);
    return (struct job_setting){0};
}

/* Each setting is a span that starts with its value. Spans too short for that run together as a
 * dashed line; but the setting in force and the best are always named, at the cost of what went
 * just before them. */
void draw_time_axis(struct sheet *sheet, const struct view_data *data)
{
    struct timeline timeline = timeline_of(sheet, data);
    if (!has_measured(data, MEASURED_ENTRIES))
        return;
    struct pen line = sheet_line(sheet);
    pen_right(&line, CHART_AXIS_WIDTH - 1, INK_MUTED, "workers");
    pen_skip(&line, 1);
    struct job_setting unnamed_best = best_setting(data->run);
    for (int end = timeline.filled, undrawn = end, start; end > 0 && undrawn > 0; end = start) {
        bool latest = end == timeline.filled;
        const struct frame *frame = latest ? &data->run->now.frame
                                           : frame_before(&timeline, end - 0.5) + 1,
                           *before = NULL;
        for (start = end - 1; start > 0; start--) {
            before = frame_before(&timeline, start - 0.5) + 1;
            if (!same_knobs(before, frame))
                break;
        }
        int label_end = latest ? timeline.width : undrawn, room = label_end - start - 1;
        struct figure label = knobs_label(data, start > 0 ? before : NULL, frame, room);
        bool best = same_job_setting(job_setting_of(frame), unnamed_best);
        int x =
            latest || best ? clamp_int(label_end - 1 - text_width(label.text), 0, start) : start;
        bool named = frame->setting.workers > 0 && x + text_width(label.text) < label_end;
        struct pen span = {line.grid, line.x + x, line.y, line.end};
        if (named) {
            pen_repeat(&span, 1, INK_MUTED | CELL_SLIM, U'├');
            pen_text(&span, latest ? INK_ACCENT | CELL_BOLD : CELL_BOLD, label.text);
        }
        pen_repeat(&span, line.x + undrawn - span.x, named ? INK_RULE : INK_MUTED,
                   named ? U'─' : U'╌');
        undrawn = min_int(undrawn, x);
        unnamed_best.workers = best ? 0 : unnamed_best.workers;
    }
}

static struct figure time_label(const struct timeline *timeline, double column)
{
    double at_ns = timeline->start_ns + column * timeline->column_ns;
    if (at_ns == 0)
        return figure_of("0");
    if (timeline->width * timeline->column_ns < 59.0 * NS_PER_S)
        return format_duration(at_ns);
    return format_clock((uint64_t)at_ns + NS_PER_MS);
}

void draw_clock_axis(struct sheet *sheet, const struct view_data *data)
{
    struct timeline timeline = timeline_of(sheet, data);
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, CHART_AXIS_WIDTH);
    pen = pen_take(&pen, timeline.width);
    struct pen middle = pen;
    pen_text(&pen, INK_MUTED, time_label(&timeline, 0).text);
    pen_right(&pen, pen_room(&pen), INK_MUTED, time_label(&timeline, timeline.width).text);
    if (timeline.width >= 40) {
        struct figure label = time_label(&timeline, timeline.width / 2.0);
        pen_skip(&middle, (timeline.width - text_width(label.text)) / 2);
        pen_text(&middle, INK_MUTED, label.text);
    }
}
