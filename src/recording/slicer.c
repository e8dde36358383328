#include "recording/slicer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/common.h"

enum {
    SPAN_OVERHEAD_BYTES = 96 /* a struct span and its share of a table */
};

struct span {
    unsigned references; /* from the tables, and from stays on stacks */
    size_t bytes;
    void *label;
};

struct stay {
    uint64_t id;
    struct span *span; /* NULL if its Start had not come when it was entered */
    bool exited;       /* it stays until those above it have exited too, so that slices nest */
    struct slice slice;
};

struct stack {
    uint64_t now_us;
    unsigned edges; /* how many slices have begun or ended in this microsecond */
    unsigned depth;
    uint64_t overflow; /* Enter rows that did not fit, and have had no Exit */
    bool has_counters;
    struct walktop_trace_allocations counters;
    struct stay stays[MAX_STACK_DEPTH];
};

struct slicer {
    const struct slice_client *client;
    void *context;
    /* When the recent spans fill half the memory, the old ones go and the recent become old. */
    struct id_map recent, old;
    size_t recent_bytes;
    unsigned open_count;
    size_t waiting_count;
    struct stack *stacks[MAX_TRACE_THREADS];
    struct waiting {
        uint64_t id;
        struct slice slice;
    } waiting[MAX_WAITING_SLICES];
};

/* ---- Spans by id ---- */

static void release(struct slicer *slicer, struct span *span)
{
    if (!span || --span->references > 0)
        return;
    if (slicer->client->forget)
        slicer->client->forget(span->label);
    free(span);
}

static void release_all(struct slicer *slicer, struct id_map *spans)
{
    for (size_t i = 0; i < spans->capacity; i++)
        release(slicer, spans->entries[i].value.pointer);
    id_map_clear(spans);
}

static struct span *find(const struct slicer *slicer, uint64_t id)
{
    struct span *span = id_map_get(&slicer->recent, id).pointer;
    return span ? span : id_map_get(&slicer->old, id).pointer;
}

static int make_recent(struct slicer *slicer, uint64_t id, struct span *span)
{
    struct span *replaced = id_map_get(&slicer->recent, id).pointer;
    if (replaced == span)
        return 0;
    if (id_map_set(&slicer->recent, id, (union id_value){.pointer = span}))
        return -ENOMEM;
    span->references++;
    slicer->recent_bytes += span->bytes;
    release(slicer, replaced);
    return 0;
}

static int forget_old_spans(struct slicer *slicer)
{
    int error = slicer_catch_up(slicer);
    release_all(slicer, &slicer->old);
    slicer->old = slicer->recent;
    slicer->recent = (struct id_map){0};
    slicer->recent_bytes = 0;
    return error;
}

static int start(struct slicer *slicer, const struct walktop_trace_row *row)
{
    struct span *span = calloc(1, sizeof *span);
    if (!span)
        return -ENOMEM;
    int bytes = slicer->client->describe(slicer->context, row, &span->label);
    if (bytes < 0) {
        free(span);
        return bytes;
    }
    span->bytes = SPAN_OVERHEAD_BYTES + (size_t)bytes;
    span->references = 1;
    int error = make_recent(slicer, row->id, span);
    release(slicer, span);
    return error;
}

static int record(struct slicer *slicer, const struct walktop_trace_row *row)
{
    struct span *span = slicer->client->annotate ? find(slicer, row->id) : NULL;
    int bytes = span ? slicer->client->annotate(span->label, row) : 0;
    if (bytes <= 0)
        return bytes;
    span->bytes += (size_t)bytes;
    slicer->recent_bytes += (size_t)bytes;
    return 0;
}

/* ---- Slices that wait ---- */

static int deliver(struct slicer *slicer, const struct slice *slice, const struct span *span)
{
    return slicer->client->slice(slicer->context, slice, span ? span->label : NULL);
}

/* Delivers the waiting slices whose span is known now, and the `hopeless` oldest in any case. */
static int sift_waiting(struct slicer *slicer, size_t hopeless)
{
    size_t kept = 0;
    int error = 0;
    for (size_t i = 0; i < slicer->waiting_count && !error; i++) {
        const struct waiting *waiting = &slicer->waiting[i];
        const struct span *span = find(slicer, waiting->id);
        if (span || i < hopeless)
            error = deliver(slicer, &waiting->slice, span);
        else
            slicer->waiting[kept++] = *waiting;
    }
    slicer->waiting_count = kept;
    return error;
}

int slicer_catch_up(struct slicer *slicer)
{
    return sift_waiting(slicer, 0);
}

static int postpone(struct slicer *slicer, const struct stay *stay)
{
    slicer->waiting[slicer->waiting_count++] = (struct waiting){stay->id, stay->slice};
    if (slicer->waiting_count < MAX_WAITING_SLICES)
        return 0;
    return sift_waiting(slicer, MAX_WAITING_SLICES / 4);
}

/* ---- Stacks ---- */

static void add_allocations(struct stack *stack, uint64_t bytes, uint64_t count)
{
    if (stack->depth == 0)
        return;
    struct slice *top = &stack->stays[stack->depth - 1].slice;
    top->allocated_bytes = saturating_add(top->allocated_bytes, bytes);
    top->allocation_count = saturating_add(top->allocation_count, count);
}

