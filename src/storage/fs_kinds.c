#include "storage/fs_kinds.h"

#include <linux/magic.h>
#include <string.h>

#include "base/text.h"
#include "storage/counters.h"

extern const struct counter_reader cifs_counters, nfs_counters;

/* Both level off at 10 workers, which is how many threads libfuse starts at most by default. */
#define LIBFUSE_THREADS                              \
    {                                                \
        "FUSE threads", 10, "More clients may help." \
    }

/* The mounts of one server share a connection, which keeps the setting that it was made with. */
#define RAISE_FOR_NFS(setting) \
    "Raise " setting ", unmount all of this server's mounts, and mount again."

/* The first row that matches a mount is its kind. */
const struct fs_kind fs_kinds[] = {
    {"nfs,nfs4", .magics = {NFS_SUPER_MAGIC}, .shared = true, .timed_request = TIMED_REQUEST_STATFS,
     .counters = &nfs_counters,
     .client_queues =
         {[CLIENT_QUEUE_SLOTS] = {"RPC slots", 0,
                                  RAISE_FOR_NFS("sunrpc.tcp_max_slot_table_entries")},
          [CLIENT_QUEUE_SESSION_SLOTS] = {"max_session_slots", 0,
                                          RAISE_FOR_NFS("nfs.max_session_slots")},
          [CLIENT_QUEUE_UDP_SLOTS] = {.remedy = RAISE_FOR_NFS("sunrpc.udp_slot_table_entries")},
          [CLIENT_QUEUE_RDMA_SLOTS] = {.remedy = RAISE_FOR_NFS("sunrpc.rdma_slot_table_entries")},
          [CLIENT_QUEUE_SERVER_GRANT] = {.remedy = "It can help to let each client send the server "
                                                   "more at once, or to add clients."},
          [CLIENT_QUEUE_CONNECTION] =
              {.remedy = "More connections (nconnect) or more clients may help."}},
     .listing = {.watches_stats = true, .no_attributes_option = "nordirplus"}},
    {"cifs,smb3", .magics = {0xff534d42, 0xfe534d42}, .shared = true, .own_inodes = true,
     .server_inodes_option = "serverino", .timed_request = TIMED_REQUEST_STATFS,
     .counters = &cifs_counters},
    /* Its statfs goes to the monitors, which a walk does not load. */
    {"ceph", .magics = {0x00c36400}, .shared = true, .timed_request = TIMED_REQUEST_FORCED_STATX,
     .listing = {.entries_attribute = CEPH_ENTRIES}},
    {"9p", .magics = {V9FS_MAGIC}, .shared = true, .timed_request = TIMED_REQUEST_STATFS},
    {"virtiofs", .shared = true, .own_inodes = true, .timed_request = TIMED_REQUEST_FORCED_STATX},

    /* MooseFS, sshfs, CephFS, and then any other FUSE server. An unknown one may add up its whole
     * store for a statfs, and not even a killed process can end before FUSE has answered it. */
    {"fuse", .source_prefix = "mfs#", .shared = true, .own_inodes = true,
     .timed_request = TIMED_REQUEST_STATFS,
     .client_queues = {[CLIENT_QUEUE_SLOTS] = LIBFUSE_THREADS}, .listing = {.has_daemon = true}},
    {"fuse.sshfs", .shared = true, .own_inodes = true, .timed_request = TIMED_REQUEST_STATFS,
     .client_queues = {[CLIENT_QUEUE_SLOTS] = LIBFUSE_THREADS}, .listing = {.has_daemon = true}},
    {"fuse.ceph-fuse", .shared = true, .own_inodes = true,
     .timed_request = TIMED_REQUEST_CEPH_ENTRIES,
     .listing = {.entries_attribute = CEPH_ENTRIES, .has_daemon = true}},
    {"fuse,fuseblk", .magics = {0x65735546}, .shared = true, .own_inodes = true,
     .timed_request = TIMED_REQUEST_FORCED_STATX, .listing = {.has_daemon = true}},

    /* The parallel file systems answer statfs from a cache, or ask every server. */
    {"lustre", .magics = {0x0bd00bd0}, .shared = true,
     .client_queues = {[CLIENT_QUEUE_SLOTS] = {"max_rpcs_in_flight", 8,
                                               "Raise mdc.*.max_rpcs_in_flight with lctl."}},
     .listing = {.follows_opener = true}},
    {"gpfs", .magics = {0x47504653}, .shared = true},
    {"beegfs", .magics = {0x19830326}, .shared = true},
    {"afs,coda,gfs2,ocfs2,panfs,pvfs2,wekafs", .shared = true},

    /* Of the local ones, btrfs is left out because it counts no inodes. */
    {"ext3,ext4", .listing = {.marks_last_entry = true, .counts_inodes = true}},
    {"ext2,xfs,f2fs,tmpfs", .listing = {.counts_inodes = true}},
    {"proc", .private_links = true},
};
const size_t fs_kind_count = COUNT_OF(fs_kinds);

static const struct fs_kind unlisted_kind;

static bool matches(const struct fs_kind *kind, const char *type, const char *source)
{
    if (kind->source_prefix && !text_after(source, kind->source_prefix))
        return false;
    return text_lists(kind->types, type, strlen(type)) ||
           text_lists(kind->types, type, strcspn(type, "."));
}

const struct fs_kind *fs_kind_of(const char *type, const char *source)
{
    for (size_t i = 0; i < fs_kind_count; i++)
        if (matches(&fs_kinds[i], type, source))
            return &fs_kinds[i];
    return &unlisted_kind;
}

const struct fs_kind *fs_kind_of_magic(uint32_t magic)
{
    for (size_t i = 0; magic && i < fs_kind_count; i++)
        if (fs_kinds[i].magics[0] == magic || fs_kinds[i].magics[1] == magic)
            return &fs_kinds[i];
    return &unlisted_kind;
}
