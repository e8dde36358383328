/* The Storage view: the busiest mount in the units of nfsiostat and iostat, what the load does to
 * the response time, and then the other mounts. Without counters, waits stand in for requests. */
#include <math.h>

#include "evidence/client_limit.h"
#include "storage/fs_kinds.h"
#include "views/layout.h"
#include "views/parts.h"

enum {
    LEAST_LIST_WIDTH = 38,
    MOST_LIST_WIDTH = 64,
    LEAST_PANEL_ROWS = 10,
    MOST_PANEL_ROWS = 26,
    TITLE_ROWS = 2
};

static const struct storage_totals *totals_of(const struct mount_storage *mount,
                                              const struct view_data *data)
{
    return data->screen->window == WINDOW_WHOLE ? &mount->totals : &mount->recent;
}

/* By requests since the start, so that the choice does not flicker. Where none are counted, shared
 * storage comes before the likes of /proc. NULL if there are no mounts. */
static const struct mount_storage *busiest_mount(const struct storage *storage)
{
    const struct mount_storage *busiest = NULL;
    double most = -1;
    for (unsigned i = 0; i < storage->mount_count; i++) {
        const struct mount_storage *mount = &storage->mounts[i];
        double load = (double)mount->totals.requests +
                      0.5 * fs_kind_of(mount->fs_type, mount->source)->shared;
        busiest = load > most ? mount : busiest;
        most = fmax(most, load);
    }
    return busiest;
}

static const char *far_end(const struct mount_storage *mount)
{
    return mount->counters == COUNTERS_BLOCK ? "at the device" : "at the server";
}

static struct figure format_mean(double value)
{
    return value < 100 ? figure_of(value < 10 ? "%.2f" : "%.1f", value) : format_count(value);
}

/* ---- One mount ---- */

static void draw_mount_heading(struct sheet *sheet, const struct view_data *data,
                               const struct mount_storage *mount)
{
    struct pen pen = sheet_line(sheet);
    pen_text(&pen, CELL_BOLD, "Storage");
    pen_skip(&pen, 2);
    if (mount) {
        struct pen path =
            pen_take(&(struct pen){pen.grid, pen.x, pen.y, pen.end}, sheet->area.width / 3);
        struct shown type, source;
        pen_path(&path, CELL_BOLD, mount->point);
        pen.x = path.x;
        pen_printf(&pen, INK_MUTED, "  %s", show(&type, pen.grid, mount->fs_type));
        show(&source, pen.grid, mount->source);
        if (mount->counters && text_width(source.text) + 40 <= pen_room(&pen))
            pen_printf(&pen, INK_MUTED, " %s", source.text);
        pen_text(&pen, INK_MUTED, mount->counters ? ", all processes, " : ", ");
    }
    pen_printf(&pen, INK_MUTED, "%s ", window_name(data));
    pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
}

static void add_per_entry(struct items *items, const struct view_data *data, double rate)
{
    double each = rate / period_rate(&data->period);
    if (has_measured(data, MEASURED_TREE) && isfinite(each))
        items_add(items, (struct item){1, NULL, format_mean(each), "per entry", CELL_BOLD});
}

static void draw_request_figures(struct sheet *sheet, const struct view_data *data,
                                 const struct mount_storage *mount)
{
    const struct storage_totals *totals = totals_of(mount, data);
    double rate = storage_request_rate(totals);
    struct items items = {0};
    items_add(&items, (struct item){0, NULL, format_count(rate), "requests/s", CELL_BOLD});
    add_per_entry(&items, data, rate);
    if (mount->counters != COUNTERS_UNTIMED)
        items_add(&items, (struct item){2, NULL, format_mean(storage_in_flight(totals)),
                                        "in flight", CELL_BOLD});
    if (mount->counters == COUNTERS_NFS)
        items_add(&items, (struct item){2, NULL, format_mean(storage_queued(totals)), "queued here",
                                        CELL_BOLD});
    if (totals->retransmits > 0)
        items_add(&items, (struct item){1, NULL, format_count((double)totals->retransmits),
                                        "resent", INK_ALARM | CELL_BOLD});
    enum client_queue slots = mount->sessions ? CLIENT_QUEUE_SESSION_SLOTS : CLIENT_QUEUE_SLOTS;
    if (mount->slot_limit)
        items_add(&items,
                  (struct item){
                      4, fs_kind_of(mount->fs_type, mount->source)->client_queues[slots].setting,
                      format_exact(mount->slot_limit), NULL, 0});
    if (mount->connections > 1)
        items_add(&items,
                  (struct item){5, NULL, format_exact(mount->connections), "connections", 0});
    struct pen pen = sheet_line(sheet);
    draw_items(&pen, &items, pen_room(&pen) < 100 ? 2 : 3);
}

