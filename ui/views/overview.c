#include <math.h>
#include <string.h>

#include "evidence/client_limit.h"
#include "views/layout.h"
#include "views/parts.h"

#define LEAST_REASON 0.01 /* share of the time, for a row of its own */

enum {
    LEAST_LIST_ROWS = 5,
    FEW_TRIALS = 4, /* which leave a small screen the room for blank rows */
    LEAST_REASON_ROWS = 2
};

static void draw_metered(struct sheet *sheet, const char *label, double share, enum ink ink)
{
    unsigned look = share >= 0.5 || ink == INK_ALARM ? CELL_BOLD : INK_TEXT;
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, USE_LABEL_WIDTH, look, label);
    pen_right(&pen, 4, look, format_percent(share).text);
    pen_skip(&pen, 1);
    draw_meter(&pen, pen_room(&pen), ink, share);
}

/* ---- Why they wait ---- */

struct reason {
    const char *label;
    double share;
    enum ink ink;
    struct figure remark; /* to go below it, or empty */
    const char *path;     /* to follow that, or NULL */
};

enum {
    REASON_COUNT =
        USE_COUNT + 1 /* held time stands in for time on a CPU, and stuck time is added */
};

static struct reason held_reason(const struct view_data *data)
{
    const struct limits *limits = &data->run->now.frame.limits;
    bool keys = usable_knobs(data->screen) & KNOB_LIMITS && !is_over(data);
    struct reason reason = {"The slowdown limit", part_share(&data->parts, PART_HELD),
                            .ink = INK_HELD};
    if (limits->holder ? limits->holder == HOLDER_RATE : limits->max_rate > 0) {
        reason.label = "The rate cap";
        reason.remark = figure_of("%s calls/s%s", format_count(limits->max_rate).text,
                                  keys ? "; m changes it" : "");
    } else if (limits->max_slowdown == GENTLE_SLOWDOWN && keys) {
        reason.remark = figure_of("g turns gentle off");
    }
    return reason;
}

static void list_reasons(struct reason reasons[REASON_COUNT], const struct view_data *data)
{
    const struct conditions *conditions = &data->run->conditions;
    reasons[0] = held_reason(data);
    double held = reasons[0].share;
    for (int position = 1; position < USE_COUNT; position++) {
        const struct use *use = use_at(position);
        reasons[position] = (struct reason){
            use_label(use, conditions),
            (1 - held) * use_share(&data->period.sum, use->index, conditions), .ink = use->ink};
    }
    struct stuck_calls calls = stuck_calls_of(data->run);
    const struct thread_sample *worker = calls.oldest ? calls.oldest : data->run->now.workers;
    double stuck = part_share(&data->parts, PART_STUCK);
    reasons[USE_COUNT] = (struct reason){
        calls.count > 1 ? "Stuck calls" : "A stuck call", stuck, INK_ALARM,
        figure_of("%.0f s in ", floor((double)worker->stalled_ns / NS_PER_S)), worker->location};
    for (int position = 1; position < USE_COUNT; position++)
        if (use_at(position)->index == worker->reason)
            reasons[position].share -= stuck;
}

static void draw_reasons(struct sheet *sheet, const struct view_data *data, int most_rows)
{
    sheet_heading(sheet, "Why they wait",
                  traits_of(data->run)->sampled ? "sampled" : "in any state");
    if (!has_measured(data, MEASURED_PARKS)) {
        sheet_paragraph(sheet, INK_MUTED, NO_PARKS_TEXT);
        return;
    }
    struct reason reasons[REASON_COUNT];
    list_reasons(reasons, data);
    int first_row = sheet->row;
    for (int row = 0; row < most_rows; row++) {
        struct reason *largest = NULL;
        for (struct reason *reason = reasons; reason < reasons + REASON_COUNT; reason++)
            if (reason->share >= (largest ? largest->share : LEAST_REASON))
                largest = reason;
        /* One stuck call starves all the rest, and is then their reason too. */
        if (reasons[USE_COUNT].share > 0)
            largest = &reasons[USE_COUNT];
        if (!largest)
            break;
        draw_metered(sheet, largest->label, largest->share, largest->ink);
        largest->share = 0;
        if (largest->remark.text[0]) {
            struct pen pen = sheet_line(sheet);
            pen_printf(&pen, INK_MUTED, "  %s", largest->remark.text);
            pen_path(&pen, INK_ALARM, largest->path ? largest->path : "");
        }
    }
    if (sheet->row == first_row && parts_total_ns(&data->parts) > 0)
        sheet_paragraph(sheet, INK_MUTED, "They hardly do.");
    /* So that a reason which comes and goes does not shake what is below. */
    sheet->row = max_int(sheet->row, first_row + LEAST_REASON_ROWS);
}

/* ---- The storage, or else the CPUs ---- */

