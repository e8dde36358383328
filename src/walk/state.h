/* The state that a walk's threads share. Each file in this folder calls only those below it:
 *
 *   walk.c        the public functions that make, start and end a walk
 *   steered.c     those that turn its knobs, and the poller for `auto` and the slowdown limit
 *   monitor.c     what only walktop itself does with a walk
 *   sharing.c     gives directories to other walks of the same tree, and takes theirs
 *   pool.c        the threads: workers claim, scan and send; a conductor starts and wakes them
 *   rescue.c      takes over the work of a worker that is stuck, and has it replaced
 *   scanner.c     does the work that a worker has claimed
 *   inspection.c  stats the roots at the start of a pass
 *   opening.c     opens a directory, and decides whether it is walked
 *   listing.c     lists a directory
 *   files.c       stats and reads the listed names, or spreads them over the workers
 *   spreading.c   decides whether a directory should stay with the worker that opened it
 *   visit.c       books a worker's time in a directory, and queues what it found there
 *   calls.c       makes one file-system call, within reach of a rescue
 *   permits.c     holds a worker to the rate cap
 *   outbox.c      packs what one worker sees into batches of records
 *   delivery.c    takes batches to the merger, and begins the next pass
 *   the others    the parts of the state, which know nothing of the whole
 *
 * Mutexes and condition variables are never destroyed: on Linux they own nothing. */
#ifndef WALK_STATE_H
#define WALK_STATE_H

#include "probe/profiler.h"
#include "walk/descriptors.h"
#include "walk/excludes.h"
#include "walk/merger.h"
#include "walk/met_mounts.h"
#include "walk/pace.h"
#include "walk/queue.h"
#include "walk/roots.h"

/* Batches on their way from the workers to the merger. */
struct channel {
    pthread_mutex_t lock;
    pthread_cond_t filled, drained;
    struct record_batch *first, *last;
    size_t size;
    bool closed;
    atomic_uint unmerged; /* batches whose records the findings do not show yet */
};

struct worker_pool {
    atomic_uint wanted;
    atomic_uint thread_limit; /* how many were started, if the system has refused one more */
    atomic_bool paused, ending;
    atomic_uint running; /* worker threads that have not exited yet */
    struct bell changed;
    pthread_t merger;
    atomic_uint started;  /* how many of `workers` there are */
    atomic_uint released; /* how many of those may begin */

    pthread_mutex_t rescue_lock; /* see rescue.c */
    atomic_uint substitutes;
    atomic_bool too_many_stuck;
    unsigned false_alarms;
    uint64_t usual_call_ns; /* of the last few that the conductor saw end */
    struct worker *workers[MAX_WORKERS];
};

/* See sharing.h. All zeroes in a walk that is not shared. */
struct walk_sharing {
    struct outbox *outbox; /* of the thread that gives and takes */
    bool leaves_roots;     /* another walk walks the roots, and this one only inspects them */
    link_judge *judge;
    void *context;
    atomic_bool roots_inspected;
};

/* For steered.c. The program steers its walk from the event loop, and so has no poller. */
struct walk_steering {
    pthread_mutex_t lock; /* for the setters, and all below but the last */
    bool begun;           /* the walk has started, and so must a new poller */
    bool chunk_given;
    struct poller *poller; /* NULL until `auto` or a slowdown limit is asked for */
    struct sensors *sensors;
    pthread_mutex_t findings_lock; /* they have one reader, which the poller and a waiter share */
};

struct walktop_walk {
    /* Fixed at the start. */
    void *memory; /* the allocation that holds this struct */
    struct walktop_profiler *profiler;
    struct {
        int scan, send, merge, list, stat, read;
    } operators;
    int chunk_loop;
    enum walktop_op op;
    uint64_t read_limit;
    enum freshness freshness;
    bool one_file_system, stays_in_directory;
    uid_t user;
    struct excludes excludes;
    int over_event;

    atomic_uint references; /* the owner's, and one for each detached thread */
    atomic_bool started, looping;
    atomic_bool complete, over; /* the last pass reached its end; the figures are final */
    published passes_begun;
    atomic_int error;
    published over_at_ns;
    published changed_at_ns, changed_at_entries; /* when a knob last changed */

    /* What the user should know. */
    published inodes_in_use;
    atomic_bool touched_access_times, met_snapshots, lost_track;
    _Atomic(const char *) snapshots_path; /* points into snapshots_text once that is written */
    char snapshots_text[LISTED_PATH_SIZE];

    struct task inspect_roots;
    struct walk_sharing sharing;
    struct walk_steering steered;
    struct pace pace;
    struct met_mounts mounts;
    struct queue queue;
    struct descriptors descriptors;
    struct channel channel;
    struct worker_pool pool;
    struct roots roots;
    struct merger merger;
};

/* Whether the walk may ask for the file's access time to be left alone. */
static inline bool walk_owns(const struct walktop_walk *walk, const struct stat *status)
{
    return walk->user == 0 || status->st_uid == walk->user;
}

/* Workers from this id up are retired. */
static inline unsigned pool_size(const struct worker_pool *pool)
{
    return (unsigned)min_u64(pool->wanted + pool->substitutes, MAX_WORKERS);
}

static inline unsigned pool_allowed(const struct worker_pool *pool)
{
    return pool->paused || pool->ending ? 0 : pool_size(pool);
}

/* Acts on a change of the pool's size, `paused` or `ending`. Never blocks. */
static inline void walk_update(struct walktop_walk *walk)
{
    /* Several threads may be here at once, so repeat until the stored value is up to date. */
    unsigned allowed;
    do {
        allowed = pool_allowed(&walk->pool);
        walk->queue.allowed = allowed;
    } while (allowed != pool_allowed(&walk->pool));
    bell_ring(&walk->pool.changed);
}

/* Ends the walk, with 0 or a negative errno. The first error is kept. */
static inline void walk_end(struct walktop_walk *walk, int error)
{
    int none = 0;
    atomic_compare_exchange_strong(&walk->error, &none, error);
    walk->pool.ending = true;
    walk_update(walk);
}

/* ---- steered.c ---- */

/* Gives the knobs their first values, and starts any poller. Returns 0 or a negative errno. */
int steered_start(struct walktop_walk *walk);
void steered_end(struct walktop_walk *walk);

/* ---- pool.c ---- */

/* Starts the threads, unless `error` is set already. Returns 0, or else ends the walk and returns
 * that error or the reason why a thread could not be started. */
int pool_start(struct walktop_walk *walk, int error);
/* Adds each worker's call, and the count of busy directories, to the profiler's sample. */
void pool_sample(const struct worker_pool *pool, struct snapshot *snapshot);
/* Ends the owner's or a thread's reference. The last one frees the walk. */
void walk_release(struct walktop_walk *walk);

/* ---- delivery.c ---- */

/* With `may_wait`, waits for room in the channel; in a serial walk, merges. */
void delivery_send(struct walktop_walk *walk, const char *records, size_t size, bool may_wait);
/* The merger's thread; its argument is the walk. */
void *delivery_run_merger(void *argument);
/* For the thread that merges, before its first batch and after its last. */
void delivery_begin_pass(struct walktop_walk *walk);
void delivery_finish(struct walktop_walk *walk);
/* Lets the merger end once it has merged what was sent. Later batches are dropped. */
void delivery_close(struct walktop_walk *walk);

#endif
