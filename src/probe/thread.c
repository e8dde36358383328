/* The probes that a thread calls: to attach, to say what it is doing, and to say why it is not
 * running. A probe that changes the reason in force first settles the time so far. */
#include "probe/probe.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"

/* Its destructor detaches a thread that ends while attached. */
static pthread_key_t exit_key;
static int exit_key_error;

static uint32_t attachment_of(uint64_t guards)
{
    return (uint32_t)(guards >> 32);
}

static enum walktop_reason checked(enum walktop_reason reason)
{
    return (unsigned)reason < WALKTOP_REASON_COUNT ? reason : WALKTOP_REASON_UNATTRIBUTED;
}

enum walktop_reason walktop_current_reason(void)
{
    struct probe *probe = current_probe;
    if (!probe)
        return WALKTOP_REASON_UNATTRIBUTED;
    if (probe->lingering)
        books_settle(probe);
    return probe_reason(probe);
}

/* The next thread to take this probe must not inherit guards, nor their late releases. */
static void forget_guards(struct probe *probe)
{
    uint64_t next = (uint64_t)(attachment_of(peek(&probe->guards[0])) + 1) << 32;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        publish(&probe->guards[reason], next);
    publish(&probe->latched, NO_REASON);
    publish(&probe->blocking, NO_REASON);
    probe->blocking_depth = 0;
    probe->lingering = 0;
}

struct walktop_guard walktop_guard_declare(enum walktop_reason reason)
{
    struct probe *probe = current_probe;
    struct walktop_guard guard = {.owner = probe, .reason = checked(reason)};
    if (probe) {
        books_settle(probe);
        profiler_retain(probe->profiler);
        guard.attachment = attachment_of(atomic_fetch_add(&probe->guards[guard.reason], 1));
    }
    return guard;
}

void walktop_guard_release(struct walktop_guard *guard)
{
    struct probe *probe = guard->owner;
    if (!probe)
        return;
    guard->owner = NULL;
    _Atomic uint64_t *count = &probe->guards[guard->reason];
    uint64_t seen = atomic_load(count);
    if (probe == current_probe)
        books_settle(probe);
    else if (attachment_of(seen) == guard->attachment)
        probe->lingering |= 1U << guard->reason;
    while (attachment_of(seen) == guard->attachment &&
           !atomic_compare_exchange_weak(count, &seen, seen - 1))
        continue;
    walktop_profiler_destroy(probe->profiler);
}

/* Parks under `reason`, or unparks with NO_REASON. Returns what was latched before. */
static unsigned latch(struct probe *probe, unsigned reason)
{
    unsigned before = (unsigned)peek(&probe->latched);
    books_settle(probe);
    publish(&probe->latched, reason);
    return before;
}

void walktop_park(void)
{
    if (current_probe)
        latch(current_probe, walktop_current_reason());
}

void walktop_unpark(void)
{
    if (current_probe && peek(&current_probe->latched) != NO_REASON)
        latch(current_probe, NO_REASON);
}

void walktop_blocking_begin(enum walktop_reason reason)
{
    struct probe *probe = current_probe;
    if (!probe || probe->blocking_depth++ > 0)
        return;
    books_settle(probe);
    publish(&probe->blocking, checked(reason));
}

void walktop_blocking_end(void)
{
    struct probe *probe = current_probe;
    if (!probe || probe->blocking_depth == 0 || --probe->blocking_depth > 0)
        return;
    books_settle(probe);
    publish(&probe->blocking, NO_REASON);
}

enum walktop_activity walktop_set_activity(enum walktop_activity activity)
{
    struct probe *probe = current_probe;
    if (!probe)
        return WALKTOP_ACTIVITY_OTHER;
    if ((unsigned)activity >= ACTIVITY_COUNT)
        activity = WALKTOP_ACTIVITY_OTHER;
    return peek(&probe->books[BOOK_ACTIVITY]) == activity ? activity
                                                          : books_switch(probe, activity);
}

