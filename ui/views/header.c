#include "views/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "evidence/history.h"

#define FORECAST_NS (20 * NS_PER_S) /* the time left goes by the rate over this long */

enum {
    LEAST_ROOT_WIDTH = 12,
    HEADLINE_ROWS = 3 /* kept even when it is short, so that what is below stays still */
};

static struct item status(const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    const struct playback *playback = &data->screen->playback;
    bool plays = data->screen->knobs & KNOB_PLAYBACK;
    struct item item = {.rank = -1, .look = CELL_BOLD}; /* it outlasts the knobs */
    if (plays || data->run->trace.present)
        item.before = "replay";
    if (plays ? playback->paused && now->ending == ENDING_NONE : now->paused) {
        item.value = figure_of(" paused ");
        item.look |= CELL_REVERSE;
    } else if (now->watched.exited) {
        item.value = figure_of("exit %u", now->watched.exit_status);
    } else if (is_over(data)) {
        bool finished = now->ending == ENDING_FINISHED && run_is_complete(data->run);
        item.value = figure_of("%s", finished ? "finished" : "stopped");
    } else if (playback->following) {
        item.value = figure_of("following");
    } else if (plays) {
        item.value = figure_of("%g×", playback->speed);
    } else {
        item.value = figure_of("%s", now->looping ? "looping" : "running");
        item.rank = 0;
    }
    return item;
}

static void add_limits(struct items *items, const struct limits *limits, unsigned look)
{
    if (limits->max_rate > 0)
        items_add(items,
                  (struct item){0, "cap", figure_of("%s/s", format_count(limits->max_rate).text),
                                NULL, look});
    if (limits->max_slowdown == GENTLE_SLOWDOWN)
        items_add(items, (struct item){.value = {"gentle"}, .look = look});
    else if (limits->max_slowdown > 0 && limits->slowdown_given)
        items_add(items, (struct item){0, "max slowdown", figure_of("%.3g×", limits->max_slowdown),
                                       NULL, look});
}

static void add_knobs(struct items *items, const struct view_data *data)
{
    static const char *const pilots[][3] = {{NULL, "(auto)", "(tuner)"},
                                            {"each", "each (auto)", "each (tuner)"}};
    const struct run *run = data->run;
    struct setting asked = data->screen->asked, actual = run->now.frame.setting;
    unsigned workers = asked.workers ? asked.workers : actual.workers;
    unsigned chunk = asked.chunk ? asked.chunk : actual.chunk, look = INK_ACCENT | CELL_BOLD;
    if (traits_of(run)->has_program)
        items_add(items,
                  (struct item){0, "pid", figure_of("%u", run->now.watched.pid), NULL, INK_TEXT});
    if (run->conditions.serial) {
        items_add(items, (struct item){.value = {"serial"}, .look = look});
    } else if (traits_of(run)->sets_workers) {
        const struct frame *frame = &run->now.frame;
        if (has_clients(data))
            items_add(items, (struct item){0, "clients",
                                           figure_of("%u of %u", frame->clients, frame->ranks),
                                           NULL, look});
        struct figure count = workers ? figure_of("%u", workers) : format_count(NAN);
        /* The slowdown limit runs fewer than the user chose. */
        if (frame->limits.wanted_workers > actual.workers && !frame->gate.open &&
            run->steering.pilot == PILOT_MANUAL)
            count = figure_of("%u of %u", actual.workers,
                              asked.workers ? asked.workers : frame->limits.wanted_workers);
        items_add(items, (struct item){0, "workers", count,
                                       pilots[has_clients(data)][run->steering.pilot], look});
        if (has_measured(data, MEASURED_TREE))
            items_add(items,
                      (struct item){1, "chunk", chunk ? figure_of("%u", chunk) : format_count(NAN),
                                    NULL, look});
    }
    add_limits(items, &run->now.frame.limits, look);
}

static struct figure pass_name(const struct frame *frame, bool ended, bool brief)
{
    if (!frame->repeat)
        return figure_of("first pass");
    if (frame->passes <= ended || brief)
        return figure_of("%s", brief ? "repeat pass" : "repeat, probably cached");
    return figure_of("repeat %" PRIu64 ", probably cached", frame->passes - ended);
}

