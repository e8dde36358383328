/* The bounded channel from the workers to the merger. */
#ifndef WALK_CHANNEL_H
#define WALK_CHANNEL_H

#include <pthread.h>

#include "walk/batch.h"

struct channel {
    pthread_mutex_t lock;
    pthread_cond_t filled, drained;
    struct batch *first, *last;
    size_t size;
    bool closed;
};

void channel_init(struct channel *channel);
void channel_destroy(struct channel *channel);

/* Waits for room. Returns false, leaving the batch with the caller, once the channel is closed. */
bool channel_send(struct channel *channel, struct batch *batch);
/* Waits for batches, and returns all that are there in order; NULL once closed and empty. */
struct batch *channel_receive(struct channel *channel);
void channel_close(struct channel *channel);

#endif
