/* What a comparison needs of a JSON report. */
#ifndef REPORT_SAVED_REPORT_H
#define REPORT_SAVED_REPORT_H

#include "base/problem.h"
#include "model/run.h"

enum {
    MAX_SAVED_FRAMES = 512
};

/* Strings are raw bytes: see base/text.h. */
struct saved_report {
    char file[LOCATION_SIZE];     /* as it was named; a longer one keeps its end */
    struct conditions conditions; /* `measured` lacks the bit of what the report has as null */
    bool complete;                /* a pass, or the program, reached its end */
    bool repeat;                  /* it went over the tree more than once, so probably cached */
    bool cut_short; /* it is not complete, and neither --duration, `q` nor the tuner ended it */
    bool lost_rank;
    bool automatic, turned; /* `auto` chose its count; its setting changed while it ran */
    struct frame end;
    struct walktop_totals totals;
    struct verdict verdict;
    struct watched watched;
    unsigned frame_count;
    struct frame history[MAX_SAVED_FRAMES];

    /* These follow from the other reports, so the comparison sets them. */
    char where[35]; /* how a sentence points at it: "before", or "in b.json" */
    bool failed;    /* its program ended worse than another run's */
};

/* Reads a JSON report of up to 16 MiB, or the output of --stream, into a zeroed `report`. The file
 * may be compressed, and "-" is standard input. Returns 0, or a negative errno and says why in
 * `problem`; -EBADMSG means that the file is no report. */
int saved_report_load(struct saved_report *report, const char *file, struct problem *problem);

/* Writes the path as it is from the root, if the conditions name the directory that it is relative
 * to. A loaded report's roots are in this form. */
void saved_path_absolute(char whole[LISTED_PATH_SIZE], const struct conditions *conditions,
                         const char *path);

#endif
