/* File I/O on a thread of its own, so that a slow disk cannot freeze the screen. */
#ifndef APP_JOB_H
#define APP_JOB_H

#include <ev.h>
#include <pthread.h>
#include <stdbool.h>

/* All zeroes is a job that is not running. */
struct job {
    bool running, threaded;
    void (*work)(void *context);
    void (*done)(void *context); /* on the loop's thread */
    void *context;
    struct ev_loop *loop;
    ev_async finished;
    pthread_t thread;
};

/* The job must not be running. The workers may have used up the limit on threads, and then `work`
 * is done at once; `done` always comes later. */
void job_start(struct job *job, struct ev_loop *loop, void (*work)(void *), void (*done)(void *),
               void *context);
/* If it is running, waits for it and calls `done`. */
void job_finish(struct job *job);

#endif
