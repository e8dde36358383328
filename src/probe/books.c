/* Divides a thread's wall time into CPU time, run-queue time and blocked time.
 *
 * Each settlement starts from the readings of the one before, so no instant falls between two:
 * preemption tends to land on the clock calls themselves, and a gap would be booked as storage.
 * The readings get more costly in three steps, and most settlements stop at the first or second:
 *   1. the monotonic clock: if the last settlement was a moment ago, nothing more is read;
 *   2. the thread's CPU clock: if it kept up with wall time, nothing is left to explain;
 *   3. run delay and context switches, to say why it did not. */
#include "probe/probe.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    FRESH_NS = 4000,      /* a settlement this recent will do: no wait for storage is so short */
    NEGLIGIBLE_NS = 3000, /* off the CPU; a context switch and back takes longer */
    UNBROKEN_NS = 25000,  /* readings further apart than this had a preemption between them */
    READING_ATTEMPTS = 3,
    EVENT_WAIT_NS = 100000, /* shorter waits are not sent to the listener */
};

_Thread_local struct probe *current_probe;

struct kernel_reading {
    uint64_t now_ns, cpu_ns, delay_ns;
    long voluntary_switches;
    bool delay_known;
};

static struct kernel_reading read_kernel(struct probe *probe)
{
    struct kernel_reading reading = {.now_ns = probe->now_ns};
    for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
        uint64_t before = reading.now_ns;
        struct rusage usage = {0};
        reading.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        getrusage(RUSAGE_THREAD, &usage);
        reading.voluntary_switches = usage.ru_nvcsw;
        reading.delay_known = schedstat_read_delay(probe->schedstat, &reading.delay_ns);
        reading.now_ns = probe_now_ns(probe);
        if (reading.now_ns - before < UNBROKEN_NS)
            break;
    }
    return reading;
}

enum walktop_reason probe_reason(const struct probe *probe)
{
    static const enum walktop_reason by_rank[] = {WALKTOP_REASON_STORAGE_READ,
                                                  WALKTOP_REASON_STORAGE_WRITE,
                                                  WALKTOP_REASON_STORAGE_SYNC,
                                                  WALKTOP_REASON_STORAGE_METADATA,
                                                  WALKTOP_REASON_MERGE_BACKPRESSURE,
                                                  WALKTOP_REASON_NETWORK,
                                                  WALKTOP_REASON_PEERS,
                                                  WALKTOP_REASON_OPERATOR_PENDING,
                                                  WALKTOP_REASON_SCHEDULER};
    uint64_t latched = peek(&probe->latched), blocking = peek(&probe->blocking);
    if (latched != NO_REASON)
        return (enum walktop_reason)latched;
    if (blocking != NO_REASON)
        return (enum walktop_reason)blocking;
    for (size_t i = 0; i < COUNT_OF(by_rank); i++)
        if ((int32_t)peek(&probe->guards[by_rank[i]]) > 0 || probe->lingering >> by_rank[i] & 1)
            return by_rank[i];
    return WALKTOP_REASON_UNATTRIBUTED;
}

static int64_t time_off_cpu(const struct probe *probe, const struct kernel_reading *reading)
{
    return probe->unsettled_ns + (int64_t)(reading->now_ns - peek(&probe->books[BOOK_SETTLED_AT])) -
           (int64_t)(reading->cpu_ns - peek(&probe->books[BOOK_CPU_READING]));
}

static uint64_t time_in_run_queue(struct probe *probe, const struct kernel_reading *reading,
                                  uint64_t off_ns)
{
    /* A thread that never gave up its CPU did not block. This also covers a hypervisor's steal. */
    if (reading->voluntary_switches == probe->voluntary_switches)
        return off_ns;
    if (reading->delay_known)
        return min_u64(off_ns, minus(reading->delay_ns, peek(&probe->books[BOOK_DELAY_READING])));
    atomic_store_explicit(&probe->profiler->run_queue_unknown, true, memory_order_relaxed);
    return 0;
}

