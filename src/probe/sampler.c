/* Reads the probes of a profiler from outside, without a lock that they take, and adds them up.
 * The figures of a thread never go down, and its parts never exceed its wall.
 *
 * An open interval cannot be divided as a closed one is, since the kernel books run delay only when
 * the thread next runs. But a thread that is asleep has none outstanding, so for it the division
 * is exact. The time of a runnable thread stays pending until it settles. */
#include "probe/probe.h"

#include <string.h>

#define LONGEST_STALE_NS (100 * NS_PER_MS)
#define SHORTEST_STALE_NS (2 * NS_PER_MS)
/* A thread that /proc shows to have slept this long is assumed to sleep on, until it counts an
 * entry or has slept half as long again. That saves reading /proc for it at every poll. */
#define SOUND_SLEEP_NS (50 * NS_PER_MS)
#define LONGEST_TRUST_NS (5 * NS_PER_S)

enum {
    COPY_ATTEMPTS = 3, /* a writer may have lost its CPU halfway, so never spin */
    LOOKS_PER_POLL = 64,
};

struct poll {
    uint64_t now_ns;
    uint64_t stale_ns;   /* an interval that has been open this long is worth a look in /proc */
    unsigned looks_left; /* a look costs some microseconds, so a poll has only so many */
};

static void copy_books(struct probe *probe)
{
    uint64_t copy[BOOK_SIZE];
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        uint64_t sequence = peek(&probe->sequence);
        for (int i = 0; i < BOOK_SIZE; i++)
            copy[i] = peek(&probe->books[i]);
        if (sequence_is_intact(&probe->sequence, sequence)) {
            memcpy(probe->sampled.books, copy, sizeof copy);
            return;
        }
    }
}

/* Asks the kernel how the thread has spent the time since it last settled. */
static void look(struct probe *probe, uint64_t now_ns)
{
    struct sampled *seen = &probe->sampled;
    const uint64_t *books = seen->books;
    pid_t thread = (pid_t)books[BOOK_THREAD];
    enum walktop_reason reason = probe_reason(probe);
    enum thread_state state = thread_read_state(thread);
    uint64_t cpu_ns = minus(clock_ns((clockid_t)books[BOOK_CPU_CLOCK]), books[BOOK_CPU_READING]);
    /* Without /proc, all that can be seen is a thread that has not run since the last look. */
    bool asleep = state == THREAD_UNKNOWN ? cpu_ns == seen->open_cpu_ns : state == THREAD_ASLEEP;
    uint64_t delay_ns = 0;
    bool delay_known = asleep && books[BOOK_DELAY_KNOWN] && thread_read_delay(thread, &delay_ns);
    /* A thread settles before it ends, and the kernel may then have had nothing to tell of it. */
    if (peek(&probe->books[BOOK_SETTLED_AT]) != books[BOOK_SETTLED_AT]) {
        seen->asleep = false;
        return;
    }
    seen->asleep = asleep;
    seen->open_cpu_ns = cpu_ns;
    seen->looked_at_ns = now_ns;
    if (!asleep)
        return;
    seen->open_reason = reason;
    if (delay_known)
        seen->open_delay_ns = minus(delay_ns, books[BOOK_DELAY_READING]);
    else
        probe->profiler->run_queue_unknown = true;
    seen->open_blocked_ns = minus(now_ns, books[BOOK_SETTLED_AT] + cpu_ns + seen->open_delay_ns);
    seen->asleep = seen->open_blocked_ns >= SOUND_SLEEP_NS;
}

static void add_open_parks(struct probe *probe, struct poll *poll, struct breakdown *now)
{
    struct sampled *seen = &probe->sampled;
    uint64_t since_ns = seen->books[BOOK_SETTLED_AT];
    if (since_ns != seen->looked_since_ns) {
        seen->looked_since_ns = since_ns;
        seen->open_cpu_ns = seen->open_delay_ns = seen->open_blocked_ns = 0;
        seen->asleep = false;
    }
    uint64_t due_ns = poll->stale_ns;
    if (now->entries != seen->shown.entries) {
        seen->asleep = false;
        /* The thread is making progress and will soon settle by itself, so wait for that, unless
         * the polls are so frequent that they need the figure now. */
        if (due_ns >= SOUND_SLEEP_NS)
            due_ns *= 3;
    }

    uint64_t trust_ns = seen->asleep ? min_u64(seen->open_blocked_ns / 2, LONGEST_TRUST_NS) : 0;
    if (minus(poll->now_ns, since_ns) >= due_ns && poll->looks_left > 0 &&
        poll->now_ns > seen->looked_at_ns + trust_ns) {
        poll->looks_left--;
        look(probe, poll->now_ns);
    }
    now->cpu_ns += seen->open_cpu_ns;
    now->park_ns[WALKTOP_REASON_SCHEDULER] += seen->open_delay_ns;
    now->park_ns[seen->open_reason] +=
        seen->open_blocked_ns + (seen->asleep ? minus(poll->now_ns, seen->looked_at_ns) : 0);
}