static void take_counters(struct stack *stack, const struct walktop_trace_allocations *now)
{
    if (stack->has_counters)
        add_allocations(stack, minus(now->allocated_bytes, stack->counters.allocated_bytes),
                        minus(now->allocation_count, stack->counters.allocation_count));
    stack->has_counters = true;
    stack->counters = *now;
}

static void advance(struct slicer *slicer, unsigned thread, uint64_t time_us)
{
    struct stack *stack = slicer->stacks[thread];
    uint64_t before_us = stack->now_us;
    stack->now_us = clamp_u64(time_us, before_us, LATEST_TRACE_US);
    if (stack->now_us > before_us)
        stack->edges = 0;
    if (stack->depth == 0)
        return;
    stack->stays[stack->depth - 1].slice.self_us += stack->now_us - before_us;
    if (slicer->client->busy)
        slicer->client->busy(slicer->context, thread, before_us, stack->now_us);
}

static int enter(struct slicer *slicer, unsigned thread, uint64_t id)
{
    struct stack *stack = slicer->stacks[thread];
    if (stack->overflow || stack->depth == MAX_STACK_DEPTH ||
        slicer->open_count == MAX_OPEN_SPANS) {
        stack->overflow++;
        return 0;
    }
    struct stay *stay = &stack->stays[stack->depth++];
    *stay = (struct stay){
        .id = id, .span = find(slicer, id), .slice = {thread, .begin_us = stack->now_us}};
    slicer->open_count++;
    stay->slice.begin_order = stack->edges++;
    if (!stay->span)
        return 0;
    stay->span->references++;
    return make_recent(slicer, id, stay->span);
}

static int pop(struct slicer *slicer, struct stack *stack)
{
    struct stay *stay = &stack->stays[--stack->depth];
    slicer->open_count--;
    stay->slice.end_us = stack->now_us;
    stay->slice.end_order = stack->edges++;
    const struct span *span = stay->span ? stay->span : find(slicer, stay->id);
    int error = span ? deliver(slicer, &stay->slice, span) : postpone(slicer, stay);
    release(slicer, stay->span);
    return error;
}

static int leave(struct slicer *slicer, struct stack *stack, uint64_t id)
{
    if (stack->overflow) {
        stack->overflow--;
        return 0;
    }
    for (unsigned i = stack->depth; i-- > 0;) {
        if (stack->stays[i].id == id && !stack->stays[i].exited) {
            stack->stays[i].exited = true;
            break;
        }
    }
    int error = 0;
    while (!error && stack->depth > 0 && stack->stays[stack->depth - 1].exited)
        error = pop(slicer, stack);
    return error;
}

static int add_thread_row(struct slicer *slicer, const struct walktop_trace_row *row,
                          unsigned thread)
{
    if (!slicer->stacks[thread])
        slicer->stacks[thread] = calloc(1, sizeof(struct stack));
    struct stack *stack = slicer->stacks[thread];
    if (!stack)
        return -ENOMEM;
    if (row->kind == WALKTOP_TRACE_ALLOCATION_COUNTERS) {
        take_counters(stack, &row->allocations);
        return 0;
    }
    if (row->kind == WALKTOP_TRACE_ALLOCATION || row->has_allocations)
        add_allocations(stack, row->allocations.allocated_bytes, row->allocations.allocation_count);
    if (row->kind == WALKTOP_TRACE_ALLOCATION)
        return 0;
    advance(slicer, thread, row->time_us);
    return row->kind == WALKTOP_TRACE_ENTER ? enter(slicer, thread, row->id)
                                            : leave(slicer, stack, row->id);
}

int slicer_add(struct slicer *slicer, const struct walktop_trace_row *row, unsigned thread)
{
    int error = slicer->recent_bytes > SPAN_MEMORY_BYTES / 2 ? forget_old_spans(slicer) : 0;
    if (error)
        return error;
    if (row->kind == WALKTOP_TRACE_START)
        return start(slicer, row);
    if (row->kind == WALKTOP_TRACE_RECORD)
        return record(slicer, row);
    return kind_has_thread(row->kind) ? add_thread_row(slicer, row, thread) : 0;
}

int slicer_finish(struct slicer *slicer, uint64_t end_us)
{
    int error = 0;
    for (unsigned thread = 0; thread < MAX_TRACE_THREADS; thread++) {
        struct stack *stack = slicer->stacks[thread];
        if (stack)
            advance(slicer, thread, end_us);
        while (!error && stack && stack->depth > 0)
            error = pop(slicer, stack);
    }
    return error ? error : sift_waiting(slicer, MAX_WAITING_SLICES);
}

struct slicer *slicer_create(const struct slice_client *client, void *context)
{
    struct slicer *slicer = calloc(1, sizeof *slicer);
    if (slicer) {
        slicer->client = client;
        slicer->context = context;
    }
    return slicer;
}

void slicer_destroy(struct slicer *slicer)
{
    if (!slicer)
        return;
    for (unsigned thread = 0; thread < MAX_TRACE_THREADS; thread++) {
        struct stack *stack = slicer->stacks[thread];
        for (unsigned i = 0; stack && i < stack->depth; i++)
            release(slicer, stack->stays[i].span);
        free(stack);
    }
    release_all(slicer, &slicer->recent);
    release_all(slicer, &slicer->old);
    free(slicer);
}
