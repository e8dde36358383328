/* An engine on the event loop: polls it, keeps its time, turns its knobs and starts it again. */
#ifndef SOURCE_LIVE_H
#define SOURCE_LIVE_H

#include "control/knobs.h"
#include "output/live_files.h"
#include "source/live_run.h"
#include "source/source.h"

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

    char message[256];
};

/* For one whose source, files and current run are ready. */
void live_init(struct live *live, struct ev_loop *loop, const struct options *options);
void live_start(struct live *live);
/* Walks again with the figures reset. Returns NULL, or why it cannot. */
const char *live_restart(struct live *live);
bool live_is_running(const struct live *live);

/* Acts on a change of `knobs`. After the end it is only noted, for the next walk. */
void live_knob_turned(struct live *live);
/* knobs_turn_by_hand, and then that. */
void live_turn_by_hand(struct live *live, struct setting setting);
/* Tells the engine of a change of `detail` or `looping`. */
void live_apply(struct live *live);

/* For a walk that is running. */
void live_toggle_pause(struct live *live);

/* Ends the run early. A program of ours is waited for, and made to end only `by_force`. */
void live_stop(struct live *live, enum ending ending, bool by_force);

/* The source's methods of these names. */
void live_suspend(struct source *source);
void live_resume(struct source *source);
void live_hear(struct source *source, int signal);

#endif
