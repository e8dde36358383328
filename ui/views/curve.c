/* The tuner's curve as charts. Worker counts lie on a logarithmic axis, since sweeps double them;
 * a dot is a measurement, and the line only joins the dots. */
#include <math.h>

#include "views/parts.h"

enum {
    LEAST_CHART_WIDTH = 36,
    RIGHT_MARGIN = 2, /* for the last count's label */
    AXIS_ROWS = 2
};

static struct estimate rate_of(const struct trial *point)
{
    return point->entries_per_s;
}

static struct estimate exactly(double value)
{
    return (struct estimate){value > 0 ? value : NAN, NAN, NAN};
}

static struct estimate wait_of(const struct trial *point)
{
    return exactly((double)point->wait_ns);
}

static struct estimate work_of(const struct trial *point)
{
    return exactly(point->work_ns_per_entry);
}

static struct estimate response_of(const struct trial *point)
{
    return exactly((double)point->response_ns);
}

static struct estimate cpu_of(const struct trial *point)
{
    return exactly(point->cpu_ns_per_entry);
}

/* In order of interest. Those that most points lack are left out. */
static const struct measure {
    const char *title, *remark;
    struct estimate (*of)(const struct trial *point);
    struct figure (*format)(double value);
    enum ink ink;
} measures[] = {
    {"Entries a second", "95% intervals", rate_of, format_count, INK_RATE},
    {"A wait for storage takes", NULL, wait_of, format_duration, INK_STORAGE},
    {"Others' requests take", NULL, response_of, format_duration, INK_STORAGE},
    {"Work per entry", NULL, work_of, format_duration, INK_RATE},
    {"CPU per entry", NULL, cpu_of, format_duration, INK_CPU},
};

struct plot {
    const struct tuning *tuning;
    const struct measure *measure;
    struct chart chart;
    int width;
};

static int column_of(const struct plot *plot, unsigned workers)
{
    const struct tuning *tuning = plot->tuning;
    double least = fmax(tuning->curve[0].setting.workers, 1);
    double span = log(fmax(tuning->curve[tuning->point_count - 1].setting.workers / least, 2));
    double along = fmin(log(fmax(workers / least, 1)) / span, 1);
    return CHART_AXIS_WIDTH + (int)lround(along * (plot->width - 1));
}

static int row_of(const struct plot *plot, double value)
{
    return max_int(chart_eighths(&plot->chart, value) - 1, 0) / 8;
}

static void put(const struct plot *plot, int x, int row, uint32_t symbol, unsigned look)
{
    chart_fill(&plot->chart, x, row, row + 1, symbol, look);
}

/* Two dots a cell. */
static void draw_line(const struct plot *plot, int from_x, double from, int to_x, double to)
{
    for (int x = from_x + 1; x < to_x; x++) {
        int rows[2];
        uint32_t dots[2];
        for (int half = 0; half < 2; half++) {
            double value = from + (to - from) * (x - from_x + half / 2.0 - 0.25) / (to_x - from_x);
            int quarter = max_int(chart_eighths(&plot->chart, value) - 1, 0) / 2;
            rows[half] = quarter / 4;
            dots[half] = BRAILLE_BLANK | braille_dot(half, 3 - quarter % 4);
        }
        put(plot, x, rows[0], dots[0], plot->measure->ink);
        put(plot, x, rows[1], dots[1] | (rows[0] == rows[1] ? dots[0] : 0), plot->measure->ink);
    }
}

static void draw_point(const struct plot *plot, const struct trial *point)
{
    struct estimate estimate = plot->measure->of(point);
    unsigned workers = point->setting.workers;
    unsigned look = is_in_range(plot->tuning, workers) ? INK_ACCENT : plot->measure->ink;
    int x = column_of(plot, workers), row = row_of(plot, estimate.value);
    if (isnan(estimate.value))
        return;
    /* Whiskers are measured from the dot, or rounding would give one to the tiniest interval. */
    double rows = (plot->chart.rows - 0.5) / plot->chart.top;
    int below = (int)lround(fmin(fmax(estimate.value - estimate.low, 0) * rows, row));
    int above = (int)lround(fmin(fmax(estimate.high - estimate.value, 0) * rows, plot->chart.rows));
    chart_fill(&plot->chart, x, row - below, row + above, U'│', look);
    put(plot, x, row - below, U'┴', look);
    put(plot, x, row + above, U'┬', look);
    put(plot, x, row, workers == tuning_pick(plot->tuning) ? U'◆' : U'●',
        point->starved ? INK_MUTED : look);
}

