/* The format is that of fs/nfs/super.c, net/sunrpc/stats.c and xprtsock.c. Kernels add columns at
 * the end, so extra ones are ignored. */
#include <libmount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/kernel_files.h"
#include "base/text.h"
#include "storage/counters.h"

enum nfs_column {
    NFS_REQUESTS,
    NFS_TRANSMISSIONS,
    NFS_QUEUE_MS = 5,
    NFS_ROUND_TRIP_MS,
    NFS_COLUMNS = 8 /* a ninth, of errors, came with Linux 5.3 */
};

/* After "xprt: tcp". UDP lacks three columns before these, and RDMA has others for `pending`. */
enum transport_column {
    TRANSPORT_SENDS = 5,
    TRANSPORT_PENDING = 12,
    TRANSPORT_COLUMNS
};

/* What follows the blanks and then the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return text_after(counters_skip_blanks(text), prefix);
}

static void read_operation(const char *line, struct kernel_counters *counters)
{
    const char *name = counters_skip_blanks(line), *rest = after(name + strcspn(name, ":\n"), ":");
    uint64_t column[NFS_COLUMNS];
    if (!rest || counters_read_columns(&rest, column, NFS_COLUMNS) < NFS_COLUMNS)
        return;
    counters_add_operation(counters, name, column[NFS_REQUESTS], column[NFS_QUEUE_MS],
                           column[NFS_ROUND_TRIP_MS]);
    counters->retransmits += minus(column[NFS_TRANSMISSIONS], column[NFS_REQUESTS]);
}

static void read_transport(const char *text, struct kernel_counters *counters)
{
    counters->connections++;
    counters->transport = after(text, "rdma ") ? RPC_RDMA : after(text, "udp ") ? RPC_UDP : RPC_TCP;
    uint64_t column[TRANSPORT_COLUMNS];
    if ((text = after(text, "tcp ")) &&
        counters_read_columns(&text, column, TRANSPORT_COLUMNS) == TRANSPORT_COLUMNS) {
        counters->sends += column[TRANSPORT_SENDS];
        counters->pending_sum += column[TRANSPORT_PENDING];
    }
}

/* Returns the line after the mount's heading, or NULL. The file has no mount ids, but lists mounts
 * in the order of the mount table. */
static const char *find_mount(const char *text, const struct mount *mount)
{
    char *point = mnt_mangle(mount->point), *heading = NULL;
    if (point && asprintf(&heading, " mounted on %s with fstype %s ", point, mount->fs_type) < 0)
        heading = NULL;
    const char *found = heading ? text : NULL;
    for (unsigned i = 0; found && i <= mount->twins_before; i++)
        if ((found = strstr(found, heading)))
            found = counters_next_line(found);
    free(heading);
    free(point);
    return found;
}

static void parse(const char *mountstats, const struct mount *mount,
                  struct kernel_counters *counters)
{
    const char *line = find_mount(mountstats, mount), *rest;
    /* A mount's own lines are indented. */
    for (bool in_operations = false; line && (*line == '\t' || *line == ' ');
         line = counters_next_line(line)) {
        if (in_operations)
            read_operation(line, counters);
        else if ((rest = after(line, "xprt:")))
            read_transport(rest, counters);
        else if ((rest = after(line, "nfsv4:")))
            counters->sessions =
                memmem(rest, strcspn(rest, "\n"), ",sessions", strlen(",sessions"));
        else
            in_operations = after(line, "per-op statistics");
    }
}

static uint64_t read_slot_limit(const char *root, const struct kernel_counters *counters)
{
    static const char *const table_sizes[] = {
        [RPC_TCP] = "/proc/sys/sunrpc/tcp_max_slot_table_entries",
        [RPC_UDP] = "/proc/sys/sunrpc/udp_slot_table_entries",
        [RPC_RDMA] = "/proc/sys/sunrpc/rdma_slot_table_entries"};
    struct buffer scratch = {0};
    uint64_t limit = leading_number(
        kernel_file_read(&scratch, "%s%s", root,
                         counters->sessions ? "/sys/module/nfs/parameters/max_session_slots"
                                            : table_sizes[counters->transport]));
    buffer_free(&scratch);
    /* A session's slots are shared by its connections; sunrpc has a table for each. */
    return counters->sessions ? limit : limit * counters->connections;
}

const struct counter_reader nfs_counters = {"nfs", COUNTERS_NFS, "mountstats", parse,
                                            .read_slot_limit = read_slot_limit};
