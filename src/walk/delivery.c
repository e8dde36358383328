#include "walk/walk.h"

#include <errno.h>
#include <string.h>

void delivery_begin_pass(struct walktop_walk *walk)
{
    probe_announce(PROBE_EVENT_PASS_BEGIN, walk->merger.current.passes, NULL);
    struct chain chain = {0};
    chain_append(&chain, &walk->begin_pass);
    queue_push(&walk->queue, chain);
}

static void after_pass(struct walktop_walk *walk)
{
    if (!walk->roots.any_readable) {
        walk_fail(walk, -walk->roots.first_error);
    } else if (walk->looping) {
        delivery_begin_pass(walk);
        return;
    }
    walk->complete = true;
    walktop_walk_stop(walk);
}

static void merge(struct walktop_walk *walk, const char *records, size_t size)
{
    /* What a failed walk has lost must not pass for a whole. */
    if (walk->error) {
        merger_discard(records, size);
        return;
    }
    walktop_operator_begin(walk->operators.merge);
    int result = merger_merge(&walk->merger, records, size);
    walktop_operator_end(walk->operators.merge);
    if (result < 0)
        walk_fail(walk, result);
    else if (result > 0)
        after_pass(walk);
}

void delivery_send(struct walktop_walk *walk, const char *records, size_t size)
{
    if (walk->queue.serial) {
        merge(walk, records, size);
        merger_publish(&walk->merger);
        return;
    }
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_MERGE_BACKPRESSURE);
    struct batch *batch = memory_allocate(sizeof *batch + size);
    if (batch) {
        batch->size = size;
        memcpy(batch->records, records, size);
        if (channel_send(&walk->channel, batch))
            return;
    } else {
        walk_fail(walk, -ENOMEM);
    }
    memory_free(batch);
    merger_discard(records, size);
}

void delivery_finish(struct walktop_walk *walk)
{
    if (!walk->complete)
        merger_abandon(&walk->merger);
}

void *delivery_run_merger(void *argument)
{
    struct walktop_walk *walk = argument;
    pthread_setname_np(pthread_self(), "merger");
    int error = walktop_attach_helper(walk->profiler, "merger");
    if (error)
        walk_fail(walk, error);
    delivery_begin_pass(walk);
    walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    for (struct batch *batch; (batch = channel_receive(&walk->channel));) {
        walktop_set_activity(WALKTOP_ACTIVITY_WORK);
        for (struct batch *next; batch; batch = next) {
            next = batch->next;
            merge(walk, batch->records, batch->size);
            memory_free(batch);
        }
        merger_publish(&walk->merger);
        walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    }
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    delivery_finish(walk);
    walktop_detach();
    return NULL;
}
