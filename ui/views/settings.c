#include <inttypes.h>
#include <math.h>

#include "views/parts.h"

enum {
    REASON_INDENT = 18
};

struct figure format_times(double factor)
{
    return isfinite(factor) ? figure_of(factor < 10 ? "%.1f×" : "%.0f×", fmin(factor, 99999))
                            : format_count(NAN);
}

double trial_latency_ns(const struct trial *trial)
{
    if (trial->response_ns > 0 && trial->storage.kinds != 1 << COUNTERS_NFS)
        return (double)trial->response_ns;
    return storage_request_ns(&trial->storage);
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
    const struct table_column columns[] = {{"workers", 7},
                                           {counted ? "requests/s" : "waits/s", 11},
                                           {"a request", 10},
                                           {"vs idle", 8}};
    size_t count = now->response.idle_ns > 0 ? 4 : latency_series(run).of ? 3 : 2;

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
        const struct figure figures[] = {
            format_workers(trial_setting(trial)),
            format_count(counted ? storage_request_rate(&trial->storage) : trial->waits_per_s),
            format_duration(trial_latency_ns(trial)),
            format_times(response_slowdown(&now->response, (double)trial->response_ns))};
        struct pen cursor = pen = sheet_line(sheet);
        draw_figures(&pen, columns, count, INK_TEXT, figures);
        pen_left(&cursor, 1, INK_ACCENT, trial->current ? "▸" : "");
    }
}
