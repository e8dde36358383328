#include <math.h>

#include "views/parts.h"

#define LEAST_SHARE 0.0005

enum {
    TWO_COLUMN_WIDTH = 116,
    STEPS_WIDTH = 42,
    STEPS_ROWS = 8,
    MARGIN_BUCKETS = 6,
    MOST_HISTOGRAM_ROWS = 9
};

/* With its plain name, and its name in the JSON. */
static void draw_use(struct pen pen, const struct view_data *data, const struct use *use)
{
    const struct breakdown *time = &data->period.sum;
    double share = use_share(time, use->index, &data->run->conditions);
    pen_left(&pen, USE_LABEL_WIDTH + 1, INK_TEXT, use_label(use, data->run));
    pen_left(&pen, USE_NAME_WIDTH, INK_MUTED, use->index == USE_ON_CPU ? "" : use_name(use->index));
    pen_right(&pen, 6, INK_TEXT, format_share(share).text);
    pen_right(&pen, 9, INK_TEXT, format_duration((double)use_ns(time, use->index)).text);
    pen_skip(&pen, 1);
    draw_wait_meter(&pen, use->ink, share, data->queued_share);
}

/* A reason is left out if it reads as zero both in the window and in the whole run. */
static void draw_all_uses(struct sheet *sheet, const struct view_data *data)
{
    const struct conditions *conditions = &data->run->conditions;
    sheet_heading(sheet, "On a CPU, or waiting and why", window_name(data));
    if (!has_measured(data, MEASURED_PARKS))
        sheet_paragraph(sheet, INK_MUTED, NO_PARKS_TEXT);
    for (int position = 0; position < USE_COUNT; position++) {
        const struct use *use = use_at(position);
        if (fmax(use_share(&data->run->now.frame.sum, use->index, conditions),
                 use_share(&data->period.sum, use->index, conditions)) >= LEAST_SHARE)
            draw_use(sheet_line(sheet), data, use);
    }
}

static const struct table_column step_columns[] = {{"count", 8}, {"total", 9}, {"mean", 9}};

static void draw_step_row(struct sheet *sheet, const char *name, bool counted, uint64_t count,
                          double time_ns)
{
    const struct figure figures[] = {
        counted ? format_count((double)count) : (struct figure){""}, format_duration(time_ns),
        counted ? format_duration(count ? time_ns / (double)count : NAN) : (struct figure){""}};
    struct pen pen = sheet_line(sheet);
    /* A reason's name may reach into the count's column, which it leaves empty. */
    pen_left(&pen, STEPS_WIDTH - 18 - (counted ? 8 : 0), counted ? INK_TEXT : INK_MUTED, name);
    draw_figures(&pen, step_columns + !counted, 3 - !counted, INK_TEXT, figures + !counted);
}

static void draw_steps(struct sheet *sheet, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    const struct walktop_step_profile *steps = &now->steps;
    sheet_heading(sheet, "Steps", has_measured(data, MEASURED_TREE) ? "one for each chunk" : NULL);
    if (steps->count == 0) {
        sheet_paragraph(sheet, INK_MUTED,
                        now->detail == WALKTOP_DETAIL_OFF ? "Steps are not timed with detail off."
                                                          : "No step has ended yet.");
        return;
    }
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, STEPS_WIDTH - 26);
    draw_titles(&pen, step_columns, COUNT_OF(step_columns));
    draw_step_row(sheet, "step", true, steps->count, (double)steps->real_ns);
    draw_step_row(sheet, "  CPU", false, 0, (double)steps->cpu_ns);
    draw_step_row(sheet, "  waiting", true, steps->wait_count, (double)steps->wait_ns);
    for (int position = 0; position < USE_COUNT; position++) {
        unsigned reason = use_at(position)->index;
        if (reason != USE_ON_CPU && steps->wait_by_reason[reason] > 0)
            draw_step_row(sheet, figure_of("    %s", use_name(reason)).text, false, 0,
                          (double)steps->wait_by_reason[reason]);
    }
    draw_step_row(sheet, "between steps", true, steps->idle_count, (double)steps->idle_ns);
}

/* The buckets that any operator uses: one axis serves them all, so they can be compared. */
struct bucket_range {
    unsigned first, end;
};

static struct bucket_range used_buckets(const struct snapshot *now)
{
    struct bucket_range range = {HISTOGRAM_BUCKETS, 0};
    for (unsigned i = 0; i < now->operator_count; i++) {
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
            if (now->operators[i].histogram[bucket] == 0)
                continue;
            range.first = (unsigned)min_u64(range.first, bucket);
            range.end = (unsigned)max_u64(range.end, bucket + 1);
        }
    }
    if (range.end == 0)
        return (struct bucket_range){0, HISTOGRAM_BUCKETS};
    /* Wide enough to hold a power of ten, with its label. */
    return (struct bucket_range){
        (unsigned)minus(range.first, MARGIN_BUCKETS),
        (unsigned)min_u64(range.end + 2 * MARGIN_BUCKETS, HISTOGRAM_BUCKETS)};
}

/* The mean count of the buckets under one of `width` columns. */
static double column_count(const uint64_t *histogram, struct bucket_range range, int x, int width)
{
    int buckets = (int)(range.end - range.first), first = x * buckets / width;
    int end = max_int((x + 1) * buckets / width, first + 1);
    double sum = 0;
    for (int i = first; i < end; i++)
        sum += (double)histogram[range.first + (unsigned)i];
    return sum / (end - first);
}