static void book_cpu(struct probe *probe, const struct kernel_reading *reading)
{
    published *books = probe->books;
    publish_add(&books[BOOK_CPU], reading->cpu_ns - peek(&books[BOOK_CPU_READING]));
    publish(&books[BOOK_CPU_READING], reading->cpu_ns);
    publish(&books[BOOK_SETTLED_AT], reading->now_ns);
}

static void explain_wait(struct probe *probe)
{
    struct kernel_reading reading = read_kernel(probe);
    int64_t off_ns = time_off_cpu(probe, &reading);
    uint64_t waited_ns = off_ns > 0 ? (uint64_t)off_ns : 0;
    uint64_t queued_ns = time_in_run_queue(probe, &reading, waited_ns);
    enum walktop_reason reason = probe_reason(probe);

    sequence_step(&probe->sequence);
    book_cpu(probe, &reading);
    publish_add(&probe->books[BOOK_PARKS + WALKTOP_REASON_SCHEDULER], queued_ns);
    publish_add(&probe->books[BOOK_PARKS + reason], waited_ns - queued_ns);
    if (reading.delay_known)
        publish(&probe->books[BOOK_DELAY_READING], reading.delay_ns);
    sequence_step(&probe->sequence);
    probe->unsettled_ns = off_ns - (int64_t)waited_ns;
    if (reason_is_storage(reason)) {
        publish_add(COUNTER(probe, waited_ns), waited_ns - queued_ns);
        publish_add(COUNTER(probe, waits),
                    (uint64_t)(reading.voluntary_switches - probe->voluntary_switches));
    }
    probe->voluntary_switches = reading.voluntary_switches;
    probe->times_off_cpu++;

    if (waited_ns >= EVENT_WAIT_NS)
        probe_notify(probe, (struct probe_event){.kind = PROBE_EVENT_WAIT,
                                                 .begin_ns = minus(reading.now_ns, waited_ns),
                                                 .end_ns = reading.now_ns,
                                                 .count = 2 * queued_ns > waited_ns
                                                              ? WALKTOP_REASON_SCHEDULER
                                                              : reason});
}

static void publish_allocations(struct probe *probe)
{
    struct allocations now = memory_counters();
    publish(&probe->allocated_bytes, now.allocated_bytes);
    publish(&probe->allocation_count, now.allocation_count);
    publish(&probe->freed_bytes, now.freed_bytes);
    publish(&probe->free_count, now.free_count);
}

static void settle_now(struct probe *probe)
{
    struct kernel_reading reading = {.now_ns = probe->now_ns,
                                     .cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID)};
    int64_t off_ns = time_off_cpu(probe, &reading);
    publish_allocations(probe);
    if (off_ns > NEGLIGIBLE_NS) {
        explain_wait(probe);
        return;
    }
    sequence_step(&probe->sequence);
    book_cpu(probe, &reading);
    sequence_step(&probe->sequence);
    probe->unsettled_ns = off_ns;
}

void books_settle(struct probe *probe)
{
    if (probe->in_instant)
        return;
    unsigned lingering = probe->lingering;
    if (probe_now_ns(probe) - peek(&probe->books[BOOK_SETTLED_AT]) >= FRESH_NS)
        settle_now(probe);
    if (lingering)
        probe->lingering &= ~lingering;
}

void probe_settle(void)
{
    if (current_probe)
        books_settle(current_probe);
}

void probe_instant_begin(void)
{
    if (current_probe) {
        books_settle(current_probe);
        current_probe->in_instant = true;
    }
}

void probe_instant_end(void)
{
    if (current_probe)
        current_probe->in_instant = false;
}

static uint64_t settled_ns(enum walktop_reason reason)
{
    return current_probe ? peek(&current_probe->books[BOOK_PARKS + reason]) : 0;
}

uint64_t probe_run_queue_ns(void)
{
    return settled_ns(WALKTOP_REASON_SCHEDULER);
}

uint64_t probe_blocked_ns(void)
{
    return settled_ns(WALKTOP_REASON_STORAGE_METADATA);
}

uint64_t probe_waits(void)
{
    return current_probe ? peek(COUNTER(current_probe, waits)) : 0;
}

