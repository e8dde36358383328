/* Divides the time that workers are blocked into served and queued.
 *
 * Served is what their waits would take with none of our own requests ahead of them. That is
 * measured while a lone worker runs, or while the work eases off. The same waits also follow the
 * tree and other users, so once they change for no reason of ours, the measure is void and the time
 * stays undivided until there is a new one. */
#ifndef EVIDENCE_QUEUEING_H
#define EVIDENCE_QUEUEING_H

#include "evidence/cutter.h"
#include "evidence/waits.h"

/* Starts as zeroes. */
struct queueing {
    bool divided;       /* just now, */
    double share;       /* and then the part of the blocked time that is queued */
    bool wants_ease;    /* which would tell that, or tell it better */
    struct period load; /* the last block under load; empty if hardly anything blocked in it */

    /* Private. */
    struct wait_gauge gauge;    /* whose `latest` are of the present ease */
    double eased_ns;            /* for how long the load has been down */
    double workers;             /* at work, in the blocks of the next two */
    struct waits first, recent; /* since that count began or the last ease; and of late */
    struct period pending;      /* since the measure was last void, and not yet divided */
    double served_ns, queued_ns;
};

/* `block` is the one that this step has completed, or NULL. */
void queueing_feed(struct queueing *queueing, const struct period *step, bool easing,
                   const struct block *block);

/* How long after the load falls the waits that end are free of it. */
double queueing_drain_ns(const struct queueing *queueing);

/* Of a period that has just ended; and of the whole run. Zeroes if it is undivided. */
struct storage_wait queueing_divide_recent(const struct queueing *queueing,
                                           const struct period *recent);
struct storage_wait queueing_divide_whole(const struct queueing *queueing,
                                          const struct period *whole);

#endif
