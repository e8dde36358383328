/* Speed, and what it costs, against the worker count. Counts lie on a logarithmic axis, since both
 * people and sweeps double them; a dot is a measurement, and the line only joins the dots. */
#include <math.h>

#include "views/parts.h"

#define LEAST_SPAN 4.0 /* the axis's greatest count over its least */

enum {
    LEAST_CHART_WIDTH = 36,
    MOST_PLOT_WIDTH = 100,
    MARGIN = 2, /* at each end of the axis, for a label */
    AXIS_ROWS = 2
};

/* Counts are of all the workers, on every client. 0 stands for none. */
struct scaling {
    unsigned count;
    const struct trial *points[MAX_TRIALS]; /* by workers, ascending */
    const struct trial *best, *now;
    unsigned chunk;          /* of the points that the line joins */
    double as_good, advised; /* the most that do as well as the best; a count to try next */
    bool enough; /* the count now is at the storage's limit, if not known to be the best */
    const char *best_name, *now_name;
};

static double workers_of(const struct trial *point)
{
    return all_workers(trial_setting(point));
}

static unsigned commonest_chunk(const struct scaling *scaling)
{
    unsigned chunk = 0, most = 0;
    for (unsigned i = 0; i < scaling->count; i++) {
        unsigned alike = 0;
        for (unsigned j = 0; j < scaling->count; j++)
            alike += scaling->points[j]->setting.chunk == scaling->points[i]->setting.chunk;
        chunk = alike > most ? scaling->points[i]->setting.chunk : chunk;
        most = alike > most ? alike : most;
    }
    return chunk;
}

/* Only what compares with the present setting: the same kind of pass, and the same conditions. */
static struct scaling live_scaling(const struct view_data *data)
{
    const struct run *run = data->run;
    const struct trial *end = run->trials + run->trial_count;
    struct scaling scaling = {.best_name = "best", .now_name = is_over(data) ? "last" : "now"};
    bool fitted = false;
    for (const struct trial *trial = run->trials; trial < end; trial++)
        fitted |= trial->fitted;
    for (const struct trial *trial = run->trials; trial < end; trial++) {
        bool compares = trial->fitted || trial->starved || !fitted;
        if (trial->repeat != run->now.frame.repeat || !(compares || trial->current || trial->best))
            continue;
        unsigned place = scaling.count++;
        for (; place > 0 && workers_of(scaling.points[place - 1]) > workers_of(trial); place--)
            scaling.points[place] = scaling.points[place - 1];
        scaling.points[place] = trial;
        scaling.best = trial->best ? trial : scaling.best;
        scaling.now = trial->current ? trial : scaling.now;
    }
    scaling.chunk = commonest_chunk(&scaling);
    double advised = all_workers(run->verdict.advice);
    double now = all_workers(job_setting_of(&run->now.frame));
    scaling.enough = !scaling.best && has_enough_workers(run);
    if (!scaling.best && !scaling.enough && advised != now)
        scaling.advised = advised;
    return scaling;
}

static struct scaling tuner_scaling(const struct tuning *tuning)
{
    struct scaling scaling = {tuning->point_count,
                              .best_name = tuning->conclusive ? "best" : "best guess"};
    for (unsigned i = 0; i < scaling.count; i++) {
        const struct trial *point = scaling.points[i] = &tuning->curve[i];
        if (point->setting.workers == tuning_pick(tuning))
            scaling.best = point;
        if (point->setting.workers <= tuning->range.high)
            scaling.as_good = workers_of(point);
    }
    scaling.chunk = commonest_chunk(&scaling);
    return scaling;
}

/* ---- What is plotted ---- */

static struct estimate rate_of(const struct trial *point)
{
    return point->entries_per_s;
}

static struct estimate exactly(double value)
{
    return (struct estimate){value > 0 ? value : NAN, NAN, NAN};
}

static struct estimate latency_of(const struct trial *point)
{
    return exactly(trial_latency_ns(point));
}

static struct estimate work_of(const struct trial *point)
{
    return exactly(point->work_ns_per_entry);
}

