/* Ways to count the work that the storage did, and which of them suits a run. */
#ifndef EVIDENCE_WORK_H
#define EVIDENCE_WORK_H

#include "model/period.h"

/* Each is scaled so that a unit costs about one request, where it is the right one. */
enum cost_unit {
    UNIT_ENTRIES,  /* with half of the other calls: where each entry is a request */
    UNIT_CALLS,    /* where entries need no call of their own */
    UNIT_LISTINGS, /* calls beyond one an entry: where a listing brings the attributes */
    UNIT_WAITS,    /* where some of the work is cached, or nothing else is counted */
    UNIT_COUNT
};

double work_in(const struct breakdown *sum, enum cost_unit unit);
/* For each nanosecond. */
double work_rate(const struct period *period, enum cost_unit unit);
/* How long a worker took for each; or for all the time, if less than one was done. */
double work_unit_ns(const struct period *period, enum cost_unit unit);

/* The unit that the storage most likely charges by, given enough work to tell. */
enum cost_unit likeliest_unit(const struct breakdown *sum);

/* Follows the likeliest unit over the last 10 to 20 s. Starts as zeroes. */
struct unit_choice {
    enum cost_unit unit;
    struct breakdown earlier, latest;
    uint64_t latest_ns;
};

void unit_choice_feed(struct unit_choice *choice, const struct period *step, unsigned chunk);

#endif
