/* The kernel's counters of the requests on one mount, and how a kind of file system supplies them:
 * one file defines a counter_reader, and the kind's row in fs_kinds.c points to it. */
#ifndef STORAGE_COUNTERS_H
#define STORAGE_COUNTERS_H

#include "model/storage.h"
#include "storage/mounts.h"

enum {
    MAX_COUNTED_OPERATIONS = 96 /* NFS 4.2 has about 70 */
};

/* Totals since the mount or the device appeared. What the kernel does not count stays 0. */
struct kernel_counters {
    unsigned operation_count;
    struct storage_operation operations[MAX_COUNTED_OPERATIONS]; /* in the same order each time */
    uint64_t retransmits;

    /* Summed over the connections to the server. */
    bool sessions;
    enum rpc_transport transport;
    unsigned connections;
    uint64_t sends;
    uint64_t pending_sum; /* at each send, the requests on that connection that had no answer yet */
};

struct counter_reader {
    const char *name;       /* the report's word for them, in storage[].counters */
    enum counter_kind kind; /* which figures they give */
    /* The one file that has the counters of all such mounts. A relative path is in the folder that
     * /proc has for the process. */
    const char *file;
    /* Adds the mount's counters from that file's text. Adds nothing if the text lacks them. */
    void (*parse)(const char *text, const struct mount *mount, struct kernel_counters *counters);
    /* Optional: reads the client's limit on requests in flight, or returns 0. /proc and /sys are
     * under `root`. */
    uint64_t (*read_slot_limit)(const char *root, const struct kernel_counters *counters);
    /* Optional: whether two such mounts have the same counters, though their devices differ. */
    bool (*counts_together)(const struct mount *a, const struct mount *b);
};

/* For every kind that names no reader of its own. */
extern const struct counter_reader disk_counters;

/* ---- For the readers ---- */

/* The name ends at a colon, if it has one. */
void counters_add_operation(struct kernel_counters *counters, const char *name, uint64_t requests,
                            uint64_t queue_ms, uint64_t service_ms);

/* The start of the next line, or the end of the text. */
const char *counters_next_line(const char *line);
const char *counters_skip_blanks(const char *text);
/* Reads up to `most` numbers from the rest of a line, and returns how many there were. */
size_t counters_read_columns(const char **text, uint64_t *columns, size_t most);

#endif