int walktop_lock(pthread_mutex_t *mutex)
{
    struct probe *probe = current_probe;
    if (!probe)
        return -pthread_mutex_lock(mutex);
    /* Counted first and read last, so that a poll never sees more contended than all. */
    publish_add(COUNTER(probe, attribution.lock_ops), 1);
    int error = pthread_mutex_trylock(mutex);
    if (error != EBUSY)
        return -error;

    publish_add(COUNTER(probe, attribution.lock_contended), 1);
    unsigned latched = latch(probe, WALKTOP_REASON_PEERS);
    enum walktop_activity activity = books_switch(probe, WALKTOP_ACTIVITY_LOCK_WAIT);
    error = pthread_mutex_lock(mutex);
    books_switch(probe, activity);
    latch(probe, latched);
    return -error;
}

void walktop_count_claim(void)
{
    if (current_probe)
        publish_add(COUNTER(current_probe, attribution.claims), 1);
}

void walktop_count_entries(uint64_t count)
{
    if (current_probe)
        publish_add(COUNTER(current_probe, entries), count);
}

void probe_count_call(void)
{
    if (current_probe)
        publish_add(COUNTER(current_probe, calls), 1);
}

void walktop_set_location(const char *text)
{
    struct probe *probe = current_probe;
    if (!probe)
        return;
    text_keep_tail(probe->location_text, sizeof probe->location_text, text ? text : "");
    size_t length = strlen(probe->location_text);

    sequence_step(&probe->location_sequence);
    publish(&probe->location_length, length);
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, probe->location_text + at, sizeof word);
        publish(&probe->location[at / sizeof word], word);
    }
    sequence_step(&probe->location_sequence);
}

void probe_announce(enum probe_event_kind kind, uint64_t count, const char *text)
{
    struct probe *probe = current_probe;
    if (!probe)
        return;
    uint64_t now = probe_now_ns(probe);
    probe_notify(probe,
                 (struct probe_event){
                     .kind = kind, .begin_ns = now, .end_ns = now, .count = count, .text = text});
}

static struct probe *probe_at(struct walktop_profiler *profiler, unsigned index)
{
    struct probe *existing = profiler->probes[index];
    if (existing)
        return existing;
    /* Mapped, so that it shares no cache line and its unused operators take no memory. */
    struct probe *probe =
        mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED)
        return NULL;
    probe->profiler = profiler;
    probe->index = index;
    forget_guards(probe);
    if (atomic_compare_exchange_strong(&profiler->probes[index], &existing, probe))
        return probe;
    munmap(probe, sizeof *probe);
    return existing;
}

bool profiler_reserve_worker(struct walktop_profiler *profiler, unsigned id)
{
    return probe_at(profiler, id) != NULL;
}

static void detach_at_exit(void *probe)
{
    (void)probe;
    walktop_detach();
}

static void create_exit_key(void)
{
    exit_key_error = pthread_key_create(&exit_key, detach_at_exit);
}

static int attach(struct walktop_profiler *profiler, unsigned index, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (current_probe)
        return -EBUSY;
    struct probe *probe = probe_at(profiler, index);
    if (!probe || exit_key_error || pthread_setspecific(exit_key, probe))
        return -ENOMEM;
    if (atomic_exchange(&probe->taken, true))
        return -EBUSY;
    profiler_retain(profiler);
    books_open(probe);
    current_probe = probe;
    probe_announce(PROBE_EVENT_ATTACH, 0, name);
    return 0;
}

int walktop_attach_worker(struct walktop_profiler *profiler, unsigned id)
{
    int error = id < MAX_WORKERS ? attach(profiler, id, NULL) : -EINVAL;
    if (error)
        return error;
    unsigned count = profiler->worker_count;
    while (count <= id && !atomic_compare_exchange_weak(&profiler->worker_count, &count, id + 1))
        continue;
    return 0;
}

int walktop_attach_helper(struct walktop_profiler *profiler, const char *name)
{
    int id = profiler_add_helper(profiler, name);
    if (id < 0)
        return id == -ENAMETOOLONG ? -EINVAL : id;
    return attach(profiler, MAX_WORKERS + (unsigned)id, name);
}

void walktop_detach(void)
{
    struct probe *probe = current_probe;
    if (!probe)
        return;
    struct walktop_profiler *profiler = probe->profiler;
    walktop_set_location("");
    books_close(probe);
    probe_announce(PROBE_EVENT_DETACH, 0, NULL);
    forget_guards(probe);
    spans_abandon(probe);
    current_probe = NULL;
    probe->taken = false;
    walktop_profiler_destroy(profiler);
}
