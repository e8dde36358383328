/* Keeps a run up to date from its snapshots, and gives its figures over a window of time. */
#ifndef ANALYSIS_RUN_H
#define ANALYSIS_RUN_H

#include "model/run.h"

/* Returns NULL if memory runs out. */
struct run *run_create(void);
void run_destroy(struct run *run);
/* A run is one block of this size, which may be copied, and later copied back to the same place. */
size_t run_size(void);

/* Takes the next snapshot, whose elapsed time is not below the last one's. Cannot fail. */
void run_observe(struct run *run, const struct snapshot *snapshot);
/* Brings the verdict, "Settings tried" and the steering's texts up to that snapshot. A replay skips
 * this for those that it will not show, and comes to the same. */
void run_explain(struct run *run);
/* Both, where nothing steers in between. */
void run_feed(struct run *run, const struct snapshot *snapshot);

/* For the steering. It lasts as long as the run. */
struct evidence *run_evidence(struct run *run);

enum window {
    WINDOW_RECENT, /* about the last 2 s */
    WINDOW_WHOLE
};

/* What the workers did in a window. */
struct period run_period(const struct run *run, enum window window);
/* The same for one thread, with its own figures in `sum`. */
struct period run_worker_period(const struct run *run, enum window window, unsigned id);
struct period run_helper_period(const struct run *run, enum window window, unsigned index);

#endif