/* A bar of its time on this machine against that at the far end. */
static void draw_request_time(struct sheet *sheet, const struct mount_storage *mount,
                              const struct storage_totals *totals)
{
    struct pen pen = sheet_line(sheet);
    struct item there = {0, NULL, format_duration(storage_service_ns(totals)), far_end(mount),
                         CELL_BOLD};
    pen_text(&pen, INK_MUTED, "A request: ");
    if (mount->counters == COUNTERS_NFS && totals->requests > 0) {
        struct pen label = pen_take(&pen, sizeof "1.00 ms queued here");
        draw_item(&label, &(struct item){0, NULL, format_duration(storage_queued_ns(totals)),
                                         "queued here", CELL_BOLD});
        int width = pen_room(&pen) - (int)sizeof "1.00 ms at the server";
        int here = (int)lround(fmax(storage_queue_share(totals), 0) * width);
        pen_repeat(&pen, here, INK_QUEUED | CELL_SLIM, part_table[PART_QUEUED].glyph);
        pen_repeat(&pen, width - here, INK_STORAGE | CELL_SLIM, part_table[PART_BLOCKED].glyph);
        pen_skip(&pen, 1);
    }
    draw_item(&pen, &there);
}

static void draw_cgroup_limit(struct sheet *sheet, const struct view_data *data,
                              const struct mount_storage *mount)
{
    if (!mount->reads_per_s_limit && !mount->bytes_per_s_limit)
        return;
    struct pen pen = sheet_line(sheet);
    double used = storage_allowance_share(totals_of(mount, data));
    pen_text(&pen, INK_MUTED, "The cgroup's limit: ");
    if (mount->reads_per_s_limit)
        pen_printf(&pen, CELL_BOLD, "%s reads/s  ", format_exact(mount->reads_per_s_limit).text);
    if (mount->bytes_per_s_limit)
        pen_printf(&pen, CELL_BOLD, "%s/s  ", format_bytes(mount->bytes_per_s_limit).text);
    draw_item(&pen, &(struct item){0, NULL, format_percent(used), "used ", CELL_BOLD});
    draw_meter(&pen, pen_room(&pen), data->run->cgroup_used_up ? INK_ALARM : INK_RATE, used);
}

static void draw_waits(struct sheet *sheet, const struct view_data *data, bool mount_known)
{
    const struct period *period = &data->period;
    struct items items = {0};
    items_add(&items,
              (struct item){0, NULL, format_count(wait_rate_of(period)), "waits/s", CELL_BOLD});
    add_per_entry(&items, data, wait_rate_of(period));
    items_add(&items, (struct item){2, NULL, format_mean(period_waiting_threads(period)),
                                    "threads waiting", CELL_BOLD});
    struct pen pen = sheet_line(sheet);
    draw_items(&pen, &items, GUTTER);
    pen = sheet_line(sheet);
    pen_printf(&pen, INK_MUTED, "This %s does not count requests, so these are the threads' waits.",
               mount_known ? "file system" : "run");
}

