/* Where a thread's time went. */
#ifndef MODEL_BREAKDOWN_H
#define MODEL_BREAKDOWN_H

#include <walktop/probe.h>

#include "model/fields.h"

enum {
    ACTIVITY_COUNT = WALKTOP_ACTIVITY_SEND + 1
};

/* The counters of one thread, or their sum over several. struct walktop_breakdown is the public
 * part, whose layout is fixed; new counters go here. */
struct breakdown {
    uint64_t entries;
    struct walktop_attribution attribution;
    uint64_t cpu_ns;
    uint64_t park_ns[WALKTOP_REASON_COUNT];
    uint64_t calls; /* to the file system: open, listing, stat, read */
    uint64_t waits; /* times that it blocked on storage, which are not requests */
    uint64_t
        waited_ns;    /* what those took. Unlike the park reasons, it has none that is still open */
    uint64_t held_ns; /* held back by a limit; outside wall, as paused time is */
};

/* The last is for an array of times, one for each park reason. */
extern const struct field_table breakdown_table, attribution_table, reason_table;

void breakdown_add(struct breakdown *sum, const struct breakdown *value);
/* What happened between two readings. No field goes below zero. */
struct breakdown breakdown_since(const struct breakdown *now, const struct breakdown *before);
/* CPU time plus all park reasons: the whole that their shares are of. */
uint64_t breakdown_settled_ns(const struct breakdown *value);

static inline bool reason_is_storage(enum walktop_reason reason)
{
    return reason >= WALKTOP_REASON_STORAGE_READ && reason <= WALKTOP_REASON_STORAGE_METADATA;
}

/* The time under one activity; "other" is what wall has beyond the four slices. */
uint64_t activity_ns(const struct walktop_attribution *value, enum walktop_activity activity);
/* "other", "work", "starved", "lock-wait" or "send". */
extern const char *const activity_names[ACTIVITY_COUNT];
const char *activity_name(enum walktop_activity activity);

#endif
