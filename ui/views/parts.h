/* What every part of the screen draws from, and the parts that views share. */
#ifndef VIEWS_PARTS_H
#define VIEWS_PARTS_H

#include "model/traits.h"
#include "views/screen.h"
#include "views/shares.h"

struct view_data {
    const struct run *run;
    const struct screen *screen;
    struct targets *targets; /* NULL in a picture, which has no cursor either */
    struct period period;    /* of the screen's window */
    struct parts parts;      /* likewise */
    double queued_share;     /* likewise, of the time on storage; NAN if that is not divided */
};

static inline bool has_measured(const struct view_data *data, enum measured what)
{
    return measured(&data->run->conditions, what);
}

/* A trace that was cut short has no ending, but a report of it has nothing more to come. */
static inline bool is_over(const struct view_data *data)
{
    return data->run->now.ending != ENDING_NONE ||
           (data->run->trace.present && !(data->screen->knobs & KNOB_PLAYBACK));
}

static inline const char *window_name(const struct view_data *data)
{
    return data->screen->window == WINDOW_WHOLE ? "since the start" : "last 2 s";
}

/* Whether threads that had something to do waited for storage enough for its figures to matter. */
static inline bool is_blocked(const struct period *period)
{
    return ratio(period_storage_ns(period), period->sum.attribution.work_ns) >= 0.1;
}

/* Whether the snapshot's workers are whole clients. */
static inline bool has_clients(const struct view_data *data)
{
    return traits_of(data->run)->has_clients;
}

/* NULL if the run measures no progress. */
static inline const struct work_unit *unit_of(const struct view_data *data)
{
    return work_unit_of(data->run);
}

/* Those of all the clients that take part. */
static inline double usable_cpus(const struct run *run)
{
    return run->conditions.cpus * (double)max_u64(run->now.frame.clients, 1);
}

static inline struct figure format_usable_cpus(const struct run *run)
{
    return figure_of(usable_cpus(run) < 1000 ? "%.4g" : "%.0f", usable_cpus(run));
}

/* "16", or with clients "3×16". */
static inline struct figure format_workers(struct job_setting setting)
{
    return setting.clients ? figure_of("%u×%u", setting.clients, setting.workers)
                           : figure_of("%u", setting.workers);
}

/* Whether there is anything to see in a view, for this kind of run. */
static inline bool has_view(const struct run *run, enum view view)
{
    const struct conditions *conditions = &run->conditions;
    if (view == VIEW_TUNING)
        return traits_of(run)->sets_workers && measured(conditions, MEASURED_ENTRIES) &&
               !conditions->serial;
    if (view == VIEW_STORAGE)
        return run->now.storage.mount_count > 0 || measured(conditions, MEASURED_STORAGE_WAITS);
    return view != VIEW_PATHS || measured(conditions, MEASURED_TREE);
}

/* The first of `count` rows to show, `fit` at a time. The last page is a full one. */
static inline int page_start(int cursor, int count, int fit)
{
    return clamp_int(cursor / fit * fit, 0, count - fit);
}

/* Makes the pen's cells answer a click. */
static inline void add_target(const struct view_data *data, struct pen pen, enum action action,
                              int row)
{
    struct targets *targets = data->targets;
    if (targets && targets->count < (int)COUNT_OF(targets->list))
        targets->list[targets->count++] =
            (struct target){pen.x, pen.y, pen_room(&pen), action, row};
}

/* A view fills a fresh sheet, and returns how far it can be scrolled. */
typedef int view_drawer(struct sheet *sheet, const struct view_data *data);
view_drawer draw_overview, draw_workers, draw_profile, draw_paths, draw_tuning, draw_storage,
    draw_help;

/* ---- header.c, headline.c: above every view, so that each screenshot stands on its own ---- */

enum {
    ROOMY_HEIGHT = 28 /* with this many rows for the header and the view, blank ones part them */
};

/* The conditions and knobs, the totals, the headline, and the total bar with its legend. */
void draw_header(struct sheet *sheet, const struct view_data *data);
/* The verdict, and notices with the most urgent first, for as long as the sheet has room. */
void draw_headline(struct sheet *sheet, const struct view_data *data);

/* ---- footer.c: the keys on a terminal, and the conditions in a picture ---- */

enum {
    CONTROL_ROWS = 2
};

/* The tabs and the key bar, or a prompt or a message. `most_scroll` is the view's. */
void draw_controls(struct sheet *sheet, const struct view_data *data, int most_scroll);

/* What a reader who was not there needs: when, where, on what, and with which command. */
void draw_conditions(struct sheet *sheet, const struct conditions *conditions, uint64_t passes,
                     bool repeat);

/* ---- settings.c, paths.c: lists of at most `rows` rows, the heading included ---- */

/* The storage's load at each setting: requests if they are `counted`, and else waits. With too few
 * rows, it keeps the current setting, the best, and those measured longest. */
void draw_load_by_workers(struct sheet *sheet, const struct view_data *data, bool counted,
                          int rows);
/* The latest first. */
void draw_decisions(struct sheet *sheet, const struct steering_status *steering, int rows);

