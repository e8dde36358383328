#include "views/parts.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define LAGGING_RATE 0.6 /* of the mean */
#define EXCUSED_NS (10 * NS_PER_S)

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

/* A cgroup's limit lets reads through in bursts, and a helper may write to a slow reader. */
bool looks_stuck(const struct run *run, const struct thread_sample *thread)
{
    bool excused = thread->reason == WALKTOP_REASON_STORAGE_WRITE ||
                   storage_allowance_share(&run->now.frame.storage) >= 0.5;
    return is_stuck(thread) && (!excused || thread->stalled_ns >= EXCUSED_NS);
}

uint64_t stuck_ns(const struct run *run, const struct thread_sample *thread,
                  const struct period *period)
{
    return looks_stuck(run, thread) ? min_u64(thread->stalled_ns, period->duration_ns) : 0;
}

unsigned stuck_workers_in(const struct run *run, const char *path, bool or_below)
{
    unsigned count = 0;
    for (unsigned id = 0; id < run->now.worker_count && run->now.frame.passes == 0; id++) {
        const struct thread_sample *worker = &run->now.workers[id];
        count += looks_stuck(run, worker) && (or_below ? path_is_within(worker->location, path)
                                                       : strcmp(worker->location, path) == 0);
    }
    return count;
}

unsigned longest_stuck(const struct run *run, unsigned *count)
{
    const struct snapshot *now = &run->now;
    unsigned longest = 0;
    *count = 0;
    for (unsigned id = 0; id < now->worker_count; id++) {
        if (!looks_stuck(run, &now->workers[id]))
            continue;
        if (++*count == 1 || now->workers[id].stalled_ns > now->workers[longest].stalled_ns)
            longest = id;
    }
    return longest;
}

struct thread_row thread_row_at(const struct view_data *data, unsigned workers, unsigned index)
{
    const struct run *run = data->run;
    enum window window = data->screen->window;
    struct thread_row row = {.helper = index >= workers};
    row.id = row.helper ? index - workers : index;
    row.sample = row.helper ? &run->now.helpers[row.id] : &run->now.workers[row.id];
    row.period = (row.helper ? run_helper_period : run_worker_period)(run, window, row.id);
    row.stuck = looks_stuck(run, row.sample);
    row.parts = parts_of(&row.period.sum, stuck_ns(run, row.sample, &row.period));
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
