/* What a worker does with a claim, in the four files that state.h lists. */
#ifndef WALK_SCANNER_H
#define WALK_SCANNER_H

#include "walk/kernel.h"
#include "walk/outbox.h"

/* One part of the work on one directory. Whatever has not been begun is kept here rather than on
 * the stack, so that it can be taken from a worker that is stuck in a call. */
struct visit {
    struct dir_node *dir;
    int descriptor;
    struct chain found; /* subdirectories that are not queued yet */
    struct names names; /* that are not examined yet */
    bool more;          /* the rest of the listing is this visit's to do or to queue */
    bool hand_on;       /* and is to be queued after the first stats */
    bool more_roots;    /* the roots after this one are this visit's to inspect */
    bool opening;
    bool stats_wait; /* those of the last listing call cost a request each */

    bool paths_ready; /* the scanner's buffers hold the directory's paths, for excludes */
    size_t absolute_length;
};

struct scanner {
    struct walktop_walk *walk;
    struct claimant claimant;
    struct pace_waiter waiter;
    struct outbox outbox;
    struct task *tasks; /* of the claim, not begun yet */
    struct visit visit;
    struct buffer path, absolute_path, contents;
    uint64_t clock_ns, settled_ns;          /* the latest reading, and the latest settlement */
    uint64_t booked_aside_ns, run_queue_ns; /* as of that reading */

    published directory; /* the address of the one that it is in, or 0; only ever compared */
    published call;      /* CALL_SERIAL_STEP times the calls made, plus the kind of the one now */

    /* See rescue.c. */
    atomic_bool stuck;
    bool replaced;
    struct met_mount *stuck_on; /* NULL at a root or a mount point */
    uint64_t seen_call, seen_since_ns;

    uint16_t offsets[LISTING_SIZE / SHORTEST_DIRENT];
    _Alignas(struct dirent) char listing[LISTING_SIZE];
};

enum {
    CALL_SERIAL_STEP = 8
};

static inline enum call_kind call_kind_of(uint64_t call)
{
    return (enum call_kind)(call % CALL_SERIAL_STEP);
}

enum rest {
    REST_NONE,
    REST_PAUSED,
    REST_RETIRED
};

struct worker {
    _Atomic(enum rest) rest;
    struct bell bell;
    struct scanner scanner;
};

/* ---- rescue.c ---- */

/* For the conductor, every PATROL_NS: takes the work of stuck workers, and sets `substitutes`. */
#define PATROL_NS (50 * NS_PER_MS)
void rescue_patrol(struct walktop_walk *walk);
/* At the end: takes the unsent results of all that are still in a call. */
void rescue_results(struct walktop_walk *walk);

/* ---- scanner.c ---- */

/* Does the claimed work, or hands back what is left as soon as the worker is no longer allowed. */
void scanner_scan(struct scanner *scanner, const struct claim *claim);
/* Queues all that the worker has not begun. For another thread, while the worker is in a call. */
void scanner_give_up(struct scanner *scanner);
/* Frees all that waits in the queue of a walk whose threads have gone. */
void scanner_discard_queue(struct walktop_walk *walk);

/* ---- opening.c ---- */

/* Stats the roots, counts those that are files, and queues those that are directories. */
void opening_inspect_roots(struct scanner *scanner);
/* Queues the roots that this visit has not come to, or else those that were inspected. */
void opening_pass_on_roots(struct scanner *scanner);
/* Opens and counts the visit's directory, with a turn that the caller has taken. Returns its
 * descriptor, or -1 if it is not to be listed. */
int opening_open(struct scanner *scanner);

/* ---- files.c ---- */

/* Does the walk's work on the visit's names, or shares them out if that is slow. `stock` is where
 * they came from, or NULL. */
void files_examine(struct scanner *scanner, struct stock *stock);
/* Queues the visit's names, if it has any. */
void files_share(struct scanner *scanner, unsigned slice_names);
/* Counts the visit's directory itself, which `parent` holds as `path`, after a stat. If it has
 * turned out to be a file, reads it if the walk reads files. */
void files_count_own(struct scanner *scanner, int parent, const char *path,
                     const struct stat *status);

/* ---- visit.c ---- */

static inline bool scanner_must_yield(const struct scanner *scanner)
{
    return !queue_allows(&scanner->walk->queue, scanner->claimant.id);
}

bool visit_await_turn(struct scanner *scanner, bool may_yield);
void visit_resume(struct scanner *scanner);

/* Each file-system call takes a turn, and is then made between call_begin and call_end. With no cap
 * and nobody stuck, the three come to a few plain loads and stores.
 *
 * This one returns false, with no turn, if the worker must yield. */
static inline bool take_turn_or_yield(struct scanner *scanner)
{
    return !scanner_must_yield(scanner) &&
           (!peek(&scanner->walk->pace.interval_ns) || visit_await_turn(scanner, true));
}

static inline void take_turn(struct scanner *scanner)
{
    if (peek(&scanner->walk->pace.interval_ns))
        visit_await_turn(scanner, false);
}

/* Until call_end, the worker must not touch its tasks, its visit or its outbox. */
static inline void call_begin(struct scanner *scanner, enum call_kind kind)
{
    publish_add(&scanner->call, kind);
}

static inline void call_end(struct scanner *scanner)
{
    publish_add(&scanner->call, CALL_SERIAL_STEP - call_kind_of(peek(&scanner->call)));
    atomic_signal_fence(memory_order_seq_cst); /* rescue.c supplies the processor's half */
    if (atomic_load_explicit(&scanner->stuck, memory_order_acquire))
        visit_resume(scanner);
    probe_count_call();
}

/* Starts a visit, and says where the worker is. */
void visit_begin(struct scanner *scanner, struct dir_node *dir);
/* Reads the clock, and books the time since the last reading to the visit. Returns that time less
 * any wait for a CPU, which says nothing about how slow the directory is. */
uint64_t visit_tick(struct scanner *scanner);
/* Returns the errno, or ENOENT in place of one that means the same. */
int visit_judge(struct scanner *scanner, int error);
/* descriptor_borrow, as a call if it takes one. */
int visit_borrow(struct scanner *scanner, const struct dir_node *dir);
bool visit_excludes(struct scanner *scanner, const char *name, bool is_directory);
/* Adds a listed subdirectory to those found. */
void visit_find(struct scanner *scanner, const struct dirent *entry);
/* Queues the subdirectories found. Beneath them goes the rest of the listing, if that is asked for,
 * there is `more`, and the directory can stay open. */
void visit_queue_found(struct scanner *scanner, bool with_listing);

/* One stat, with a turn that the caller has taken. Returns 0 or what visit_judge does. */
__attribute__((always_inline)) static inline int visit_stat(struct scanner *scanner, int parent,
                                                            const char *name, struct stat *status)
{
    call_begin(scanner, CALL_STAT);
    int error = kernel_stat(parent, name, scanner->walk->freshness, status);
    call_end(scanner);
    return error ? visit_judge(scanner, error) : 0;
}

#endif