/* These two start `scroll` items down, or as far as there are more to see. */
void draw_subtrees(struct sheet *sheet, const struct view_data *data, int rows, int scroll);
void draw_slowest_dirs(struct sheet *sheet, const struct view_data *data, int rows, int scroll);

/* As latency_series has it, for one setting; NAN if it was not measured. */
double trial_latency_ns(const struct trial *trial);

/* "8 → 16", or "keeps 8". */
struct figure format_decision(const struct decision *decision);
/* "1.5×". */
struct figure format_times(double factor);

/* ---- browser.c: the directories, one level at a time ---- */

/* The rows that it could fill, the heading included; 0 if the run has no directories. */
int browser_rows(const struct view_data *data);
void draw_browser(struct sheet *sheet, const struct view_data *data, int rows);

/* Moves the cursor, and returns how many of the rows lay beyond the list's end. */
int browser_move(struct screen *screen, const struct run *run, int rows);
/* Puts the cursor on a row or, if it is there already, goes in. */
void browser_click(struct screen *screen, const struct run *run, int row);
void browser_open(struct screen *screen, const struct run *run);
void browser_back(struct screen *screen, const struct run *run);

/* ---- threads.c: workers and helpers, one at a time ---- */

/* Workers from 0 that have a place in the window: retired ones leave the recent one. */
unsigned shown_workers(const struct view_data *data);
/* How much of a period it has spent in a call that is stuck. */
uint64_t stuck_ns(const struct run *run, const struct thread_sample *thread,
                  const struct period *period);
/* How many workers are stuck in a directory, for marking its row. 0 once the lists of paths are
 * those of a finished pass. */
unsigned stuck_workers_in(const struct run *run, const char *path, bool or_below);

/* A worker or, past the `workers` that are shown, a helper. */
struct thread_row {
    const struct thread_sample *sample;
    struct period period;
    struct parts parts;
    unsigned id;
    bool helper, stuck;
    bool lags; /* a client that is much slower than the mean */
};

struct thread_row thread_row_at(const struct view_data *data, unsigned workers, unsigned index);
/* The widest name, up to a limit; 0 if they go by their numbers. */
int thread_name_width(const struct thread_sample *threads, unsigned count);
bool has_location(const struct thread_sample *thread);
/* Its path, and whether it is stuck there. Returns false, having drawn nothing, if it has none. */
bool draw_thread_location(struct pen *pen, const struct thread_row *row);

/* ---- groups.c ---- */

/* Whether the threads are told apart by their names. */
static inline bool has_named_workers(const struct view_data *data)
{
    return data->run->now.worker_count > 0 && data->run->now.workers[0].name[0];
}

/* Every worker at a glance, in the sheet's rows: those that look alike share one. */
void draw_worker_panel(struct sheet *sheet, const struct view_data *data);

/* ---- timeline.c: charts of the last minute or the whole run ---- */

struct series {
    const char *title, *remark;                /* without a remark, it names the span */
    double (*of)(const struct period *period); /* NAN for none; short gaps are filled */
    struct figure (*format)(double value);
    enum ink ink;
    double reference; /* if above 0, a dashed line */
};

/* A heading and `rows` - 1 rows of bars. */
void draw_time_chart(struct sheet *sheet, const struct view_data *data, const struct series *series,
                     int rows);
/* Likewise, the workers stacked by what they did. */
void draw_parts_chart(struct sheet *sheet, const struct view_data *data, int rows);
/* Rows to go under such charts: how the knobs were set, if there are any, and when. */
void draw_time_axis(struct sheet *sheet, const struct view_data *data);
void draw_clock_axis(struct sheet *sheet, const struct view_data *data);

/* How long the storage takes over a request: by the kernel's counters, or else by the timed
 * request. Its `of` is NULL if the run has neither, since a thread's wait is not a request. */
struct series latency_series(const struct run *run);

/* The storage's response time in the screen's window; NAN if it is not measured. */
static inline double shown_response_ns(const struct view_data *data)
{
    const struct response *response = &data->run->now.frame.response;
    uint64_t ns = data->screen->window == WINDOW_WHOLE ? response->median_ns : response->recent_ns;
    return ns > 0 ? (double)ns : NAN;
}

static inline unsigned slowdown_look(double slowdown)
{
    return (slowdown > 2.5 ? INK_ALARM : INK_TEXT) | CELL_BOLD;
}

/* ---- curve.c ---- */

/* Whether the settings tried make a curve, or will once the user turns the knob. */
bool has_live_curve(const struct view_data *data);
/* Their speed against the worker count, with "now" and "best" marked, in `rows` rows. */
void draw_live_curve(struct sheet *sheet, const struct view_data *data, int rows);
/* That and what it costs, side by side; from the tuner's own curve, if it has one. */
void draw_curve_charts(struct sheet *sheet, const struct view_data *data, int rows);

/* The pick or, failing that, the best guess; 0 for neither. */
static inline unsigned tuning_pick(const struct tuning *tuning)
{
    return tuning->conclusive ? tuning->recommended.workers : tuning->provisional_workers;
}

#endif
