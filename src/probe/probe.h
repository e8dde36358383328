/* The insides of the probes.
 *
 * Each worker id and helper name has a struct probe, on pages of its own, which only the attached
 * thread writes. Its running totals are called its books. Time is divided twice: by activity, which
 * needs only the cheap clock, and into CPU time and park reasons, which is called settling. Each
 * file calls only those below it:
 *
 *   thread.c     attaching, activities, guards and counters: the probes that a thread calls
 *   spans.c      operators and steps
 *   sampler.c    reads all probes without a lock, and adds the intervals that are still open
 *   books.c      settling
 *   profiler.c   what the probes share: their clock, their names and the listener
 *   schedstat.c  the kernel's figures */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include <sys/types.h>

#include "base/clock.h"
#include "base/published.h"
#include "base/thread.h"
#include "probe/profiler.h"

enum {
    MAX_LOOPS = 8,
    MAX_THREADS = MAX_WORKERS + MAX_HELPERS,
    NO_REASON = WALKTOP_REASON_COUNT,
    BREAKDOWN_WORDS = sizeof(struct breakdown) / sizeof(uint64_t),
};

/* The words of a probe that change together, under its sequence. */
enum book {
    BOOK_ATTACHED,
    BOOK_THREAD,    /* the kernel's id */
    BOOK_CPU_CLOCK, /* a clockid_t that other threads can read */
    BOOK_HELD,      /* whether it waits for the rate cap, since BOOK_ACTIVITY_SINCE */
    BOOK_HELD_TIME,
    BOOK_ACTIVITY,
    BOOK_ACTIVITY_SINCE,
    BOOK_SETTLED_AT,
    BOOK_CPU_READING,   /* the thread's CPU clock when it last settled */
    BOOK_DELAY_READING, /* and its run delay */
    BOOK_DELAY_KNOWN,
    BOOK_CPU,
    BOOK_ACTIVITIES,
    BOOK_PARKS = BOOK_ACTIVITIES + ACTIVITY_COUNT,
    BOOK_SIZE = BOOK_PARKS + WALKTOP_REASON_COUNT
};

/* An operator's invocation or a loop's step that has begun. */
struct open_span {
    unsigned depth;
    bool timed, resumed;
    uint64_t begin_ns, begin_cpu_ns, begin_held_ns;
};

struct operator_probe {
    struct open_span span;
    published invocations, real_ns, cpu_ns, max_ns;
    published octaves_used; /* a bit for each four buckets, so that a poll skips the empty ones */
    published histogram[HISTOGRAM_BUCKETS];
};

struct loop_probe {
    struct open_span span;
    bool profiled, outermost, idle;
    uint64_t idle_since_ns, begin_entries, begin_times_off_cpu, begin_park_ns[WALKTOP_REASON_COUNT];
    published count, real_ns, cpu_ns, wait_count, idle_count, idle_ns;
    published wait_by_reason[WALKTOP_REASON_COUNT];
};

/* What the sampler remembers of a thread between polls. */
struct sampled {
    uint64_t books[BOOK_SIZE]; /* the last copy that was whole */
    struct breakdown shown;
    uint64_t progress_at_ns;
    /* What /proc last said of the unsettled interval that began at `looked_since_ns`. */
    uint64_t looked_since_ns, looked_at_ns, open_cpu_ns, open_delay_ns, open_blocked_ns;
    enum walktop_reason open_reason; /* when it was seen asleep; it may have changed since */
    bool asleep;
};

struct probe {
    published sequence;
    published books[BOOK_SIZE];
    published counters[BREAKDOWN_WORDS]; /* see COUNTER */
    published allocated_bytes, allocation_count, freed_bytes, free_count;
    published operators_used;    /* a bit for each that has run, so that a poll skips the rest */
    published latched, blocking; /* the reasons of a park and a blocking guard, or NO_REASON */
    published location_sequence, location_length;

    /* For the attached thread alone. */
    struct walktop_profiler *profiler;
    unsigned index, blocking_depth, open_loops;
    uint64_t now_ns;        /* the latest reading */
    int64_t unsettled_ns;   /* time off the CPU that is too short to ask the kernel about */
    uint64_t times_off_cpu; /* settlements that found time off the CPU */
    long voluntary_switches;
    int schedstat;
    bool in_instant;
    char location_text[LOCATION_SIZE];

