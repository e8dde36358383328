/* Readings of a run that every format must agree on. */
#ifndef REPORT_FACTS_H
#define REPORT_FACTS_H

#include <jansson.h>

#include "analysis/run.h"
#include "base/common.h"
#include "base/format.h"
#include "report/document.h"

static inline bool measured(const struct conditions *conditions, enum measured figure)
{
    return conditions->measured & figure;
}

/* It has been asleep in one call for a second or more. */
static inline bool is_stuck(const struct thread_sample *thread)
{
    return thread->stalled_ns >= NS_PER_S;
}

/* That, or however briefly, if a walk has ended and given up waiting for it. */
bool is_left_stuck(const struct run *run, const struct thread_sample *worker);

/* A pass reached its end; for what is not a directory walk, the trace did. */
bool run_is_complete(const struct run *run);
/* The totals leave something out: there were errors, or no pass reached its end. */
bool run_is_partial(const struct run *run);

/* An activity's share of wall; NAN if it was not measured. */
double activity_share(const struct conditions *conditions, const struct walktop_attribution *value,
                      enum walktop_activity activity);
/* Such as "stat", or "read of 64.0 KiB a file, one file system". */
struct phrase workload_phrase(const struct conditions *conditions);
/* Of the walktop that measured, or of this one if the conditions do not say. */
const char *measuring_version(const struct conditions *conditions);
/* "STORAGE-BOUND" and so on, or "NO VERDICT". */
const char *bound_label(enum bound bound);
/* As report/value.h builds it. */
json_t *verdict_json(const struct verdict *verdict);
/* CPUs kept busy: "0.25", or "N/A". */
struct figure format_cpus(double cpus);
/* "2026-03-01T09:30:00Z"; empty if the time is 0, which stands for unknown. */
struct figure format_date(int64_t seconds);

#endif
