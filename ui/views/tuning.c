#include <limits.h>
#include <math.h>

#include "advice/peer_flags.h"
#include "advice/words.h"
#include "views/layout.h"
#include "views/parts.h"

enum {
    TWO_COLUMN_WIDTH = 116,
    NOTE_WIDTH = sizeof " easier time" - 1,
    PEER_WIDTH = 64,
    LEAST_CHART_ROWS = 8,
    MOST_CHART_ROWS = 18
};

/* The settings tried, or the points of one of the tuner's sweeps. */
struct trial_list {
    const char *title;
    const char *remark;
    const struct trial *trials;
    unsigned count;
    struct job_setting pick; /* of a sweep, which sets only the knob that it turned */
    unsigned high;           /* the most workers that are as good as that */
};

static void draw_remarks(struct sheet *sheet, const struct tuning *tuning)
{
    char text[SENTENCE_SIZE];
    if (tuning_explain_cost(tuning, text, sizeof text))
        sheet_paragraph(sheet, INK_TEXT, text);
    if (tuning->stalls > 0) {
        struct pen pen = sheet_line(sheet);
        pen_text(&pen, INK_MUTED, "The curve leaves out the time in which the storage stalled.");
    }
}

static void draw_finding(struct sheet *sheet, const struct view_data *data)
{
    const struct run *run = data->run;
    const struct tuning *tuning = &run->steering.tuning;
    if (tuning->stage == TUNING_NONE) {
        if (action_applies(ACTION_TUNE, usable_knobs(data->screen)))
            sheet_paragraph(
                sheet, INK_TEXT,
                "Press t, and the tuner will look for the best setting during this run.");
        else if (traits_of(run)->has_program)
            sheet_paragraph(sheet, INK_TEXT,
                            "This program is only being watched. To find how many threads it "
                            "should have, start it with walktop --tune --run.");
        return;
    }
    sheet_heading(sheet, "Tuner", tuning->cached ? "on a repeat pass, probably cached" : NULL);
    struct pen pen = sheet_line(sheet);
    if (run->steering.pilot == PILOT_TUNER) {
        draw_slider(&pen, 16, tuning->progress);
        pen_printf(&pen, CELL_BOLD, " %.0f%% ", 100 * tuning->progress);
    } else if (tuning->conclusive) {
        if (tuning->recommended_clients > 0)
            pen_printf(&pen, INK_ACCENT | CELL_REVERSE | CELL_BOLD, " --clients %u",
                       tuning->recommended_clients);
        pen_printf(&pen, INK_ACCENT | CELL_REVERSE | CELL_BOLD, " -j %u -c %u ",
                   tuning->recommended.workers, tuning->recommended.chunk);
    } else if (tuning->provisional_workers > 0) {
        pen_printf(&pen, INK_STARVED | CELL_REVERSE | CELL_BOLD, " -j %u PROVISIONAL ",
                   tuning->provisional_workers);
    } else {
        pen_text(&pen, INK_MUTED | CELL_REVERSE | CELL_BOLD, " INCONCLUSIVE ");
    }
    pen_skip(&pen, 1);
    sheet_wrap(sheet, pen, INT_MAX, INK_TEXT, tuning->text);
    draw_remarks(sheet, tuning);
}

/* The value as a dot on an axis from 0 to `top`, with whiskers over its interval. */
static void draw_interval(struct pen plot, struct estimate rate, double top, enum ink ink)
{
    int last = pen_room(&plot) - 1;
    if (!(rate.value >= 0) || !(top > 0) || last < 2)
        return;
    /* Whiskers are measured from the dot, or rounding would give one to the tiniest interval. */
    double cells = last / top;
    int dot = (int)lround(fmin(rate.value * cells, last));
    int low = dot - (int)lround(fmin(fmax(rate.value - rate.low, 0) * cells, dot));
    int high = dot + (int)lround(fmin(fmax(rate.high - rate.value, 0) * cells, last - dot));
    grid_fill(plot.grid, (struct rect){plot.x, plot.y, low, 1}, U'╌', INK_RULE);
    grid_fill(plot.grid, (struct rect){plot.x + low, plot.y, high - low, 1}, U'─', ink);
    grid_fill(plot.grid, (struct rect){plot.x + low, plot.y, 1, 1}, U'├', ink | CELL_SLIM);
    grid_fill(plot.grid, (struct rect){plot.x + high, plot.y, 1, 1}, U'┤', ink | CELL_SLIM);
    grid_fill(plot.grid, (struct rect){plot.x + dot, plot.y, 1, 1}, U'●', ink);
}

