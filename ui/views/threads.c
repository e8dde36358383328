#include "views/parts.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define LAGGING_RATE 0.6 /* of the mean */

enum {
    MOST_NAME_WIDTH = 15 /* as the kernel has it */
};

unsigned shown_workers(const struct view_data *data)
{
    const struct snapshot *now = &data->run->now;
    unsigned count = now->worker_count, in_force = now->frame.setting.workers;
    if (data->screen->window == WINDOW_RECENT && in_force > 0 && !has_clients(data))
        while (count > in_force && !now->workers[count - 1].attached)
            count--;
    return count;
}

uint64_t stuck_ns(const struct run *run, const struct thread_sample *thread,
                  const struct period *period)
{
    return thread_is_stuck(run, thread) ? min_u64(thread->stalled_ns, period->duration_ns) : 0;
}

unsigned stuck_workers_in(const struct run *run, const char *path, bool or_below)
{
    unsigned count = 0;
    for (unsigned id = 0; id < run->now.worker_count && run->now.frame.passes == 0; id++) {
        const struct thread_sample *worker = &run->now.workers[id];
        count += thread_is_stuck(run, worker) && (or_below ? path_is_within(worker->location, path)
                                                           : strcmp(worker->location, path) == 0);
    }
    return count;
}

struct thread_row thread_row_at(const struct view_data *data, unsigned workers, unsigned index)
{
    const struct run *run = data->run;
    enum window window = data->screen->window;
    struct thread_row row = {.helper = index >= workers};
    row.id = row.helper ? index - workers : index;
    row.sample = row.helper ? &run->now.helpers[row.id] : &run->now.workers[row.id];
    row.period = (row.helper ? run_helper_period : run_worker_period)(run, window, row.id);
    row.stuck = thread_is_stuck(run, row.sample);
    row.parts = parts_of(&row.period.sum, stuck_ns(run, row.sample, &row.period));
    parts_divide(&row.parts, row.helper ? NAN : data->queued_share);
    /* By entries for each worker's second, since a client may have sat out some of the time. */
    row.lags = has_clients(data) && !row.helper &&
               (double)row.period.sum.entries / parts_total_ns(&row.parts) <
                   LAGGING_RATE * (double)data->period.sum.entries / parts_total_ns(&data->parts);
    return row;
}

int thread_name_width(const struct thread_sample *threads, unsigned count)
{
    int width = 0;
    for (unsigned i = 0; i < count && width < MOST_NAME_WIDTH; i++)
        width = max_int(width, text_width(threads[i].name));
    return min_int(width, MOST_NAME_WIDTH);
}

bool has_location(const struct thread_sample *thread)
{
    return thread->attached && thread->location[0] && thread->activity != WALKTOP_ACTIVITY_STARVED;
}

bool draw_thread_location(struct pen *pen, const struct thread_row *row)
{
    const struct thread_sample *thread = row->sample;
    if (thread->lost) {
        pen_text(pen, INK_ALARM | CELL_BOLD, "lost");
        return true;
    }
    if (row->stuck)
        pen_printf(pen, INK_ALARM | CELL_BOLD,
                   "stuck %.0f s: ", floor((double)thread->stalled_ns / NS_PER_S));
    else if (!has_location(thread))
        return false;
    pen_path(pen, INK_TEXT, thread->location);
    return true;
}