static void draw_subject(struct pen *pen, const struct run *run)
{
    const struct conditions *conditions = &run->conditions;
    if (traits_of(run)->has_program) {
        pen_name(pen, CELL_BOLD, run->now.watched.command);
        return;
    }
    if (conditions->root_count == 0) {
        const char *name = conditions->title[0] ? conditions->title : conditions->command;
        pen_name(pen, CELL_BOLD, name[0] ? name : "a trace");
        return;
    }
    const struct root *root = &conditions->roots[0];
    struct figure more = {""};
    if (conditions->root_count > 1)
        more = figure_of(" +%u", conditions->root_count - 1);
    struct shown type;
    int type_width = root->fs_type[0] ? text_width(show(&type, pen->grid, root->fs_type)) + 3 : 0;
    if (pen_room(pen) - type_width < min_int((int)strlen(root->path), LEAST_ROOT_WIDTH))
        type_width = 0;

    struct pen path = *pen;
    pen_take_last(&path, type_width + text_width(more.text));
    pen_path(&path, CELL_BOLD, root->path);
    pen->x = path.x;
    if (type_width)
        pen_printf(pen, INK_MUTED, " (%s)", type.text);
    pen_text(pen, INK_MUTED, more.text);
}

static void draw_title(struct pen pen, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    bool brief = pen_room(&pen) < 110;
    int gap = brief ? 2 : 3;
    struct items right = {0}, middle = {0};
    add_knobs(&right, data);
    items_add(&right, status(data));
    if (has_measured(data, MEASURED_TREE))
        items_add(&middle, (struct item){.rank = 1,
                                         .value = pass_name(
                                             &now->frame, now->ending == ENDING_FINISHED, brief)});
    uint64_t elapsed_ns = now->frame.elapsed_ns;
    bool short_run = is_over(data) && elapsed_ns < 60 * NS_PER_S;
    items_add(&middle, (struct item){.value = short_run ? format_duration((double)elapsed_ns)
                                                        : format_clock(elapsed_ns)});

    struct pen corner = pen_take_last(&pen, min_int(items_width(&right, gap), pen_room(&pen) - 30));
    draw_items(&corner, &right, gap);
    pen_take_last(&pen, gap);
    pen_text(&pen, INK_ACCENT | CELL_BOLD, "walktop");
    pen_skip(&pen, 2);
    struct pen roots = pen;
    pen_take_last(&roots,
                  min_int(items_width(&middle, gap) + gap, pen_room(&pen) - LEAST_ROOT_WIDTH));
    draw_subject(&roots, data->run);
    pen.x = roots.x;
    pen_skip(&pen, gap);
    draw_items(&pen, &middle, gap);
}

static void add_tree_totals(struct items *items, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    const struct walktop_totals *totals = &now->totals;
    items_add(items, (struct item){2, NULL, format_count((double)totals->entries), "entries", 0});
    items_add(items, (struct item){7, NULL, format_count((double)totals->dirs), "directories", 0});
    if (has_measured(data, MEASURED_SIZES))
        items_add(items, (struct item){4, NULL, format_bytes(totals->bytes), NULL, 0});
    if (is_over(data) && run_is_partial(data->run))
        items_add(items, (struct item){.rank = 2, .value = {"(partial)"}, .look = INK_MUTED});
}

/* The entries that this pass has yet to see, where a file system or an earlier pass has told how
 * many there are; else 0. */
static uint64_t entries_left(const struct snapshot *now)
{
    if (now->frame.passes == 0)
        return minus(now->expected_entries, now->totals.entries);
    uint64_t each = now->totals.entries;
    return minus(each, minus(now->frame.sum.entries, each * now->frame.passes));
}

/* It is said only while the rate is steady enough to go by, and no more exactly than it is known.
 */
static void add_time_left(struct items *items, const struct view_data *data)
{
    const struct run *run = data->run;
    uint64_t left = entries_left(&run->now);
    if (left == 0 || is_over(data) || run->now.frame.elapsed_ns < RECENT_NS)
        return;
    struct period longer = history_recent(&run->history, FORECAST_NS);
    struct period recent = run_period(run, WINDOW_RECENT);
    double rate = period_rate(&longer), seconds = (double)left / rate;
    double change = period_rate(&recent) / rate;
    if (!(change > 0.5 && change < 2) || seconds < 3)
        return;
    struct figure time = seconds < 55     ? figure_of("%.0f s", 5 * ceil(seconds / 5))
                         : seconds < 5400 ? figure_of("%.0f min", seconds / 60)
                                          : figure_of("%.0f h", seconds / 3600);
    items_add(items, (struct item){1, "about", time, "left", CELL_BOLD});
}