static struct estimate cpu_of(const struct trial *point)
{
    return exactly(point->cpu_ns_per_entry);
}

/* In order of interest. Those that most points lack are left out. */
static const struct measure {
    const char *title;
    struct estimate (*of)(const struct trial *point);
    struct figure (*format)(double value);
    enum ink ink;
} measures[] = {
    {"Speed against workers", rate_of, format_count, INK_RATE},
    {"A request takes", latency_of, format_duration, INK_STORAGE},
    {"Worker time for each", work_of, format_duration, INK_RATE},
    {"CPU time for each", cpu_of, format_duration, INK_RATE},
};

/* ---- Drawing ---- */

struct plot {
    const struct scaling *scaling;
    const struct measure *measure;
    struct chart chart;
    int width;
    double least, most; /* the counts at the ends of the axis */
};

static int column_of(const struct plot *plot, double workers)
{
    double along = log(fmax(workers / plot->least, 1)) / log(plot->most / plot->least);
    return CHART_AXIS_WIDTH + MARGIN + (int)lround(fmin(along, 1) * (plot->width - 1 - 2 * MARGIN));
}

static int row_of(const struct plot *plot, double value)
{
    return max_int(chart_eighths(&plot->chart, value) - 1, 0) / 8;
}

static void put(const struct plot *plot, int x, int row, uint32_t symbol, unsigned look)
{
    chart_fill(&plot->chart, x, row, row + 1, symbol, look);
}

/* The best count stands out, and so does the stretch beyond it, where more workers only cost.
 * Advice to go back shows that stretch too. */
static enum ink ink_at(const struct plot *plot, double workers)
{
    const struct scaling *scaling = plot->scaling;
    bool go_back = scaling->now && scaling->advised < workers_of(scaling->now);
    double best = scaling->best ? workers_of(scaling->best) : go_back ? scaling->advised : 0;
    if (best == 0 || workers < best)
        return plot->measure->ink;
    return workers <= fmax(best, scaling->as_good) ? INK_CPU : INK_QUEUED;
}

/* From the middle of one dot's cell to that of the next, with two points in each cell between. */
static void draw_line(const struct plot *plot, const struct trial *left, const struct trial *right)
{
    int from_x = column_of(plot, workers_of(left)), to_x = column_of(plot, workers_of(right));
    int from = row_of(plot, plot->measure->of(left).value);
    int to = row_of(plot, plot->measure->of(right).value);
    for (int x = from_x + 1; x < to_x; x++) {
        double growth =
            pow(workers_of(right) / workers_of(left), (x - from_x) / (double)(to_x - from_x));
        enum ink ink = ink_at(plot, workers_of(left) * growth);
        int rows[2];
        uint32_t dots[2];
        for (int half = 0; half < 2; half++) {
            double along = (x - from_x + half / 2.0 - 0.25) / (to_x - from_x);
            int quarter = (int)(4 * (from + (to - from) * along) + 1.9);
            rows[half] = quarter / 4;
            dots[half] = BRAILLE_BLANK | braille_dot(half, 3 - quarter % 4);
        }
        put(plot, x, rows[0], dots[0], ink);
        put(plot, x, rows[1], dots[1] | (rows[0] == rows[1] ? dots[0] : 0), ink);
    }
}

static void draw_point(const struct plot *plot, const struct trial *point)
{
    const struct scaling *scaling = plot->scaling;
    struct estimate estimate = plot->measure->of(point);
    bool aside = point->starved || point->setting.chunk != scaling->chunk;
    unsigned look = aside && point != scaling->best ? INK_MUTED : ink_at(plot, workers_of(point));
    int x = column_of(plot, workers_of(point)), row = row_of(plot, estimate.value);
    if (isnan(estimate.value))
        return;
    /* Whiskers are measured from the dot, or rounding would give one to the tiniest interval. */
    double rows = (plot->chart.rows - 0.5) / plot->chart.top;
    int below = (int)lround(fmin(fmax(estimate.value - estimate.low, 0) * rows, row));
    int above = (int)lround(fmin(fmax(estimate.high - estimate.value, 0) * rows, plot->chart.rows));
    chart_fill(&plot->chart, x, row - below, row + above, U'│', look);
    put(plot, x, row - below, U'┴', look);
    put(plot, x, row + above, U'┬', look);
    put(plot, x, row, point == scaling->best ? U'◆' : point == scaling->now ? U'◉' : U'●', look);
}

