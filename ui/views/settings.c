#include <inttypes.h>
#include <math.h>

#include "views/parts.h"

enum {
    REASON_INDENT = 18,
    LEAST_METER_WIDTH = 12,
    FLAG_WIDTH = sizeof " best" - 1
};

struct figure format_margin(const struct grid *grid, struct estimate estimate)
{
    double margin = 100 * (estimate.high - estimate.low) / 2 / estimate.value;
    if (!isfinite(margin))
        return (struct figure){""};
    return margin > 99 ? figure_of("wide")
                       : figure_of("%s%.0f%%", grid->style.ascii ? "+-" : "±", ceil(margin));
}

struct figure format_wait(uint64_t wait_ns)
{
    return format_duration(wait_ns > 0 ? (double)wait_ns : NAN);
}

struct figure format_times(double factor)
{
    return isfinite(factor) ? figure_of(factor < 10 ? "%.1f×" : "%.0f×", fmin(factor, 99999))
                            : format_count(NAN);
}

static uint64_t importance(const struct trial *trial)
{
    return trial->current ? UINT64_MAX : trial->best ? UINT64_MAX - 1 : trial->measured_ns;
}

static bool is_among_top(const struct run *run, unsigned index, int count)
{
    uint64_t own = importance(&run->trials[index]);
    for (unsigned i = 0; i < run->trial_count; i++) {
        uint64_t other = importance(&run->trials[i]);
        count -= other > own || (other == own && i < index);
    }
    return count > 0;
}

/* The chunk has a column only if it was turned, and a wait only where the workers block. */
struct trial_table {
    bool chunks, waits, easier, best;
    double fastest;
    size_t count;
    struct table_column columns[6];
};

static struct figure format_workers(const struct trial *trial)
{
    return trial->clients ? figure_of("%u×%u", trial->clients, trial->setting.workers)
                          : figure_of("%u", trial->setting.workers);
}

static struct trial_table plan_table(const struct run *run)
{
    struct trial_table table = {0};
    int width = sizeof "workers" - 1;
    struct period whole = run_period(run, WINDOW_WHOLE);
    for (const struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++) {
        table.chunks |= trial->setting.chunk != run->trials[0].setting.chunk;
        table.waits |= trial->wait_ns > 0 && is_blocked(&whole);
        width = max_int(width, 1 + text_width(format_workers(trial).text)); /* behind the cursor */
        table.best |= trial->best;
        table.easier |= trial->easier_conditions;
        table.fastest = fmax(table.fastest, trial->entries_per_s.value);
    }
    table.columns[table.count++] = (struct table_column){"workers", width};
    if (table.chunks)
        table.columns[table.count++] = (struct table_column){"chunk", 6};
    table.columns[table.count++] = (struct table_column){"entries/s", 10};
    table.columns[table.count++] = (struct table_column){"", 5};
    if (table.waits)
        table.columns[table.count++] = (struct table_column){"a wait", 8};
    table.columns[table.count++] = (struct table_column){"CPU/entry", 11};
    return table;
}

static void draw_trial(struct pen pen, const struct trial_table *table, const struct trial *trial)
{
    struct figure figures[COUNT_OF(table->columns)], *next = figures;
    *next++ = format_workers(trial);
    if (table->chunks)
        *next++ = figure_of("%u", trial->setting.chunk);
    *next++ = format_count(trial->entries_per_s.value);
    *next++ = format_margin(pen.grid, trial->entries_per_s);
    if (table->waits)
        *next++ = format_wait(trial->wait_ns);
    *next = format_duration(trial->cpu_ns_per_entry);

    struct pen cursor = pen, flag = pen_take_last(&pen, FLAG_WIDTH);
    draw_figures(&pen, table->columns, table->count,
                 trial->best                     ? CELL_BOLD
                 : !trial->fitted && table->best ? INK_MUTED
                                                 : INK_TEXT,
                 figures);
    pen_left(&cursor, 1, INK_ACCENT, trial->current ? "▸" : "");
    if (pen_room(&pen) >= LEAST_METER_WIDTH) {
        pen_skip(&pen, 2);
        draw_meter(&pen, min_int(pen_room(&pen), 40), INK_RATE,
                   trial->entries_per_s.value / table->fastest);
    }
    flag.x = pen.x;
    if (trial->best)
        pen_text(&flag, INK_ACCENT | CELL_BOLD, " best");
    else if (trial->easier_conditions)
        pen_text(&flag, INK_MUTED, " *");
}

