/* The program of --run as a child process: starting it, passing signals on, and its end. */
#ifndef SOURCE_WATCH_CHILD_H
#define SOURCE_WATCH_CHILD_H

#include <signal.h>

#include "cli/options.h"

struct child {
    pid_t pid;
    uint64_t born_ns;
    int start_error; /* a positive errno, if the program could not be started */
    int signal;      /* the last that asked it to end, through us or from the terminal */
    bool exited;     /* and waits to be reaped, or has been */
    unsigned status; /* then, as a shell gives it */
    int signals;     /* a descriptor, readable when child_poll has something to do */

    /* The rest is private. */
    sigset_t blocked_before;
    int start_report;
};

/* `output` is where its output goes under a screen, or -1. Until child_reap, the signals that ask a
 * job to end are the child's, and the loop does not see them. Returns false, with `start_error` and
 * `status` set and nothing to reap, if it is plain at once that the program cannot be started. */
bool child_start(struct child *child, const struct options *options, int output);
/* Passes on the signals that have come for it. Returns whether it has exited. */
bool child_poll(struct child *child);
/* Sends SIGTERM to it and its descendants. */
void child_terminate(const struct child *child);
/* Once it has exited. Until then its pid stays its own. */
void child_reap(struct child *child);

#endif
