/* The parts of a walk, for the files in this folder. */
#ifndef WALK_WALK_H
#define WALK_WALK_H

#include "base/common.h"
#include "probe/profiler.h"
#include "walk/channel.h"
#include "walk/descriptors.h"
#include "walk/excludes.h"
#include "walk/merger.h"
#include "walk/pool.h"
#include "walk/queue.h"
#include "walk/roots.h"

struct walktop_walk {
    /* Fixed at the start. */
    void *memory; /* that this lies in */
    struct walktop_profiler *profiler;
    struct {
        int scan, send, merge, list, stat, read;
    } operators;
    int chunk_loop;
    enum walktop_op op;
    uint64_t read_limit;
    bool one_file_system;
    uid_t user;
    struct excludes excludes;
    int over_event;

    atomic_uint references; /* the owner's, and one for each detached thread */
    atomic_bool started, looping, complete, over;
    atomic_int error;
    published over_at_ns;
    published changed_at_ns, changed_at_entries; /* the latest turn of a knob */

    struct task begin_pass;
    struct queue queue;
    struct descriptors descriptors;
    struct channel channel;
    struct pool pool;
    struct roots roots;
    struct merger merger;
};

/* Whether the walk may ask for the file's access time to be left alone. */
static inline bool walk_owns(const struct walktop_walk *walk, const struct stat *status)
{
    return walk->user == 0 || status->st_uid == walk->user;
}

void walk_release(struct walktop_walk *walk);
/* Ends the walk with a negative errno. The first one is kept. */
void walk_fail(struct walktop_walk *walk, int error);
/* Says that the figures are final. */
void walk_conclude(struct walktop_walk *walk);

/* ---- delivery.c: from the workers' outboxes to the merger, and from one pass to the next ---- */

void delivery_send(struct walktop_walk *walk, const char *records, size_t size);
/* The merger's thread; its argument is the walk. */
void *delivery_run_merger(void *argument);
/* For the thread that merges, before its first batch and after its last. */
void delivery_begin_pass(struct walktop_walk *walk);
void delivery_finish(struct walktop_walk *walk);

#endif