void draw_settings_tried(struct sheet *sheet, const struct view_data *data, int rows)
{
    const struct run *run = data->run;
    bool repeats = run->trial_count > 0 && run->trials[run->trial_count - 1].repeat;
    bool mixed = repeats && !run->trials[0].repeat;
    int room = rows - 2 - mixed;
    struct trial_table table = plan_table(run);
    struct figure remark = figure_of("%s", table.easier        ? "* had it easier"
                                           : has_clients(data) ? "clients × workers"
                                           : repeats && !mixed ? "in repeat passes"
                                                               : "95% intervals");
    if ((int)run->trial_count > room)
        remark = figure_of("%d of %u", max_int(room, 0), run->trial_count);
    sheet_heading(sheet, "Settings tried", remark.text);
    struct pen pen = sheet_line(sheet);
    pen_take_last(&pen, FLAG_WIDTH);
    draw_titles(&pen, table.columns, table.count);

    for (unsigned i = 0; i < run->trial_count; i++) {
        if (!is_among_top(run, i, room))
            continue;
        if (mixed && run->trials[i].repeat) {
            pen = sheet_line(sheet);
            pen_text(&pen, INK_MUTED, " repeat passes, probably cached:");
            mixed = false;
        }
        draw_trial(sheet_line(sheet), &table, &run->trials[i]);
    }
    if (table.best && (int)run->trial_count < room)
        sheet_paragraph(sheet, INK_MUTED, "best: the fewest that do as well");
}

struct figure format_decision(const struct decision *decision)
{
    if (decision->from_workers == decision->to_workers)
        return figure_of("keeps %u", decision->to_workers);
    return figure_of("%u → %u", decision->from_workers, decision->to_workers);
}

void draw_decisions(struct sheet *sheet, const struct steering_status *steering, int rows)
{
    int end = sheet->row + rows;
    sheet_heading(sheet, "Auto's decisions",
                  figure_of("%" PRIu64 ", latest first", steering->decisions_made).text);
    for (unsigned i = steering->decision_count; i-- > 0 && sheet->row < end;) {
        const struct decision *decision = &steering->decisions[i];
        int room = end - sheet->row;
        struct pen pen = sheet_line(sheet);
        pen_right(&pen, 7, INK_MUTED,
                  decision->at_ns < 60 * NS_PER_S
                      ? figure_of("%.2f s", (double)decision->at_ns / NS_PER_S).text
                      : format_clock(decision->at_ns).text);
        pen_printf(&pen, CELL_BOLD, "  %s", format_decision(decision).text);
        pen_skip(&pen, max_int(sheet->area.x + REASON_INDENT - pen.x, 1));
        sheet_wrap(sheet, pen, min_int(room, 3), INK_TEXT, decision->reason);
    }
}

void draw_load_by_workers(struct sheet *sheet, const struct view_data *data, bool counted, int rows)
{
    const struct run *run = data->run;
    const struct frame *now = &run->now.frame;
    bool timed = now->response.median_ns > 0;
    const struct table_column columns[] = {{"workers", 7},
                                           {counted ? "requests/s" : "waits/s", counted ? 11 : 9},
                                           {"each", 9},
                                           {"response", 10},
                                           {"of idle", 9}};
    size_t count = timed ? COUNT_OF(columns) : 3;

    sheet_heading(sheet, "By workers",
                  has_clients(data) ? "clients × workers"
                  : now->repeat     ? "repeat passes"
                                    : "since the start");
    struct pen pen = sheet_line(sheet);
    draw_titles(&pen, columns, count);
    for (unsigned i = 0; i < run->trial_count; i++) {
        const struct trial *trial = &run->trials[i];
        if (trial->repeat != now->repeat || !is_among_top(run, i, rows - 2))
            continue;
        double response_ns = trial->response_ns ? (double)trial->response_ns : NAN;
        const struct figure figures[] = {
            format_workers(trial),
            format_count(counted ? storage_request_rate(&trial->storage) : trial->waits_per_s),
            counted ? format_duration(storage_request_ns(&trial->storage))
                    : format_wait(trial->wait_ns),
            format_duration(response_ns),
            format_times(response_slowdown(&now->response, response_ns))};
        struct pen cursor = pen = sheet_line(sheet);
        draw_figures(&pen, columns, count, INK_TEXT, figures);
        pen_left(&cursor, 1, INK_ACCENT, trial->current ? "▸" : "");
    }
}
