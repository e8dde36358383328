/* All that is particular to a kind of file system, in one table. A kind is found from a mount's
 * type and source alone. A recording has both, so a replay finds the same row as the live run.
 * Safe from any thread. */
#ifndef STORAGE_FS_KINDS_H
#define STORAGE_FS_KINDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct counter_reader;

#define CEPH_ENTRIES "ceph.dir.rentries"

/* The cheap request that reaches the server which a walk loads, and so gives its response time. */
enum timed_request {
    TIMED_REQUEST_NONE,
    TIMED_REQUEST_STATFS,
    TIMED_REQUEST_FORCED_STATX,
    TIMED_REQUEST_CEPH_ENTRIES /* ceph-fuse answers the other two by itself */
};

/* Where requests can queue on the client while the server has room for more. */
enum client_queue {
    CLIENT_QUEUE_SLOTS,         /* the client's own limit on requests in flight */
    CLIENT_QUEUE_SESSION_SLOTS, /* that limit, on a mount that has `sessions` */
    CLIENT_QUEUE_UDP_SLOTS,     /* that limit, on one that has none and goes over UDP */
    CLIENT_QUEUE_RDMA_SLOTS,    /* or over RDMA */
    CLIENT_QUEUE_SERVER_GRANT,  /* the server allows this client fewer than it allows itself */
    CLIENT_QUEUE_CONNECTION,    /* requests wait to be sent, with slots to spare */
    CLIENT_QUEUE_COUNT
};

/* Zeroes where the kind has no such queue. */
struct client_queue_facts {
    const char *setting;  /* what the limit is called on screen */
    unsigned usual_limit; /* its default, for a limit that walktop cannot read; else 0 */
    const char *remedy;   /* how to lift it: a sentence, in ASCII */
};

/* How a walk should list and stat there. docs/file-systems.md gives the reasons. */
struct listing_rules {
    bool marks_last_entry; /* so the call that would only find the end can be saved */
    bool watches_stats;    /* it sends attributes with the names while it sees them used, */
    const char *no_attributes_option; /* unless it is mounted with this option */
    bool follows_opener;              /* it fetches attributes ahead for the thread that opened */
    bool has_daemon;    /* a local process answers, so a call can block without reaching a server */
    bool counts_inodes; /* statfs counts exactly the inodes that a walk from its top would find */
    /* A directory's extended attribute that counts it and all below it, in decimal. */
    const char *entries_attribute;
};

struct fs_kind {
    const char *types;         /* with commas between. "fuse" also takes any "fuse.SUBTYPE" */
    const char *source_prefix; /* if set, the mount's source must begin with it too */
    uint32_t magics[2];        /* its values of statfs's f_type, where they are needed */

    bool shared;     /* a network, cluster or FUSE file system, which others probably use too */
    bool own_inodes; /* each client may make up its own inode numbers, */
    const char *server_inodes_option; /* unless it is mounted with this option */
    bool private_links;               /* where a link leads depends on who reads it */
    enum timed_request timed_request;
    const struct counter_reader *counters; /* NULL for those of the disk beneath, if it has one */
    struct client_queue_facts client_queues[CLIENT_QUEUE_COUNT];
    struct listing_rules listing;
};

extern const struct fs_kind fs_kinds[];
extern const size_t fs_kind_count;

/* Neither returns NULL: a kind that is not in the table gets a row of zeroes, that of a local disk.
 * A magic number cannot tell FUSE servers apart, and gives the row for any of them. */
const struct fs_kind *fs_kind_of(const char *type, const char *source);
const struct fs_kind *fs_kind_of_magic(uint32_t magic);

#endif
