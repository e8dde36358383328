/* Books each thread's time, both to its row and to the sum of all threads that have been seen. */
#ifndef WATCH_CENSUS_H
#define WATCH_CENSUS_H

#include <stdatomic.h>

#include "gate/gate.h"
#include "probe/profiler.h"
#include "watch/account.h"
#include "watch/places.h"
#include "watch/rows.h"
#include "watch/viewpoint.h"

/* All zeroes is an empty one. */
struct census {
    struct breakdown sum;
    unsigned caveats;
    uint64_t threads, live_threads;
    uint64_t guessed_storage_ns;             /* booked to threads after their last sighting */
    uint64_t bypassed_ns;                    /* on storage, and not inside the gate */
    uint64_t idle_peers_ns, idle_pending_ns; /* as in struct frame */
    double busiest, busiest_so_far; /* the largest share of work, in the last sweep and in this */
    struct rows rows;
    struct places places;
    struct viewpoint viewpoint; /* to be freed */
};

/* Far from zero, which stands for long ago. */
#define WATCH_CLOCK_START_NS (3600 * NS_PER_S)

/* The program's time: the run's clock, shifted by the stops that only one of the two had. */
struct watch_clock {
    struct walktop_profiler *profiler;
    _Atomic uint64_t shift_ns; /* wraps around to go back */
};

static inline uint64_t watch_clock_now_ns(const struct watch_clock *clock)
{
    return WATCH_CLOCK_START_NS + profiler_now_ns(clock->profiler) + clock->shift_ns;
}

/* One pass over all threads. */
struct sweep {
    const struct watch_clock *clock;
    struct gate *gate;        /* that the program's calls should pass, or NULL */
    uint64_t now_ns, last_ns; /* when it began, and when the one before did */
    uint64_t period_ns;
    bool is_baseline; /* the threads found in it were there before the watching began */
};

enum stage {
    STAGE_UNSEEN,
    STAGE_LIVE,
    STAGE_ENDED, /* but still listed, as a zombie is */
    STAGE_GONE
};

/* A new one has its files, and is otherwise all zeroes. */
struct followed_thread {
    struct task_files files;
    enum stage stage;
    char name[COMM_SIZE];
    struct account account;
    struct seat seat;
    uint64_t recent_ns, recent_work_ns;
    unsigned inner_id;
    unsigned gate_place; /* where it was last found */
    uint64_t first_seen_ns, status_at_ns, located_at_ns;
};

/* Looks at a thread, and books what it has done. Returns how much of that time was work. */
uint64_t census_look(struct census *census, struct followed_thread *thread,
                     const struct sweep *sweep, bool process_stopped);

/* False where much of the waiting is done by threads that end before their waits can be counted. */
bool census_counts_waits(const struct census *census);
/* Of the time on storage in which threads were seen; 0 if there was none. */
double census_bypassed_share(const struct census *census);

/* Call it before each sweep. */
void census_begin_sweep(struct census *census);

/* `cpu_ns` is the least that the program has used in all. Books what no thread was seen to use. */
void census_reconcile(struct census *census, uint64_t cpu_ns);

#endif
