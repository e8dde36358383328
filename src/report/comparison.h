/* Two to eight saved reports, and what changed between them.
 *
 * Reports with the same title are repeats of one case. Each case's measures are compared with
 * the first's; all else is of the first case, "before", against the last, "after". */
#ifndef REPORT_COMPARISON_H
#define REPORT_COMPARISON_H

#include <stdio.h>

#include "report/comparison_conditions.h"
#include "report/facts.h"

/* The rate is the workers that are busy over the time that they spend on an entry: in waits, on a
 * CPU, and waiting for one. So the factors' effects multiply to the change in speed. Where less
 * than one is busy, that would make much of trifles, so one counts and its idle time is a term. */
enum factor_id {
    FACTOR_BUSY,
    FACTOR_WAITS,
    FACTOR_WAIT_TIME,
    FACTOR_BLOCKED, /* those two as one, where a report did not count waits */
    FACTOR_CPU,
    FACTOR_RUN_QUEUE,
    FACTOR_IDLE,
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

    /* Sentences, which may quote raw bytes. */
    struct phrase obstacle; /* why the first and the last case cannot be compared, or empty */
    char headline[2 * SENTENCE_SIZE];    /* the change in speed */
    char load[SENTENCE_SIZE];            /* what that means for the storage; may be empty */
    char experiment[SENTENCE_SIZE];      /* see describe_experiment */
    char explanation[3 * SENTENCE_SIZE]; /* what made the change, and how far to trust it */
    struct warnings warnings;
};

/* Fills in everything that follows from the reports. */
void comparison_work_out(struct comparison *comparison);

enum judgement {
    JUDGED_PASSING, /* the cases can be compared, and the measured loss is under the limit */
    JUDGED_SLOWER,  /* the loss reaches the limit, and is more than noise */
    JUDGED_UNSURE,  /* it reaches the limit, but may be noise */
    JUDGED_INCOMPARABLE
};

/* How much of the first case's speed the last has lost, in percent. */
double comparison_loss(const struct comparison *comparison);
/* For --fail-if-slower. Noise never excuses a loss, so a slower run can never make a case pass. */
enum judgement comparison_judge(const struct comparison *comparison, double percent);

static inline const struct compared_case *comparison_side(const struct comparison *comparison,
                                                          unsigned side)
{
    return &comparison->cases[side == BEFORE ? 0 : comparison->case_count - 1];
}

/* They flush the stream, and return 0 or a negative errno. */
int comparison_write_json(const struct comparison *comparison, FILE *stream);
int comparison_write_markdown(const struct comparison *comparison, FILE *stream);
int comparison_write_csv(const struct comparison *comparison, FILE *stream);

/* "before" or "after". */
const char *side_name(unsigned side);

/* How people see a measure. */
struct shown_measure {
    const char *title, *meaning, *unit;
    struct figure (*format)(double);
    bool shown; /* some case has it */
    struct change changes[MAX_COMPARED_REPORTS];
    double largest;
};

/* Where the runs count no entries, the time that one takes stands for their speed. */
struct shown_measure comparison_measure(const struct comparison *comparison, enum measure measure);
/* Of the case with that index, with its unit. */
struct figure format_measure(const struct shown_measure *shown, unsigned index);

#endif
