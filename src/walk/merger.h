/* Turns batches into totals: counts hard links once, rolls up subtrees and calls the sinks. One
 * thread at a time merges, and one other reads the findings without a lock. */
#ifndef WALK_MERGER_H
#define WALK_MERGER_H

#include "base/buffer.h"
#include "base/published.h"
#include "walk/batch.h"
#include "walk/ranking.h"

/* Of the last finished pass, or of the first so far. */
struct findings {
    uint64_t passes;
    struct walktop_totals totals;
    struct paths paths;
};

struct merger {
    /* Workers read these. */
    _Alignas(CACHE_LINE) published
        slow_dir_ns; /* a directory that took less is not worth sending */
    atomic_bool wants_entries;

    _Alignas(CACHE_LINE)
        pthread_mutex_t sink_lock; /* held across calls, so that they can be ended */
    walktop_sink *sink;
    walktop_error_sink *error_sink;
    void *context;

    struct inode_set links;
    struct sizes linked; /* new since the last tally */
    struct buffer path;
    size_t place_length;
    uint64_t serials;
    struct ranking subtrees, slowest;
    struct findings current;

    /* Triple buffering: each side owns one copy, and swaps it for the one in the middle. */
    unsigned written, read;
    atomic_uint middle;
    struct findings copies[3];
};

void merger_init(struct merger *merger);
void merger_destroy(struct merger *merger);

/* Consumes the records. Returns 1 if they end a pass, 0 if not, or -ENOMEM. */
int merger_merge(struct merger *merger, const char *records, size_t size);
/* Lets go of records that will never be merged. */
void merger_discard(const char *records, size_t size);
/* Makes what has been merged so far visible, unless a whole pass is on show. */
void merger_publish(struct merger *merger);
/* Tells the sink that a pass was cut short. */
void merger_abandon(struct merger *merger);
/* Waits for a sink call that is under way, and prevents any more. */
void merger_silence(struct merger *merger);

/* Valid until the next call. */
const struct findings *merger_findings(struct merger *merger);

#endif
