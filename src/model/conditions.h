/* What a run was of, and where: all that a reader needs beside the figures. Strings are raw bytes.
 */
#ifndef MODEL_CONDITIONS_H
#define MODEL_CONDITIONS_H

#include "model/snapshot.h"

enum {
    MAX_ROOTS = 1024,
    MAX_TITLE_BYTES = 400
};

struct root {
    char path[LISTED_PATH_SIZE];
    char fs_type[NAME_SIZE]; /* empty while unknown, like the options */
    char mount_options[512];
};

struct conditions {
    char version[NAME_SIZE]; /* of the walktop that measured */
    char title[MAX_TITLE_BYTES + 1];
    char command[1024];               /* quoted for a shell; a longer one is cut */
    char directory[LISTED_PATH_SIZE]; /* in which it ran; empty if unknown */
    int64_t started_at;               /* seconds since 1970; 0 if unknown */
    char host[NAME_SIZE + 1], kernel[NAME_SIZE + 1];
    double cpus; /* what affinity and cgroup quota allow, so perhaps 0.5; 0 if unknown */
    unsigned measured;
    enum walktop_op op;
    uint64_t read_limit;
    bool serial, one_file_system, cached_sizes;
    unsigned root_count;
    struct root roots[MAX_ROOTS];
};

extern const struct field_table conditions_table;

static inline bool measured(const struct conditions *conditions, enum measured figure)
{
    return conditions->measured & figure;
}

/* Fills in the version, directory, start time, host, kernel and CPUs of this process. */
void conditions_describe_host(struct conditions *conditions);
void conditions_copy(struct conditions *to, const struct conditions *from);

/* "list", "stat" or "read"; or "unknown", for a file that had none of those. */
const char *op_name(enum walktop_op op);

#endif
