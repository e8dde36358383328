/* An engine on the event loop: polls it, keeps its time, turns its knobs and starts it again. */
#ifndef SOURCE_LIVE_H
#define SOURCE_LIVE_H

#include "control/knobs.h"
#include "link/listener.h"
#include "output/live_files.h"
#include "source/live_run.h"
#include "source/source.h"

#define WHY_PINNED "The reports are being written; try again in a moment."

enum live_phase {
    LIVE_LAUNCHING,
    LIVE_RUNNING,
    LIVE_ENDING /* the next tick takes the last sample, unless the run has ended already */
};

struct live {
    struct source source;
    struct ev_loop *loop;
    const struct options *options;
    struct live_files files;
    ev_timer tick;
    ev_io news;

    struct listener *link; /* to whoever attaches; NULL if there is no socket */
    ev_io link_news;
    ev_timer link_timer;

    struct knobs knobs;
    bool walked_before;

    struct live_run current;
    enum live_phase phase;
    enum ending ending; /* once an early end has been asked for */
    bool paused, suspended;
    bool stopped;                                /* walktop has been stopped since the last frame */
    bool has_news;                               /* the run has been fed since it was last shown */
    unsigned next_change;                        /* of --at */
    uint64_t show_at_ns, steer_at_ns, end_at_ns; /* on the run's clock */
    uint64_t wait_notice_at_ns;                  /* on the monotonic clock */

    struct reply reply; /* to the last key */
    char message[256], attach_hint[96];
};

/* For one whose source, files and current run are ready. */
void live_init(struct live *live, struct ev_loop *loop, const struct options *options);
void live_start(struct live *live);
/* Walks again with the figures reset. Returns NULL, or why it cannot. */
const char *live_restart(struct live *live);
bool live_is_running(const struct live *live);

/* Acts on a change of `knobs`. After the end it is only noted, for the next walk. */
void live_knob_turned(struct live *live);

/* For a walk that is running. */
void live_toggle_pause(struct live *live);

/* Ends the run early. A program of ours is waited for, and made to end only `by_force`. */
void live_stop(struct live *live, enum ending ending, bool by_force);

/* The source's methods of these names. */
void live_suspend(struct source *source);
void live_resume(struct source *source);
void live_hear(struct source *source, int signal);

#endif