uint64_t probe_latest_ns(void)
{
    return current_probe ? current_probe->now_ns : 0;
}

uint64_t books_cpu_ns(const struct probe *probe)
{
    return peek(&probe->books[BOOK_CPU]) + probe->now_ns - peek(&probe->books[BOOK_SETTLED_AT]);
}

static enum walktop_activity book_activity(struct probe *probe, enum walktop_activity next)
{
    published *books = probe->books;
    enum walktop_activity ended = (enum walktop_activity)peek(&books[BOOK_ACTIVITY]);
    publish_add(&books[BOOK_ACTIVITIES + ended], probe->now_ns - peek(&books[BOOK_ACTIVITY_SINCE]));
    publish(&books[BOOK_ACTIVITY], next);
    publish(&books[BOOK_ACTIVITY_SINCE], probe->now_ns);
    return ended;
}

enum walktop_activity books_switch(struct probe *probe, enum walktop_activity activity)
{
    if (!probe->in_instant)
        probe_now_ns(probe);
    sequence_step(&probe->sequence);
    enum walktop_activity ended = book_activity(probe, activity);
    sequence_step(&probe->sequence);
    return ended;
}

/* Starts the books afresh from here, so that nothing before is booked. Call within the sequence. */
static void start_from(struct probe *probe, const struct kernel_reading *reading)
{
    published *books = probe->books;
    probe->voluntary_switches = reading->voluntary_switches;
    publish(&books[BOOK_ACTIVITY_SINCE], reading->now_ns);
    publish(&books[BOOK_SETTLED_AT], reading->now_ns);
    publish(&books[BOOK_CPU_READING], reading->cpu_ns);
    publish(&books[BOOK_DELAY_READING], reading->delay_ns);
    publish(&books[BOOK_DELAY_KNOWN], reading->delay_known);
}

void probe_hold_begin(void)
{
    struct probe *probe = current_probe;
    if (!probe)
        return;
    probe_now_ns(probe);
    settle_now(probe);
    sequence_step(&probe->sequence);
    book_activity(probe, (enum walktop_activity)peek(&probe->books[BOOK_ACTIVITY]));
    publish(&probe->books[BOOK_HELD], true);
    sequence_step(&probe->sequence);
}

uint64_t probe_hold_end(void)
{
    struct probe *probe = current_probe;
    if (!probe)
        return 0;
    probe_now_ns(probe);
    struct kernel_reading reading = read_kernel(probe);
    uint64_t held_ns = reading.now_ns - peek(&probe->books[BOOK_ACTIVITY_SINCE]);
    sequence_step(&probe->sequence);
    publish_add(&probe->books[BOOK_HELD_TIME], held_ns);
    publish(&probe->books[BOOK_HELD], false);
    start_from(probe, &reading);
    sequence_step(&probe->sequence);
    return held_ns;
}

void books_open(struct probe *probe)
{
    clockid_t cpu_clock = 0;
    pthread_getcpuclockid(pthread_self(), &cpu_clock);
    pid_t thread = thread_id();
    probe->schedstat = probe->profiler->spare_descriptors-- > 0 ? schedstat_open() : -1;
    if (probe->schedstat < 0)
        probe->profiler->spare_descriptors++;
    probe_now_ns(probe);
    struct kernel_reading reading = read_kernel(probe);

    sequence_step(&probe->sequence);
    publish(&probe->books[BOOK_ATTACHED], true);
    publish(&probe->books[BOOK_THREAD], (uint64_t)thread);
    publish(&probe->books[BOOK_CPU_CLOCK], (uint64_t)cpu_clock);
    start_from(probe, &reading);
    sequence_step(&probe->sequence);
}

void books_close(struct probe *probe)
{
    probe_now_ns(probe);
    settle_now(probe);
    sequence_step(&probe->sequence);
    book_activity(probe, WALKTOP_ACTIVITY_OTHER);
    publish(&probe->books[BOOK_ATTACHED], false);
    sequence_step(&probe->sequence);
    if (probe->schedstat >= 0) {
        close(probe->schedstat);
        probe->profiler->spare_descriptors++;
    }
}