/* Half an interval's width, as a share of the value: "±3%". Empty if there is no interval. */
static struct figure format_margin(const struct grid *grid, struct estimate estimate)
{
    double margin = 100 * (estimate.high - estimate.low) / 2 / estimate.value;
    if (!isfinite(margin))
        return (struct figure){""};
    return margin > 99 ? figure_of("wide")
                       : figure_of("%s%.0f%%", grid->style.ascii ? "+-" : "±", ceil(margin));
}

/* The chunk has a column only if it was turned, and the latency only if it was measured. */
struct trial_table {
    bool chunks, latencies;
    double top;
    size_t count;
    struct table_column columns[6];
};

static struct trial_table plan_table(const struct view_data *data, const struct trial_list *list)
{
    struct trial_table table = {0};
    int width = sizeof "workers" - 1;
    for (const struct trial *trial = list->trials; trial < list->trials + list->count; trial++) {
        struct estimate rate = trial->entries_per_s;
        table.chunks |= trial->setting.chunk != list->trials[0].setting.chunk;
        table.latencies |= trial_latency_ns(trial) > 0;
        table.top = fmax(table.top, fmin(fmax(rate.high, rate.value), 1.5 * rate.value));
        /* Behind the cursor. */
        width = max_int(width, 1 + text_width(format_workers(trial_setting(trial)).text));
    }
    table.columns[table.count++] = (struct table_column){"workers", width};
    if (table.chunks)
        table.columns[table.count++] = (struct table_column){"chunk", 6};
    table.columns[table.count++] =
        (struct table_column){unit_of(data) ? unit_of(data)->per_second : "", 10};
    table.columns[table.count++] = (struct table_column){"", 6};
    if (table.latencies)
        table.columns[table.count++] = (struct table_column){"a request", 10};
    table.columns[table.count++] = (struct table_column){"CPU each", 10};
    return table;
}

static void draw_trial(struct pen pen, const struct view_data *data, const struct trial_list *list,
                       const struct trial_table *table, const struct trial *trial)
{
    struct figure figures[COUNT_OF(table->columns)], *next = figures;
    *next++ = format_workers(trial_setting(trial));
    if (table->chunks)
        *next++ = figure_of("%u", trial->setting.chunk);
    *next++ = format_count(trial->entries_per_s.value);
    *next++ = format_margin(pen.grid, trial->entries_per_s);
    if (table->latencies)
        *next++ = format_duration(trial_latency_ns(trial));
    *next = format_duration(trial->cpu_ns_per_entry);

    struct job_setting own = trial_setting(trial), pick = list->pick;
    bool picked = own.workers == pick.workers || (pick.chunk && own.chunk == pick.chunk) ||
                  (pick.clients && own.clients == pick.clients);
    bool best = picked || trial->best;
    bool as_good = own.workers > pick.workers && own.workers <= list->high;
    struct pen cursor = pen, note = pen_take_last(&pen, NOTE_WIDTH);
    draw_figures(&pen, table->columns, table->count, best ? CELL_BOLD : INK_TEXT, figures);
    pen_left(&cursor, 1, INK_ACCENT, trial->current ? "▸" : "");
    pen_skip(&pen, 2);
    draw_interval(pen, trial->entries_per_s, table->top, best || as_good ? INK_CPU : INK_RATE);
    if (best)
        pen_text(&note, INK_CPU | CELL_BOLD,
                 picked && !data->run->steering.tuning.conclusive ? " best guess" : " best");
    else if (as_good)
        pen_text(&note, INK_CPU, " as good");
    else if (trial->starved || trial->easier_conditions)
        pen_text(&note, INK_MUTED, trial->starved ? " starved" : " easier time");
}

