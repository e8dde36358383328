#include "evidence/client_limit.h"

#include <math.h>

#include "base/format.h"

/* Sending a request takes some tens of microseconds, which count as queue time and are a large
 * share of a fast server's answer. Without sessions there is as a rule no slot to run out of, and a
 * busy CPU alone makes a short queue. */
#define SENDING_NS (100.0 * NS_PER_US)
#define QUEUE_SHARE_WITH_SESSIONS 0.05
#define QUEUE_SHARE_WITHOUT 0.3
/* A slot is taken a little before a request is sent, and kept a little after its answer. */
#define SLOTS_FULL 0.8

/* Of the mounts with such counters, the one with the most of the figure that tells of the limit. */
static const struct mount_storage *most_limited(const struct storage *storage,
                                                enum counter_kind kind)
{
    const struct mount_storage *found = NULL;
    uint64_t most_ns = 0;
    for (unsigned i = 0; i < storage->mount_count; i++) {
        const struct mount_storage *mount = &storage->mounts[i];
        uint64_t ns = kind == COUNTERS_NFS ? mount->totals.queue_ns : mount->totals.allowance_ns;
        if (mount->counters == kind && ns > most_ns) {
            most_ns = ns;
            found = mount;
        }
    }
    return found;
}

static struct client_limit queue_on(const struct mount_storage *mount,
                                    const struct storage_totals *totals)
{
    /* RDMA does not count the requests that a send finds in flight. */
    double in_flight = mount->most_in_flight ? mount->most_in_flight : storage_in_flight(totals);
    /* A setting that is exceeded was changed after the mount, and is not the one in force. */
    bool full =
        in_flight >= SLOTS_FULL * mount->slot_limit && in_flight <= mount->slot_limit / SLOTS_FULL;
    double least_share = mount->sessions || full ? QUEUE_SHARE_WITH_SESSIONS : QUEUE_SHARE_WITHOUT;
    bool queues = storage_queued(totals) >= 1 && storage_queue_share(totals) >= least_share &&
                  (full || ratio(totals->queue_ns, totals->requests) >= SENDING_NS);
    static const enum client_queue slots[] = {[RPC_TCP] = CLIENT_QUEUE_SLOTS,
                                              [RPC_UDP] = CLIENT_QUEUE_UDP_SLOTS,
                                              [RPC_RDMA] = CLIENT_QUEUE_RDMA_SLOTS};
    enum client_queue queue = full ? slots[mount->transport] : CLIENT_QUEUE_CONNECTION;
    if (mount->sessions)
        queue = full ? CLIENT_QUEUE_SESSION_SLOTS : CLIENT_QUEUE_SERVER_GRANT;
    return (struct client_limit){queues ? mount : NULL, false, queue, in_flight,
                                 storage_queue_share(totals)};
}

struct client_limit client_limit_of(const struct storage *storage, const struct period *period,
                                    bool cgroup_used_up)
{
    const struct mount_storage *disk = most_limited(storage, COUNTERS_BLOCK);
    if (disk && cgroup_used_up)
        return (struct client_limit){disk, .cgroup = true};
    const struct mount_storage *nfs = most_limited(storage, COUNTERS_NFS);
    return nfs && period->storage.span_ns >= COUNTED_NS ? queue_on(nfs, &period->storage)
                                                        : (struct client_limit){0};
}

/* An NFS request for metadata is waited for, so ours are fewer than our waits. A disk reads ahead,
 * up to 32 blocks of inodes at a wait, but not more blocks than there were calls. Contents are read
 * ahead and written behind without any such bound. */
bool requests_are_mostly_others(const struct period *period)
{
    const uint64_t *parks = period->sum.park_ns;
    uint64_t contents_ns = parks[WALKTOP_REASON_STORAGE_READ] +
                           parks[WALKTOP_REASON_STORAGE_WRITE] + parks[WALKTOP_REASON_STORAGE_SYNC];
    if (contents_ns > parks[WALKTOP_REASON_STORAGE_METADATA] / 20 || !period->sum.waits)
        return false;
    double waits = (double)period->sum.waits, ours = waits;
    if (period->storage.kinds & 1U << COUNTERS_BLOCK)
        ours = period->sum.calls ? fmax(waits, fmin(32 * waits, (double)period->sum.calls))
                                 : 32 * waits;
    ours += (double)period->response.requests;
    return period->storage.requests >= 100 &&
           storage_request_rate(&period->storage) >
               2.5 * ours / (double)period->duration_ns * NS_PER_S;
}
