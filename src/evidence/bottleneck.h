/* What the threads' time in a period is lost to. */
#ifndef EVIDENCE_BOTTLENECK_H
#define EVIDENCE_BOTTLENECK_H

#include "model/run.h"

enum bottleneck {
    BOTTLENECK_UNKNOWN,
    BOTTLENECK_SEND,
    BOTTLENECK_SCHEDULER, /* threads mostly wait for a CPU */
    BOTTLENECK_CPU,       /* the CPUs are full */
    BOTTLENECK_STARVED,
    BOTTLENECK_LOCK_WAIT,
    BOTTLENECK_STORAGE,
    BOTTLENECK_COMPUTING, /* each thread keeps a CPU busy, and there are CPUs to spare */
    BOTTLENECK_NETWORK,
    BOTTLENECK_HELD,  /* by the rate cap or the slowdown limit */
    BOTTLENECK_STUCK, /* in calls that do not return; a period alone cannot show it */
    BOTTLENECK_COUNT
};

/* The three of the CPUs count as one. */
static inline enum bottleneck bottleneck_family(enum bottleneck bottleneck)
{
    return bottleneck == BOTTLENECK_SCHEDULER || bottleneck == BOTTLENECK_COMPUTING ? BOTTLENECK_CPU
                                                                                    : bottleneck;
}

/* Parts of the workers' time, from 0 to 1; NAN where it was not measured. */
struct shares {
    double send, starved, lock_wait;         /* of wall */
    double cpu, scheduler, storage, network; /* of the time that is settled */
    double stolen; /* likewise; it was booked as storage, and is counted here as scheduler */
    double held;   /* of the time that they worked or would have, but for a limit */
};

struct shares period_shares(const struct period *period);

/* For workers that are all alike. `cpus` is 0 if unknown. The `standing` bottleneck stays on
 * somewhat weaker evidence than another needs. */
enum bottleneck period_bottleneck(const struct period *period, double cpus,
                                  enum bottleneck standing);
/* For a program, whose threads are not alike. */
enum bottleneck program_bottleneck(const struct period *period, double cpus);
/* Whichever of the two suits the run, for its latest period. */
enum bottleneck run_bottleneck(const struct run *run, const struct period *period,
                               enum bottleneck standing);

/* How many threads were under a park reason, on average. */
double period_threads_in(const struct period *period, enum walktop_reason reason);

/* The storage reason that has the most time. */
enum walktop_reason chief_storage_reason(const struct period *period);

/* The fewest workers that can keep so many CPUs busy. */
unsigned workers_for_cpus(double cpus);

#endif
