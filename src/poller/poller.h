/* A thread that does for the library what the event loop does for the program: it samples, feeds
 * the run, steers and turns the knobs. The recorder, a steered walk and a gate each have one. */
#ifndef POLLER_POLLER_H
#define POLLER_POLLER_H

#include "control/knobs.h"

struct poller;

/* They are called with the poller's lock held, so none may block. */
struct poller_methods {
    /* Fills in the conditions, and a snapshot whose limits and after_stop are known. It gets the
     * same ones each time. Returns false if the work is over, which ends the polling. */
    bool (*sample)(void *context, struct snapshot *snapshot, struct conditions *conditions);
    /* NULL if nothing is steered. */
    void (*turn)(void *context, const struct knob_values *knobs);

    /* These may be NULL. They go before and after each poll, and are called between polls too, as
     * soon as the second asks. The first returns whether it has changed anything, which brings a
     * poll at once. */
    bool (*obey)(void *context, struct knobs *knobs, struct run *run);
    uint64_t (*publish)(void *context, struct run *run, const struct knobs *knobs);
};

/* `auto` and the tuner keep to `limits`, whose CPUs and seed are filled in here. Returns NULL if
 * memory runs out. */
struct poller *poller_create(const struct poller_methods *methods, void *context,
                             struct steering_limits limits);
/* Polls once, and starts the thread. Returns 0 or a negative errno. */
int poller_start(struct poller *poller);
/* The same in a forked child, for a new run under the parent's choices. */
int poller_start_in_child(struct poller *poller);
/* Ends the thread, publishes a last snapshot, and frees the poller. In a forked child, which has
 * no such thread, it only frees. Takes NULL too. */
void poller_destroy(struct poller *poller);

/* Any thread may change the knobs between these two, also before the start. They are turned before
 * the second returns. */
struct knobs *poller_lock(struct poller *poller);
void poller_unlock(struct poller *poller);

#endif
