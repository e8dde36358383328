/* What walktop tells the ranks. Both ends are the same version, which is checked first. */
#ifndef CLUSTER_ORDERS_H
#define CLUSTER_ORDERS_H

#include <stdio.h>

#include "base/buffer.h"
#include "model/conditions.h"

/* How a line begins in which a rank says what is wrong. */
#define RANK_COMPLAINT "walktop-rank: "

/* The version and the size of a snapshot, such as "1.1.0/1700000": the argument of every rank. */
struct build_name {
    char text[48];
};

static inline struct build_name cluster_build_name(void)
{
    struct build_name name;
    snprintf(name.text, sizeof name.text, "%s/%zu", walktop_version(), sizeof(struct snapshot));
    return name;
}

struct cluster_job {
    unsigned flags; /* for walktop_walk_create */
    enum walktop_op op;
    uint64_t read_limit;
    unsigned root_count, exclude_count;
    const char *const *roots, *const *excludes;
};

enum order_kind {
    ORDER_FOLDER, /* this and the next two are a string with its NUL */
    ORDER_ROOT,
    ORDER_EXCLUDE,
    ORDER_KNOBS, /* struct numbered_knobs */
    ORDER_START, /* struct start_order */
    ORDER_STOP
};

/* Followed by `size` bytes. */
struct order_head {
    enum order_kind kind;
    unsigned size;
};

struct numbered_knobs {
    uint64_t serial; /* comes back in frame.orders, once the ranks have obeyed */
    struct knob_values knobs;
};

struct start_order {
    unsigned flags;
    enum walktop_op op;
    uint64_t read_limit;
};

#endif
