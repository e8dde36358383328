/* The files that are written while a walk runs: --list and --record. */
#ifndef APP_LIVE_FILES_H
#define APP_LIVE_FILES_H

#include "app/live_run.h"

struct live_files {
    const struct options *options;
    struct list *list;
    struct recorder *recorder;
    bool created_trace;
    bool list_warned, recorder_warned;
};

/* Attaches them to a walk that has not started. Returns false after complaining, with nothing to
 * close and no earlier file harmed. */
bool live_files_open(struct live_files *files, const struct options *options,
                     struct walktop_walk *walk);
/* Completes the recording. Blocks. Returns false after one line for each file that failed. */
bool live_files_finish(struct live_files *files, const struct live_run *live_run);
/* A sink that is stuck in a write keeps its list until the process ends. */
void live_files_close(struct live_files *files, const struct walktop_walk *walk);

/* Why the walk must not be replaced by another just now, or NULL. */
const char *live_files_hold_walk(const struct live_files *files);
/* Whether the list was all that was wanted, and its reader has gone. */
bool live_files_are_unwanted(const struct live_files *files);

/* For the next snapshot. */
unsigned live_files_caveats(const struct live_files *files);
/* Records the run, and warns once of each file that has failed. */
void live_files_feed(struct live_files *files, const struct run *run, struct audience *audience);

#endif
