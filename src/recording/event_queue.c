/* A ring of slots. A sender reserves the next position, fills its slot, and then marks the slot
 * with the position; the taker moves on only past marked slots. */
#include "recording/event_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/published.h"
#include "base/text.h"

enum {
    SLOTS = 8192,
    /* The other slots are kept for the events that begin and end threads and passes. */
    SLOTS_FOR_DETAIL = SLOTS - 2 * (MAX_WORKERS + MAX_HELPERS)
};

struct quota {
    _Atomic uint64_t granted; /* the next ticket; second N has those from N * EVENTS_PER_SECOND */
    _Atomic uint64_t dropped;
};

struct slot {
    published filled; /* its position plus one */
    struct queued_event queued;
};

struct event_queue {
    struct probe_listener listener;
    atomic_bool stopped;
    struct quota steps, waits, errors;
    _Atomic uint64_t reserved;
    published taken;
    struct allocations after_step[MAX_WORKERS + MAX_HELPERS]; /* each written by its own thread */
    struct slot slots[SLOTS];
};

static struct quota *quota_of(struct event_queue *queue, enum probe_event_kind kind)
{
    if (kind == PROBE_EVENT_STEP)
        return &queue->steps;
    if (kind == PROBE_EVENT_WAIT)
        return &queue->waits;
    return kind == PROBE_EVENT_ERROR ? &queue->errors : NULL;
}

static bool quota_allows(struct quota *quota, uint64_t now_ns)
{
    uint64_t first = now_ns / NS_PER_S * EVENTS_PER_SECOND;
    uint64_t granted = atomic_load_explicit(&quota->granted, memory_order_relaxed);
    while (granted < first + EVENTS_PER_SECOND)
        if (atomic_compare_exchange_weak(&quota->granted, &granted, max_u64(granted, first) + 1))
            return true;
    return false;
}

static bool reserve(struct event_queue *queue, uint64_t room, uint64_t *position)
{
    *position = atomic_load(&queue->reserved);
    while (*position < peek(&queue->taken) + room)
        if (atomic_compare_exchange_weak(&queue->reserved, position, *position + 1))
            return true;
    return false;
}

static void fill(struct queued_event *queued, const struct probe_event *event)
{
    queued->kind = event->kind;
    queued->thread = event->thread;
    queued->begin_ns = event->begin_ns;
    queued->end_ns = event->end_ns;
    queued->count = event->count;
    queued->name[0] = queued->path[0] = '\0';
    if (event->kind == PROBE_EVENT_ERROR)
        text_keep_tail(queued->path, sizeof queued->path, event->text);
    else if (event->text)
        text_keep_tail(queued->name, sizeof queued->name, event->text);
    if (event->kind == PROBE_EVENT_STEP)
        text_keep_tail(queued->path, sizeof queued->path, event->location);
}

static void notify(struct probe_listener *listener, const struct probe_event *event)
{
    struct event_queue *queue = (struct event_queue *)listener;
    if (atomic_load_explicit(&queue->stopped, memory_order_relaxed))
        return;
    struct allocations before = queue->after_step[event->thread], after = memory_counters();
    if (event->kind == PROBE_EVENT_STEP || event->kind == PROBE_EVENT_ATTACH)
        queue->after_step[event->thread] = after;

    struct quota *quota = quota_of(queue, event->kind);
    uint64_t position;
    if ((quota && !quota_allows(quota, event->end_ns)) ||
        !reserve(queue, quota ? SLOTS_FOR_DETAIL : SLOTS, &position)) {
        atomic_fetch_add_explicit(&(quota ? quota : &queue->steps)->dropped, 1,
                                  memory_order_relaxed);
        return;
    }
    struct slot *slot = &queue->slots[position % SLOTS];
    fill(&slot->queued, event);
    slot->queued.before = before;
    slot->queued.after = after;
    publish(&slot->filled, position + 1);
}

static void release(struct probe_listener *listener)
{
    free(listener);
}

int event_queue_listen(struct event_queue **result, struct walktop_profiler *profiler)
{
    struct event_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return -ENOMEM;
    queue->listener = (struct probe_listener){notify, release};
    int error = profiler_listen(profiler, &queue->listener);
    if (error)
        free(queue);
    else
        *result = queue;
    return error;
}

void event_queue_stop(struct event_queue *queue)
{
    queue->stopped = true;
}

bool event_queue_take(struct event_queue *queue, struct queued_event *queued)
{
    uint64_t position = peek(&queue->taken);
    const struct slot *slot = &queue->slots[position % SLOTS];
    if (peek(&slot->filled) != position + 1)
        return false;
    *queued = slot->queued;
    publish(&queue->taken, position + 1);
    return true;
}

size_t event_queue_waiting(const struct event_queue *queue)
{
    return queue->reserved - peek(&queue->taken);
}

struct drops event_queue_dropped(const struct event_queue *queue)
{
    return (struct drops){queue->steps.dropped, queue->waits.dropped, queue->errors.dropped};
}
