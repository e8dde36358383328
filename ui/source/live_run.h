/* One engine, what steers it, and the record of its run. Walking again makes a new one. */
#ifndef SOURCE_LIVE_RUN_H
#define SOURCE_LIVE_RUN_H

#include "cli/complain.h"
#include "control/steering.h"
#include "source/engine.h"

struct live_run {
    struct engine *engine;
    struct engine_outcome outcome; /* once it has ended */
    struct run *run;
    struct snapshot *snapshot; /* the next one for the run */
    struct steering *steering; /* NULL if the engine cannot be steered */
};

/* The engine is not started. Returns as the engine's creation does. */
int live_run_create(struct live_run *live_run, const struct options *options);
/* Waits for no thread. Takes one that is all zeroes too. */
void live_run_destroy(struct live_run *live_run);

/* Steers afresh, for the CPUs that the run has now. If memory runs out, the old steering stays. */
void live_run_reset_steering(struct live_run *live_run, const struct options *options);

/* These two print on standard error, once the run has its last snapshot. */
enum exit_status live_run_finish(const struct live_run *live_run);
void live_run_name_stuck_workers(const struct live_run *live_run);

#endif