static struct breakdown read_breakdown(struct probe *probe, struct poll *poll)
{
    copy_books(probe);
    const uint64_t *books = probe->sampled.books;
    uint64_t spent[ACTIVITY_COUNT], counters[BREAKDOWN_WORDS];
    memcpy(spent, &books[BOOK_ACTIVITIES], sizeof spent);
    uint64_t open_ns = minus(poll->now_ns, books[BOOK_ACTIVITY_SINCE]);
    bool counting = books[BOOK_ATTACHED] && !books[BOOK_HELD];
    if (counting)
        spent[books[BOOK_ACTIVITY]] += open_ns;
    /* Backwards, so that contended locks are read before all locks, and never outnumber them. */
    for (int i = BREAKDOWN_WORDS; i-- > 0;)
        counters[i] = peek(&probe->counters[i]);

    struct breakdown now;
    memcpy(&now, counters, sizeof now);
    now.attribution.work_ns = spent[WALKTOP_ACTIVITY_WORK];
    now.attribution.starved_ns = spent[WALKTOP_ACTIVITY_STARVED];
    now.attribution.lock_wait_ns = spent[WALKTOP_ACTIVITY_LOCK_WAIT];
    now.attribution.send_ns = spent[WALKTOP_ACTIVITY_SEND];
    now.attribution.wall_ns =
        walktop_attribution_accounted_ns(&now.attribution) + spent[WALKTOP_ACTIVITY_OTHER];
    now.held_ns = books[BOOK_HELD_TIME] + (books[BOOK_HELD] ? open_ns : 0);
    now.cpu_ns = books[BOOK_CPU];
    memcpy(now.park_ns, &books[BOOK_PARKS], sizeof now.park_ns);
    if (counting)
        add_open_parks(probe, poll, &now);
    return now;
}

static uint64_t scaled(uint64_t part, uint64_t wanted, uint64_t room)
{
    return wanted <= room ? part
                          : minus((uint64_t)((double)part * (double)room / (double)wanted), 1);
}

/* Moves the shown figures up to `now`. A poll may have credited an open interval with a little more
 * than its thread later booked. A shown figure is never taken back, so the gains of the other parts
 * are scaled down until the parts fit within wall again. */
static void advance(struct breakdown *shown, const struct breakdown *now)
{
    struct breakdown gain = breakdown_since(now, shown);
    uint64_t wall_ns = shown->attribution.wall_ns + gain.attribution.wall_ns;

    struct walktop_attribution *slices = &gain.attribution;
    uint64_t wanted = walktop_attribution_accounted_ns(slices);
    uint64_t room = wall_ns - walktop_attribution_accounted_ns(&shown->attribution);
    slices->work_ns = scaled(slices->work_ns, wanted, room);
    slices->starved_ns = scaled(slices->starved_ns, wanted, room);
    slices->lock_wait_ns = scaled(slices->lock_wait_ns, wanted, room);
    slices->send_ns = scaled(slices->send_ns, wanted, room);

    wanted = breakdown_settled_ns(&gain);
    room = wall_ns - breakdown_settled_ns(shown);
    gain.cpu_ns = scaled(gain.cpu_ns, wanted, room);
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        gain.park_ns[reason] = scaled(gain.park_ns[reason], wanted, room);
    breakdown_add(shown, &gain);
}

static void update_thread(struct probe *probe, struct poll *poll)
{
    struct sampled *seen = &probe->sampled;
    struct breakdown now = read_breakdown(probe, poll);
    if (now.entries != seen->shown.entries || seen->books[BOOK_ACTIVITY] != WALKTOP_ACTIVITY_WORK)
        seen->progress_at_ns = poll->now_ns;
    advance(&seen->shown, &now);
}

/* Leaves the last location in place if the thread is changing it just now. */
static void copy_location(const struct probe *probe, char *location)
{
    uint64_t words[LOCATION_SIZE / sizeof(uint64_t)];
    uint64_t sequence = peek(&probe->location_sequence);
    size_t length = peek(&probe->location_length);
    for (size_t i = 0; i * sizeof *words < length; i++)
        words[i] = peek(&probe->location[i]);
    if (sequence_is_intact(&probe->location_sequence, sequence)) {
        memcpy(location, words, length);
        location[length] = '\0';
    }
}

