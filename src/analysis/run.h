/* The whole record of a run: the latest snapshot and all that follows from those before it.
 * Views and reports draw from this alone. Its memory is bounded, however long the run. */
#ifndef ANALYSIS_RUN_H
#define ANALYSIS_RUN_H

#include "snapshot/conditions.h"

enum {
    MAX_FRAMES = 2048,
    MAX_STRETCHES = 2048,
    MAX_TRIALS = 64,
    MAX_CURVE_POINTS = 32,
    MAX_DECISIONS = 32,
    SENTENCE_SIZE = 256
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

/* A rate with its 95% interval. Any of the three is NAN while too little is measured. */
struct estimate {
    double value, low, high;
};

/* A row of "Settings tried": one setting in one cache state, without its settling time. */
struct trial {
    struct setting setting;
    bool repeat;
    bool best; /* faster than the others in its cache state by more than chance */
    bool current;
    uint64_t measured_ns;
    struct estimate entries_per_s;
    double work_ns_per_entry, cpu_ns_per_entry; /* NAN while too little is measured */
};

enum bound {
    BOUND_UNKNOWN,
    BOUND_STORAGE,
    BOUND_CPU,
    BOUND_COORDINATION
};

struct verdict {
    enum bound bound;
    char cause[NAME_SIZE];    /* as in JSON: "storage_metadata", "cpu", "starved", "unknown"... */
    char text[SENTENCE_SIZE]; /* the evidence and what to try, in ASCII */
};

struct curve_point {
    struct setting setting;
    struct estimate entries_per_s;
    double work_ns_per_entry, cpu_ns_per_entry;
    bool starved; /* the tree could not feed this count, so it is no evidence about the storage */
};

enum tuning_stage {
    TUNING_NONE, /* the tuner has not run */
    TUNING_COARSE,
    TUNING_FINE,
    TUNING_CHUNK,
    TUNING_DONE
};

struct tuning {
    enum tuning_stage stage;
    double progress; /* 0 to 1 */
    bool conclusive;
    bool cached;                /* it measured a repeat pass */
    struct setting recommended; /* zeroes unless conclusive */
    char text[SENTENCE_SIZE];   /* what it is doing; what it found; or how to get more data */
    unsigned point_count, chunk_point_count;
    struct curve_point curve[MAX_CURVE_POINTS];       /* by workers, ascending */
    struct curve_point chunk_curve[MAX_CURVE_POINTS]; /* by chunk, at the chosen count */
};

enum pilot {
    PILOT_MANUAL,
    PILOT_AUTO,
    PILOT_TUNER
};

/* One of auto's choices. */
struct decision {
    uint64_t at_ns;
    unsigned from_workers, to_workers;
    char reason[SENTENCE_SIZE / 2];
};

/* Who turns the knobs, and what they have found. A plain value, so a trace can carry it. */
struct steering_status {
    enum pilot pilot;
    struct tuning tuning;
    uint64_t decisions_made;
    unsigned decision_count;
    struct decision decisions[MAX_DECISIONS]; /* the latest, oldest first */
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

enum window {
    WINDOW_RECENT, /* about the last 2 s */
    WINDOW_WHOLE
};

struct run {
    /* Written by whoever feeds the run. */
    struct conditions conditions;
    struct steering_status steering;
    struct trace_facts trace;

    /* Written by run_feed. All but `now` follow from the frames, the conditions and the ending. */
    struct snapshot now;
    struct history history;
    struct verdict verdict; /* of the last seconds; once the run has ended, of its last setting */
    unsigned stretch_count; /* in order of time; past the limit, the oldest go */
    struct stretch stretches[MAX_STRETCHES];
    unsigned trial_count; /* by cache state, workers and chunk; past the limit, the briefest go */
    struct trial trials[MAX_TRIALS];

    struct run_state *state; /* private */
};

/* Returns NULL if memory runs out. */
struct run *run_create(void);
void run_destroy(struct run *run);
/* Takes the next snapshot, whose elapsed time is not below the last one's. Cannot fail. */
void run_feed(struct run *run, const struct snapshot *snapshot);

/* What the workers did in a window. */
struct period {
    uint64_t duration_ns;
    struct walktop_breakdown sum;
    uint64_t helper_cpu_ns;
};

struct period run_period(const struct run *run, enum window window);
/* The same for one thread, with its own figures in `sum`. */
struct period run_worker_period(const struct run *run, enum window window, unsigned id);
struct period run_helper_period(const struct run *run, enum window window, unsigned index);

/* Entries a second, and CPUs kept busy by workers and helpers; NAN for an empty period. */
double period_rate(const struct period *period);
double period_cpus(const struct period *period);

/* "unknown", "storage", "cpu" or "coordination". */
const char *bound_name(enum bound bound);

#endif
