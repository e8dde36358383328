/* What follows from a run, worked out once so that every format agrees. */
#ifndef REPORT_FACTS_H
#define REPORT_FACTS_H

#include "analysis/run.h"
#include "base/common.h"
#include "base/format.h"
#include "evidence/stuck.h"
#include "model/parts.h"
#include "report/document.h"

/* A pass reached its end; for what is not a directory walk, the trace or the program did. */
bool run_is_complete(const struct run *run);
/* The totals leave something out: there were errors, or no pass reached its end. */
bool run_is_partial(const struct run *run);

/* A caveat's sentence with the run's particulars, which may be any bytes. */
struct long_phrase {
    char text[2 * SENTENCE_SIZE];
};

struct long_phrase caveat_phrase(const struct snapshot *snapshot, enum caveat caveat);

#define LEAST_LISTED_SHARE 0.0005 /* that does not read as 0.0% */
#define LEAST_STORAGE_SHARE \
    0.01 /* of the threads' time, below which the storage is not mentioned */

/* Tables list the parts as states within states: work includes the wait for storage, and that
 * includes served and queued. Those two are NAN unless all of that wait is divided. */
double state_share(const struct parts *parts, enum part part);
/* False for a share that would read as 0%. */
bool state_is_listed(const struct parts *parts, enum part part);
/* Indented, and with its meaning if the name is only one word. */
struct phrase state_label(enum part part);

/* The uses of a thread's time: each park reason at its own index, then on a CPU. */
enum {
    USE_ON_CPU = WALKTOP_REASON_COUNT,
    USE_COUNT
};

/* "on CPU", or the name of a park reason. */
const char *use_name(unsigned use);
uint64_t use_ns(const struct breakdown *time, unsigned use);

/* An activity's share of wall; NAN if it was not measured. */
double activity_share(const struct conditions *conditions, const struct walktop_attribution *value,
                      enum walktop_activity activity);
/* The directory that the run was started in, if that is known and a root is relative; or NULL. */
const char *directory_of_roots(const struct conditions *conditions);
/* Such as "stat", or "read of 64.0 KiB a file, one file system". */
struct phrase workload_phrase(const struct conditions *conditions);
/* Of the walktop that measured, or of this one if the conditions do not say. */
const char *measuring_version(const struct conditions *conditions);
/* CPUs kept busy: "0.25", or "N/A". */
struct figure format_cpus(double cpus);

#endif
