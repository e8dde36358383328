/* What walktop tells the ranks, or a run that it has attached to. Both ends are the same version,
 * which is checked first. */
#ifndef CLUSTER_ORDERS_H
#define CLUSTER_ORDERS_H

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "model/conditions.h"

/* How a line begins in which a rank says what is wrong. */
#define RANK_COMPLAINT "walktop-rank: "
#define RANK_GIVES_UP "gives up on a silent rank"

/* A rank that is silent for the first of these is shown as lost, and after the second the job ends.
 * A rank that has heard nothing for the third pauses, since nobody keeps it within the limits. */
#define MISSING_NS (2 * NS_PER_S)
#define GIVE_UP_NS (30 * NS_PER_S)
#define UNGUIDED_NS (5 * NS_PER_S)

/* The version and the size of a snapshot, such as "1.1.0/1700000": the argument of every rank. */
struct build_name {
    char text[48];
};

static inline struct build_name cluster_build_name(void)
{
    struct build_name name = {0};
    snprintf(name.text, sizeof name.text, "%s/%zu", walktop_version(), sizeof(struct snapshot));
    return name;
}

struct cluster_job {
    unsigned flags; /* for walktop_walk_create */
    enum walktop_op op;
    uint64_t read_limit;
    unsigned root_count, exclude_count;
    const char *const *roots, *const *excludes;
    const char *folder; /* where the relative roots start, or NULL if there are none */
};

enum order_kind {
    ORDER_FOLDER, /* this and the next two are a string with its NUL */
    ORDER_ROOT,
    ORDER_EXCLUDE,
    ORDER_KNOBS, /* struct numbered_knobs */
    ORDER_START, /* struct start_order */
    ORDER_STOP,
    ORDER_HEARTBEAT, /* twice a second, from the first snapshot that walktop gets */
    /* A run that is attached to takes that one and these. */
    ORDER_HELLO, /* struct build_name */
    ORDER_TURN   /* struct turn */
};

/* Followed by `size` bytes. */
struct order_head {
    enum order_kind kind;
    unsigned size;
};

/* Returns false if there is no whole order. */
static inline bool order_peek(const struct byte_queue *orders, struct order_head *head)
{
    if (orders->length < sizeof *head)
        return false;
    memcpy(head, orders->buffer.bytes, sizeof *head);
    return orders->length - sizeof *head >= head->size;
}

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
