/* Tells a change in a figure between two cases from noise. */
#ifndef REPORT_CHANGE_H
#define REPORT_CHANGE_H

#include "base/format.h"
#include "model/parts.h"
#include "report/document.h"
#include "report/saved_report.h"

enum {
    BEFORE,
    AFTER,
    SIDE_COUNT,
    MAX_COMPARED_REPORTS = 8
};

/* One figure of two cases. NAN stands for what was not measured. */
struct change {
    double side[SIDE_COUNT];
    /* The 95% interval of after / before, or of a share's after - before. NAN if the runs are too
     * short to have one. */
    double low, high;
    bool real; /* it is more than noise */
};

/* What is shown of every case. */
enum measure {
    MEASURE_SPEED,    /* entries, or runs, a second */
    MEASURE_RESPONSE, /* the median of the timed request */
    MEASURE_REQUESTS, /* a second, by the kernel's count */
    MEASURE_COUNT
};

/* A run and its repeats. */
struct compared_case {
    char name[MAX_TITLE_BYTES + 1]; /* its title, or else its file; raw bytes */
    struct phrase label; /* for people: its title, or else its setting, or else its file */
    unsigned run_count;
    const struct saved_report *runs[MAX_COMPARED_REPORTS];
    struct parts parts;                    /* over its runs */
    struct change measures[MEASURE_COUNT]; /* against the first case */
};

/* The running totals that figures are quotients of. */
enum total {
    TOTAL_ENTRIES,
    TOTAL_RUNS, /* of which a run that reached its end is one */
    TOTAL_SECONDS,
    TOTAL_ELAPSED,
    TOTAL_WALL,
    TOTAL_SETTLED,
    TOTAL_WAITS,
    TOTAL_BLOCKED,
    TOTAL_BUSY, /* blocked, on a CPU, or waiting for one */
    TOTAL_IDLE, /* what the busy time lacks to fill the elapsed time of even one thread */
    TOTAL_BUSY_OR_IDLE,
    TOTAL_REQUESTS,        /* as the kernel counted them */
    TOTAL_COUNTED_SECONDS, /* the time that the kernel's counts cover */
    TOTAL_TIMED,           /* timed requests */
    TOTAL_RESPONSE,        /* their number times their median, which is no total by itself */
    TOTAL_ACTIVITIES,      /* plus an enum walktop_activity */
    TOTAL_USES = TOTAL_ACTIVITIES + ACTIVITY_COUNT /* plus a use, as in report/facts.h */
};

struct quotient {
    unsigned top, bottom;
    bool is_share;
};

struct change change_between(const struct compared_case *before, const struct compared_case *after,
                             struct quotient figure);

static inline double change_ratio(struct change change)
{
    return change.side[AFTER] / change.side[BEFORE];
}

/* These give "N/A" for what is not known. */
struct figure format_ratio(double ratio);                   /* +92.0%, -3.1%, 14.2x */
struct figure format_change_interval(struct change change); /* +88.1% to +95.9%, or noise */

#endif
