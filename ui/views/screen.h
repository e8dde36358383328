/* Draws a run on a grid of cells. Knows nothing of curses, threads or files. */
#ifndef VIEWS_SCREEN_H
#define VIEWS_SCREEN_H

#include "analysis/run.h"
#include "draw/grid.h"

enum view {
    VIEW_OVERVIEW,
    VIEW_WORKERS,
    VIEW_PROFILE,
    VIEW_PATHS,
    VIEW_TUNING,
    VIEW_COUNT
};

struct playback {
    bool active; /* this is a replay */
    bool paused, following;
    bool growing; /* more may be written to the trace */
    double speed;
    uint64_t length_ns;
};

/* What the user has chosen to see. All zeroes is a valid start. */
struct screen {
    enum view view;
    enum window window;
    bool help;
    int scroll;    /* rows; screen_draw brings it within what the view has */
    int page_rows; /* set by screen_draw: how far PgUp and PgDn go */
    /* Knobs as last asked for, shown before the next snapshot has them; 0 to show the run's. */
    struct setting asked;
    const char *prompt; /* such as "Workers (1 to 1,024)", or NULL */
    char typed[8];
    char message[1024]; /* raw bytes, shown in place of the key bar's first items; empty for none */
    bool message_is_error;
    struct playback playback;
};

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