/* Writes a count under its place, unless that would touch another. */
static void label(struct pen line, const struct plot *plot, unsigned workers, bool *taken,
                  unsigned look)
{
    struct figure text = figure_of("%u", workers);
    int width = text_width(text.text), x = column_of(plot, workers) - (width - 1) / 2;
    for (int i = x - 1; i <= x + width; i++)
        if (taken[i])
            return;
    for (int i = x; i < x + width; i++)
        taken[i] = true;
    pen_skip(&line, x);
    pen_text(&line, look, text.text);
}

enum {
    MOST_PLOT_WIDTH = 100
};

/* The range is a thick stretch of the axis. */
static void draw_axis(struct sheet *sheet, const struct plot *plot)
{
    const struct tuning *tuning = plot->tuning;
    struct pen line = sheet_line(sheet), labels = sheet_line(sheet), title = labels;
    struct rect axis = {line.x + CHART_AXIS_WIDTH, line.y, plot->width, 1};
    grid_fill(line.grid, axis, U'─', INK_RULE);
    for (unsigned i = 0; i < tuning->point_count; i++)
        grid_fill(
            line.grid,
            (struct rect){line.x + column_of(plot, tuning->curve[i].setting.workers), line.y, 1, 1},
            U'┬', INK_RULE);
    bool taken[CHART_AXIS_WIDTH + MOST_PLOT_WIDTH + 8] = {0};
    unsigned pick = tuning_pick(tuning), high = tuning->range.high ? tuning->range.high : pick;
    if (pick > 0) {
        axis.x = line.x + column_of(plot, pick);
        axis.width = line.x + column_of(plot, high) + 1 - axis.x;
        grid_fill(line.grid, axis, U'━', INK_ACCENT);
        label(labels, plot, pick, taken, INK_ACCENT | CELL_BOLD);
        label(labels, plot, high, taken, INK_ACCENT | CELL_BOLD);
    }
    for (int powers = 1; powers >= 0; powers--) {
        for (unsigned i = 0; i < tuning->point_count; i++) {
            unsigned workers = tuning->curve[i].setting.workers;
            if (((workers & (workers - 1)) == 0) == powers)
                label(labels, plot, workers, taken, INK_MUTED);
        }
    }
    pen_text(&title, INK_MUTED, "workers");
}

static void draw_plot(struct sheet *sheet, const struct tuning *tuning,
                      const struct measure *measure, int rows)
{
    const struct trial *points = tuning->curve;
    double most = 0;
    for (unsigned i = 0; i < tuning->point_count; i++)
        most = fmax(most, measure->of(&points[i]).value);
    sheet_heading(sheet, measure->title, measure->remark);
    struct plot plot = {
        tuning, measure, chart_begin(sheet, rows - 1 - AXIS_ROWS, chart_top(most), measure->format),
        min_int(sheet->area.width - CHART_AXIS_WIDTH - RIGHT_MARGIN, MOST_PLOT_WIDTH)};
    for (unsigned i = 1; i < tuning->point_count; i++) {
        double from = measure->of(&points[i - 1]).value, to = measure->of(&points[i]).value;
        if (isfinite(from + to))
            draw_line(&plot, column_of(&plot, points[i - 1].setting.workers), from,
                      column_of(&plot, points[i].setting.workers), to);
    }
    for (unsigned i = 0; i < tuning->point_count; i++)
        draw_point(&plot, &points[i]);
    draw_axis(sheet, &plot);
}

static bool is_known(const struct measure *measure, const struct tuning *tuning)
{
    unsigned known = 0;
    for (unsigned i = 0; i < tuning->point_count; i++)
        known += !isnan(measure->of(&tuning->curve[i]).value);
    return 2 * known > tuning->point_count;
}

void draw_curve_charts(struct sheet *sheet, const struct tuning *tuning, int rows)
{
    int count = sheet->area.width >= 4 * LEAST_CHART_WIDTH ? 3 : 2;
    int width = (sheet->area.width + GUTTER) / count - GUTTER;
    struct sheet chart = *sheet, rest = *sheet;
    for (size_t i = 0; i < COUNT_OF(measures) && count > 0; i++) {
        if (!is_known(&measures[i], tuning))
            continue;
        struct sheet whole = rest;
        sheet_split(&whole, width, &chart, &rest);
        draw_plot(&chart, tuning, &measures[i], rows);
        count--;
    }
    sheet->row = chart.row;
}