static void describe_thread(const struct probe *probe, uint64_t now_ns,
                            struct thread_sample *sample)
{
    const struct sampled *seen = &probe->sampled;
    uint64_t moved_at_ns = max_u64(seen->progress_at_ns, seen->books[BOOK_ACTIVITY_SINCE]);
    sample->breakdown = seen->shown;
    sample->allocations =
        (struct allocations){peek(&probe->allocated_bytes), peek(&probe->allocation_count),
                             peek(&probe->freed_bytes), peek(&probe->free_count)};
    sample->attached = seen->books[BOOK_ATTACHED];
    sample->activity = (enum walktop_activity)seen->books[BOOK_ACTIVITY];
    sample->reason = probe_reason(probe);
    sample->held = seen->books[BOOK_HELD];
    sample->stalled_ns =
        sample->attached && !sample->held && seen->asleep ? minus(now_ns, moved_at_ns) : 0;
    copy_location(probe, sample->location);
}

/* Threads are numbered without gaps here: the workers, then the helpers. */
struct roster {
    struct walktop_profiler *profiler;
    unsigned workers, count;
};

static struct roster roster_of(struct walktop_profiler *profiler)
{
    unsigned workers = profiler->worker_count;
    return (struct roster){profiler, workers, workers + profiler->helpers.count};
}

/* NULL for an id that no thread has had yet. */
static struct probe *roster_probe(const struct roster *roster, unsigned number)
{
    unsigned index = number < roster->workers ? number : MAX_WORKERS + number - roster->workers;
    return roster->profiler->probes[index];
}

static uint64_t update_threads(const struct roster *roster)
{
    struct walktop_profiler *profiler = roster->profiler;
    uint64_t now_ns = max_u64(profiler->sampled_at_ns, profiler_now_ns(profiler));
    struct poll poll = {
        .now_ns = now_ns,
        .stale_ns =
            clamp_u64(now_ns - profiler->sampled_at_ns, SHORTEST_STALE_NS, LONGEST_STALE_NS),
        .looks_left = LOOKS_PER_POLL,
    };
    profiler->sampled_at_ns = now_ns;
    /* Start where the looks ran out last time, so that no thread is always left out. */
    unsigned first = profiler->next_look;
    for (unsigned i = 0; i < roster->count; i++) {
        unsigned number = (first + i) % roster->count;
        struct probe *probe = roster_probe(roster, number);
        if (poll.looks_left > 0)
            profiler->next_look = number + 1;
        if (probe)
            update_thread(probe, &poll);
    }
    return now_ns;
}

static bool sum_operator(const struct roster *roster, unsigned id, struct operator_sample *sum)
{
    *sum = (struct operator_sample){0};
    struct walktop_operator_profile *profile = &sum->profile;
    for (unsigned number = 0; number < roster->count; number++) {
        const struct probe *probe = roster_probe(roster, number);
        if (!probe || !(peek(&probe->operators_used) >> id & 1))
            continue;
        const struct operator_probe *timed = &probe->operators[id];
        profile->invocations += peek(&timed->invocations);
        profile->cpu_ns += peek(&timed->cpu_ns);
        profile->real_ns += peek(&timed->real_ns);
        profile->max_ns = max_u64(profile->max_ns, peek(&timed->max_ns));
        for (uint64_t used = peek(&timed->octaves_used); used; used &= used - 1)
            for (int bucket = 4 * __builtin_ctzll(used), end = bucket + 4; bucket < end; bucket++)
                sum->histogram[bucket] += peek(&timed->histogram[bucket]);
    }
    profile->p50_ns = histogram_quantile_ns(sum->histogram, 0.5, profile->max_ns);
    profile->p99_ns = histogram_quantile_ns(sum->histogram, 0.99, profile->max_ns);
    strcpy(sum->name, roster->profiler->operators.names[id]);
    return profile->invocations > 0;
}

