/* Two to eight saved reports, and what changed between them.
 *
 * Reports with the same title are repeats of one case. Each case's rate is compared with the
 * first's; all else is of the first case, "before", against the last, "after". */
#ifndef REPORT_COMPARISON_H
#define REPORT_COMPARISON_H

#include <stdio.h>

#include "base/format.h"
#include "base/problem.h"
#include "model/run.h"

enum {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

enum {
    /* The ways to spend settled time: each park reason at its own index, then on a CPU. */
    USE_ON_CPU = WALKTOP_REASON_COUNT,
    USE_COUNT,
    MAX_COMPARED_REPORTS = 8,
    MAX_COMPARISON_WARNINGS = 16,
    MAX_SAVED_FRAMES = 512
};

/* What a comparison needs of a JSON report. Strings are raw bytes: see base/text.h. */
struct saved_report {
    char file[LOCATION_SIZE];     /* as it was named; a longer one keeps its end */
    struct conditions conditions; /* `measured` lacks the bit of what the report has as null */
    bool complete, partial;       /* a pass reached its end; the totals leave something out */
    bool repeat;                  /* it went over the tree more than once, so probably cached */
    struct frame end;
    struct walktop_totals totals;
    struct verdict verdict;
    struct watched watched;
    bool failed; /* its program ended worse than another run's; comparison_work_out sets it */
    unsigned frame_count;
    struct frame history[MAX_SAVED_FRAMES];
};

/* One figure of two cases. NAN stands for what was not measured. */
struct change {
    double side[SIDE_COUNT];
    /* The 95% interval of after / before, or of a share's after - before. NAN if the runs are too
     * short to have one. */
    double low, high;
    bool real; /* it is more than noise */
};

struct compared_case {
    char name[MAX_TITLE_BYTES + 1]; /* its title, or else its file; raw bytes */
    unsigned run_count;
    const struct saved_report *runs[MAX_COMPARED_REPORTS];
    struct breakdown sum; /* over its runs */
    struct change speed;  /* against the first case */
};

/* The rate is the workers that are busy over the time that they spend on an entry: in waits, on a
 * CPU, and waiting for one. So the factors' effects multiply to the change in speed. */
enum factor_id {
    FACTOR_BUSY,
    FACTOR_WAITS,
    FACTOR_WAIT_TIME,
    FACTOR_BLOCKED, /* those two as one, where a report did not count waits */
    FACTOR_CPU,
    FACTOR_RUN_QUEUE,
    FACTOR_COUNT
};

struct factor {
    const char *key, *name; /* in JSON, and for people */
    struct figure (*format)(double);
    struct change change;
    double effect; /* on the speed, as a ratio; NAN for a factor that does not apply */
};

/* About 16 MB, mostly untouched: calloc it, load the reports, then call comparison_work_out. */
struct comparison {
    unsigned report_count;
    struct saved_report report[MAX_COMPARED_REPORTS];
    char title[MAX_TITLE_BYTES + 1]; /* from --title, raw bytes; may be empty */

    unsigned case_count;
    struct compared_case cases[MAX_COMPARED_REPORTS];
    /* Where no run counts entries, as of another program, a whole run takes an entry's place. */
    bool by_run;

    struct change speed; /* entries, or runs, a second */
    struct change cpus;  /* kept busy by the workers */
    struct change wall_ns_per_entry;
    struct change activity_share[ACTIVITY_COUNT]; /* of wall, by enum walktop_activity */
    struct change use_share[USE_COUNT];           /* of settled time */
    struct change use_ns_per_entry[USE_COUNT];
    struct factor factors[FACTOR_COUNT];

    /* Sentences, in ASCII. */
    char headline[SENTENCE_SIZE];        /* the change in speed */
    char explanation[2 * SENTENCE_SIZE]; /* what made it, and how far the interval can be trusted */
    unsigned warning_count;              /* how the runs are not alike; these may quote raw bytes */
    char warnings[MAX_COMPARISON_WARNINGS][SENTENCE_SIZE];
};

/* Reads a JSON report of up to 16 MiB, or the output of --stream, into a zeroed `report`. The file
 * may be compressed, and "-" is standard input. Returns 0, or a negative errno with a sentence in
 * `cause`; -EBADMSG means that the file is no report. */
int saved_report_load(struct saved_report *report, const char *file, struct problem *problem);

/* Fills in everything that follows from the reports. */
void comparison_work_out(struct comparison *comparison);
/* The part of that which fills in the warnings, once the cases are known. */
void comparison_check_conditions(struct comparison *comparison);

/* Whether the first and the last case have speeds that can be compared at all. */
bool comparison_has_speeds(const struct comparison *comparison);
/* Whether the last case's speed is at least that far below the first's, and not by noise. */
bool comparison_is_slower(const struct comparison *comparison, double percent);

static inline const struct compared_case *comparison_side(const struct comparison *comparison,
                                                          unsigned side)
{
    return &comparison->cases[side == BEFORE ? 0 : comparison->case_count - 1];
}

/* They flush the stream, and return 0 or a negative errno. */
int comparison_write_json(const struct comparison *comparison, FILE *stream);
int comparison_write_markdown(const struct comparison *comparison, FILE *stream);
int comparison_write_csv(const struct comparison *comparison, FILE *stream);

/* "on CPU", or the name of a park reason. */
const char *use_name(unsigned use);
uint64_t use_ns(const struct breakdown *time, unsigned use);
/* "before" or "after". */
const char *side_name(unsigned side);

/* These give "N/A" for what is not known. */
struct figure format_speed(const struct comparison *comparison,
                           double speed);                   /* 2.00 k/s; 3.10 s */
struct figure format_ratio(double ratio);                   /* +92.0%, -3.1%, 14.2x */
struct figure format_relative_change(struct change change); /* likewise */
struct figure format_share_change(struct change change);    /* +12.3 pt */
/* "+88.1% to +95.9%", or "noise" if it is. */
struct figure format_change_interval(struct change change);
struct figure format_share_interval(struct change change);

#endif
