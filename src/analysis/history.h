/* Keeps a run's frames in bounded memory, and gives the figures between them. */
#ifndef ANALYSIS_HISTORY_H
#define ANALYSIS_HISTORY_H

#include "analysis/run.h"

#define RECENT_NS (2 * NS_PER_S)

static inline bool same_setting(struct setting a, struct setting b)
{
    return a.workers == b.workers && a.chunk == b.chunk;
}

void history_add(struct history *history, const struct frame *frame);

/* What happened in about the last `span_ns`, leaving out intervals that held a stop. */
struct period history_recent(const struct history *history, uint64_t span_ns);

struct period period_between(const struct frame *before, const struct frame *after);
void period_add(struct period *sum, const struct period *period);

/* The time that its threads were blocked under any of the four storage reasons. */
uint64_t period_storage_ns(const struct period *period);

#endif
