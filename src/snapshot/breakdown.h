/* Arithmetic on breakdowns. */
#ifndef SNAPSHOT_BREAKDOWN_H
#define SNAPSHOT_BREAKDOWN_H

#include <walktop/probe.h>

enum {
    ACTIVITY_COUNT = WALKTOP_ACTIVITY_SEND + 1
};

void breakdown_add(struct walktop_breakdown *sum, const struct walktop_breakdown *value);
/* What happened between two readings. No field goes below zero. */
struct walktop_breakdown breakdown_since(const struct walktop_breakdown *now,
                                         const struct walktop_breakdown *before);
/* CPU time plus all park reasons: the whole that their shares are of. */
uint64_t breakdown_settled_ns(const struct walktop_breakdown *value);

/* The time under one activity; "other" is what wall has beyond the four slices. */
uint64_t activity_ns(const struct walktop_attribution *value, enum walktop_activity activity);
/* "other", "work", "starved", "lock-wait" or "send". */
const char *activity_name(enum walktop_activity activity);

#endif
