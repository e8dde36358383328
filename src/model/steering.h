/* Who turns the knobs, and what the tuner and `auto` have found. */
#ifndef MODEL_STEERING_H
#define MODEL_STEERING_H

#include "model/verdict.h"

enum {
    MAX_CURVE_POINTS = 32,
    MAX_DECISIONS = 32
};

enum tuning_stage {
    TUNING_NONE, /* the tuner has not run */
    TUNING_COARSE,
    TUNING_FINE,
    TUNING_CHUNK,
    TUNING_CONFIRM, /* it holds its pick, to see whether the rate lasts */
    TUNING_DONE
};

struct worker_range {
    unsigned low, high;
};

/* Why the tuner's answer is no higher, or why it has none. */
enum tuning_outcome {
    OUTCOME_KNEE,
    OUTCOME_MAX_WORKERS, /* or all the clients that were launched */
    OUTCOME_THREADS,
    OUTCOME_MAX_SLOWDOWN,
    OUTCOME_MAX_RATE,
    OUTCOME_CPUS,
    OUTCOME_CGROUP,
    /* With these it is not conclusive. */
    OUTCOME_TOO_LITTLE_WORK,
    OUTCOME_SLOW_OUTPUT,
    OUTCOME_NOISE,
    OUTCOME_CHANGES,
    OUTCOME_SILENCE,
    OUTCOME_INTERRUPTED,
    OUTCOME_WORK_ENDED,
    OUTCOME_RUN_STOPPED
};

/* From when the blocks are of the storage as it is now. */
struct evidence_start {
    uint64_t after_ns;
    bool sagged; /* its rate fell then, so it may have run out of burst credit */
};

/* What the tuner's text is made from. A recording has the text instead. */
struct tuning_reasons {
    bool present;
    enum tuning_outcome outcome;
    struct job_setting trying;
    unsigned provisional_clients;
    bool of_clients, bursty;
    uint64_t left_ns; /* an estimate, also of what a tuner that was cut short would have needed */
    uint64_t spent_ns, silent_ns;
};

struct tuning {
    enum tuning_stage stage;
    double progress; /* 0 to 1 */
    bool conclusive;
    bool cached;                /* it measured a repeat pass */
    bool unblocked;             /* nothing waited for storage, so it says nothing of that */
    bool held;                  /* the rate cap or the slowdown limit shaped the answer */
    uint64_t done_ns;           /* when it ended or was stopped; 0 if in an earlier walk */
    struct setting recommended; /* zeroes unless conclusive */
    /* The counts that are as good as the pick, which is the low end. The high end is never above
     * the largest count that was tried. Zeroes unless conclusive. */
    struct worker_range range;
    unsigned provisional_workers; /* the best guess while it is not conclusive; 0 if it has none */
    bool
        still_rising; /* the best rate is at the most workers that it could try, so no knee shows */
    /* The response time at the pick or the guess, over idle; and the largest count tried that keeps
     * it within the gentle limit. The first is 0 if it was not measured, and the second then too,
     * or if even one worker is felt. With a launcher they are of the whole job. */
    double slowdown;
    unsigned unfelt_workers;
    uint64_t stalls, stalled_ns; /* when the storage stood still; the curve leaves that time out */
    struct evidence_start start;
    unsigned mount; /* that it measured, as in struct frame */
    struct tuning_reasons reasons;
    uint64_t restarts;        /* how often it began again because the storage had changed */
    char text[SENTENCE_SIZE]; /* what it is doing; what it found; or how to get more data */
    /* With a launcher, the rest is about one client, and these are about how many. */
    unsigned recommended_clients; /* 0 unless conclusive */
    bool more_clients_help; /* it picked all that were launched, and the rate was still rising */
    unsigned point_count, chunk_point_count, client_point_count;
    struct trial curve[MAX_CURVE_POINTS];        /* by workers, ascending */
    struct trial chunk_curve[MAX_CURVE_POINTS];  /* by chunk, at the chosen count */
    struct trial client_curve[MAX_CURVE_POINTS]; /* by clients, at the chosen setting */
};

enum pilot {
    PILOT_MANUAL,
    PILOT_AUTO,
    PILOT_TUNER
};

enum decision_reason {
    DECIDED_AS_RECORDED, /* only the text is known */
    DECIDED_MORE_PAID,
    DECIDED_FEWER_SUFFICE,
    DECIDED_NEIGHBOURS_LOST,
    DECIDED_BY_THE_CURVE,
    DECIDED_QUICK_STORAGE,
    DECIDED_SLOW_CALLS,
    DECIDED_UNEVEN_TREE,
    DECIDED_SPARE_CPUS,
    DECIDED_FULL_CPUS,
    DECIDED_NOTHING_BLOCKS,
    DECIDED_HINDERED,
    DECIDED_SMALLER_CHUNK,
    DECIDED_MAX_RATE,
    DECIDED_MAX_WORKERS,
    DECIDED_THREADS,
    DECIDED_CGROUP,
    DECIDED_SLOWDOWN_START,
    DECIDED_SLOWDOWN_CUT,
    DECIDED_SLOWDOWN_GROWTH,
    DECIDED_SLOWDOWN_MOST,
    DECIDED_COUNT
};

/* One of auto's choices. */
struct decision {
    uint64_t at_ns;
    unsigned from_workers, to_workers;
    char reason[SENTENCE_SIZE / 2]; /* made from the next two, which a recording lacks */
    enum decision_reason code;
    double gain; /* the new count's rate over the old one's; NAN unless that was measured */
};

/* Who turns the knobs, and what they have found. A plain value, so a trace can carry it. */
struct steering_status {
    enum pilot pilot;
    unsigned max_workers; /* that `auto` and the tuner may use; 0 if unknown */
    struct tuning tuning;
    uint64_t decisions_made;
    unsigned decision_count;
    struct decision decisions[MAX_DECISIONS]; /* the latest, oldest first */
};

extern const struct field_table steering_table;

#endif
