#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "views/parts.h"

#define LEAST_COLUMN_SHARE 0.02

enum {
    WIDE = 116,
    WIDER = 150,
    MOST_COLUMNS = 12,
    TITLE_ROWS = 2,
    DETAIL_ROWS = 2,
    LEAST_CHART_ROWS = 8,
    MOST_CHART_ROWS = 18
};

/* ---- Order ---- */

struct ranked {
    double key; /* the lowest is first */
    unsigned id;
};

static int by_key(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return left->id < right->id ? -1 : 1;
}

static double key_of(const struct view_data *data, unsigned workers, unsigned id)
{
    const struct thread_sample *thread = &data->run->now.workers[id];
    enum worker_order order = data->screen->worker_order;
    if (order == WORKERS_BY_NUMBER)
        return thread->name[0] && !thread->attached && !is_over(data) && !has_clients(data);
    struct thread_row row = thread_row_at(data, workers, id);
    const struct work_unit *unit = unit_of(data);
    double key = order == WORKERS_SLOWEST_FIRST   ? (unit ? unit->rate(&row.period) : 0)
                 : order == WORKERS_BUSIEST_FIRST ? -work_share(&row.parts)
                                                  : -part_share(&row.parts, PART_STARVED);
    if (row.stuck && order != WORKERS_IDLEST_FIRST)
        return -INFINITY;
    return parts_total_ns(&row.parts) > 0 && !isnan(key) ? key : INFINITY;
}

/* Helpers keep their places at the end. */
static void rank(struct ranked *ranks, const struct view_data *data, unsigned workers)
{
    for (unsigned id = 0; id < workers + data->run->now.helper_count; id++)
        ranks[id] = (struct ranked){id < workers ? key_of(data, workers, id) : 0, id};
    qsort(ranks, workers, sizeof *ranks, by_key);
}

/* ---- The table ---- */

/* A column shows a part, or one of these. */
enum {
    COLUMN_WORK = PART_COUNT,
    COLUMN_SPEED
};

struct table {
    int name_width, id_width, bar_width;
    bool reasons;
    size_t count;
    int shows[MOST_COLUMNS];
    struct table_column columns[MOST_COLUMNS];
};

static void add_column(struct table *table, int shows, const char *title)
{
    table->shows[table->count] = shows;
    table->columns[table->count++] =
        (struct table_column){title, max_int(text_width(title) + 1, 6)};
}

/* A state that has had next to no time would be a column of zeros. That goes by the whole run as
 * well, so that columns seldom come and go. */
static bool has_column(const struct view_data *data, enum part part, int width)
{
    bool divided = !isnan(data->queued_share);
    struct parts whole = parts_of(&data->run->now.frame.sum, 0);
    switch (part) {
    case PART_ON_CPU:
        return width >= WIDE;
    case PART_CPU_WAIT:
        return width >= WIDER;
    case PART_BLOCKED:
    case PART_SERVED:
        return width >= WIDE && divided == (part == PART_SERVED);
    case PART_QUEUED:
        return divided;
    case PART_STARVED:
        return true;
    case PART_LOCK_WAIT:
    case PART_SEND:
    case PART_HELD:
        return fmax(part_share(&whole, part), part_share(&data->parts, part)) >= LEAST_COLUMN_SHARE;
    default:
        return false;
    }
}

static struct table plan_table(const struct view_data *data, int width)
{
    const struct snapshot *now = &data->run->now;
    int names = thread_name_width(now->workers, now->worker_count);
    struct table table = {
        .name_width =
            max_int(max_int(names, thread_name_width(now->helpers, now->helper_count)), 6),
        .id_width = has_clients(data)            ? 5
                    : names > 0 && width >= WIDE ? 8
                                                 : 0,
        .reasons = width >= WIDER && has_measured(data, MEASURED_PARKS)};
    add_column(&table, COLUMN_WORK, "work");
    for (enum part part = PART_ON_CPU; part < PART_COUNT; part++) {
        if (has_column(data, part, width) && is_part_measured(&data->run->conditions, part))
            add_column(&table, (int)part, part_short_name(part));
    }
    if (unit_of(data))
        add_column(&table, COLUMN_SPEED, unit_of(data)->per_second);

    width -= table.name_width + 2 + table.id_width + (table.reasons ? USE_LABEL_WIDTH + 1 : 0);
    for (size_t i = 0; i < table.count; i++)
        width -= table.columns[i].width;
    table.bar_width = max_int(width * 2 / 5, 0);
    return table;
}

static void draw_table_titles(struct pen pen, const struct table *table,
                              const struct source_traits *traits)
{
    pen_right(&pen, 1 + table->name_width, INK_MUTED, traits->row_name);
    pen_right(&pen, table->id_width, INK_MUTED, traits->row_id);
    pen_skip(&pen, 1 + table->bar_width);
    draw_titles(&pen, table->columns, table->count);
    if (table->reasons)
        pen_left(&pen, USE_LABEL_WIDTH + 1, INK_MUTED, "  main wait");
    pen_text(&pen, INK_MUTED, "  now at");
}

static struct figure figure_in(int shows, const struct view_data *data,
                               const struct thread_row *row)
{
    if (shows == COLUMN_SPEED)
        return row->helper ? (struct figure){""} : format_count(unit_of(data)->rate(&row->period));
    if (shows == COLUMN_WORK)
        return format_percent(work_share(&row->parts));
    return format_percent(part_share(&row->parts, shows) +
                          (shows == PART_BLOCKED ? part_share(&row->parts, PART_STUCK) : 0));
}