static void draw_rate_and_time(struct sheet *sheet, double rate, const char *unit, double each_ns)
{
    struct items items = {0};
    items_add(&items, (struct item){0, NULL, format_count(rate), unit, CELL_BOLD});
    if (isfinite(each_ns))
        items_add(&items, (struct item){1, NULL, format_duration(each_ns), "each", CELL_BOLD});
    struct pen pen = sheet_line(sheet);
    draw_items(&pen, &items, GUTTER);
}

static void draw_counters(struct sheet *sheet, const struct view_data *data)
{
    const struct storage_totals *totals = &data->period.storage;
    draw_rate_and_time(sheet, storage_request_rate(totals), "requests/s",
                       storage_request_ns(totals));
    struct client_limit limit =
        client_limit_of(&data->run->now.storage, &data->period, data->run->cgroup_used_up);
    enum ink ink = limit.mount ? INK_ALARM : INK_RATE;
    /* The cap lets reads through in bursts, so its use in 2 s says little. */
    if (limit.mount && limit.cgroup) {
        struct pen pen = sheet_line(sheet);
        uint64_t reads = limit.mount->reads_per_s_limit, bytes = limit.mount->bytes_per_s_limit;
        if (reads && bytes) /* the counters do not say which of the two binds */
            pen_text(&pen, INK_ALARM | CELL_BOLD, "At the cgroup's I/O cap");
        else
            pen_printf(&pen, INK_ALARM | CELL_BOLD, "At the cgroup's cap of %s/s",
                       reads ? format_exact(reads).text : format_bytes(bytes).text);
    } else if (totals->allowance_ns > 0)
        draw_metered(sheet, "Cgroup I/O cap used", fmin(storage_allowance_share(totals), 1), ink);
    else if (totals->kinds & 1 << COUNTERS_NFS)
        draw_metered(sheet, "Queued in client", storage_queue_share(totals), ink);
}

static void draw_storage_panel(struct sheet *sheet, const struct view_data *data)
{
    const struct period *period = &data->period;
    const struct response *response = &data->run->now.frame.response;
    bool counted = period->storage.requests > 0;
    sheet_heading(sheet, "Storage", counted ? "for all processes" : NULL);
    if (counted)
        draw_counters(sheet, data);
    else
        draw_rate_and_time(sheet, wait_rate_of(period), "waits/s", wait_ns_of(period));
    double slowdown = response_slowdown(response, shown_response_ns(data));
    if (isfinite(slowdown)) {
        struct pen pen = sheet_line(sheet);
        bool here = queues_here(data);
        draw_item(&pen, &(struct item){0, here ? "Others on this host wait" : "Others wait",
                                       format_times(slowdown), here ? "" : "as long as usual",
                                       slowdown_look(slowdown)});
    }
}

static void draw_cpu_panel(struct sheet *sheet, const struct view_data *data)
{
    double busy = period_cpus(&data->period), cpus = usable_cpus(data->run);
    struct figure of = format_usable_cpus(data->run);
    struct figure label = figure_of("Using %s of %s", format_cpus(busy).text, of.text);
    if (text_width(label.text) >= USE_LABEL_WIDTH)
        label = figure_of("Using %.0f of %s", busy, of.text);
    sheet_heading(sheet, "CPUs", NULL);
    draw_metered(sheet, label.text, busy > cpus ? 1 : busy / cpus, INK_CPU);
    if (busy < 0.75 * cpus && data->run->verdict.cause == CAUSE_SCHEDULER)
        sheet_paragraph(sheet, INK_MUTED, "Other processes take the rest");
}

/* Of another program, they stand in for the paths. */
static void draw_operator_times(struct sheet *sheet, const struct snapshot *now)
{
    uint64_t most_ns = 0;
    for (unsigned i = 0; i < now->operator_count; i++)
        most_ns = max_u64(most_ns, now->operators[i].profile.real_ns);
    sheet_heading(sheet, "Operators", "real time since the start");
    for (unsigned i = 0; i < now->operator_count; i++) {
        uint64_t real_ns = now->operators[i].profile.real_ns;
        struct pen pen = sheet_line(sheet);
        draw_meter(&pen, sheet->area.width / 6, INK_WORK, ratio(real_ns, most_ns));
        pen_right(&pen, 9, INK_TEXT, format_duration((double)real_ns).text);
        pen_skip(&pen, 2);
        pen_name(&pen, INK_TEXT, now->operators[i].name);
    }
}

/* So do the places at which its threads are now. */
static void draw_locations(struct sheet *sheet, const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    const char *last = NULL;
    for (unsigned id = 0; id < now->worker_count && sheet_room(sheet) > !last; id++) {
        const struct thread_sample *thread = &now->workers[id];
        if (!has_location(thread) || (last && strcmp(last, thread->location) == 0))
            continue;
        if (!last)
            sheet_heading(sheet, "Now at", NULL);
        struct pen pen = sheet_line(sheet);
        pen_path(&pen, thread_is_stuck(data->run, thread) ? INK_ALARM : INK_TEXT,
                 last = thread->location);
    }
}

