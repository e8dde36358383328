/* Operators and steps. Whether one is timed is decided when it begins, so detail can change at any
 * moment. */
#include "probe/probe.h"

static bool is_registered(const struct registry *registry, int id)
{
    return (unsigned)id < atomic_load_explicit(&registry->count, memory_order_acquire);
}

static enum walktop_detail detail_of(const struct probe *probe)
{
    return atomic_load_explicit(&probe->profiler->detail, memory_order_relaxed);
}

static void span_begin(struct probe *probe, struct open_span *span, bool timed)
{
    span->timed = timed;
    span->resumed = false;
    if (!timed)
        return;
    books_settle(probe);
    span->begin_ns = probe->now_ns;
    span->begin_held_ns = peek(&probe->books[BOOK_HELD_TIME]);
    span->begin_cpu_ns = books_cpu_ns(probe);
}

static bool span_leave(struct open_span *span)
{
    return span->depth > 0 && --span->depth == 0;
}

/* Adds a span that has just been settled to its totals, and returns its real time. */
static uint64_t span_book(const struct probe *probe, const struct open_span *span,
                          published *real_ns, published *cpu_ns)
{
    uint64_t held_ns = peek(&probe->books[BOOK_HELD_TIME]) - span->begin_held_ns;
    uint64_t real = minus(probe->now_ns - span->begin_ns, held_ns);
    publish_add(real_ns, real);
    publish_add(cpu_ns, min_u64(real, minus(books_cpu_ns(probe), span->begin_cpu_ns)));
    return real;
}

void walktop_operator_begin(int id)
{
    struct probe *probe = current_probe;
    if (!probe || !is_registered(&probe->profiler->operators, id))
        return;
    struct open_span *span = &probe->operators[id].span;
    if (span->depth++ == 0)
        span_begin(probe, span, detail_of(probe) >= probe->profiler->operator_detail[id]);
}

void probe_operator_resume(int id)
{
    walktop_operator_begin(id);
    if (current_probe && (unsigned)id < MAX_OPERATORS)
        current_probe->operators[id].span.resumed = true;
}

void walktop_operator_end(int id)
{
    struct probe *probe = current_probe;
    if (!probe || (unsigned)id >= MAX_OPERATORS)
        return;
    struct operator_probe *timed = &probe->operators[id];
    if (!span_leave(&timed->span) || !timed->span.timed)
        return;
    books_settle(probe);
    uint64_t real = span_book(probe, &timed->span, &timed->real_ns, &timed->cpu_ns);
    if (timed->span.resumed)
        return;
    unsigned bucket = histogram_bucket(real);
    publish_add(&timed->histogram[bucket], 1);
    publish(&timed->octaves_used, peek(&timed->octaves_used) | UINT64_C(1) << bucket / 4);
    publish(&timed->max_ns, max_u64(real, peek(&timed->max_ns)));
    publish_add(&timed->invocations, 1);
    publish(&probe->operators_used, peek(&probe->operators_used) | UINT64_C(1) << id);
}

void walktop_step_begin(int loop)
{
    struct probe *probe = current_probe;
    if (!probe || !is_registered(&probe->profiler->loops, loop))
        return;
    struct loop_probe *steps = &probe->loops[loop];
    if (steps->span.depth++ > 0)
        return;
    steps->outermost = probe->open_loops++ == 0;
    steps->profiled = detail_of(probe) != WALKTOP_DETAIL_OFF;
    span_begin(probe, &steps->span, steps->profiled || atomic_load(&probe->profiler->listener));
    if (steps->profiled && steps->idle) {
        publish_add(&steps->idle_count, 1);
        publish_add(&steps->idle_ns, probe->now_ns - steps->idle_since_ns);
    }
    steps->idle = false;
    steps->begin_entries = peek(COUNTER(probe, entries));
    steps->begin_times_off_cpu = probe->times_off_cpu;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        steps->begin_park_ns[reason] = peek(&probe->books[BOOK_PARKS + reason]);
}

static void book_step(struct probe *probe, struct loop_probe *steps)
{
    span_book(probe, &steps->span, &steps->real_ns, &steps->cpu_ns);
    if (probe->times_off_cpu != steps->begin_times_off_cpu) {
        publish_add(&steps->wait_count, probe->times_off_cpu - steps->begin_times_off_cpu);
        for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
            publish_add(&steps->wait_by_reason[reason],
                        peek(&probe->books[BOOK_PARKS + reason]) - steps->begin_park_ns[reason]);
    }
    publish_add(&steps->count, 1);
    steps->idle = true;
    steps->idle_since_ns = probe->now_ns;
}

void walktop_step_end(int loop)
{
    struct probe *probe = current_probe;
    if (!probe || (unsigned)loop >= MAX_LOOPS)
        return;
    struct loop_probe *steps = &probe->loops[loop];
    if (!span_leave(&steps->span))
        return;
    probe->open_loops--;
    if (!steps->span.timed)
        return;
    books_settle(probe);
    if (steps->profiled)
        book_step(probe, steps);
    if (steps->outermost)
        probe_notify(probe, (struct probe_event){.kind = PROBE_EVENT_STEP,
                                                 .begin_ns = steps->span.begin_ns,
                                                 .end_ns = probe->now_ns,
                                                 .count = peek(COUNTER(probe, entries)) -
                                                          steps->begin_entries,
                                                 .text = probe->profiler->loops.names[loop]});
}

void spans_abandon(struct probe *probe)
{
    for (unsigned id = atomic_load(&probe->profiler->operators.count); id-- > 0;)
        probe->operators[id].span.depth = 0;
    for (unsigned id = atomic_load(&probe->profiler->loops.count); id-- > 0;) {
        probe->loops[id].span.depth = 0;
        probe->loops[id].idle = false;
    }
    probe->open_loops = 0;
}
