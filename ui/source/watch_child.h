/* The program of --run as a child process: starting it, passing signals on, and its end. */
#ifndef SOURCE_WATCH_CHILD_H
#define SOURCE_WATCH_CHILD_H

#include <signal.h>

#include "cli/options.h"
#include "source/signal_relay.h"

struct child {
    pid_t pid;
    int start_error; /* a positive errno, if the program could not be started */
    int signal;      /* the last that asked it to end, through us or from the terminal */
    bool exited;     /* and waits to be reaped, or has been */
    unsigned status; /* then, as a shell gives it */
    int events;      /* a descriptor, readable when child_poll has something to do */
    bool suspending; /* walktop has had SIGTSTP, and not yet SIGCONT */

    /* The rest is private. */
    sigset_t blocked_before, heard;
    bool under_nohup, was_stopped;
    int signals, timer, start_report;
    struct signal_relay relay;
};

/* `output` is where its output goes under a screen, or -1. `variables` are added to its
 * environment, up to a NULL, or are NULL. `clock` is the run's. Until child_reap,
 * the signals that would end walktop are the child's, and the loop does not see them. Returns
 * false, with `start_error` and `status` set and nothing to reap, if it is plain at once that the
 * program cannot be started.
 */
bool child_start(struct child *child, const struct options *options, int output,
                 char *const *variables, struct walktop_profiler *clock);
/* Passes on the signals that have come for it. Returns whether it has exited. */
bool child_poll(struct child *child);
/* Passes on one that walktop acts on too: SIGTSTP, SIGCONT or SIGWINCH. */
void child_pass_on(struct child *child, int number);
/* For when walktop has just been continued: whether the program was stopped too. */
bool child_shared_our_stop(struct child *child);
/* Makes `events` readable when `descriptor` is: each time, or only the first. */
bool child_wake_for(const struct child *child, int descriptor, bool once);
/* Sends SIGTERM to it, its descendants and its orphans. */
void child_terminate(const struct child *child);
/* Once it has exited. Until then its pid stays its own. */
void child_reap(struct child *child);

#endif
