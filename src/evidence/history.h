/* Keeps a run's past in bounded memory: its frames, and a few copies of each thread's counters. */
#ifndef EVIDENCE_HISTORY_H
#define EVIDENCE_HISTORY_H

#include "model/run.h"

#define RECENT_NS (2 * NS_PER_S)

void history_add(struct history *history, const struct frame *frame);

/* What happened in about the last `span_ns`, leaving out intervals that held a stop. */
struct period history_recent(const struct history *history, uint64_t span_ns);

/* The last frame at or before a time. The history is not empty. */
const struct frame *history_at(const struct history *history, uint64_t at_ns);

enum {
    CHECKPOINT_COUNT = 6
};

/* A past copy of every thread's counters, from which its recent period follows. */
struct checkpoint {
    uint64_t at_ns;
    unsigned worker_count, helper_count;
    struct breakdown helpers[MAX_HELPERS], workers[MAX_WORKERS];
};

/* Starts as zeroes. Only the parts for threads that exist are touched. */
struct checkpoints {
    uint64_t sampled_ns; /* when the threads were last read; in a replay it lags the frame */
    uint64_t wall_ns;    /* their sum then */
    uint64_t taken, taken_ns;
    struct checkpoint ring[CHECKPOINT_COUNT];
};

void checkpoints_feed(struct checkpoints *checkpoints, const struct snapshot *snapshot);

/* The checkpoint at which the recent window starts; NULL for the start of the run. */
const struct checkpoint *checkpoints_recent(const struct checkpoints *checkpoints);

#endif
