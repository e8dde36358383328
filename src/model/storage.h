/* What the kernel's counters say of the mounts that a run has met. They count every process on
 * this machine that uses the mount or its device, and not only ours. */
#ifndef MODEL_STORAGE_H
#define MODEL_STORAGE_H

#include "model/fields.h"

enum {
    MAX_MOUNTS = 64,
    MAX_OPERATIONS = 256, /* over all mounts */
};

/* Which figures a mount's counters give. Any file system's counters may be of any of these kinds.
 */
enum counter_kind {
    COUNTERS_NONE,
    COUNTERS_NFS,    /* as NFS's: requests, their time queued here and at the server, and resends */
    COUNTERS_BLOCK,  /* a disk's: requests, and their time at the device */
    COUNTERS_UNTIMED /* requests to a server, without their times */
};

/* Running totals. They are read a few times a second, so a rate is over span_ns, never over the
 * time between two frames. */
struct storage_totals {
    uint64_t span_ns;    /* the time that they cover; 0 without counters */
    uint64_t requests;   /* answered */
    uint64_t queue_ns;   /* NFS: before a request was sent. A disk's counters have no such figure */
    uint64_t service_ns; /* from then until its answer */
    uint64_t retransmits;
    uint64_t allowance_ns; /* how long the cgroup's limit takes to allow the reads that it made */
    unsigned kinds;        /* 1 << counter_kind, for each that is in the sums */
};

/* Each has its own setting for the size of sunrpc's slot table. */
enum rpc_transport {
    RPC_TCP,
    RPC_UDP,
    RPC_RDMA
};

struct mount_storage {
    unsigned key;    /* as in struct mount; 0 if that is not known */
    char point[512]; /* a longer one keeps its end, behind "..." */
    char fs_type[64];
    char source[128]; /* the server and its export, or the device */
    enum counter_kind counters;
    bool repeats; /* an earlier mount has the same counters, as with a bind mount */
    struct storage_totals totals;
    struct storage_totals recent; /* of the last few seconds */

    /* The client's limits. One of 0 is none, or is not known. */
    bool sessions; /* NFS 4.1 on: slot_limit is max_session_slots, not sunrpc's table size */
    enum rpc_transport transport;
    unsigned connections, slot_limit;
    unsigned most_in_flight; /* requests at the server, in the run's busiest seconds */

    /* The cgroup's limit on reading from a block device. */
    uint64_t reads_per_s_limit, bytes_per_s_limit;
};

/* One kind of request on one mount: GETATTR or LOOKUP, or a disk's read or write. */
struct storage_operation {
    unsigned mount; /* index in storage.mounts */
    char name[24];
    uint64_t requests, queue_ns, service_ns;
};

struct storage {
    unsigned mount_count;     /* in the order met */
    unsigned unlisted_count;  /* met, but beyond MAX_MOUNTS */
    unsigned operation_count; /* by mount, and then most requests first; none with no requests */
    struct mount_storage mounts[MAX_MOUNTS];
    struct storage_operation operations[MAX_OPERATIONS];
};

extern const struct field_table storage_totals_table, mount_storage_table, storage_operation_table,
    storage_table;

/* Puts the operations in their order. */
void storage_sort_operations(struct storage *storage);

/* Adds one client to the sum of a job, which starts as zeroes. Mounts go by their point and type.
 * Requests and their times are summed; limits and their use stay those of one client. Ranks on one
 * host read the same counters, so after the first, `host_seen` takes only mounts that are new. */
void storage_merge(struct storage *sum, struct storage_totals *sum_totals,
                   const struct storage *client, const struct storage_totals *totals,
                   bool host_seen);

/* Each is NAN where there is nothing to divide by, or the counters lack the figure. */
double storage_request_rate(const struct storage_totals *totals);
double storage_request_ns(const struct storage_totals *totals); /* the mean, with the queue */
double storage_service_ns(const struct storage_totals *totals); /* the mean, without it */
double storage_queued_ns(const struct storage_totals *totals);
double storage_retransmits(const struct storage_totals *totals);
double storage_queue_share(const struct storage_totals *totals); /* of a request's time */
double storage_in_flight(const struct storage_totals *totals);   /* at the server, on average */
double storage_queued(const struct storage_totals *totals);      /* in this client, on average */
double storage_allowance_share(const struct storage_totals *totals);

/* NULL if the key is 0, or is of none that is listed. */
const struct mount_storage *storage_find_mount(const struct storage *storage, unsigned key);

#endif
