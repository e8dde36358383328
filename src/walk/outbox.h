/* Collects what one worker observes, and sends it on in batches. Without a sink, an ordinary file
 * costs three additions here and nothing in the batch. If memory runs out, the walk is failed. */
#ifndef WALK_OUTBOX_H
#define WALK_OUTBOX_H

#include "walk/state.h"

enum {
    /* In place of an errno: a directory above the entry is no longer where the walk left it. It may
     * have been moved, so the entry cannot be said to have vanished. It is reported as ENOENT. */
    LOST_TRACK = 4096
};

struct outbox {
    struct walktop_walk *walk;
    struct buffer records;
    size_t used;
    struct counts_record counts;
    struct cost cost;      /* of the directory since outbox_enter, with every link's size */
    uint64_t linked_bytes; /* of those bytes, the hard links', which the merger counts once */
    struct dir_node *dir;
    struct dir_finisher finisher;
    bool in_rescue; /* another thread is using it: see outbox_rescue */
    bool dir_sent;  /* this batch has a RECORD_DIR for it */
    /* The reason of the worker's blocking guard, which a send suspends; unattributed for none. */
    enum walktop_reason guard;
    uint64_t sent_at_ns, progress_at_ns; /* on the profiler's clock */
    uint64_t not_work_ns; /* all time spent sending or held, which is no directory's work */
};

bool outbox_init(struct outbox *outbox, struct walktop_walk *walk);
void outbox_destroy(struct outbox *outbox);

/* Replaces the worker's blocking guard; with unattributed, by none. */
void outbox_guard(struct outbox *outbox, enum walktop_reason reason);

/* Names from here on are in `dir`, and the empty name is `dir` itself. */
void outbox_enter(struct outbox *outbox, struct dir_node *dir);
/* Adds what was counted since outbox_enter to the directory's total, and returns it. */
struct cost outbox_leave(struct outbox *outbox);
/* `status` is NULL if the entry was not stat'ed. */
void outbox_add_entry(struct outbox *outbox, const char *name, unsigned char type,
                      const struct stat *status);
/* ENOENT counts as vanished, and any other errno or LOST_TRACK as an error. */
void outbox_add_failure(struct outbox *outbox, const char *name, int error);
void outbox_add_slow_dir(struct outbox *outbox, const struct dir_node *dir, struct cost cost);
/* Reports the totals so far of the directory and its ancestors, for those that are heavy. */
void outbox_add_progress(struct outbox *outbox);

/* Sends all records, and drops its references to directories so that they can finish. */
void outbox_flush(struct outbox *outbox);
/* For another thread, while the worker is stuck in a call: charges `stuck_ns` more of that call to
 * the worker's directory, and sends its records without waiting for room. */
void outbox_rescue(struct outbox *outbox, uint64_t stuck_ns);
/* Sends if the figures on screen would otherwise lag. */
void outbox_send_if_due(struct outbox *outbox, uint64_t now_ns);
void outbox_end_pass(struct outbox *outbox);

#endif