static bool sum_loop(const struct roster *roster, unsigned id, struct walktop_step_profile *sum)
{
    *sum = (struct walktop_step_profile){0};
    if (id >= roster->profiler->loops.count)
        return false;
    for (unsigned number = 0; number < roster->count; number++) {
        const struct probe *probe = roster_probe(roster, number);
        if (!probe)
            continue;
        const struct loop_probe *loop = &probe->loops[id];
        sum->count += peek(&loop->count);
        sum->wait_count += peek(&loop->wait_count);
        for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++) {
            uint64_t waited_ns = peek(&loop->wait_by_reason[reason]);
            sum->wait_by_reason[reason] += waited_ns;
            sum->wait_ns += waited_ns;
        }
        sum->cpu_ns += peek(&loop->cpu_ns);
        sum->real_ns += peek(&loop->real_ns);
        sum->idle_count += peek(&loop->idle_count);
        sum->idle_ns += peek(&loop->idle_ns);
    }
    return sum->count > 0;
}

bool walktop_profiler_read_operator(struct walktop_profiler *profiler, int id,
                                    struct walktop_operator_profile *profile)
{
    struct roster roster = roster_of(profiler);
    struct operator_sample sum;
    bool seen =
        (unsigned)id < profiler->operators.count && sum_operator(&roster, (unsigned)id, &sum);
    *profile = seen ? sum.profile : (struct walktop_operator_profile){0};
    return seen;
}

bool walktop_profiler_read_loop(struct walktop_profiler *profiler, int id,
                                struct walktop_step_profile *profile)
{
    struct roster roster = roster_of(profiler);
    return sum_loop(&roster, (unsigned)id, profile);
}

void walktop_profiler_read(struct walktop_profiler *profiler, struct walktop_breakdown *sum)
{
    struct breakdown all = {0};
    pthread_mutex_lock(&profiler->sampler_lock);
    struct roster roster = roster_of(profiler);
    update_threads(&roster);
    for (unsigned id = 0; id < roster.workers; id++) {
        const struct probe *probe = roster_probe(&roster, id);
        if (probe)
            breakdown_add(&all, &probe->sampled.shown);
    }
    pthread_mutex_unlock(&profiler->sampler_lock);
    *sum = (struct walktop_breakdown){all.entries, all.attribution, all.cpu_ns, {0}};
    memcpy(sum->park_ns, all.park_ns, sizeof sum->park_ns);
}

uint64_t profiler_entries(struct walktop_profiler *profiler)
{
    struct roster roster = roster_of(profiler);
    uint64_t entries = 0;
    for (unsigned id = 0; id < roster.workers; id++) {
        const struct probe *probe = roster_probe(&roster, id);
        if (probe)
            entries += peek(COUNTER(probe, entries));
    }
    return entries;
}

bool profiler_worker_is_runnable(struct walktop_profiler *profiler, unsigned id)
{
    const struct probe *probe = profiler->probes[id];
    return probe && thread_read_state((pid_t)peek(&probe->books[BOOK_THREAD])) == THREAD_RUNNABLE;
}

static void describe_threads(const struct roster *roster, struct snapshot *snapshot)
{
    struct frame *frame = &snapshot->frame;
    snapshot->worker_count = roster->workers;
    snapshot->helper_count = roster->count - roster->workers;
    frame->sum = (struct breakdown){0};
    frame->helper_cpu_ns = frame->setting.workers = 0;
    for (unsigned number = 0; number < roster->count; number++) {
        bool worker = number < roster->workers;
        unsigned helper = number - roster->workers;
        struct thread_sample *sample =
            worker ? &snapshot->workers[number] : &snapshot->helpers[helper];
        const struct probe *probe = roster_probe(roster, number);
        if (probe)
            describe_thread(probe, frame->elapsed_ns, sample);
        else
            *sample = (struct thread_sample){0};
        if (worker) {
            breakdown_add(&frame->sum, &sample->breakdown);
            frame->setting.workers += sample->attached;
        } else {
            frame->helper_cpu_ns += sample->breakdown.cpu_ns;
            strcpy(sample->name, roster->profiler->helpers.names[helper]);
        }
    }
}

void profiler_sample(struct walktop_profiler *profiler, struct snapshot *snapshot)
{
    pthread_mutex_lock(&profiler->sampler_lock);
    struct roster roster = roster_of(profiler);
    snapshot->frame.elapsed_ns = update_threads(&roster);
    describe_threads(&roster, snapshot);
    pthread_mutex_unlock(&profiler->sampler_lock);

    snapshot->operator_count = 0;
    for (unsigned id = 0, count = profiler->operators.count; id < count; id++)
        snapshot->operator_count +=
            sum_operator(&roster, id, &snapshot->operators[snapshot->operator_count]);
    sum_loop(&roster, 0, &snapshot->steps);
    snapshot->detail = profiler->detail;
    if (profiler->run_queue_unknown)
        snapshot->caveats |= CAVEAT_NO_RUN_QUEUE;
}