static const char *main_wait(const struct view_data *data, const struct thread_row *row)
{
    const struct use *park = main_park(&row->period.sum);
    return park ? use_label(park, data->run) : "None";
}

static void draw_whereabouts(struct pen *pen, const struct view_data *data,
                             const struct thread_row *row)
{
    const struct thread_sample *thread = row->sample;
    if (row->lags && !row->stuck && !thread->lost)
        pen_text(pen, INK_ALARM | CELL_BOLD, "lags ");
    if (draw_thread_location(pen, row))
        return;
    if (!thread->attached)
        pen_text(pen, INK_MUTED,
                 is_over(data)     ? "done"
                 : thread->name[0] ? traits_of(data->run)->row_absent
                                   : "retired");
    else if (thread->activity == WALKTOP_ACTIVITY_STARVED)
        pen_text(pen, INK_MUTED, "starved: nothing to do");
}

static void draw_thread(struct pen pen, const struct view_data *data, const struct table *table,
                        const struct thread_row *row, bool chosen)
{
    const struct thread_sample *thread = row->sample;
    struct shown name;
    pen_left(&pen, 1, INK_ACCENT, chosen ? "▸" : "");
    pen_right(&pen, table->name_width,
              row->stuck || row->lags || thread->lost ? INK_ALARM | CELL_BOLD
              : chosen                                ? INK_ACCENT | CELL_BOLD
                                                      : INK_MUTED,
              thread->name[0] ? show(&name, pen.grid, thread->name)
                              : figure_of("%u", row->id).text);
    pen_right(&pen, table->id_width, INK_MUTED,
              has_clients(data) && !row->helper ? figure_of("%u", row->id).text
              : thread->id                      ? figure_of("%" PRIu64, thread->id).text
                                                : "");
    pen_skip(&pen, 1);
    draw_parts(&pen, table->bar_width, &row->parts);

    struct figure figures[MOST_COLUMNS];
    for (size_t i = 0; i < table->count; i++)
        figures[i] = figure_in(table->shows[i], data, row);
    draw_figures(&pen, table->columns, table->count, INK_TEXT, figures);
    pen_skip(&pen, 2);
    if (table->reasons)
        pen_left(&pen, USE_LABEL_WIDTH + 1, INK_TEXT, main_wait(data, row));
    draw_whereabouts(&pen, data, row);
}

/* What the table has no room for, of the thread under the cursor. */
static void draw_detail(struct sheet *sheet, const struct view_data *data,
                        const struct thread_row *row)
{
    const struct walktop_attribution *time = &row->period.sum.attribution;
    struct items items = {0};
    if (row->sample->id)
        items_add(&items, (struct item){1, "id", figure_of("%" PRIu64, row->sample->id), NULL, 0});
    if (has_measured(data, MEASURED_PARKS))
        items_add(&items,
                  (struct item){0, "main wait:", figure_of("%s", main_wait(data, row)), NULL, 0});
    if (has_measured(data, MEASURED_LOCKS) && !row->helper) {
        double contended = ratio(min_u64(time->lock_contended, time->lock_ops), time->lock_ops);
        items_add(&items,
                  (struct item){2, "chunks claimed", format_count((double)time->claims), NULL, 0});
        items_add(&items,
                  (struct item){2, "found the lock taken", format_share(contended), NULL, 0});
    }
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, 2, INK_ACCENT, "▸");
    draw_items(&pen, &items, 2);
    pen = sheet_line(sheet);
    pen_skip(&pen, 2);
    draw_whereabouts(&pen, data, row);
}

/* The scroll is the cursor's row, and the table turns by pages. */
int draw_workers(struct sheet *sheet, const struct view_data *data)
{
    static const char *const orders[WORKER_ORDER_COUNT] = {"", ", slowest first", ", busiest first",
                                                           ", idlest first"};
    unsigned workers = shown_workers(data);
    int count = (int)(workers + data->run->now.helper_count), last = max_int(count - 1, 0);
    int cursor = min_int(sheet->scroll, last);
    sheet->scroll = 0;
    int fit = max_int(sheet_room(sheet) - TITLE_ROWS - (data->targets ? DETAIL_ROWS : 0), 1);
    int first = page_start(cursor, count, fit), end = min_int(first + fit, count);

    struct figure title = figure_of("%s", traits_of(data->run)->row.title);
    if (count > fit)
        title =
            figure_of("%s %d to %d of %d", traits_of(data->run)->row.title, first + 1, end, count);
    sheet_heading(sheet, title.text,
                  figure_of("%s%s", window_name(data), orders[data->screen->worker_order]).text);
    struct table table = plan_table(data, sheet->area.width);
    draw_table_titles(sheet_line(sheet), &table, traits_of(data->run));

    struct ranked ranks[MAX_WORKERS + MAX_HELPERS];
    rank(ranks, data, workers);
    for (int i = first; i < end; i++) {
        struct thread_row row = thread_row_at(data, workers, ranks[i].id);
        struct pen pen = sheet_line(sheet);
        add_target(data, pen, ACTION_NONE, i);
        draw_thread(pen, data, &table, &row, data->targets && i == cursor);
    }
    if (data->targets && count > 0) {
        struct thread_row row = thread_row_at(data, workers, ranks[cursor].id);
        sheet->row += sheet_room(sheet) > DETAIL_ROWS;
        draw_detail(sheet, data, &row);
    }
    sheet->row++;
    int rows = min_int(sheet_room(sheet), MOST_CHART_ROWS);
    if (rows >= LEAST_CHART_ROWS && count <= fit) {
        draw_parts_chart(sheet, data, rows - 2);
        draw_time_axis(sheet, data);
        draw_clock_axis(sheet, data);
    }
    return last;
}
