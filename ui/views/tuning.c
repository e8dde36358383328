#include <limits.h>
#include <math.h>

#include "advice/peer_flags.h"
#include "advice/words.h"
#include "views/parts.h"

enum {
    TWO_COLUMN_WIDTH = 116,
    NOTE_WIDTH = sizeof " recommended" - 1,
    PEER_WIDTH = 64,
    LEAST_CHART_ROWS = 9,
    MOST_CHART_ROWS = 18
};

enum swept {
    SWEPT_WORKERS,
    SWEPT_CHUNK,
    SWEPT_CLIENTS
};

/* The points of one sweep, and which knob it turned. */
struct knob_sweep {
    const struct tuning *tuning;
    const struct trial *points;
    unsigned count;
    enum swept swept;
    unsigned pick; /* 0 for none */
};

static unsigned knob(const struct knob_sweep *curve, unsigned index)
{
    const struct trial *point = &curve->points[index];
    return curve->swept == SWEPT_CHUNK     ? point->setting.chunk
           : curve->swept == SWEPT_CLIENTS ? point->clients
                                           : point->setting.workers;
}

static bool is_as_good(const struct knob_sweep *curve, unsigned index)
{
    return curve->swept == SWEPT_WORKERS ? is_in_range(curve->tuning, knob(curve, index))
                                         : knob(curve, index) == curve->pick;
}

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
        sheet_heading(sheet, "Tuner", "has not run");
        if (action_applies(ACTION_TUNE, usable_knobs(data->screen)))
            sheet_paragraph(sheet, INK_TEXT,
                            "Press t, or pass --tune, to compare settings in shuffled order "
                            "within this walk and find the fewest workers that are about as fast "
                            "as any.");
        else if (traits_of(run)->has_program)
            sheet_paragraph(sheet, INK_TEXT,
                            "A watched program's threads cannot be changed from here. To find how "
                            "many its storage wants, run walktop --tune on the same tree.");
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

static void draw_curve_table(struct sheet *sheet, const struct knob_sweep *curve)
{
    static const char *const names[][2] = {
        {"Scaling curve", "workers"}, {"Chunk sizes", "chunk"}, {"Clients", "clients"}};
    bool waits = curve->points[0].wait_ns > 0;
    const struct table_column columns[] = {{names[curve->swept][1], 7},
                                           {"entries/s", 10},
                                           {"", 6},
                                           {waits ? "a wait" : "work/entry", waits ? 9 : 11},
                                           {"CPU/entry", 10}};
    struct figure remark = curve->swept == SWEPT_WORKERS
                               ? figure_of("with 95%% intervals")
                               : figure_of("with %u workers%s", curve->points[0].setting.workers,
                                           curve->swept == SWEPT_CLIENTS ? " each" : "");
    sheet_heading(sheet, names[curve->swept][0], remark.text);
    struct pen pen = sheet_line(sheet);
    draw_titles(&pen, columns, COUNT_OF(columns));

    double top = 0;
    for (unsigned i = 0; i < curve->count; i++) {
        struct estimate rate = curve->points[i].entries_per_s;
        top = fmax(top, fmin(fmax(rate.high, rate.value), 1.5 * rate.value));
    }
    pen_take_last(&pen, NOTE_WIDTH);
    pen_text(&pen, INK_MUTED, "  0");
    if (top > 0)
        pen_right(&pen, pen_room(&pen), INK_MUTED, figure_of("%s/s", format_count(top).text).text);

    for (unsigned i = 0; i < curve->count; i++) {
        const struct trial *point = &curve->points[i];
        bool chosen = knob(curve, i) == curve->pick;
        const struct figure figures[] = {
            figure_of("%u", knob(curve, i)), format_count(point->entries_per_s.value),
            format_margin(sheet->grid, point->entries_per_s),
            waits ? format_wait(point->wait_ns) : format_duration(point->work_ns_per_entry),
            format_duration(point->cpu_ns_per_entry)};
        pen = sheet_line(sheet);
        struct pen note = pen_take_last(&pen, NOTE_WIDTH);
        draw_figures(&pen, columns, COUNT_OF(columns), chosen ? CELL_BOLD : INK_TEXT, figures);
        pen_skip(&pen, 2);
        draw_interval(pen, point->entries_per_s, top, is_as_good(curve, i) ? INK_ACCENT : INK_RATE);
        if (chosen)
            pen_text(&note, INK_ACCENT | CELL_BOLD,
                     curve->tuning->conclusive ? " recommended" : " best guess");
        else if (is_as_good(curve, i))
            pen_text(&note, INK_ACCENT, " as good");
        else if (point->starved)
            pen_text(&note, INK_MUTED, " starved");
    }
}

static void draw_peer_flags(struct sheet *sheet, const struct tuning *tuning, bool notes)
{
    sheet_heading(sheet, "In other tools", tuning->conclusive ? "a starting point" : "provisional");
    for (unsigned i = 0; i < PEER_COUNT; i++) {
        struct peer_flag peer = peer_flag(i, tuning_pick(tuning));
        if (!peer.flag[0] && !notes)
            continue;
        struct pen pen = sheet_line(sheet);
        pen_left(&pen, 10, INK_TEXT, peer.tool);
        pen_left(&pen, 21, CELL_BOLD, peer.flag);
        if (notes)
            pen_text(&pen, INK_MUTED, peer.note);
    }
}

static void draw_results(struct sheet *sheet, const struct tuning *tuning)
{
    unsigned pick = tuning_pick(tuning);
    struct knob_sweep workers = {tuning, tuning->curve, tuning->point_count, SWEPT_WORKERS, pick};
    struct knob_sweep chunks = {tuning, tuning->chunk_curve, tuning->chunk_point_count, SWEPT_CHUNK,
                                tuning->recommended.chunk};
    struct knob_sweep clients = {tuning, tuning->client_curve, tuning->client_point_count,
                                 SWEPT_CLIENTS, tuning->recommended_clients};
    if (clients.count > 0) {
        draw_curve_table(sheet, &clients);
        sheet->row++;
    }
    int room = sheet_room(sheet), rest = room - (int)workers.count - 3;
    int rows = room <= 14 ? room : max_int(rest, room / 2);
    draw_curve_charts(sheet, tuning, clamp_int(rows, LEAST_CHART_ROWS, MOST_CHART_ROWS));
    sheet->row++;

    int width = sheet->area.width;
    bool beside = pick > 0 && width >= TWO_COLUMN_WIDTH;
    bool notes = !beside || width >= 160;
    struct sheet left = *sheet, right = *sheet;
    if (beside)
        sheet_split(sheet, width - GUTTER - (notes ? PEER_WIDTH : 33), &left, &right);
    draw_curve_table(&left, &workers);
    if (chunks.count > 0) {
        left.row++;
        draw_curve_table(&left, &chunks);
    }
    if (pick > 0) {
        right.row = beside ? right.row : left.row + 1;
        draw_peer_flags(&right, tuning, notes);
    }
    sheet_join(sheet, &left, &right);
}

int draw_tuning(struct sheet *sheet, const struct view_data *data)
{
    const struct run *run = data->run;
    draw_finding(sheet, data);
    sheet->row += sheet->area.height >= 20;
    if (run->steering.tuning.point_count > 0)
        draw_results(sheet, &run->steering.tuning);
    else if (has_measured(data, MEASURED_ENTRIES))
        draw_settings_tried(sheet, data, MAX_TRIALS + 3);
    if (run->steering.decision_count > 0) {
        sheet->row++;
        draw_decisions(sheet, &run->steering, 3 * MAX_DECISIONS + 1);
    }
    return sheet_overflow(sheet);
}
