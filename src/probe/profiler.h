/* What walktop itself may do with a profiler, beyond the public header. */
#ifndef PROBE_PROFILER_H
#define PROBE_PROFILER_H

#include "model/snapshot.h"

/* Keeps the profiler alive until a matching walktop_profiler_destroy. */
void profiler_retain(struct walktop_profiler *profiler);

/* How many more descriptors its probes may keep open, one a thread, to read run delay. */
void profiler_limit_descriptors(struct walktop_profiler *profiler, unsigned count);

/* Maps a worker's probe now, so that attaching need not. Returns false if memory runs out. */
bool profiler_reserve_worker(struct walktop_profiler *profiler, unsigned id);

/* The clock of all its probes. It stands still while the work is paused or the process is stopped,
 * so even a thread that is stuck in a system call stops counting. Any thread may read it, and one,
 * the poller, controls it. */
uint64_t profiler_now_ns(struct walktop_profiler *profiler);
void profiler_set_paused(struct walktop_profiler *profiler, bool paused);
/* SIGSTOP cannot be caught, and workers wake from it before the poller does. So the poller promises
 * to call again within `period_ns`; a reader that finds the promise broken and SIGCONT pending
 * stops the clock there, and the next call cuts the gap out. SIGCONT must be blocked in every
 * thread. A frozen cgroup or a paused machine sends no signal, and is known by half a second
 * in which no thread read the clock. Takes the signal, and returns whether there was a gap. */
bool profiler_heartbeat(struct walktop_profiler *profiler, uint64_t period_ns);

/* Settles the calling thread's time so far, so that polls see it during a long guard. */
void probe_settle(void);
/* Settles, and makes the probes up to probe_instant_end share that one reading of the clocks. For
 * several boundaries in a row, with nothing that can block between them. */
void probe_instant_begin(void);
void probe_instant_end(void);
/* The calling thread's settled time under `scheduler`. */
uint64_t probe_run_queue_ns(void);
/* The calling thread's settled time under `storage_metadata`. */
uint64_t probe_blocked_ns(void);
/* The calling thread's settled count of waits for storage. */
uint64_t probe_waits(void);
void probe_count_call(void);
/* These two go around a wait that the rate cap imposes. Its time is booked to held_ns, and not to
 * wall, operators or steps. probe_hold_end returns that time. */
void probe_hold_begin(void);
uint64_t probe_hold_end(void);
/* As walktop_operator_begin, but it continues the last invocation: its time is added to the totals,
 * and not to the count or the histogram. */
void probe_operator_resume(int id);
/* The clock as the calling thread's probes last read it. */
uint64_t probe_latest_ns(void);
/* The entries of all workers so far. Cheaper than a sample, and safe from any thread. */
uint64_t profiler_entries(struct walktop_profiler *profiler);
/* Whether the kernel has the worker on a CPU or waiting for one. Reads /proc. */
bool profiler_worker_is_runnable(struct walktop_profiler *profiler, unsigned id);

/* Fills in the threads, operators, steps, detail and CAVEAT_NO_RUN_QUEUE, and the frame's
 * elapsed_ns, sum, helper_cpu_ns and setting.workers (those attached). Leaves the rest alone.
 * Takes no lock that a probe takes. */
void profiler_sample(struct walktop_profiler *profiler, struct snapshot *snapshot);

/* ---- Events, for the recorder ---- */

enum probe_event_kind {
    PROBE_EVENT_ATTACH,     /* at end_ns; text is the helper's name, or NULL for a worker */
    PROBE_EVENT_DETACH,     /* at end_ns */
    PROBE_EVENT_STEP,       /* an outermost step; count is its entries, text the loop's name */
    PROBE_EVENT_WAIT,       /* 100 us or more off the CPU, up to end_ns; count is the reason */
    PROBE_EVENT_PASS_BEGIN, /* at end_ns; count is the passes finished before it */
    PROBE_EVENT_PASS_END,   /* at end_ns; count is its entries */
    PROBE_EVENT_ERROR,      /* at end_ns; count is the errno, text the path */
};

/* Made on the thread that it is about, which is attached; pass events and errors on the merger's,
 * or on the one worker of a serial walk. Strings are valid during the call. */
struct probe_event {
    enum probe_event_kind kind;
    unsigned thread; /* a worker's id, or MAX_WORKERS plus a helper's index */
    uint64_t begin_ns, end_ns;
    uint64_t count;
    const char *text;
    const char *location; /* the thread's latest */
};

struct probe_listener {
    /* Called from many threads at once, on their hot paths: it must not block or call a probe. */
    void (*notify)(struct probe_listener *listener, const struct probe_event *event);
    /* Called when the profiler is freed, which a stuck thread can put off for ever. */
    void (*release)(struct probe_listener *listener);
};

/* A profiler takes one listener in its life. Threads that are attached already send no
 * PROBE_EVENT_ATTACH. Steps are sent at every detail. Returns 0 or -EBUSY. */
int profiler_listen(struct walktop_profiler *profiler, struct probe_listener *listener);
bool profiler_has_listener(const struct walktop_profiler *profiler);

/* Sends an event that happens now, on the calling thread, to the listener. */
void probe_announce(enum probe_event_kind kind, uint64_t count, const char *text);

#endif