    published location[LOCATION_SIZE / sizeof(uint64_t)];
    /* Live guards by reason in the low half; in the high half, which attachment they belong to.
     * Other threads write these too. */
    _Alignas(CACHE_LINE) _Atomic uint64_t guards[WALKTOP_REASON_COUNT];
    /* Reasons whose guards other threads have released. They count until the next settlement: a
     * guard is usually released by the thread that ends the wait, before that wait is booked. */
    atomic_uint lingering;
    atomic_bool taken;
    _Alignas(CACHE_LINE) struct sampled sampled;
    _Alignas(CACHE_LINE) struct loop_probe loops[MAX_LOOPS];
    struct operator_probe operators[MAX_OPERATORS];
};

/* A probe's word for a field of struct breakdown. What is added to it shows in every sample. */
#define COUNTER(probe, field) \
    (&(probe)->counters[offsetof(struct breakdown, field) / sizeof(uint64_t)])

/* Names are written before the count that covers them, and never change. */
struct registry {
    atomic_uint count;
    char names[MAX_OPERATORS][NAME_SIZE];
};

struct walktop_profiler {
    published origin_ns;
    published next_poll_ns; /* when the poller is due; a later reading may follow a stop */
    published alive_ns;     /* the latest reading after that which did not follow a stop */
    uint64_t poller_delay_ns;
    atomic_bool paused;
    _Atomic(enum walktop_detail) detail;
    _Atomic(struct probe_listener *) listener;
    atomic_uint worker_count;
    atomic_bool run_queue_unknown;
    enum walktop_detail operator_detail[MAX_OPERATORS];
    struct registry operators, loops, helpers;
    _Atomic(struct probe *) probes[MAX_THREADS];

    atomic_int spare_descriptors;
    atomic_uint references;
    pthread_mutex_t registry_lock;
    pthread_mutex_t sampler_lock; /* for the threads that sample; no probe takes it */
    uint64_t sampled_at_ns;
    unsigned next_look;
};

/* The calling thread's probe, or NULL. */
extern _Thread_local struct probe *current_probe;

/* The profiler's clock, never behind an earlier reading of this probe. */
static inline uint64_t probe_now_ns(struct probe *probe)
{
    return probe->now_ns = max_u64(probe->now_ns, profiler_now_ns(probe->profiler));
}

/* ---- schedstat.c ---- */

/* A descriptor for the calling thread, or -1 if the kernel keeps no such figures. Takes none from
 * the upper half of the descriptor limit: the program's own work comes first. */
int schedstat_open(void);
/* Total time in the run queue, cgroup throttling included, up to when the thread last got a CPU. */
bool schedstat_read_delay(int descriptor, uint64_t *delay_ns);

/* As schedstat_read_delay, for any thread of this process. */
bool thread_read_delay(pid_t thread, uint64_t *delay_ns);

enum thread_state {
    THREAD_UNKNOWN,
    THREAD_RUNNABLE,
    THREAD_ASLEEP
};

enum thread_state thread_read_state(pid_t thread);

/* ---- profiler.c ---- */

/* Returns the helper's index, or what walktop_profiler_add_operator would. */
int profiler_add_helper(struct walktop_profiler *profiler, const char *name);
/* Tells the listener, if there is one, filling in the thread and its location. */
void probe_notify(struct probe *probe, struct probe_event event);

/* ---- books.c ---- */

/* The reason that time off the CPU goes to now. Safe from any thread. */
enum walktop_reason probe_reason(const struct probe *probe);
/* Opens the books for the calling thread, or settles and closes them. */
void books_open(struct probe *probe);
void books_close(struct probe *probe);
/* Divides the time since the last settlement into CPU, run queue and the reason in force. */
void books_settle(struct probe *probe);
/* CPU time up to probe->now_ns, straight after a settlement. */
uint64_t books_cpu_ns(const struct probe *probe);
enum walktop_activity books_switch(struct probe *probe, enum walktop_activity activity);

void spans_abandon(struct probe *probe);

#endif
