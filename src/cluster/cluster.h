/* A walk from many clients, as walktop sees it: a launcher that it has started, which takes orders
 * on its standard input and gives snapshots on its standard output. Nothing here links MPI. It is
 * for one thread, and waits only once the launcher has failed or is being ended.
 *
 * A snapshot is of the whole job, and has a row for each rank in place of the workers. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "cluster/orders.h"

struct cluster;

enum cluster_state {
    CLUSTER_LAUNCHING, /* perhaps in a queue, for hours */
    CLUSTER_WALKING,
    CLUSTER_OVER,  /* the figures are final, and whole only if the frame has a finished pass */
    CLUSTER_FAILED /* before it had any figures */
};

/* Runs the shell command `launcher` with `rank_program` appended. Copies what it needs of the job.
 * Returns 0 or a negative errno; a launcher that is missing or fails shows as CLUSTER_FAILED. See
 * command.h for the commands that it can take. */
int cluster_start(struct cluster **result, const char *launcher, const char *rank_program,
                  const struct cluster_job *job, const struct knob_values *knobs);
/* Ends the launcher, by force if it takes over a few seconds. Takes NULL too. */
void cluster_destroy(struct cluster *cluster);

/* Snapshots that were taken before a change of workers, chunk or clients are left out. */
void cluster_turn(struct cluster *cluster, const struct knob_values *knobs);
/* Asks for the last snapshot. It is over within four seconds, even if none comes, and at once
 * while it is launching. */
void cluster_stop(struct cluster *cluster);

/* Readable when there is news for cluster_poll, and at least twice a second. */
int cluster_descriptor(const struct cluster *cluster);
/* Takes what the launcher has printed. A new snapshot comes about 20 times a second. */
void cluster_poll(struct cluster *cluster);
enum cluster_state cluster_state(const struct cluster *cluster);

/* The frame and the totals of the latest snapshot. */
const struct tick *cluster_tick(const struct cluster *cluster);
/* As walk_sample and walk_describe do, from the latest snapshot, with the storage and the response
 * time too. `cpus` is that of one client. While it is launching, the figures are zeroes. Returns
 * whether the snapshot is new since the last call. */
bool cluster_sample(struct cluster *cluster, struct snapshot *snapshot,
                    struct conditions *conditions);

/* Why it failed, or which rank was lost; empty if nothing went wrong. Raw bytes, on one line. */
const char *cluster_problem(const struct cluster *cluster);
/* All else that the launcher and the ranks have printed, or its last 4 KiB: raw bytes, in lines. */
const char *cluster_messages(const struct cluster *cluster);

#endif
