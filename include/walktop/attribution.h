/* Plain values that say where a thread's time went. Durations are nanoseconds. */
#ifndef WALKTOP_ATTRIBUTION_H
#define WALKTOP_ATTRIBUTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <walktop/api.h>

/* What a worker was doing. The four slices are disjoint, so they never add up to more than wall. */
struct walktop_attribution {
    uint64_t wall_ns;
    uint64_t work_ns;
    uint64_t starved_ns;   /* waiting because the queue was empty */
    uint64_t lock_wait_ns; /* waiting for a lock that another thread held */
    uint64_t send_ns;      /* handing results over */
    uint64_t claims;
    uint64_t lock_ops;
    uint64_t lock_contended;
};

/* work + starved + lock wait + send. */
WALKTOP_API uint64_t walktop_attribution_accounted_ns(const struct walktop_attribution *value);
WALKTOP_API void walktop_attribution_add(struct walktop_attribution *sum,
                                         const struct walktop_attribution *value);
WALKTOP_API bool walktop_attribution_equal(const struct walktop_attribution *a,
                                           const struct walktop_attribution *b);
/* Writes one line for people to read. Truncates and returns as snprintf does. */
WALKTOP_API int walktop_attribution_format(const struct walktop_attribution *value, char *text,
                                           size_t size);

/* Why a thread was not running. Where several are declared, the one of lowest rank wins. */
enum walktop_reason {
    WALKTOP_REASON_UNATTRIBUTED,       /* nothing declared */
    WALKTOP_REASON_MERGE_BACKPRESSURE, /* rank 5: the consumer of results is behind */
    WALKTOP_REASON_PEERS,              /* rank 7: an empty queue, or a lock */
    WALKTOP_REASON_OPERATOR_PENDING,   /* rank 8: a consumer waits for its next input */
    WALKTOP_REASON_SCHEDULER,          /* rank 9: ready, but not given a CPU */
    WALKTOP_REASON_STORAGE_READ,       /* rank 1 */
    WALKTOP_REASON_STORAGE_WRITE,      /* rank 2 */
    WALKTOP_REASON_STORAGE_SYNC,       /* rank 3 */
    WALKTOP_REASON_STORAGE_METADATA,   /* rank 4: opening, listing, stating */
    WALKTOP_REASON_NETWORK,            /* rank 6: waiting for a socket */
    WALKTOP_REASON_COUNT
};

/* The name that reports use, such as "storage_metadata"; NULL if there is no such reason. */
WALKTOP_API const char *walktop_reason_name(enum walktop_reason reason);

/* One thread, or the sum of several. cpu_ns and park_ns divide the same wall time another way;
 * they fall short of it only by time that a running thread has not settled yet. */
struct walktop_breakdown {
    uint64_t entries; /* items of work done */
    struct walktop_attribution attribution;
    uint64_t cpu_ns;
    uint64_t park_ns[WALKTOP_REASON_COUNT];
};

#endif
