/* The storage's response time: how long one fixed, cheap request takes. That is what a bystander
 * feels, wherever in the tree the workers are. A time of 0 was not measured. */
#ifndef MODEL_RESPONSE_H
#define MODEL_RESPONSE_H

#include "model/fields.h"

/* What measuring may take of a rate cap. */
#define RESPONSE_SHARE_OF_CAP 0.04

/* Running totals, so two frames give a period's. A request that stays unanswered adds a sample of
 * its age now and then, as the bystanders who arrive meanwhile would. */
struct response_totals {
    uint64_t requests; /* answered: the load that measuring has added */
    uint64_t samples;
    uint64_t log_sum; /* of the samples; see response_totals_add */
};

struct response {
    struct response_totals totals;
    uint64_t idle_ns;           /* the median with little or none of our load on the storage */
    uint64_t median_ns, p90_ns; /* over the run so far */
    uint64_t recent_ns;         /* the median of the last seconds, or an overdue request's age */
    bool shared;                /* the walk is on a network or FUSE file system */
    bool timed;                 /* and that has a request which can be timed */
    unsigned mount;             /* that the times are of, as in struct frame */

    /* For decisions that cannot wait for certainty. Not for showing. */
    uint64_t base_ns;   /* the best guess at idle_ns, from however few samples */
    uint64_t excess_ns; /* what the latest samples have over idle, beyond what chance explains */
};

extern const struct field_table response_totals_table, response_table;

void response_totals_add(struct response_totals *totals, uint64_t sample_ns);
struct response_totals response_since(const struct response_totals *now,
                                      const struct response_totals *before);

/* The geometric mean of the samples, which like a median is not swayed by a stall; NAN if there are
 * none. One sample is a poor guide on a noisy server, so look at `samples` too. */
double response_typical_ns(const struct response_totals *totals);

/* How many times its idle value a response time is, at least 1; NAN if either is not measured. */
double response_slowdown(const struct response *response, double response_ns);

#endif