static void draw_trials(struct sheet *sheet, const struct view_data *data, struct trial_list list)
{
    if (list.count == 0)
        return;
    struct trial_table table = plan_table(data, &list);
    sheet_heading(sheet, list.title, list.remark);
    struct pen pen = sheet_line(sheet);
    pen_take_last(&pen, NOTE_WIDTH);
    draw_titles(&pen, table.columns, table.count);
    pen_text(&pen, INK_MUTED, "  0");
    if (table.top > 0)
        pen_right(&pen, pen_room(&pen), INK_MUTED,
                  figure_of("%s/s", format_count(table.top).text).text);
    for (const struct trial *trial = list.trials; trial < list.trials + list.count; trial++) {
        if (trial->repeat && (trial == list.trials || !trial[-1].repeat))
            sheet_paragraph(sheet, INK_MUTED, "In repeat passes, which are probably cached:");
        draw_trial(sheet_line(sheet), data, &list, &table, trial);
    }
    sheet->row++;
}

static void draw_peer_flags(struct sheet *sheet, const struct tuning *tuning, bool notes)
{
    struct peer_flag peers[PEER_COUNT];
    unsigned count = installed_peer_flags(tuning_pick(tuning), peers);
    if (count > 0)
        sheet_heading(sheet, "In other tools",
                      tuning->conclusive ? "a starting point" : "provisional");
    for (const struct peer_flag *peer = peers; peer < peers + count; peer++) {
        struct pen pen = sheet_line(sheet);
        pen_left(&pen, 10, INK_TEXT, peer->tool);
        pen_left(&pen, 21, CELL_BOLD, peer->flag);
        if (notes)
            pen_text(&pen, INK_MUTED, peer->note);
    }
}

/* The charts leave room for a table of `count` rows, unless that would make them too small. */
static void draw_charts(struct sheet *sheet, const struct view_data *data, unsigned count)
{
    int room = sheet_room(sheet), rows = max_int(room - (int)count - 3, room / 2);
    draw_curve_charts(sheet, data, clamp_int(rows, LEAST_CHART_ROWS, MOST_CHART_ROWS));
    sheet->row += sheet->area.height >= ROOMY_ROWS;
}

static void draw_results(struct sheet *sheet, const struct view_data *data)
{
    const struct tuning *tuning = &data->run->steering.tuning;
    unsigned pick = tuning_pick(tuning);
    draw_trials(sheet, data,
                (struct trial_list){"By clients", "clients × workers", tuning->client_curve,
                                    tuning->client_point_count,
                                    .pick.clients = tuning->recommended_clients});
    draw_charts(sheet, data, tuning->point_count);

    int width = sheet->area.width;
    bool beside = pick > 0 && width >= TWO_COLUMN_WIDTH;
    bool notes = !beside || width >= 160;
    struct sheet left = *sheet, right = *sheet;
    if (beside)
        sheet_split(sheet, width - GUTTER - (notes ? PEER_WIDTH : 33), &left, &right);
    draw_trials(&left, data,
                (struct trial_list){"By workers",
                                    "with 95% intervals",
                                    tuning->curve,
                                    tuning->point_count,
                                    {.workers = pick},
                                    tuning->range.high});
    draw_trials(&left, data,
                (struct trial_list){"By chunk", NULL, tuning->chunk_curve,
                                    tuning->chunk_point_count,
                                    .pick.chunk = tuning->recommended.chunk});
    if (pick > 0) {
        right.row = beside ? right.row : left.row;
        draw_peer_flags(&right, tuning, notes);
        right.row++;
    }
    sheet_join(sheet, &left, &right);
}

int draw_tuning(struct sheet *sheet, const struct view_data *data)
{
    const struct run *run = data->run;
    bool tuned = run->steering.tuning.point_count > 0;
    draw_finding(sheet, data);
    sheet->row += sheet->row > 0 && sheet->area.height >= ROOMY_ROWS;
    if (tuned)
        draw_results(sheet, data);
    else if (has_live_curve(data))
        draw_charts(sheet, data, run->trial_count);
    /* In the picture of a tuned run, they would only repeat the tuner's tables. */
    if (has_measured(data, MEASURED_ENTRIES) && (data->targets || !tuned))
        draw_trials(
            sheet, data,
            (struct trial_list){"Settings tried",
                                has_clients(data) ? "clients × workers" : "with 95% intervals",
                                run->trials, .count = run->trial_count});
    if (run->steering.decision_count > 0)
        draw_decisions(sheet, &run->steering, 3 * MAX_DECISIONS + 1);
    else
        sheet->row--; /* the blank one after the last table */
    return sheet_overflow(sheet);
}