/* Each list takes what it needs of what those above have left. */
static void draw_lists(struct sheet *sheet, const struct view_data *data, int gap)
{
    const struct run *run = data->run;
    const struct paths *paths = &run->now.paths;
    draw_reasons(sheet, data, gap ? 5 : 3);
    sheet->row += gap;
    gap = gap || run->trial_count <= FEW_TRIALS;
    if (is_blocked(&data->period) && has_measured(data, MEASURED_STORAGE_WAITS)) {
        draw_storage_panel(sheet, data);
        sheet->row += gap;
    } else if (has_measured(data, MEASURED_PARKS) && run->conditions.cpus > 0) {
        draw_cpu_panel(sheet, data);
        sheet->row += gap;
    }
    if (has_measured(data, MEASURED_ENTRIES) && run->trial_count > 1 && sheet_room(sheet) >= 3) {
        draw_settings_tried(sheet, data, sheet_room(sheet));
        sheet->row += gap;
    }
    if (!has_measured(data, MEASURED_TREE) && run->now.operator_count > 0)
        draw_operator_times(sheet, &run->now);
    else if (!has_measured(data, MEASURED_TREE))
        draw_locations(sheet, data);
    int room = sheet_room(sheet);
    if (run->steering.decision_count > 0 && room >= 4 * LEAST_LIST_ROWS) {
        draw_decisions(sheet, &run->steering, room / 2);
        sheet->row += gap;
    }
    room = sheet_room(sheet);
    if (paths->subtree_count > 0 && room >= LEAST_LIST_ROWS) {
        draw_subtrees(sheet, data, room >= 24 ? room / 2 : room, 0);
        sheet->row += gap;
    }
    room = sheet_room(sheet);
    if (paths->slowest_count > 0 && room >= LEAST_LIST_ROWS)
        draw_slowest_dirs(sheet, data, room, 0);
}

/* ---- Charts ---- */

/* Under the rate goes what it costs: time on slow storage, and CPUs otherwise. NFS's own figure
 * is steadier than waits are, but a disk's leaves out the time held by a cgroup. */
static struct series cost_series(const struct run *run)
{
    struct period whole = run_period(run, WINDOW_WHOLE);
    if (!is_blocked(&whole) || whole.sum.waits == 0)
        return (struct series){"CPUs in use", "", period_cpus, format_cpus, INK_CPU, 0};
    if (whole.storage.kinds == 1 << COUNTERS_NFS)
        return (struct series){"An NFS request takes", "",          request_ns_of,
                               format_duration,        INK_STORAGE, 0};
    return (struct series){
        "A wait for storage takes", "", wait_ns_of, format_duration, INK_STORAGE, 0};
}

static void draw_charts(struct grid *grid, const struct view_data *data,
                        const struct layout *layout)
{
    const struct work_unit *unit = unit_of(data);
    struct series cost = cost_series(data->run);
    struct sheet upper = {.grid = grid, .area = layout->rate_chart};
    struct sheet lower = {.grid = grid, .area = layout->wait_chart};
    struct sheet axes = {.grid = grid, .area = layout->axes};
    if (unit)
        draw_time_chart(&upper, data,
                        &(struct series){unit->title, NULL, unit->rate, format_count, INK_RATE, 0},
                        upper.area.height);
    else
        draw_parts_chart(&upper, data, upper.area.height);
    if (has_measured(data, MEASURED_PARKS))
        draw_time_chart(&lower, data, &cost, lower.area.height);
    else
        axes.area.y = upper.area.y + upper.area.height;
    draw_time_axis(&axes, data);
    draw_clock_axis(&axes, data);
}

/* The most of the last seconds, so that panels stay still while the count is being tuned. */
static unsigned workers_to_make_room_for(const struct view_data *data)
{
    const struct run *run = data->run;
    uint64_t since_ns = minus(run->now.frame.elapsed_ns, 10 * NS_PER_S), most = shown_workers(data);
    for (unsigned i = run->stretch_count; i-- > 0 && !has_clients(data);) {
        most = max_u64(most, run->stretches[i].setting.workers);
        if (run->stretches[i].start_ns <= since_ns)
            break;
    }
    return (unsigned)min_u64(most, MAX_WORKERS);
}

int draw_overview(struct sheet *sheet, const struct view_data *data)
{
    struct layout layout =
        layout_overview(sheet->area, workers_to_make_room_for(data) + data->run->now.helper_count,
                        data->run->now.frame.ranks);
    struct grid *grid = sheet->grid;
    draw_worker_panel(&(struct sheet){.grid = grid, .area = layout.workers}, data);
    draw_charts(grid, data, &layout);
    draw_lists(&(struct sheet){.grid = grid, .area = layout.lists}, data, layout.gap);
    return 0;
}