static void draw_response(struct sheet *sheet, const struct view_data *data,
                          const struct mount_storage *shown)
{
    const struct response *response = &data->run->now.frame.response;
    double typical_ns = shown_response_ns(data);
    if (isnan(typical_ns) || response->median_ns == 0)
        return;
    double slowdown = response_slowdown(response, typical_ns);
    struct items items = {0};
    items_add(&items, (struct item){0, "A timed request takes", format_duration(typical_ns), NULL,
                                    CELL_BOLD});
    struct figure idle =
        figure_of("as long as idle (%s)", format_duration((double)response->idle_ns).text);
    if (isfinite(slowdown))
        items_add(&items, (struct item){1, NULL, format_times(slowdown), idle.text,
                                        slowdown_look(slowdown)});
    items_add(&items, (struct item){2, "9 in 10 took under",
                                    format_duration((double)response->p90_ns), NULL, 0});
    struct pen pen = sheet_line(sheet);
    draw_items(&pen, &items, pen_room(&pen) < 100 ? 2 : 3);
    const struct mount_storage *timed =
        storage_find_mount(&data->run->now.storage, response->mount);
    if (timed && timed != shown) {
        pen = sheet_line(sheet);
        pen_text(&pen, INK_MUTED, "That request goes to another mount: ");
        pen_path(&pen, INK_TEXT, timed->point);
    }
}

static void draw_mount(struct sheet *sheet, const struct view_data *data,
                       const struct mount_storage *mount, bool counted)
{
    draw_mount_heading(sheet, data, mount);
    if (counted) {
        draw_request_figures(sheet, data, mount);
        if (mount->counters != COUNTERS_UNTIMED)
            draw_request_time(sheet, mount, totals_of(mount, data));
        draw_cgroup_limit(sheet, data, mount);
    } else {
        draw_waits(sheet, data, mount);
    }
    draw_response(sheet, data, mount);
    if (requests_are_mostly_others(&data->period))
        sheet_paragraph(sheet, INK_ALARM, "Most of these requests come from other processes.");
}

/* ---- Operations ---- */

static void draw_operations(struct sheet *sheet, const struct storage *storage,
                            const struct mount_storage *mount, int rows)
{
    enum {
        OPERATION_WIDTH = sizeof "READDIRPLUS" - 1
    };
    bool has_queue = mount->counters == COUNTERS_NFS;
    bool has_times = mount->counters != COUNTERS_UNTIMED;
    const struct table_column columns[] = {
        {"share", 6},
        {mount->counters == COUNTERS_BLOCK ? "device" : "server", 9},
        {"queued", 9},
        {"requests", 10}};
    int end = sheet->row + rows;
    sheet_heading(sheet, "Operations", "since the start");
    struct pen pen = sheet_line(sheet);
    pen_skip(&pen, OPERATION_WIDTH);
    draw_titles(&pen, columns, 1 + has_times + has_queue);
    draw_titles(&pen, columns + 3, 1);
    for (unsigned i = 0; i < storage->operation_count && sheet->row < end; i++) {
        const struct storage_operation *operation = &storage->operations[i];
        if (operation->mount != (unsigned)(mount - storage->mounts))
            continue;
        double share = ratio(operation->requests, mount->totals.requests);
        const struct figure figures[] = {
            format_percent(share),
            format_duration(ratio(operation->service_ns, operation->requests)),
            format_duration(ratio(operation->queue_ns, operation->requests)),
            format_count((double)operation->requests)};
        pen = sheet_line(sheet);
        struct pen name = pen_take(&pen, OPERATION_WIDTH);
        pen_name(&name, INK_TEXT, operation->name);
        draw_figures(&pen, columns, 1 + has_times + has_queue, INK_TEXT, figures);
        draw_figures(&pen, columns + 3, 1, INK_TEXT, figures + 3);
        pen_skip(&pen, 1);
        draw_meter(&pen, pen_room(&pen) >= 6 ? pen_room(&pen) : 0, INK_STORAGE, share);
    }
}

/* ---- Charts ---- */

static double request_rate_of(const struct period *period)
{
    return storage_request_rate(&period->storage);
}

/* The history has only their sum. */
static bool several_mounts_have_requests(const struct storage *storage)
{
    unsigned count = 0;
    for (unsigned i = 0; i < storage->mount_count; i++)
        count += !storage->mounts[i].repeats && storage->mounts[i].totals.requests > 0;
    return count > 1;
}

