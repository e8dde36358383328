/* Takes the workers' records to the merger through a bounded channel, and goes from one pass to the
 * next. */
#include "walk/state.h"

#include <errno.h>
#include <string.h>

/* The capacity is in bytes rather than batches. Many workers send many small batches, and should
 * not have to wait whenever the merger waits for a CPU. */
enum {
    CAPACITY = 512 * 1024
};

struct record_batch {
    struct record_batch *next;
    size_t size;
    _Alignas(uint64_t) char records[];
};

/* Returns false, leaving the batch with the caller, once the channel is closed. */
static bool send_batch(struct channel *channel, struct record_batch *batch, bool may_wait)
{
    pthread_mutex_lock(&channel->lock);
    while (may_wait && channel->size >= CAPACITY && !channel->closed)
        pthread_cond_wait(&channel->drained, &channel->lock);
    bool open = !channel->closed, was_empty = !channel->first;
    if (open) {
        batch->next = NULL;
        *(was_empty ? &channel->first : &channel->last->next) = batch;
        channel->last = batch;
        channel->unmerged++;
        channel->size += sizeof *batch + batch->size;
    }
    pthread_mutex_unlock(&channel->lock);
    if (was_empty)
        pthread_cond_signal(&channel->filled);
    return open;
}

/* Waits for batches, and returns all that are there in order; NULL once closed and empty. */
static struct record_batch *receive_batches(struct channel *channel)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_OPERATOR_PENDING);
    pthread_mutex_lock(&channel->lock);
    while (!channel->first && !channel->closed)
        pthread_cond_wait(&channel->filled, &channel->lock);
    struct record_batch *batches = channel->first;
    channel->first = NULL;
    channel->size = 0;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_broadcast(&channel->drained);
    return batches;
}

void delivery_close(struct walktop_walk *walk)
{
    struct channel *channel = &walk->channel;
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->filled);
    pthread_cond_broadcast(&channel->drained);
}

void delivery_begin_pass(struct walktop_walk *walk)
{
    probe_announce(PROBE_EVENT_PASS_BEGIN, walk->merger.passes, NULL);
    publish_add(&walk->passes_begun, 1);
    struct chain chain = {0};
    chain_append(&chain, &walk->inspect_roots);
    queue_push(&walk->queue, chain);
}

static void after_pass(struct walktop_walk *walk)
{
    if (!walk->roots.any_readable) {
        walk_end(walk, -walk->roots.first_error);
    } else if (walk->looping) {
        delivery_begin_pass(walk);
        return;
    }
    walk->complete = true;
    walk_end(walk, 0);
}

static void merge(struct walktop_walk *walk, const char *records, size_t size)
{
    /* A failed walk has lost entries, so it must never report a finished pass. */
    if (walk->error) {
        merger_discard(records, size);
        return;
    }
    walktop_operator_begin(walk->operators.merge);
    int result = merger_merge(&walk->merger, records, size);
    walktop_operator_end(walk->operators.merge);
    if (result < 0)
        walk_end(walk, result);
    else if (result > 0)
        after_pass(walk);
}

void delivery_send(struct walktop_walk *walk, const char *records, size_t size, bool may_wait)
{
    if (walk->queue.serial) {
        merge(walk, records, size);
        merger_publish(&walk->merger);
        return;
    }
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_MERGE_BACKPRESSURE);
    struct record_batch *batch = memory_allocate(sizeof *batch + size);
    if (batch) {
        batch->size = size;
        memcpy(batch->records, records, size);
        if (send_batch(&walk->channel, batch, may_wait))
            return;
    } else {
        walk_end(walk, -ENOMEM);
    }
    memory_free(batch);
    merger_discard(records, size);
}

void delivery_finish(struct walktop_walk *walk)
{
    if (!walk->complete)
        merger_abandon(&walk->merger);
}

/* Asks the judge about all links in the batches. The merger uses up its answers in order. */
static int judge_links(struct walktop_walk *walk, const struct record_batch *batches)
{
    struct merger *merger = &walk->merger;
    merger->judged_count = merger->judged_used = 0;
    for (const struct record_batch *batch = batches; batch; batch = batch->next)
        if (!merger_gather_links(merger, batch->records, batch->size))
            return -ENOMEM;
    if (merger->judged_count == 0)
        return 0;
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_NETWORK);
    return walk->sharing.judge(walk->sharing.context, (void *)merger->judged.bytes,
                               merger->judged_count);
}

void *delivery_run_merger(void *argument)
{
    struct walktop_walk *walk = argument;
    pthread_setname_np(pthread_self(), "merger");
    int error = walktop_attach_helper(walk->profiler, "merger");
    if (error)
        walk_end(walk, error);
    delivery_begin_pass(walk);
    walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    for (struct record_batch *batch; (batch = receive_batches(&walk->channel));) {
        walktop_set_activity(WALKTOP_ACTIVITY_WORK);
        if (walk->sharing.judge && !walk->error && (error = judge_links(walk, batch)))
            walk_end(walk, error);
        unsigned count = 0;
        for (struct record_batch *next; batch; batch = next, count++) {
            next = batch->next;
            merge(walk, batch->records, batch->size);
            memory_free(batch);
        }
        merger_publish(&walk->merger);
        walk->channel.unmerged -= count;
        walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    }
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    delivery_finish(walk);
    walktop_detach();
    return NULL;
}