/* A row of labels, in which the first to be written keep their places. */
struct labels {
    struct pen line;
    double first; /* the count of the first, from which the others move away */
    bool taken[CHART_AXIS_WIDTH + MOST_PLOT_WIDTH + 2];
};

/* Writes at a count. A text that would touch another moves up to `slack` cells, or is left out. */
static void label(struct labels *labels, const struct plot *plot, double workers, int slack,
                  unsigned look, const char *text)
{
    int width = text_width(text), last = CHART_AXIS_WIDTH + plot->width - width;
    int middle = min_int(column_of(plot, workers) - (width - 1) / 2, last);
    labels->first = labels->first > 0 ? labels->first : workers;
    int away = workers < labels->first ? -1 : 1;
    for (int tries = 0; tries <= 2 * slack; tries++) {
        int x = middle + away * (tries <= slack ? tries : slack - tries);
        bool fits = x > 0 && x <= last;
        for (int i = x - 1; fits && i <= x + width; i++)
            fits = !labels->taken[i];
        if (!fits)
            continue;
        for (int i = x; i < x + width; i++)
            labels->taken[i] = true;
        struct pen pen = labels->line;
        pen_skip(&pen, x);
        pen_text(&pen, look, text);
        return;
    }
}

struct axis {
    struct labels counts, tags;
};

/* A count that must not be hidden: its figure, a tag below that, and a guide up to its dot. */
static void mark(struct axis *axis, const struct plot *plot, double workers,
                 const struct trial *point, enum ink ink, const char *name)
{
    double value = point ? plot->measure->of(point).value : NAN;
    bool other_chunk = point && point->setting.chunk != plot->scaling->chunk;
    struct figure tag = other_chunk ? figure_of(" %s, chunk %u ", name, point->setting.chunk)
                                    : figure_of(" %s ", name);
    chart_fill(&plot->chart, column_of(plot, workers), 0,
               isnan(value) ? plot->chart.rows - 1 : row_of(plot, value), U'┊', ink);
    bool repeats = point != plot->scaling->best && plot->scaling->best &&
                   workers == workers_of(plot->scaling->best);
    label(&axis->counts, plot, workers, repeats ? 0 : 4, ink | CELL_BOLD,
          figure_of("%.0f", workers).text);
    label(&axis->tags, plot, workers, plot->width, ink | CELL_BOLD | CELL_REVERSE | CELL_SLIM,
          tag.text);
}

static void draw_axis(struct sheet *sheet, const struct plot *plot)
{
    const struct scaling *scaling = plot->scaling;
    const struct trial *best = scaling->best, *now = scaling->now;
    struct pen line = sheet_line(sheet);
    struct axis axis = {.counts.line = line, .tags.line = sheet_line(sheet)};
    pen_left(&line, CHART_AXIS_WIDTH, INK_MUTED, "workers");
    pen_repeat(&line, plot->width, INK_RULE, U'─');
    if (best)
        mark(&axis, plot, workers_of(best), best, INK_CPU,
             best == now ? figure_of("%s = best", scaling->now_name).text : scaling->best_name);
    if (now && scaling->enough)
        mark(&axis, plot, workers_of(now), now, INK_CPU,
             figure_of("%s = enough", scaling->now_name).text);
    else if (now && now != best)
        mark(&axis, plot, workers_of(now), now,
             ink_at(plot, workers_of(now)) == INK_QUEUED ? INK_QUEUED : INK_ACCENT,
             scaling->now_name);
    const struct trial *tried = NULL;
    for (unsigned i = 0; i < scaling->count; i++)
        if (workers_of(scaling->points[i]) == scaling->advised)
            tried = scaling->points[i];
    if (scaling->advised > 0)
        mark(&axis, plot, scaling->advised, tried, INK_CPU, "try");
    for (int powers = 1; powers >= 0; powers--) {
        for (unsigned i = 0; i < scaling->count; i++) {
            unsigned workers = (unsigned)fmin(workers_of(scaling->points[i]), UINT32_MAX);
            if (((workers & (workers - 1)) == 0) == powers)
                label(&axis.counts, plot, workers, 0, INK_TEXT, figure_of("%u", workers).text);
        }
    }
}