static void draw_charts(struct sheet *sheet, const struct view_data *data, bool counted, int rows,
                        int gap)
{
    struct series load = {counted ? "Requests a second" : "Waits a second",
                          several_mounts_have_requests(&data->run->now.storage) ? "all mounts"
                                                                                : NULL,
                          counted ? request_rate_of : wait_rate_of,
                          format_count,
                          INK_RATE,
                          0};
    struct series latency = latency_series(data->run);
    rows -= 1 + 2 * gap;
    draw_time_chart(sheet, data, &load, latency.of ? rows / 2 : rows);
    if (latency.of) {
        sheet->row += gap;
        draw_time_chart(sheet, data, &latency, rows - rows / 2);
    }
    draw_time_axis(sheet, data);
    if (gap || !has_measured(data, MEASURED_ENTRIES))
        draw_clock_axis(sheet, data);
}

/* ---- The other mounts ---- */

static void draw_other_mounts(struct sheet *sheet, const struct view_data *data,
                              const struct mount_storage *busiest)
{
    static const struct table_column columns[] = {{"requests/s", 10},
                                                  {"in flight", 11},
                                                  {"queued here", 13},
                                                  {"answered in", 13},
                                                  {"resent", 8}};
    const struct storage *storage = &data->run->now.storage;
    if (storage->mount_count < 2)
        return;
    sheet->row++;
    sheet_heading(sheet, "Other mounts",
                  storage->unlisted_count
                      ? figure_of("%u more are not listed", storage->unlisted_count).text
                      : window_name(data));
    struct pen pen = sheet_line(sheet);
    draw_titles(&pen, columns, COUNT_OF(columns));
    pen_text(&pen, INK_MUTED, "  mount");
    for (const struct mount_storage *mount = storage->mounts;
         mount < storage->mounts + storage->mount_count; mount++) {
        if (mount == busiest)
            continue;
        const struct storage_totals *totals = totals_of(mount, data);
        const struct figure figures[] = {
            format_count(storage_request_rate(totals)), format_mean(storage_in_flight(totals)),
            format_duration(storage_queued_ns(totals)), format_duration(storage_service_ns(totals)),
            format_count(storage_retransmits(totals))};
        pen = sheet_line(sheet);
        struct pen cells = pen_take(&pen, 55);
        if (mount->counters && !mount->repeats)
            draw_figures(&cells, columns, COUNT_OF(columns), INK_TEXT, figures);
        else
            pen_right(&cells, pen_room(&cells), INK_MUTED,
                      mount->repeats ? "counted with an earlier mount" : "no counters");
        pen_skip(&pen, 2);
        pen_path(&pen, INK_TEXT, mount->point);
    }
}

int draw_storage(struct sheet *sheet, const struct view_data *data)
{
    const struct storage *storage = &data->run->now.storage;
    const struct mount_storage *mount = busiest_mount(storage);
    if (!has_view(data->run, VIEW_STORAGE)) {
        sheet_heading(sheet, "Storage", NULL);
        sheet_paragraph(sheet, INK_MUTED, "This run did not measure the storage.");
        return 0;
    }
    bool counted = mount && mount->counters;
    int gap = sheet->area.height >= ROOMY_ROWS;
    draw_mount(sheet, data, mount, counted);
    sheet->row += gap;

    int others = storage->mount_count > 1 ? (int)storage->mount_count + TITLE_ROWS : 0;
    int rows = clamp_int(sheet_room(sheet) - min_int(others, gap * sheet_room(sheet) / 3),
                         LEAST_PANEL_ROWS, MOST_PANEL_ROWS);
    int list_width = clamp_int(sheet->area.width * 9 / 20, LEAST_LIST_WIDTH, MOST_LIST_WIDTH);
    bool operations = counted && mount->totals.requests > 0;
    struct sheet left = *sheet, right = *sheet;
    if (operations || has_measured(data, MEASURED_ENTRIES))
        sheet_split(sheet, sheet->area.width - GUTTER - list_width, &left, &right);
    draw_charts(&left, data, counted, rows, gap);
    if (operations) {
        draw_operations(&right, storage, mount, rows / 2);
        right.row += gap;
    }
    if (has_measured(data, MEASURED_ENTRIES))
        draw_load_by_workers(&right, data, counted, sheet->row + rows - right.row);
    sheet_join(sheet, &left, &right);
    draw_other_mounts(sheet, data, mount);
    return sheet_overflow(sheet);
}
