/* When a call counts as stuck: the one test for the verdict, the views and the reports. */
#ifndef EVIDENCE_STUCK_H
#define EVIDENCE_STUCK_H

#include "evidence/evidence.h"
#include "model/run.h"

/* The least age of a stuck call: in time, and in the times that an answer usually takes. */
#define STUCK_AFTER_NS NS_PER_S
#define STUCK_AFTER_WAITS 5

/* The age at which a call has outlasted anything that this storage has been seen to recover from.
 * That is the run's `stuck_after_ns`. */
uint64_t stuck_patience_ns(const struct run *run, const struct evidence *evidence);

bool thread_is_stuck(const struct run *run, const struct thread_sample *thread);

struct stuck_calls {
    unsigned count;
    const struct thread_sample *oldest; /* NULL if there are none */
};

/* Among the workers. */
struct stuck_calls stuck_calls_of(const struct run *run);

/* Whether stuck calls hold up the run: nothing else is done, or they are unlikely ever to end. */
bool run_is_stuck(const struct run *run, const struct evidence *evidence);

/* Whether the storage has come back from a stall. Work also goes on when a stuck worker's share is
 * handed to others, but then the calls are still out. */
bool storage_has_recovered(const struct snapshot *now, const struct stalls *stalls);

#endif
