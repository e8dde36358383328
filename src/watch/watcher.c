/* The sampling thread and its hand-over to the poller.
 *
 *     watcher --> family --> census --> sighting (one look), account (its time), rows, places
 *
 * Sweeps come at random times, so that they cannot keep step with anything that the program does.
 * They come as often as a small share of one CPU allows. */
#include "watch/watcher.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "probe/profiler.h"
#include "watch/family.h"

#define SHORTEST_PERIOD_NS (10 * NS_PER_MS)
#define FIRST_PERIOD_NS NS_PER_MS /* so that a brief program is seen at all */
#define HAND_OVER_GAP_NS (25 * NS_PER_MS)
#define LONGEST_CHIEF_GAP_NS (5 * NS_PER_S)

/* A bypass earns its caveat from this much, since any program waits a little for its own pages. */
#define NOTABLE_BYPASS_NS (200 * NS_PER_MS)
#define NOTABLE_BYPASS_SHARE 0.05

/* Shares of a CPU: for one thread, and what MAX_WORKERS threads add to that. */
#define LEAST_BUDGET 0.012
#define FURTHER_BUDGET 0.04

struct latest_figures {
    uint64_t elapsed_ns, idle_peers_ns, idle_pending_ns;
    struct breakdown sum;
    unsigned caveats;
    bool counts_waits;
    double bypassed_share;
    struct watched watched;
    bool has_root;
    struct root root;
    struct watcher_news news;
    unsigned row_count;
    struct thread_sample rows[MAX_WORKERS];
};

struct watcher {
    atomic_int owners; /* the poller and the thread: the last to let go frees it */
    int stop_event, over_event;
    struct family *family;
    struct gate *gate;
    struct watch_clock clock;
    bool is_our_child;
    struct buffer arguments;

    pthread_mutex_t lock; /* held only for copying, and only ever tried by the poller */
    bool fresh;
    struct latest_figures shared;
};

