/* Probes that account for every nanosecond of a thread: what it did, and why it did not run.
 *
 * A thread attaches to a profiler and then calls the probes. Probes cannot fail, and on a thread
 * that is not attached they read no clock and record nothing. */
#ifndef WALKTOP_PROBE_H
#define WALKTOP_PROBE_H

#include <pthread.h>

#include <walktop/attribution.h>

/* ---- The profiler. Its functions are safe from any thread. ---- */

struct walktop_profiler;

/* Attribution and park reasons are always measured; detail governs operators and steps. */
enum walktop_detail {
    WALKTOP_DETAIL_OFF,
    WALKTOP_DETAIL_BASIC, /* the default */
    WALKTOP_DETAIL_FULL
};

/* Returns NULL if memory runs out. */
WALKTOP_API struct walktop_profiler *walktop_profiler_create(void);
/* The memory lives on until the last thread has detached and the last guard is released. */
WALKTOP_API void walktop_profiler_destroy(struct walktop_profiler *profiler);
WALKTOP_API void walktop_profiler_set_detail(struct walktop_profiler *profiler,
                                             enum walktop_detail detail);

/* Names a stage that is measured at `detail` and above, or a loop, which is measured from basic.
 * Returns its id, the same for the same name; -ENAMETOOLONG past 63 bytes; or -ENOSPC past 32
 * operators or 8 loops. */
WALKTOP_API int walktop_profiler_add_operator(struct walktop_profiler *profiler, const char *name,
                                              enum walktop_detail detail);
WALKTOP_API int walktop_profiler_add_loop(struct walktop_profiler *profiler, const char *name);

struct walktop_operator_profile {
    uint64_t invocations, real_ns, cpu_ns;
    uint64_t p50_ns, p99_ns; /* from a histogram, so within an eighth of the truth */
    uint64_t max_ns;
};

struct walktop_step_profile {
    uint64_t count, real_ns, cpu_ns;
    uint64_t wait_count, wait_ns; /* off the CPU inside steps */
    uint64_t wait_by_reason[WALKTOP_REASON_COUNT];
    uint64_t idle_count, idle_ns; /* between steps */
};

/* The sum over all workers, detached ones and open intervals included. Never waits for a probe. */
WALKTOP_API void walktop_profiler_read(struct walktop_profiler *profiler,
                                       struct walktop_breakdown *sum);
/* The sum over all threads. Returns false, and zeroes `profile`, for an id that has never run. */
WALKTOP_API bool walktop_profiler_read_operator(struct walktop_profiler *profiler, int id,
                                                struct walktop_operator_profile *profile);
WALKTOP_API bool walktop_profiler_read_loop(struct walktop_profiler *profiler, int id,
                                            struct walktop_step_profile *profile);

/* ---- Attaching. These and all below act on the calling thread. ---- */

/* Starts this thread's clock, as worker `id` (0 to 1,023) or as one of up to 16 named helpers.
 * An id or name that was used before goes on from its totals. Returns 0, -EINVAL, -ENOSPC,
 * -ENOMEM, or -EBUSY if the thread is attached already or another thread has the id or name. */
WALKTOP_API int walktop_attach_worker(struct walktop_profiler *profiler, unsigned id);
WALKTOP_API int walktop_attach_helper(struct walktop_profiler *profiler, const char *name);
/* Stops the clock and keeps the totals. A thread that ends while attached is detached. */
WALKTOP_API void walktop_detach(void);

/* ---- Attribution: what the thread is doing. ---- */

enum walktop_activity {
    WALKTOP_ACTIVITY_OTHER, /* the activity after attaching */
    WALKTOP_ACTIVITY_WORK,
    WALKTOP_ACTIVITY_STARVED,
    WALKTOP_ACTIVITY_LOCK_WAIT,
    WALKTOP_ACTIVITY_SEND
};

/* Books time under `activity` from now on, and returns the activity that it ends. */
WALKTOP_API enum walktop_activity walktop_set_activity(enum walktop_activity activity);
/* pthread_mutex_lock, counted. A contended one is lock wait under `peers`; a free one reads no
 * clock. Returns 0 or a negative errno. */
WALKTOP_API int walktop_lock(pthread_mutex_t *mutex);
WALKTOP_API void walktop_count_claim(void);
WALKTOP_API void walktop_count_entries(uint64_t count);
/* Says what the thread is working on, for the screen. The last 500 bytes or so are kept. */
WALKTOP_API void walktop_set_location(const char *text);

/* ---- Park reasons: why the thread is not running. ---- */

/* A parking guard. Its fields are private; a copy moves it, so release just one copy. */
struct walktop_guard {
    void *owner;
    uint32_t attachment;
    enum walktop_reason reason;
};

/* Declares `reason` until the guard is released. Guards may nest and overlap. */
WALKTOP_API struct walktop_guard walktop_guard_declare(enum walktop_reason reason);
/* Safe on any thread, also after the guard's own has ended. A second release does nothing. */
WALKTOP_API void walktop_guard_release(struct walktop_guard *guard);
/* The reason that time off the CPU would be charged to now. */
WALKTOP_API enum walktop_reason walktop_current_reason(void);

/* Bracket a wait, which is charged to the reason in force at the park whatever happens to the
 * guards meanwhile. An unpark with no park does nothing. */
WALKTOP_API void walktop_park(void);
WALKTOP_API void walktop_unpark(void);

/* Bracket system calls that may block. Only the outermost pair charges, and only its time off the
 * CPU. An end with no begin does nothing. */
WALKTOP_API void walktop_blocking_begin(enum walktop_reason reason);
WALKTOP_API void walktop_blocking_end(void);

/* ---- Operators and steps. Different ids may nest or overlap; within one id the outermost pair
 * counts. An unknown id, or an end with no begin, does nothing. ---- */

WALKTOP_API void walktop_operator_begin(int id);
WALKTOP_API void walktop_operator_end(int id);
WALKTOP_API void walktop_step_begin(int loop);
WALKTOP_API void walktop_step_end(int loop);

/* ---- Scope guards, which end with the enclosing block however it is left. ---- */

#define WALKTOP_SCOPED_GUARD(reason) \
    WALKTOP_SCOPE_(struct walktop_guard, walktop_guard_release) = walktop_guard_declare(reason)
#define WALKTOP_SCOPED_BLOCKING(reason) \
    WALKTOP_SCOPE_(int, walktop_leave_blocking_) = (walktop_blocking_begin(reason), 0)
#define WALKTOP_SCOPED_OPERATOR(id) \
    WALKTOP_SCOPE_(int, walktop_leave_operator_) = walktop_enter_(walktop_operator_begin, id)
#define WALKTOP_SCOPED_STEP(loop) \
    WALKTOP_SCOPE_(int, walktop_leave_step_) = walktop_enter_(walktop_step_begin, loop)

/* Names that end in an underscore serve the macros above and are not for use. */
#define WALKTOP_JOIN_(a, b) a##b
#define WALKTOP_NAME_(number) WALKTOP_JOIN_(walktop_scope_, number)
#define WALKTOP_SCOPE_(type, leave) \
    __attribute__((cleanup(leave), unused)) type WALKTOP_NAME_(__COUNTER__)

static inline int walktop_enter_(void (*begin)(int), int id)
{
    begin(id);
    return id;
}

static inline void walktop_leave_blocking_(const int *unused)
{
    (void)unused;
    walktop_blocking_end();
}

static inline void walktop_leave_operator_(const int *id)
{
    walktop_operator_end(*id);
}

static inline void walktop_leave_step_(const int *loop)
{
    walktop_step_end(*loop);
}

#endif