/* In the next `rows` rows, from `indent` to the right edge. */
static void draw_histogram(struct sheet *sheet, int indent, int rows, const uint64_t *histogram,
                           struct bucket_range range)
{
    int width = sheet->area.width - indent;
    double most = 0;
    for (int x = 0; x < width; x++)
        most = fmax(most, column_count(histogram, range, x, width));
    struct chart chart = chart_begin(sheet, rows, most, NULL);
    for (int x = 0; x < width; x++)
        chart_fill(&chart, indent + x, 0, 1, '_', INK_RULE);
    for (int x = 0; x < width; x++)
        chart_bar(&chart, indent + x,
                  chart_eighths(&chart, column_count(histogram, range, x, width)), INK_RATE);
}

/* Labels the powers of ten, as many as have the room. */
static void draw_histogram_axis(struct pen pen, struct bucket_range range)
{
    static const char *const labels[] = {"100 ns", "1 us",   "10 us", "100 us", "1 ms",
                                         "10 ms",  "100 ms", "1 s",   "10 s",   "100 s"};
    int start = pen.x, width = pen_room(&pen), buckets = (int)(range.end - range.first);
    uint64_t decade_ns = 100;
    for (size_t i = 0; i < COUNT_OF(labels); i++, decade_ns *= 10) {
        int x = start + ((int)histogram_bucket(decade_ns) - (int)range.first) * width / buckets;
        if (x < pen.x || x + 1 + text_width(labels[i]) > pen.end)
            continue;
        pen.x = x;
        pen_repeat(&pen, 1, INK_RULE, U'▏');
        pen_text(&pen, INK_MUTED, labels[i]);
        pen_skip(&pen, 1);
    }
}

static const struct table_column operator_columns[] = {{"calls", 7},      {"real", 9},  {"CPU", 9},
                                                       {"median", 9},     {"p99", 9},   {"max", 9},
                                                       {"allocated", 11}, {"allocs", 8}};

static void draw_operator_figures(struct pen *pen, const struct view_data *data,
                                  const struct operator_sample *sample, size_t count)
{
    const struct walktop_operator_profile *profile = &sample->profile;
    bool ended = profile->invocations > 0;
    const struct figure figures[] = {
        format_count((double)profile->invocations),
        format_duration((double)profile->real_ns),
        format_duration(has_measured(data, MEASURED_PARKS) ? (double)profile->cpu_ns : NAN),
        format_duration(ended ? (double)profile->p50_ns : NAN),
        format_duration(ended ? (double)profile->p99_ns : NAN),
        format_duration(ended ? (double)profile->max_ns : NAN),
        format_bytes(sample->allocated_bytes),
        format_count((double)sample->allocation_count)};
    draw_figures(pen, operator_columns, count, INK_TEXT, figures);
}

/* Histograms grow into the room that is not wanted for `rows_below`. */
static void draw_operators(struct sheet *sheet, const struct view_data *data, int rows_below)
{
    const struct snapshot *now = &data->run->now;
    int width = sheet->area.width, name_width = sizeof "operator" - 1;
    sheet_heading(sheet, "Operators",
                  figure_of("since the start, detail %s", detail_name(now->detail)).text);
    if (now->operator_count == 0) {
        sheet_paragraph(sheet, INK_MUTED, "No operator has been timed.");
        return;
    }
    for (unsigned i = 0; i < now->operator_count; i++)
        name_width = max_int(name_width, min_int(text_width(now->operators[i].name), width / 5));
    size_t count = has_measured(data, MEASURED_OPERATOR_ALLOCATIONS) ? 8 : width >= 100 ? 6 : 5;
    struct bucket_range range = used_buckets(now);

    struct pen pen = sheet_line(sheet);
    pen_left(&pen, name_width, INK_MUTED, "operator");
    draw_titles(&pen, operator_columns, count);
    pen_skip(&pen, 2);
    int indent = pen.x - sheet->area.x;
    bool histograms = pen_room(&pen) >= 16;
    if (histograms)
        pen_text(&pen, INK_MUTED, "calls by duration");
    int rows = clamp_int((sheet_room(sheet) - 1 - rows_below) / (int)now->operator_count, 1,
                         histograms ? MOST_HISTOGRAM_ROWS : 1);

    for (const struct operator_sample *sample = now->operators;
         sample < now->operators + now->operator_count; sample++) {
        if (histograms) {
            draw_histogram(sheet, indent, rows, sample->histogram, range);
            sheet->row--; /* the figures stand beside its last row */
        }
        pen = sheet_line(sheet);
        struct pen name = pen_take(&pen, name_width);
        pen_name(&name, CELL_BOLD, sample->name);
        draw_operator_figures(&pen, data, sample, count);
    }
    if (histograms) {
        pen = sheet_line(sheet);
        pen_skip(&pen, indent);
        draw_histogram_axis(pen, range);
    }
}

int draw_profile(struct sheet *sheet, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    if (!has_measured(data, MEASURED_TREE) && now->operator_count == 0 && now->steps.count == 0) {
        draw_all_uses(sheet, data);
    } else if (sheet->area.width >= TWO_COLUMN_WIDTH) {
        struct sheet left, right;
        sheet_split(sheet, sheet->area.width - STEPS_WIDTH - GUTTER, &left, &right);
        draw_all_uses(&left, data);
        draw_steps(&right, data);
        sheet_join(sheet, &left, &right);
        sheet->row++;
        draw_operators(sheet, data, 0);
    } else {
        draw_all_uses(sheet, data);
        draw_operators(sheet, data, STEPS_ROWS);
        draw_steps(sheet, data);
    }
    return sheet_overflow(sheet);
}
