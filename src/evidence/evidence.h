/* All that the frames show about the storage: the one source for the policies that turn the knobs
 * and for the diagnosis. It follows from the frames alone, so a replay comes to the same.
 *
 *     frames -> stalls -> cutter -> ledger -> fit -> knee, trials */
#ifndef EVIDENCE_EVIDENCE_H
#define EVIDENCE_EVIDENCE_H

#include "evidence/knee.h"
#include "evidence/queueing.h"

/* A cgroup's limit on reading, of late. */
struct throttling {
    bool used_up;
    uint64_t used_up_ns; /* in all */
    double busy_workers; /* at the disk or on a CPU, rather than waiting for the limit */
    double span_ns, allowance_ns, busy_ns; /* these fade */
};

/* The published blocks, fitted. */
struct curve {
    struct fit fit;
    unsigned trial_count;
    struct trial trials[MAX_TRIALS];
};

/* Starts as zeroes. It is large, but only the parts in use are touched. */
struct evidence {
    struct frame frame; /* the latest */
    struct period step; /* up to it from the one before; empty across a stop */
    struct unit_choice work;
    struct stalls stalls;
    struct throttling throttling;
    struct mount_waits waits;
    struct cutter cutter;
    bool has_block;     /* the latest frame has completed one */
    struct block block; /* the latest, even if the ledger did not keep it */
    struct ledger ledger;
    struct queueing queueing;

    /* Private: what was last asked for, and the answers. */
    uint64_t edition;
    struct fit_scope scope;
    struct curve curve;
    struct knee knees[2]; /* by workers and by clients */
    unsigned knee_mosts[2];
};

void evidence_feed(struct evidence *evidence, const struct frame *frame);
/* The run has ended, so all that was measured counts. */
void evidence_finish(struct evidence *evidence);

/* These two fit only if they must. What they return lasts until they are next called. The knee is
 * of the curve that was last returned, for counts up to `most` or twice the most that were tried.
 */
const struct curve *evidence_curve(struct evidence *evidence, struct regime regime,
                                   struct evidence_start start);
const struct knee *evidence_knee(struct evidence *evidence, struct job_setting through,
                                 bool of_clients, unsigned most);

#endif
