/* A live walk as a source. live.c polls it and keeps its time, and live_keys.c turns its knobs. */
#ifndef APP_LIVE_H
#define APP_LIVE_H

#include <ev.h>

#include "app/live_files.h"

/* Returns NULL after complaining. */
struct source *live_open(struct ev_loop *loop, struct audience *audience,
                         const struct options *options, const char *command);

/* ---- Between those two files ---- */

struct live {
    struct source source;
    struct ev_loop *loop;
    const struct options *options;
    const char *command;
    struct live_files files;
    ev_timer tick;
    ev_io over;

    /* The user's choices, which outlast a restart. */
    struct setting setting, setting_before_tuning;
    enum pilot pilot;
    enum walktop_detail detail;
    bool looping;
    bool walked_before;

    struct live_run current;
    enum ending ending; /* once an early end has been asked for */
    bool paused;
    bool stopped; /* the process was, since the last frame */
    unsigned next_change;
    uint64_t show_at_ns, steer_at_ns;

    char message[256];
};

bool live_is_running(const struct live *live);
/* Walks again with the figures reset. Returns NULL, or why it cannot. */
const char *live_restart(struct live *live);
void live_set_paused(struct live *live, bool paused);
void live_set_pilot(struct live *live, enum pilot pilot);
/* Turns the knobs that are not 0 by hand, which ends what was steering them. */
void live_turn(struct live *live, struct setting setting);

const char *live_act(struct source *source, enum action action, unsigned typed);
void live_describe(const struct source *source, struct screen *screen);

#endif
