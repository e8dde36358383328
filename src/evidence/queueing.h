/* Divides the time that workers are blocked into served and queued.
 *
 * Served is what their waits would take with none of our own requests ahead of them. That is
 * measured while the work eases off, or from a count so low that a larger one waits no longer. The
 * same waits also follow the tree and other users, so once they change for no reason of ours, the
 * measure is void and the time stays undivided until there is a new one. */
#ifndef EVIDENCE_QUEUEING_H
#define EVIDENCE_QUEUEING_H

#include "evidence/cutter.h"
#include "evidence/waits.h"

/* Starts as zeroes. */
struct queueing {
    double served_share; /* of the blocked time just now; 0 while it is undivided */
    bool wants_ease;     /* which would tell that, or tell it better */
    struct period load;  /* the last block under load; empty if hardly anything blocked in it */

    /* Private. */
    struct wait_gauge gauge; /* whose `latest` are of the present ease */
    bool saw_local_waits;
    double eased_ns;            /* for how long the load has been down */
    double workers;             /* at work, in the blocks of the next two */
    struct waits first, recent; /* since that count began or the last ease; and of late */
    struct waits earlier;       /* under the count before */
    double earlier_workers;
    struct period pending; /* since the measure was last void, and not yet divided */
    double served_ns, queued_ns;
};

/* `block` is the one that this step has completed, or NULL. */
void queueing_feed(struct queueing *queueing, const struct period *step, const struct frame *frame,
                   const struct block *block);

/* How long after the load falls the waits that end are free of it. */
double queueing_drain_ns(const struct queueing *queueing);

/* An ease with fewer waits than this is of no use. */
double queueing_least_waits(const struct queueing *queueing);

/* Both give zeroes for time that is undivided. The second is for the whole run. */
struct storage_wait divide_blocked_time(const struct period *period, double served_share);
struct storage_wait queueing_divide_whole(const struct queueing *queueing,
                                          const struct period *whole);

#endif
