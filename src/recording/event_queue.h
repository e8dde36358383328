/* Carries probe events from any number of threads to the recorder's, without a lock or a wait.
 * Steps, waits and errors past their cap, or with no room, are dropped and counted. */
#ifndef RECORDING_EVENT_QUEUE_H
#define RECORDING_EVENT_QUEUE_H

#include "probe/profiler.h"

enum {
    EVENTS_PER_SECOND = 1000, /* of steps; and as many waits, and errors */
    EVENT_PATH_SIZE = 256
};

struct queued_event {
    enum probe_event_kind kind;
    unsigned thread;
    uint64_t begin_ns, end_ns, count;
    /* The thread's counters at the end of its previous step, even a dropped one, and at this event.
     */
    struct allocations before, after;
    char name[NAME_SIZE]; /* of a helper or a loop */
    char path[EVENT_PATH_SIZE];
};

struct drops {
    uint64_t steps, waits, errors;
};

struct event_queue;

/* Begins to listen. The queue belongs to the profiler, and goes when it does.
 * Returns 0, -ENOMEM or -EBUSY. */
int event_queue_listen(struct event_queue **result, struct walktop_profiler *profiler);
/* From now on events are ignored. */
void event_queue_stop(struct event_queue *queue);

/* For one thread only. Returns false if there is none. Each thread's events come in order. */
bool event_queue_take(struct event_queue *queue, struct queued_event *queued);
size_t event_queue_waiting(const struct event_queue *queue);
struct drops event_queue_dropped(const struct event_queue *queue);

#endif
