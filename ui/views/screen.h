/* Draws a run on a grid of cells. Knows nothing of curses, threads or files. */
#ifndef VIEWS_SCREEN_H
#define VIEWS_SCREEN_H

#include "analysis/run.h"
#include "draw/grid.h"
#include "views/actions.h"

struct playback {
    bool paused, following;
    bool growing; /* more may be written to the trace */
    double speed;
    uint64_t length_ns;
};

/* Cells of one row that answer a click: with an action, or else by choosing a row of the view. */
struct target {
    int x, y, width;
    enum action action;
    int row;
};

struct targets {
    int count;
    struct target list[256];
};

enum worker_order {
    WORKERS_BY_NUMBER,
    WORKERS_SLOWEST_FIRST,
    WORKERS_BUSIEST_FIRST,
    WORKERS_IDLEST_FIRST,
    WORKER_ORDER_COUNT
};

enum path_order {
    PATHS_BY_TIME,
    PATHS_BY_ENTRIES,
    PATHS_BY_SIZE,
    PATH_ORDER_COUNT
};

/* The directories that the user has gone into, and then the one under the cursor; see browser.c. */
struct trail {
    unsigned depth;
    uint64_t marks[MAX_DIRECTORY_DEPTH + 2];
};

/* What the user has chosen to see. All zeroes is a valid start. */
struct screen {
    enum view view;
    enum window window;
    bool help;
    enum worker_order worker_order;
    enum path_order path_order;
    struct trail trail;
    int scroll;         /* rows; screen_draw brings it within what the view has */
    int most_scroll;    /* set by screen_draw: where End goes, if above 0 */
    int page_rows;      /* set by screen_draw: how far PgUp and PgDn go */
    const char *prompt; /* such as "Workers (1 to 1,024)", or NULL */
    char typed[16];
    char message[1024]; /* raw bytes, shown in place of the key bar's first items; empty for none */
    bool message_is_error;
    struct targets targets; /* set by screen_draw */

    /* The source's to fill in. */
    unsigned knobs;           /* enum knob */
    unsigned locked_knobs;    /* of those, the ones that cannot be turned in this run */
    const char *why_locked;   /* shown if no knob can be turned; may be NULL */
    struct setting asked;     /* shown before the next snapshot has it; 0 to show the run's */
    struct playback playback; /* with KNOB_PLAYBACK */
};

static inline unsigned usable_knobs(const struct screen *screen)
{
    return screen->knobs & ~screen->locked_knobs;
}

/* Whether the verdict advises a setting other than the one in force. */
static inline bool has_new_advice(const struct run *run)
{
    struct job_setting advice = run->verdict.advice;
    return advice.workers > 0 && !same_job_setting(advice, job_setting_of(&run->now.frame));
}

/* Whether the storage is at its limit, with hardly more workers than are advised. */
static inline bool has_enough_workers(const struct run *run)
{
    return run->verdict.ceiling == CEILING_STORAGE &&
           all_workers(job_setting_of(&run->now.frame)) <= 1.2 * all_workers(run->verdict.advice);
}

/* Acts on what only chooses the part on view. Returns false for any other action. */
bool screen_act(struct screen *screen, const struct run *run, enum action action);
/* Takes a click on a cell of the last frame. Returns the action of a tab or a key that is there,
 * for the caller to dispatch, or ACTION_NONE. */
enum action screen_click(struct screen *screen, const struct run *run, int x, int y);

/* Any size of grid will do: one that is too small says so. */
void screen_draw(struct grid *grid, const struct run *run, struct screen *screen);

/* The present view for a screenshot, with a footer of conditions in place of the keys.
 * These three return NULL if memory runs out. */
struct grid *screen_shot(const struct grid *shown, const struct run *run,
                         const struct screen *screen);
/* The whole run at a fixed size, for --report. */
struct grid *screen_report(const struct run *run, struct grid_style style);

struct comparison;
/* Before and after, for --compare. */
struct grid *screen_compare(const struct comparison *comparison, struct grid_style style);

#endif
