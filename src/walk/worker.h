/* The state of one worker. It is all kept here, and none of it on the worker's stack, so that
 * rescue.c can take over the work of a worker that is stuck in a file-system call. */
#ifndef WALK_WORKER_H
#define WALK_WORKER_H

#include "walk/outbox.h"

/* What permits.c has seen of a visit's listing calls and stats. */
struct paced_calls {
    enum call_kind latest;
    uint64_t blocked_before_ns; /* the worker's blocked time when the latest call began */
    uint64_t slowest_listing_ns;
    bool listing_was_request; /* the latest listing call seems to have reached the server */
    bool has_stated;
    unsigned trusted_stats; /* how many more get credit, even if they turn out to be requests */
    unsigned row_on_credit; /* calls since the last that waited for a permit */
};

/* One worker's stay in one directory. A large or slow directory takes several visits. */
struct visit {
    struct dir_node *dir;
    int descriptor;
    struct chain subdirs; /* listed, and not queued yet */
    struct names names;   /* the other entries: listed, and not examined yet */
    bool lists_on;        /* the listing has more, which this visit must read or queue */
    bool listed_enough;   /* so that remainder is due to be queued, after the first stats */
    bool many_subdirs;    /* too many wait for even an opener that stays to list on */
    bool more_roots;      /* this visit must inspect or queue the roots after its own */
    bool opening;         /* the directory is being opened */
    bool stats_wait;      /* most stats after the last listing call blocked */
    struct paced_calls paced;

    /* See spreading.c. */
    bool stays;               /* the names and the listing are better left with this worker */
    bool last_run_bad;        /* the last run of stats spoke against that */
    bool outlasts_retirement; /* no other worker can finish the directory as cheaply */

    bool paths_ready; /* the worker's buffers hold the directory's paths, for excludes */
    size_t absolute_length;
};

enum dormancy {
    AWAKE,
    DORMANT_PAUSED,
    DORMANT_RETIRED
};

struct worker {
    struct walktop_walk *walk;
    _Atomic(enum dormancy) dormancy;
    struct bell bell;
    struct claimant claimant;
    struct pace_waiter waiter;
    struct outbox outbox;
    struct task *tasks; /* claimed, and not begun yet */
    struct visit visit;
    struct buffer path, absolute_path, contents;

    /* The readings at the last visit_book_time, and the time of the last settlement. */
    uint64_t clock_ns, booked_not_work_ns, run_queue_ns, settled_ns;

    /* For the poller and the conductor. */
    published directory; /* the address of the visit's directory, or 0; only ever compared */
    published mount;     /* that directory's, as in struct frame */
    published call;      /* CALL_SERIAL_STEP times the calls made, plus the kind of the open one */

    /* See rescue.c. */
    atomic_bool stuck;
    bool replaced;
    struct met_mount *stuck_on; /* NULL at a root or a mount point */
    uint64_t seen_call, seen_since_ns;

    uint16_t offsets[LISTING_SIZE / SHORTEST_DIRENT];
    _Alignas(struct dirent) char listing[LISTING_SIZE];
};

/* Whether the worker must hand back its work: it is retired or evicted, or the walk is paused or
 * ending. */
static inline bool worker_must_yield(const struct worker *worker)
{
    const struct walktop_walk *walk = worker->walk;
    return (!queue_allows(&walk->queue, worker->claimant.id) ||
            atomic_load_explicit(&worker->claimant.evicted, memory_order_relaxed)) &&
           (!worker->visit.outlasts_retirement || walk->pool.paused || walk->pool.ending);
}

#endif