static void choose_ends(struct plot *plot)
{
    const struct scaling *scaling = plot->scaling;
    double least = scaling->advised > 0 ? scaling->advised : NAN, most = least;
    for (unsigned i = 0; i < scaling->count; i++) {
        least = fmin(least, workers_of(scaling->points[i]));
        most = fmax(most, workers_of(scaling->points[i]));
    }
    plot->least = fmax(fmin(least, sqrt(least * most / LEAST_SPAN)), 1);
    plot->most = fmax(most, plot->least * LEAST_SPAN);
}

static void draw_plot(struct sheet *sheet, const struct view_data *data,
                      const struct scaling *scaling, const struct measure *measure, int rows)
{
    double top = 0;
    for (unsigned i = 0; i < scaling->count; i++)
        top = fmax(top, measure->of(scaling->points[i]).value);
    sheet_heading(sheet, measure->title,
                  measure->of == rate_of && unit_of(data) ? unit_of(data)->per_second : NULL);
    struct sheet empty = *sheet;
    if (top == 0)
        sheet_paragraph(&empty, INK_MUTED, "Nothing is measured yet.");
    struct plot plot = {
        scaling, measure,
        chart_begin(sheet, rows - 1 - AXIS_ROWS, chart_top(top), top > 0 ? measure->format : NULL),
        .width = min_int(sheet->area.width - CHART_AXIS_WIDTH, MOST_PLOT_WIDTH)};
    choose_ends(&plot);
    draw_axis(sheet, &plot);
    const struct trial *previous = NULL;
    for (unsigned i = 0; i < scaling->count; i++) {
        const struct trial *point = scaling->points[i];
        if (point->setting.chunk != scaling->chunk || isnan(measure->of(point).value))
            continue;
        if (previous)
            draw_line(&plot, previous, point);
        previous = point;
    }
    for (unsigned i = 0; i < scaling->count; i++)
        draw_point(&plot, scaling->points[i]);
    if (scaling->now)
        draw_point(&plot, scaling->now);
    if (scaling->best)
        draw_point(&plot, scaling->best);
}

bool has_live_curve(const struct view_data *data)
{
    bool can_grow = usable_knobs(data->screen) & KNOB_WORKERS && !is_over(data);
    return has_view(data->run, VIEW_TUNING) && live_scaling(data).count > (can_grow ? 0 : 1);
}

void draw_live_curve(struct sheet *sheet, const struct view_data *data, int rows)
{
    struct scaling scaling = live_scaling(data);
    draw_plot(sheet, data, &scaling, &measures[0], rows);
}

static bool is_known(const struct measure *measure, const struct scaling *scaling)
{
    unsigned known = 0;
    for (unsigned i = 0; i < scaling->count; i++)
        known += !isnan(measure->of(scaling->points[i]).value);
    return measure->of == rate_of || 2 * known >= scaling->count;
}

void draw_curve_charts(struct sheet *sheet, const struct view_data *data, int rows)
{
    const struct tuning *tuning = &data->run->steering.tuning;
    struct scaling scaling = tuning->point_count > 0 ? tuner_scaling(tuning) : live_scaling(data);
    int count = sheet->area.width >= 4 * LEAST_CHART_WIDTH ? 3 : 2;
    int width = (sheet->area.width + GUTTER) / count - GUTTER;
    struct sheet chart = *sheet, rest = *sheet;
    for (size_t i = 0; i < COUNT_OF(measures) && count > 0; i++) {
        if (!is_known(&measures[i], &scaling))
            continue;
        struct sheet whole = rest;
        sheet_split(&whole, width, &chart, &rest);
        draw_plot(&chart, data, &scaling, &measures[i], rows);
        count--;
    }
    sheet->row = chart.row;
}
