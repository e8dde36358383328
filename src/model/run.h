/* The whole record of a run: the latest snapshot and all that follows from those before it.
 * Views and reports draw from this alone. Its memory is bounded, however long the run. */
#ifndef MODEL_RUN_H
#define MODEL_RUN_H

#include "model/conditions.h"
#include "model/period.h"
#include "model/steering.h"

enum {
    MAX_FRAMES = 2048,
    MAX_STRETCHES = 2048
};

/* Oldest first, from a frame at time 0 to the latest. The last minute is dense; what is older is
 * thinned evenly. Frames hold running totals, so any two give the figures between them. */
struct history {
    unsigned count;
    struct frame frames[MAX_FRAMES];
};

/* A time under one setting. */
struct stretch {
    uint64_t start_ns, duration_ns, entries;
    struct setting setting;
};

enum {
    MAX_ROW_KINDS = 12
};

/* What a replayed file held. */
struct trace_facts {
    bool present; /* false in a live run */
    bool truncated;
    uint64_t spans, threads;
    unsigned row_kind_count;
    struct {
        const char *name; /* static */
        uint64_t count;
    } rows[MAX_ROW_KINDS];
};

struct run {
    /* Written by whoever feeds the run. */
    struct conditions conditions;
    struct steering_status steering;
    struct trace_facts trace;

    /* Written by run_feed or its two halves. All but `now` follow from the frames, the conditions
     * and the ending. */
    struct snapshot now;
    struct history history;
    struct verdict verdict;         /* of the last seconds; once the run has ended, of all of it */
    struct verdict verdict_at_keys; /* the same, for a reader who can turn the knobs */
    uint64_t stuck_after_ns; /* the age from which a call counts as stuck: see evidence/stuck.h */
    bool cgroup_used_up;     /* its limit on reading; once the run has ended, for most of it */
    unsigned stretch_count;  /* in order of time; past the limit, the oldest go */
    struct stretch stretches[MAX_STRETCHES];
    unsigned trial_count; /* by cache state, workers and chunk; past the limit, the briefest go */
    struct trial trials[MAX_TRIALS];

    struct run_state *state; /* private */
};

/* What a whole report has, and a line of --stream has not. */
extern const struct field_table run_table;
extern const struct field_table stretch_table;

#endif
