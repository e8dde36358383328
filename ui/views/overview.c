#include <math.h>
#include <string.h>

#include "evidence/client_limit.h"
#include "views/layout.h"
#include "views/parts.h"

#define LEAST_REASON 0.01 /* share of the time, for a row of its own */

enum {
    LEAST_LIST_ROWS = 5,
    LEAST_CURVE_ROWS = 6,
    MOST_CURVE_ROWS = 16
};

/* Returns the pen for its meter. */
static struct pen draw_share(struct sheet *sheet, const char *label, double share, enum ink ink)
{
    unsigned look = share >= 0.5 || ink == INK_ALARM ? CELL_BOLD : INK_TEXT;
    struct pen pen = sheet_line(sheet);
    pen_left(&pen, USE_LABEL_WIDTH, look, label);
    pen_right(&pen, 4, look, format_percent(share).text);
    pen_skip(&pen, 1);
    return pen;
}

static void draw_metered(struct sheet *sheet, const char *label, double share, enum ink ink)
{
    struct pen pen = draw_share(sheet, label, share, ink);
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
    } else if (!(limits->max_slowdown > 0)) {
        reason.label = traits_of(data->run)->gated ? "The gate" : "Easing off, to measure";
    } else if (limits->max_slowdown == GENTLE_SLOWDOWN && keys) {
        reason.remark = figure_of("Press g to turn gentle off");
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
            use_label(use, data->run),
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

static void draw_reason(struct sheet *sheet, const struct view_data *data,
                        const struct reason *reason)
{
    struct pen pen = draw_share(sheet, reason->label, reason->share, reason->ink);
    draw_wait_meter(&pen, reason->ink, reason->share, data->queued_share);
    if (reason->remark.text[0]) {
        pen = sheet_line(sheet);
        pen_printf(&pen, INK_MUTED, "  %s", reason->remark.text);
        pen_path(&pen, INK_ALARM, reason->path ? reason->path : "");
    }
}

static void draw_reasons(struct sheet *sheet, const struct view_data *data, int most_rows)
{
    sheet_heading(sheet, "Why they wait", traits_of(data->run)->sampled ? "sampled" : NULL);
    if (!has_measured(data, MEASURED_PARKS)) {
        sheet_paragraph(sheet, INK_MUTED, NO_PARKS_TEXT);
        return;
    }
    struct reason reasons[REASON_COUNT];
    list_reasons(reasons, data);
    int first_row = sheet->row;
    while (sheet->row < first_row + most_rows) {
        struct reason *largest = NULL;
        for (struct reason *reason = reasons; reason < reasons + REASON_COUNT; reason++)
            if (reason->share >= (largest ? largest->share : LEAST_REASON))
                largest = reason;
        /* One stuck call starves all the rest, and is then their reason too. */
        if (reasons[USE_COUNT].share > 0)
            largest = &reasons[USE_COUNT];
        if (!largest)
            break;
        draw_reason(sheet, data, largest);
        largest->share = 0;
    }
    if (sheet->row == first_row && parts_total_ns(&data->parts) > 0)
        sheet_paragraph(sheet, INK_MUTED, "They hardly ever wait.");
    /* So that a reason which comes and goes does not shake what is below. */
    sheet->row = max_int(sheet->row, first_row + most_rows);
}

/* ---- The storage, or else the CPUs ---- */

static void draw_counters(struct sheet *sheet, const struct view_data *data)
{
    const struct storage_totals *totals = &data->period.storage;
    double each_ns = storage_request_ns(totals);
    struct items items = {0};
    items_add(&items, (struct item){0, NULL, format_count(storage_request_rate(totals)),
                                    "requests/s", CELL_BOLD});
    if (isfinite(each_ns))
        items_add(&items, (struct item){1, NULL, format_duration(each_ns), "each", CELL_BOLD});
    struct pen pen = sheet_line(sheet);
    draw_items(&pen, &items, GUTTER);
    struct client_limit limit =
        client_limit_of(&data->run->now.storage, &data->period, data->run->cgroup_used_up);
    enum ink ink = limit.mount ? INK_ALARM : INK_RATE;
    /* The cap lets reads through in bursts, so its use in 2 s says little. */
    if (limit.mount && limit.cgroup) {
        pen = sheet_line(sheet);
        uint64_t reads = limit.mount->reads_per_s_limit, bytes = limit.mount->bytes_per_s_limit;
        if (reads && bytes) /* the counters do not say which of the two binds */
            pen_text(&pen, INK_ALARM | CELL_BOLD, "At the cgroup's I/O cap");
        else
            pen_printf(&pen, INK_ALARM | CELL_BOLD, "At the cgroup's cap of %s/s",
                       reads ? format_exact(reads).text : format_bytes(bytes).text);
    } else if (totals->allowance_ns > 0)
        draw_metered(sheet, "Cgroup I/O cap used", fmin(storage_allowance_share(totals), 1), ink);
    else if (storage_queue_share(totals) >= LEAST_REASON && totals->kinds & 1 << COUNTERS_NFS)
        draw_metered(sheet, "Queued in this client", storage_queue_share(totals), ink);
}

static void draw_storage_panel(struct sheet *sheet, const struct view_data *data)
{
    bool counted = data->period.storage.requests > 0;
    double response_ns = shown_response_ns(data);
    double slowdown = response_slowdown(&data->run->now.frame.response, response_ns);
    if (counted || isfinite(response_ns))
        sheet_heading(sheet, "Storage", counted ? "for all processes" : NULL);
    if (counted)
        draw_counters(sheet, data);
    struct item item = {0, "A request takes", format_duration(response_ns), NULL, CELL_BOLD};
    if (isfinite(slowdown))
        item = (struct item){0, "Requests take", format_times(slowdown), "as long as idle",
                             slowdown_look(slowdown)};
    if (isfinite(counted ? slowdown : response_ns)) {
        struct pen pen = sheet_line(sheet);
        draw_item(&pen, &item);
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

static void draw_load(struct sheet *sheet, const struct view_data *data)
{
    if (is_blocked(&data->period) && has_measured(data, MEASURED_STORAGE_WAITS))
        draw_storage_panel(sheet, data);
    else if (has_measured(data, MEASURED_PARKS) && data->run->conditions.cpus > 0)
        draw_cpu_panel(sheet, data);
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
    draw_reasons(sheet, data, 2 + gap);
    if (has_live_curve(data)) {
        bool untimed = is_blocked(&data->period) && run->now.frame.response.median_ns == 0;
        int load_rows = run->now.frame.storage.requests > 0 ? 4 : untimed ? 0 : 2;
        int rows = gap ? sheet_room(sheet) * 3 / 5 : sheet_room(sheet) - load_rows;
        draw_live_curve(sheet, data, clamp_int(rows, LEAST_CURVE_ROWS, MOST_CURVE_ROWS));
        sheet->row += gap;
    }
    int load_row = sheet->row;
    draw_load(sheet, data);
    sheet->row += sheet->row > load_row;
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

/* The rate; then what it costs, which is time on slow storage and CPUs otherwise; then the workers
 * by state, which is the series without a function. Returns how many there are. */
static int list_charts(struct series charts[MOST_CHARTS], const struct view_data *data)
{
    const struct work_unit *unit = unit_of(data);
    struct period whole = run_period(data->run, WINDOW_WHOLE);
    struct series cost = {"CPUs in use", "", period_cpus, format_cpus, INK_CPU, 0};
    if (is_blocked(&whole))
        cost = latency_series(data->run);
    int count = 0;
    if (unit)
        charts[count++] = (struct series){unit->title, NULL, unit->rate, format_count, INK_RATE, 0};
    if (cost.of && has_measured(data, MEASURED_PARKS))
        charts[count++] = cost;
    charts[count++] = (struct series){0};
    return count;
}

/* It does not follow what the workers do, so that the charts below stay still. */
static int worker_rows(const struct sheet *sheet, const struct view_data *data)
{
    int few = sheet->area.height >= ROOMY_ROWS ? 3 : 2, count = (int)data->run->now.worker_count;
    if (has_clients(data))
        return count <= sheet->area.height / 2 ? count + few - 2 : 2 * few;
    return has_named_workers(data) ? clamp_int(count, few, 2 * few) : few;
}

int draw_overview(struct sheet *sheet, const struct view_data *data)
{
    struct series charts[MOST_CHARTS];
    int count = list_charts(charts, data);
    struct layout layout = layout_overview(sheet->area, worker_rows(sheet, data), count);
    struct grid *grid = sheet->grid;
    draw_worker_panel(&(struct sheet){.grid = grid, .area = layout.workers}, data);
    for (int i = 0; i < count && layout.charts[i].height > 0; i++) {
        struct sheet chart = {.grid = grid, .area = layout.charts[i]};
        if (charts[i].of)
            draw_time_chart(&chart, data, &charts[i], chart.area.height);
        else
            draw_parts_chart(&chart, data, chart.area.height);
    }
    struct sheet axes = {.grid = grid, .area = layout.axes};
    draw_time_axis(&axes, data);
    draw_clock_axis(&axes, data);
    draw_lists(&(struct sheet){.grid = grid, .area = layout.lists}, data, layout.gap);
    return 0;
}