static void add_census(struct items *items, const struct view_data *data)
{
    const struct watched *watched = &data->run->now.watched;
    uint64_t processes = is_over(data) ? watched->processes : watched->live_processes;
    uint64_t threads = is_over(data) ? watched->threads : watched->live_threads;
    items_add(items, (struct item){4, NULL, format_exact(processes),
                                   processes == 1 ? "process" : "processes", 0});
    items_add(items, (struct item){2, NULL, format_exact(threads),
                                   threads == 1 ? "thread" : "threads", 0});
}

static void draw_totals(struct pen pen, const struct view_data *data)
{
    const struct run *run = data->run;
    const struct walktop_totals *totals = &run->now.totals;
    const struct work_unit *unit = unit_of(data);
    struct items items = {0};
    if (unit)
        items_add(&items, (struct item){0, NULL, format_count(unit->rate(&data->period)),
                                        unit->per_second, CELL_BOLD});
    if (has_measured(data, MEASURED_TREE))
        add_tree_totals(&items, data);
    else if (unit && has_measured(data, MEASURED_ENTRIES))
        items_add(&items, (struct item){2, NULL, format_count((double)run->now.frame.sum.entries),
                                        unit->many, 0});
    if (traits_of(run)->has_program)
        add_census(&items, data);

    struct figure of = figure_of("of %s", format_usable_cpus(run).text);
    if (has_measured(data, MEASURED_PARKS))
        items_add(&items, (struct item){3, "CPU", format_cpus(period_cpus(&data->period)),
                                        run->conditions.cpus > 0 ? of.text : NULL, 0});
    if (totals->errors)
        items_add(&items,
                  (struct item){1, NULL, format_exact(totals->errors),
                                totals->errors == 1 ? "error" : "errors", INK_ALARM | CELL_BOLD});
    if (totals->vanished)
        items_add(&items, (struct item){8, NULL, format_exact(totals->vanished), "vanished", 0});
    add_time_left(&items, data);
    /* Last, since its width changes with every frame; and padded, so that it fits in all or none.
     */
    if (has_measured(data, MEASURED_TREE) && !is_over(data))
        items_add(&items,
                  (struct item){5, NULL,
                                figure_of("%6s", format_count((double)run->now.frame.queued).text),
                                "directories to do", 0});
    if (traits_of(run)->gated && !is_over(data))
        items_add(&items, (struct item){1, NULL, figure_of("%3" PRIu64, run->now.frame.queued),
                                        "held at the gate", 0});
    if (run->trace.spans > 0 && !has_measured(data, MEASURED_TREE))
        items_add(&items, (struct item){4, NULL, format_exact(run->trace.spans), "spans", 0});
    draw_items(&pen, &items, pen_room(&pen) < 100 ? 2 : 3);
}

static void draw_total_bar(struct sheet *sheet, const struct view_data *data)
{
    struct pen bar = sheet_line(sheet), legend = sheet_line(sheet);
    draw_labelled_parts(&bar, pen_room(&bar), &data->parts);
    draw_legend(&legend, &data->parts, &data->run->conditions);
    if (text_width(window_name(data)) + GUTTER <= pen_room(&legend))
        pen_right(&legend, pen_room(&legend), INK_MUTED, window_name(data));
}

/* Too soon for anyone to have seen it, or turned a knob. */
static bool ended_at_once(const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    return now->ending == ENDING_FINISHED && now->frame.elapsed_ns < NS_PER_S && data->targets &&
           usable_knobs(data->screen) & KNOB_PASSES;
}

void draw_header(struct sheet *sheet, const struct view_data *data)
{
    bool roomy = sheet->area.height >= ROOMY_HEIGHT;
    draw_title(sheet_line(sheet), data);
    draw_totals(sheet_line(sheet), data);
    sheet->row += roomy;

    struct sheet headline = *sheet;
    headline.area.height = sheet->row + (roomy ? 8 : sheet->area.height >= 22 ? 5 : HEADLINE_ROWS);
    draw_headline(&headline, data);
    if (ended_at_once(data)) {
        headline.area.height++;
        sheet_paragraph(&headline, INK_ACCENT | CELL_BOLD,
                        "The walk took under a second. Press r to run it again, or l to loop it.");
    }
    sheet->row = max_int(headline.row + roomy, sheet->row + HEADLINE_ROWS);

    draw_total_bar(sheet, data);
    sheet->row += roomy;
}
