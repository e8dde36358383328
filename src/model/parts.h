/* Time by what a thread was doing: the slices, with work divided by the park reasons. Each part has
 * one name, on the screen and in the reports. */
#ifndef MODEL_PARTS_H
#define MODEL_PARTS_H

#include "model/conditions.h"

/* In the order in which they are stacked. Those before PART_STARVED make up the slice `work`. */
enum part {
    PART_WORK, /* undivided, where CPU time and park reasons were not measured */
    PART_ON_CPU,
    PART_CPU_WAIT,
    PART_BLOCKED, /* on storage, where that is not divided into the next two */
    PART_SERVED,
    PART_QUEUED,
    PART_OTHER_WAIT,
    PART_STUCK,
    PART_STARVED,
    PART_LOCK_WAIT,
    PART_SEND,
    PART_OTHER,
    PART_HELD,
    PART_COUNT
};

const char *part_name(enum part part);
const char *part_meaning(enum part part);
/* For a legend or a column's title. */
const char *part_short_name(enum part part);

/* Their sum is wall time and held time. */
struct parts {
    double ns[PART_COUNT];
};

/* `stuck_ns` is how much of the blocked time lies in calls that have yet to return. */
struct parts parts_of(const struct breakdown *time, uint64_t stuck_ns);
/* Divides the blocked time into served and queued. A share of NAN leaves it as it is. */
void parts_divide(struct parts *parts, double queued_share);
void parts_add(struct parts *sum, const struct parts *parts);
double parts_total_ns(const struct parts *parts);
/* These two are NAN if there is no time. */
double part_share(const struct parts *parts, enum part part);
double work_share(const struct parts *parts);
enum part largest_part(const struct parts *parts);
bool is_part_measured(const struct conditions *conditions, enum part part);

#endif
