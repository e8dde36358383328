/* The work that waits, under one mutex.
 *
 * Directories form a stack, so the walk goes deep first and little waits. The rest of a large
 * listing lies beneath the subdirectories found so far, so it is read only as they are used up.
 * Slices of names are claimed before directories, in listing order.
 *
 * The stack is kept in lanes, one for each CPU, so that a directory is mostly opened where its
 * parent is still in the cache. A worker whose lane is empty takes over the older half of another.
 *
 * Each mount has its own stack. Workers go to the mount that was filled last, as they would with
 * one stack. But under a slowdown limit they spread over a few shared mounts, each of which may
 * have a bound: a server that can take only a few then does not hold up the others. */
#ifndef WALK_QUEUE_H
#define WALK_QUEUE_H

#include <dirent.h>
#include <pthread.h>

#include "walk/dir.h"

enum {
    LISTING_SIZE = 64 * 1024, /* so that an offset into it fits 16 bits */
    SHORTEST_DIRENT = 24,
    FEWEST_SLICE_NAMES = 16,
    MOST_SLICE_NAMES = 4096,
    LANES = 64, /* a bit each in `filled_lanes` */
};

/* Names that have been listed and wait to be stat'ed, in listing order. */
struct names {
    const char *listing; /* as getdents64 wrote it */
    const uint16_t *offsets;
    unsigned count;
};

static inline const struct dirent *names_at(struct names names, unsigned index)
{
    return (const void *)(names.listing + names.offsets[index]);
}

/* Removes the first names, and returns them. */
static inline struct names names_take(struct names *names, unsigned count)
{
    struct names taken = {names->listing, names->offsets, count};
    names->offsets += count;
    names->count -= count;
    return taken;
}

/* Undoes names_take, even if the remaining names have been queued since. */
static inline void names_put_back(struct names *names, unsigned count)
{
    names->offsets -= count;
    names->count += count;
}

/* A copy of some of a directory's names, which workers take from the queue a slice at a time. It
 * counts as one part of its directory, and as one user of that directory's descriptor. */
struct backlog {
    struct backlog *next;
    struct dir_node *dir;
    atomic_uint references;  /* one for the queue, and one for each slice that is out */
    atomic_uint slice_names; /* revised by each worker that times a slice */
    /* If it is a trial, the opener and how long one of its own stats took. See spreading.c. */
    const struct worker *opener;
    uint64_t opener_stat_ns;
    struct names unclaimed; /* under the queue's lock */
    _Alignas(struct dirent) char memory[];
};

/* A worker, as the queue knows it. Each waits for work on a condition variable of its own:
 * signalling a shared one can block until earlier waiters have had a CPU, which on a busy machine
 * is long. */
struct claimant {
    unsigned id;
    bool woken;
    atomic_bool evicted;      /* it must hand back its claim, since its mount has too many */
    struct mount_queue *seat; /* where that claim came from; NULL while it has none */
    struct claimant *next;
    pthread_cond_t wakeup;
};

/* Tasks in the order in which they will be claimed. */
struct chain {
    struct task *first, *last;
    unsigned count;
};

struct task_lane {
    struct task *top;
    size_t count;
    char apart[CACHE_LINE - 2 * sizeof(size_t)]; /* from the other CPUs' lanes */
};

/* One mount's part of the queue. Starts as zeroes. */
struct mount_queue {
    struct mount_queue *next; /* in `filled` */
    uint64_t filled_lanes;
    struct backlog *first_backlog, *last_backlog;
    size_t length;
    unsigned seated;         /* workers that hold a claim from it */
    atomic_uint most_seated; /* 0 for no bound */
    bool shared, set_aside;
    struct task_lane lanes[LANES];
};

struct queue {
    /* Read for every file and written only when a knob changes. */
    _Alignas(CACHE_LINE) atomic_uint allowed; /* workers from this id up must stop claiming */
    atomic_uint chunk;
    atomic_bool spreads; /* over shared mounts */
    atomic_bool bounded; /* some mount has a bound */
    bool serial;         /* one thread, so no lock */
    unsigned busy_limit; /* see descriptors.h */

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    struct mount_queue *filled;  /* those with work that is not set aside, the latest first */
    published length;            /* of those */
    unsigned busy;               /* workers that hold a claim, or results that they have not sent */
    struct claimant *starving;   /* the latest first, since its cache is the warmest */
    struct mount_queue unplaced; /* for tasks whose mount is not known yet */
};

/* Either tasks, or a slice of a backlog with a reference to it. */
struct claim {
    struct task *tasks;
    struct backlog *backlog;
    struct names slice;
};

enum claim_result {
    CLAIM_TAKEN,
    CLAIM_REFUSED,  /* the worker's id is not allowed */
    CLAIM_PASS_DONE /* nothing waits and nobody is busy; just one worker is told */
};

void queue_init(struct queue *queue, bool serial);

static inline bool queue_allows(const struct queue *queue, unsigned id)
{
    return id < atomic_load_explicit(&queue->allowed, memory_order_relaxed);
}

void chain_append(struct chain *chain, struct task *task);
/* Makes a chain of tasks that are linked already. */
struct chain chain_of(struct task *first);
/* The tasks are all on one mount. */
void queue_push(struct queue *queue, struct chain chain);
/* For tasks on any mounts, which come after all that wait. */
void queue_push_oldest(struct queue *queue, struct chain chain);
/* `names` is not empty. Returns NULL if memory runs out. */
struct backlog *backlog_create(struct dir_node *dir, struct names names, unsigned slice_names);
void queue_push_backlog(struct queue *queue, struct backlog *backlog);

/* For a busy worker: claims more if there is some, and never waits for it. */
bool queue_claim_more(struct queue *queue, struct claimant *claimant, struct claim *claim);
/* For a worker that has sent all its results: waits until there is work and claims it. The worker
 * counts as busy from a claim until its next call here, which says so with `was_busy`. */
enum claim_result queue_await(struct queue *queue, struct claimant *claimant, bool was_busy,
                              struct claim *claim);
/* Removes the older half, or all, of the directories below a root that wait to be opened and
 * counted. */
struct chain queue_take_unopened(struct queue *queue, bool all);
/* Whether nothing waits and nobody is busy. */
bool queue_is_idle(struct queue *queue);
/* Hides a mount's work from the workers, or shows it again. Some worker must stay busy in between,
 * or the pass would end. */
void queue_set_aside(struct queue *queue, struct mount_queue *mount, bool aside);
/* Takes the worker's seat if its mount is over its bound, or has one and the worker is `stuck`. */
void queue_evict(struct queue *queue, struct claimant *claimant, bool stuck);
/* Wakes the starving workers that are no longer allowed, and one that a new bound lets in. */
void queue_wake(struct queue *queue);

#endif
