/* What the probes of a profiler share: its life, its clock, its names and its listener. */
#include "probe/probe.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define FROZEN_NS (500 * NS_PER_MS)

struct walktop_profiler *walktop_profiler_create(void)
{
    struct walktop_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return NULL;
    profiler->origin_ns = monotonic_ns();
    profiler->next_poll_ns = UINT64_MAX;
    profiler->detail = WALKTOP_DETAIL_BASIC;
    profiler->references = 1;
    profiler->spare_descriptors = MAX_THREADS;
    pthread_mutex_init(&profiler->registry_lock, NULL);
    pthread_mutex_init(&profiler->sampler_lock, NULL);
    return profiler;
}

void profiler_retain(struct walktop_profiler *profiler)
{
    atomic_fetch_add(&profiler->references, 1);
}

void walktop_profiler_destroy(struct walktop_profiler *profiler)
{
    if (!profiler || atomic_fetch_sub(&profiler->references, 1) > 1)
        return;
    struct probe_listener *listener = profiler->listener;
    if (listener)
        listener->release(listener);
    for (int i = 0; i < MAX_THREADS; i++)
        if (profiler->probes[i])
            munmap(profiler->probes[i], sizeof(struct probe));
    pthread_mutex_destroy(&profiler->registry_lock);
    pthread_mutex_destroy(&profiler->sampler_lock);
    free(profiler);
}

void walktop_profiler_set_detail(struct walktop_profiler *profiler, enum walktop_detail detail)
{
    profiler->detail = (enum walktop_detail)min_u64(detail, WALKTOP_DETAIL_FULL);
}

void profiler_limit_descriptors(struct walktop_profiler *profiler, unsigned count)
{
    profiler->spare_descriptors = (int)min_u64(count, MAX_THREADS);
}

static bool was_stopped(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static uint64_t last_sign_of_life_ns(const struct walktop_profiler *profiler)
{
    return max_u64(peek(&profiler->next_poll_ns), peek(&profiler->alive_ns));
}

uint64_t profiler_now_ns(struct walktop_profiler *profiler)
{
    uint64_t next_poll = peek(&profiler->next_poll_ns), origin = peek(&profiler->origin_ns);
    uint64_t now = minus(monotonic_ns(), origin);
    if (now <= next_poll)
        return now;
    /* The poller is overdue or has paused the clock. Read the origin again after finding out which,
     * since the poller may have cut a gap out meanwhile. */
    uint64_t last = last_sign_of_life_ns(profiler);
    bool stands = atomic_load(&profiler->paused) || was_stopped();
    origin = peek(&profiler->origin_ns);
    now = minus(monotonic_ns(), origin);
    if (stands || minus(now, last) > FROZEN_NS)
        return min_u64(now, last);
    publish(&profiler->alive_ns, now);
    return now;
}

/* Takes the time for which the clock stood still out of it. This must come before the clock runs
 * again, so that no reader sees the gap. */
static void cut_gap(struct walktop_profiler *profiler)
{
    uint64_t now = monotonic_ns() - peek(&profiler->origin_ns);
    publish_add(&profiler->origin_ns, minus(now, last_sign_of_life_ns(profiler)));
}

void profiler_set_paused(struct walktop_profiler *profiler, bool paused)
{
    if (paused == atomic_load(&profiler->paused))
        return;
    if (paused)
        publish(&profiler->next_poll_ns, profiler_now_ns(profiler));
    else
        cut_gap(profiler);
    atomic_store(&profiler->paused, paused);
    if (!paused)
        publish(&profiler->next_poll_ns, UINT64_MAX);
}

/* Whether the whole process stood still without a signal. If the poller spent the gap waiting for
 * a CPU, then only the poller was late, and the gap is real time. */
static bool was_frozen(struct walktop_profiler *profiler)
{
    uint64_t before_ns = profiler->poller_delay_ns;
    thread_read_delay(thread_id(), &profiler->poller_delay_ns);
    uint64_t now_ns = monotonic_ns() - peek(&profiler->origin_ns);
    uint64_t gap_ns = minus(now_ns, last_sign_of_life_ns(profiler));
    if (gap_ns <= FROZEN_NS || atomic_load(&profiler->paused))
        return false;
    if (minus(profiler->poller_delay_ns, before_ns) < gap_ns / 2)
        return true;
    publish(&profiler->alive_ns, now_ns);
    return false;
}

bool profiler_heartbeat(struct walktop_profiler *profiler, uint64_t period_ns)
{
    bool stopped = was_stopped() || was_frozen(profiler);
    if (stopped) {
        cut_gap(profiler);
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGCONT);
        sigtimedwait(&wanted, NULL, &(struct timespec){0});
    }
    if (!atomic_load(&profiler->paused))
        publish(&profiler->next_poll_ns, profiler_now_ns(profiler) + period_ns);
    return stopped;
}

int profiler_listen(struct walktop_profiler *profiler, struct probe_listener *listener)
{
    struct probe_listener *none = NULL;
    return atomic_compare_exchange_strong(&profiler->listener, &none, listener) ? 0 : -EBUSY;
}

bool profiler_has_listener(const struct walktop_profiler *profiler)
{
    return profiler->listener != NULL;
}

void probe_notify(struct probe *probe, struct probe_event event)
{
    struct probe_listener *listener = atomic_load(&probe->profiler->listener);
    if (!listener)
        return;
    event.thread = probe->index;
    event.location = probe->location_text;
    listener->notify(listener, &event);
}

/* A new name's `detail` goes into `details`, if that is given, before the name can be seen. */
static int find_or_add(struct walktop_profiler *profiler, struct registry *registry, unsigned limit,
                       const char *name, enum walktop_detail *details, enum walktop_detail detail)
{
    if (!name || !*name)
        return -EINVAL;
    if (strlen(name) >= NAME_SIZE)
        return -ENAMETOOLONG;
    pthread_mutex_lock(&profiler->registry_lock);
    unsigned id = 0, count = registry->count;
    while (id < count && strcmp(registry->names[id], name) != 0)
        id++;
    if (id == count && id < limit) {
        strcpy(registry->names[id], name);
        if (details)
            details[id] = detail;
        registry->count = count + 1;
    }
    pthread_mutex_unlock(&profiler->registry_lock);
    return id < limit ? (int)id : -ENOSPC;
}

int walktop_profiler_add_operator(struct walktop_profiler *profiler, const char *name,
                                  enum walktop_detail detail)
{
    return find_or_add(profiler, &profiler->operators, MAX_OPERATORS, name,
                       profiler->operator_detail,
                       detail == WALKTOP_DETAIL_FULL ? detail : WALKTOP_DETAIL_BASIC);
}

int walktop_profiler_add_loop(struct walktop_profiler *profiler, const char *name)
{
    return find_or_add(profiler, &profiler->loops, MAX_LOOPS, name, NULL, WALKTOP_DETAIL_BASIC);
}

int profiler_add_helper(struct walktop_profiler *profiler, const char *name)
{
    return find_or_add(profiler, &profiler->helpers, MAX_HELPERS, name, NULL, WALKTOP_DETAIL_OFF);
}
