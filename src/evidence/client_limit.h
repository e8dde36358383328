/* What the storage's counters prove: whether requests wait on this machine rather than at the
 * server, and whose requests they are. Without counters they prove nothing. */
#ifndef EVIDENCE_CLIENT_LIMIT_H
#define EVIDENCE_CLIENT_LIMIT_H

#include "model/period.h"
#include "storage/fs_kinds.h"

#define COUNTED_NS (NS_PER_S / 2) /* the least that the counters are judged on */

struct client_limit {
    const struct mount_storage *mount; /* where it binds; NULL if there is no such limit */
    bool cgroup;                       /* it is the cgroup's, and the rest means nothing */
    enum client_queue queue;
    double in_flight, queue_share;
};

/* For a period in which workers waited on storage. `cgroup_used_up` is as in struct run. */
struct client_limit client_limit_of(const struct storage *storage, const struct period *period,
                                    bool cgroup_used_up);

/* Whether the counters show far more requests than our own waits can explain. */
bool requests_are_mostly_others(const struct period *period);

#endif
