/* A live walk as a source. live.c runs and polls it, and live_keys.c turns its knobs. */
#ifndef APP_LIVE_H
#define APP_LIVE_H

#include <ev.h>

#include "analysis/steering.h"
#include "app/source.h"
#include "cli/options.h"

/* Starts the walk. Returns NULL after one line on standard error. */
struct source *live_open(struct ev_loop *loop, struct audience *audience,
                         const struct options *options, const char *command);

/* ---- Between those two files ---- */

struct live {
    struct source source;
    struct ev_loop *loop;
    const struct options *options;
    const char *command;
    struct list *list;
    struct recorder *recorder;
    bool list_warned, recorder_warned;

    /* The user's choices, which outlast a restart. */
    struct setting setting;
    enum pilot pilot;
    enum walktop_detail detail;
    bool looping, paused;
    bool walked_before;

    /* One run. */
    struct walktop_walk *walk;
    struct run *run;
    struct snapshot *snapshot;
    struct steering *steering;
    enum ending ending; /* once an early end has been asked for */
    int error;
    bool stopped; /* the process was, since the last frame */
    unsigned next_change;
    uint64_t show_at_ns, steer_at_ns;
    ev_timer tick;
    ev_io over;

    char message[256];
};

/* Walks again with the figures reset. Returns NULL, or why it cannot. */
const char *live_restart(struct live *live);
void live_set_paused(struct live *live, bool paused);
void live_set_pilot(struct live *live, enum pilot pilot);
/* Turns the knobs that are not 0 by hand, which ends what was steering them. */
void live_turn(struct live *live, struct setting setting);

const char *live_act(struct source *source, enum action action, unsigned typed);
void live_describe(const struct source *source, struct screen *screen);

#endif