static void release(struct watcher *watcher)
{
    if (atomic_fetch_sub(&watcher->owners, 1) > 1)
        return;
    if (watcher->family)
        family_destroy(watcher->family);
    walktop_profiler_destroy(watcher->clock.profiler);
    buffer_free(&watcher->arguments);
    close(watcher->stop_event);
    close(watcher->over_event);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

/* ---- The thread ---- */

static void hand_over(struct watcher *watcher, uint64_t now_ns, struct watcher_news *news)
{
    const struct census *census = family_census(watcher->family);
    const struct place *chief = places_chief(&census->places);
    _Static_assert(COUNT_OF(news->mounts) == MAX_PLACES, "a place is a mount");
    news->process_ended = family_has_ended(watcher->family);
    news->our_path = chief && *chief->our_point ? chief->our_point : NULL;
    news->loaded_mount = places_loaded_mount(&census->places);
    news->mount_count = census->places.count;
    for (unsigned i = 0; i < census->places.count; i++)
        news->mounts[i] = &census->places.items[i].mount;

    struct latest_figures *shared = &watcher->shared;
    pthread_mutex_lock(&watcher->lock);
    shared->elapsed_ns = minus(now_ns, WATCH_CLOCK_START_NS);
    shared->sum = census->sum;
    shared->idle_peers_ns = census->idle_peers_ns;
    shared->idle_pending_ns = census->idle_pending_ns;
    shared->caveats = census->caveats | (chief && chief->is_elsewhere ? CAVEAT_OWN_PATHS : 0);
    shared->bypassed_share = census_bypassed_share(census);
    if (census->bypassed_ns >= NOTABLE_BYPASS_NS && shared->bypassed_share >= NOTABLE_BYPASS_SHARE)
        shared->caveats |= CAVEAT_BYPASSED;
    shared->counts_waits = census_counts_waits(census);
    family_describe(watcher->family, &shared->watched);
    shared->has_root = chief;
    if (chief)
        shared->root = place_directory(chief);
    shared->news = *news;
    shared->row_count = census->rows.count;
    memcpy(shared->rows, census->rows.samples, shared->row_count * sizeof *shared->rows);
    watcher->fresh = true;
    pthread_mutex_unlock(&watcher->lock);
}

static uint64_t next_period_ns(const struct watcher *watcher, uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t threads = min_u64(family_census(watcher->family)->live_threads, MAX_WORKERS);
    double budget = LEAST_BUDGET + FURTHER_BUDGET * (double)threads / MAX_WORKERS;
    uint64_t age_ns = minus(now_ns, WATCH_CLOCK_START_NS);
    uint64_t affordable_ns = max_u64((uint64_t)((double)cost_ns / budget), SHORTEST_PERIOD_NS);
    return min_u64(affordable_ns, max_u64(max_u64(age_ns / 8, 4 * cost_ns), FIRST_PERIOD_NS));
}

/* Returns false if it is asked to stop. */
static bool rest(const struct watcher *watcher, uint64_t period_ns, uint64_t *seed)
{
    struct pollfd stop = {.fd = watcher->stop_event, .events = POLLIN};
    struct timespec delay = timespec_of(period_ns / 2 + random_next(seed) % period_ns);
    return ppoll(&stop, 1, &delay, NULL) <= 0;
}

static void *sample_until_over(void *argument)
{
    struct watcher *watcher = argument;
    struct watcher_news news = {0};
    struct sweep sweep = {.clock = &watcher->clock,
                          .gate = watcher->gate,
                          .now_ns = WATCH_CLOCK_START_NS,
                          .period_ns = SHORTEST_PERIOD_NS,
                          .is_baseline = !watcher->is_our_child};
    uint64_t seed = monotonic_ns(), cost_ns = 0, cpu_ns = 0, handed_ns = 0, chief_due_ns = 0;
    for (bool is_last = false;;) {
        sweep.last_ns = sweep.now_ns;
        sweep.now_ns = watch_clock_now_ns(&watcher->clock);
        family_sample(watcher->family, &sweep, is_last);
        uint64_t now_ns = watch_clock_now_ns(&watcher->clock);
        /* A program mostly takes its CPUs and its cgroup at its start. */
        if (now_ns >= chief_due_ns) {
            family_find_chief(watcher->family, &news.chief, &news.cpus);
            chief_due_ns = now_ns + clamp_u64(minus(now_ns, WATCH_CLOCK_START_NS) / 2,
                                              HAND_OVER_GAP_NS, LONGEST_CHIEF_GAP_NS);
        }
        if (is_last || now_ns >= handed_ns + HAND_OVER_GAP_NS)
            hand_over(watcher, handed_ns = now_ns, &news);
        if (is_last)
            break;
        /* This can block on a process that is stuck, so it comes after the first hand-over. */
        if (sweep.is_baseline) {
            news.arguments_size = family_read_arguments(watcher->family, &watcher->arguments);
            news.arguments = watcher->arguments.bytes;
        }
        sweep.is_baseline = false;

        uint64_t before_ns = cpu_ns;
        cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        cost_ns = (7 * cost_ns + cpu_ns - before_ns) / 8;
        sweep.period_ns = next_period_ns(watcher, now_ns, cost_ns);
        is_last = family_has_ended(watcher->family) || !rest(watcher, sweep.period_ns, &seed);
        if (watcher->is_our_child && family_is_stopped(watcher->family))
            watcher->clock.shift_ns -= watch_clock_now_ns(&watcher->clock) - now_ns;
    }
    eventfd_write(watcher->over_event, 1);
    release(watcher);
    return NULL;
}

/* ---- The poller's side ---- */

static int explain_absence(pid_t pid, int error)
{
    if (error != -ENOENT && error != -ESRCH && error != -EPERM)
        return error;
    if (access("/proc/self/stat", F_OK) != 0)
        return -ENOENT;
    return getpgid(pid) >= 0 || errno != ESRCH ? -EACCES : -ESRCH;
}

int watcher_check(pid_t *pid)
{
    char self[32] = "";
    if (readlink("/proc/self", self, sizeof self - 1) > 0 ? strtol(self, NULL, 10) != getpid()
                                                          : access("/proc/1", F_OK) == 0)
        return -EXDEV;
    int process = proc_open(*pid);
    if (process < 0)
        return explain_absence(*pid, process);
    char status[1024], schedstat[72];
    ssize_t length = proc_read(process, 0, "status", status, sizeof status);
    bool has_schedstat = proc_read(process, 0, "schedstat", schedstat, sizeof schedstat) > 0;
    struct proc_stat stat;
    bool alive = proc_read_stat(process, 0, &stat) && (stat.state != 'Z' || stat.threads > 1);
    close(process);
    if (length < 0)
        return explain_absence(*pid, (int)length);
    *pid = (pid_t)proc_labelled(status, "\nTgid:");
    return !alive ? -ESRCH : has_schedstat ? 0 : -ENOTSUP;
}

int watcher_start(struct watcher **result, pid_t pid, bool is_our_child,
                  struct walktop_profiler *clock, struct gate *gate)
{
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return -ENOMEM;
    pthread_mutex_init(&watcher->lock, NULL);
    watcher->is_our_child = is_our_child;
    watcher->gate = gate;
    watcher->clock.profiler = clock;
    profiler_retain(clock);
    watcher->stop_event = eventfd(0, EFD_CLOEXEC);
    watcher->over_event = eventfd(0, EFD_CLOEXEC);
    int error = watcher->stop_event < 0 || watcher->over_event < 0 ? -errno : 0;
    int process = error ? error : proc_open(pid);
    if (process < 0)
        error = explain_absence(pid, process);
    else if (!(watcher->family = family_create(pid, process, is_our_child)))
        error = -ENOMEM;
    watcher->owners = 2;
    if (!error)
        error = thread_start(NULL, THREAD_SMALL_STACK, sample_until_over, watcher);
    if (error) {
        watcher->owners = 1;
        release(watcher);
        return error;
    }
    *result = watcher;
    return 0;
}

uint64_t watcher_elapsed_ns(const struct watcher *watcher)
{
    return minus(watch_clock_now_ns(&watcher->clock), WATCH_CLOCK_START_NS);
}

void watcher_add_time(struct watcher *watcher, uint64_t ns)
{
    watcher->clock.shift_ns += ns;
}

void watcher_stop(struct watcher *watcher)
{
    eventfd_write(watcher->stop_event, 1);
}

void watcher_destroy(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher_stop(watcher);
    release(watcher);
}

int watcher_over_descriptor(const struct watcher *watcher)
{
    return watcher->over_event;
}

bool watcher_sample(struct watcher *watcher, struct snapshot *snapshot,
                    struct conditions *conditions, struct watcher_news *news)
{
    if (pthread_mutex_trylock(&watcher->lock) != 0)
        return false;
    const struct latest_figures *shared = &watcher->shared;
    bool fresh = watcher->fresh;
    if (fresh) {
        snapshot->watched = shared->watched;
        snapshot->frame.elapsed_ns = shared->elapsed_ns;
        snapshot->frame.sum = shared->sum;
        snapshot->frame.idle_peers_ns = shared->idle_peers_ns;
        snapshot->frame.idle_pending_ns = shared->idle_pending_ns;
        snapshot->frame.setting.workers =
            (unsigned)min_u64(shared->watched.live_threads, MAX_WORKERS);
        snapshot->frame.gate.bypassed_share = shared->bypassed_share;
        snapshot->caveats &= ~(unsigned)CAVEAT_BYPASSED; /* the one that can cease to hold */
        snapshot->caveats |= shared->caveats | CAVEAT_SAMPLED;
        snapshot->worker_count = shared->row_count;
        memcpy(snapshot->workers, shared->rows, shared->row_count * sizeof *shared->rows);
        conditions->measured =
            WATCHER_MEASURES | (shared->counts_waits ? MEASURED_STORAGE_WAITS : 0);
        conditions->root_count = shared->has_root;
        conditions->roots[0] = shared->root;
        *news = shared->news;
        conditions->cpus = news->cpus > 0 ? news->cpus : conditions->cpus;
    }
    watcher->fresh = false;
    pthread_mutex_unlock(&watcher->lock);
    return fresh;
}
