/* What happened between two frames, and the figures that follow from it. */
#ifndef MODEL_PERIOD_H
#define MODEL_PERIOD_H

#include "model/snapshot.h"

struct period {
    uint64_t duration_ns;
    struct breakdown sum;
    uint64_t helper_cpu_ns, stolen_ns;
    struct storage_totals storage;
    struct response_totals response;
    struct storage_wait storage_wait; /* see queued_share */
    uint64_t idle_peers_ns, idle_pending_ns;
};

struct period period_between(const struct frame *before, const struct frame *after);
/* From the start of the run. */
struct period period_until(const struct frame *frame);
void period_add(struct period *sum, const struct period *period);
void period_subtract(struct period *whole, const struct period *part);
/* What is left for the threads that do work. Its bar would otherwise show how many helpers a
 * program's runtime keeps. */
struct period period_without_idle_helpers(struct period period);

/* Whether anything was done, by whichever of entries, calls and waits are counted. */
static inline bool period_made_progress(const struct period *period)
{
    return period->sum.entries > 0 || period->sum.calls > 0 || period->sum.waits > 0;
}

/* The time that its threads were blocked under any of the four storage reasons. */
uint64_t period_storage_ns(const struct period *period);

/* The part of that time which was queued and not served; NAN where it is left undivided. */
double queued_share(const struct period *period);

/* How many threads were blocked on storage, and at work in any way, on average; NAN for an empty
 * period. */
double period_waiting_threads(const struct period *period);
double period_working_threads(const struct period *period);
/* The part of their time on a CPU or on storage that the threads were on storage. */
double period_blocked_share(const struct period *period);

/* Entries a second, and CPUs kept busy by workers and helpers; NAN for an empty period. */
double period_rate(const struct period *period);
double period_cpus(const struct period *period);

/* The mean for an entry, with the helpers' time; NAN if there were none. */
double period_cpu_per_entry_ns(const struct period *period);

#endif
