/* The files that are written during a live run: --list and --record. */
#ifndef OUTPUT_LIVE_FILES_H
#define OUTPUT_LIVE_FILES_H

#include "cli/options.h"
#include "model/run.h"
#include "output/file.h"

struct live_files {
    const struct options *options;
    struct list *list;
    struct recorder *recorder;
    int recorder_error;
    struct output_file trace;
    bool trace_waits; /* it is open, and the recorder has not taken it yet */
    bool list_warned, recorder_warned;
    char warning[1024];
};

/* Opens them, and attaches the list to `walk`, which has not started. Returns false after
 * complaining, with nothing to close and no earlier file harmed. */
bool live_files_open(struct live_files *files, const struct options *options,
                     struct walktop_walk *walk);
/* Replaces the earlier trace, if one is wanted and has not begun. Returns false if that fails. */
bool live_files_start_recorder(struct live_files *files, struct walktop_profiler *profiler);
/* Completes them, which blocks. `rootless`: no root could be read. */
void live_files_save(struct live_files *files, const struct run *run, bool rootless, bool failed);
/* After that: returns false after one line for each file that failed. */
bool live_files_complain(const struct live_files *files);
/* `walk` is NULL if it never started. A sink that is stuck in a write keeps its list for good. */
void live_files_close(struct live_files *files, const struct walktop_walk *walk);

/* Why the walk must not be replaced by another just now, or NULL. */
const char *live_files_why_no_restart(const struct live_files *files);
/* Whether the list was all that was wanted, and its reader has gone. */
bool live_files_are_unwanted(const struct live_files *files);

/* For the next snapshot. */
unsigned live_files_caveats(const struct live_files *files);
/* Records the run, and returns a warning, once, of a file that has failed; otherwise NULL. */
const char *live_files_feed(struct live_files *files, const struct run *run);

#endif
