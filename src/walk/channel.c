#include "walk/channel.h"

/* In bytes rather than batches: many workers send many small ones, and those should not wait just
 * because the merger has to queue for a CPU like they do. */
enum {
    CAPACITY = 512 * 1024
};

void channel_init(struct channel *channel)
{
    pthread_mutex_init(&channel->lock, NULL);
    pthread_cond_init(&channel->filled, NULL);
    pthread_cond_init(&channel->drained, NULL);
}

void channel_destroy(struct channel *channel)
{
    pthread_mutex_destroy(&channel->lock);
    pthread_cond_destroy(&channel->filled);
    pthread_cond_destroy(&channel->drained);
}

bool channel_send(struct channel *channel, struct batch *batch)
{

    pthread_mutex_lock(&channel->lock);
    while (channel->size >= CAPACITY && !channel->closed)
        pthread_cond_wait(&channel->drained, &channel->lock);
    bool open = !channel->closed, was_empty = !channel->first;
    if (open) {
        batch->next = NULL;
        *(was_empty ? &channel->first : &channel->last->next) = batch;
        channel->last = batch;
        channel->size += sizeof *batch + batch->size;
    }
    pthread_mutex_unlock(&channel->lock);
    if (was_empty)
        pthread_cond_signal(&channel->filled);
    return open;
}

struct batch *channel_receive(struct channel *channel)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_OPERATOR_PENDING);
    pthread_mutex_lock(&channel->lock);
    while (!channel->first && !channel->closed)
        pthread_cond_wait(&channel->filled, &channel->lock);
    struct batch *batches = channel->first;
    channel->first = NULL;
    channel->size = 0;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_broadcast(&channel->drained);
    return batches;
}

void channel_close(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->filled);
    pthread_cond_broadcast(&channel->drained);
}
