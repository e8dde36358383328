/* The threads of a walk.
 *
 * Whoever changes a knob only stores a value and rings a bell. A conductor thread does whatever
 * can take time or needs the queue's lock: it starts and wakes workers, and at the end it waits for
 * them to exit. A retired worker sleeps rather than ends, since the tuner will soon want it again.
 *
 * A worker that is stuck in the file system cannot be joined, so workers and the conductor are
 * detached, each holds a reference, and the last one out frees the walk. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "walk/calls.h"
#include "walk/rescue.h"
#include "walk/scanner.h"

/* After a stop, the conductor gives up on the remaining workers once none has exited for this
 * long. They are stuck. */
#define GRACE_NS (150 * NS_PER_MS)

enum {
    MERGER_STACK = 0 /* the default, since sinks run on it */
};

static void free_worker(struct worker *worker)
{
    outbox_destroy(&worker->outbox);
    buffer_free(&worker->path);
    buffer_free(&worker->absolute_path);
    buffer_free(&worker->contents);
    free(worker);
}

void walk_release(struct walktop_walk *walk)
{
    if (--walk->references > 0)
        return;
    scanner_discard_queue(walk);
    for (unsigned id = 0; id < walk->pool.started; id++)
        free_worker(walk->pool.workers[id]);
    if (walk->sharing.outbox)
        outbox_destroy(walk->sharing.outbox);
    free(walk->sharing.outbox);
    merger_destroy(&walk->merger);
    roots_destroy(&walk->roots);
    met_mounts_free(&walk->mounts);
    excludes_free(&walk->excludes);
    walktop_profiler_destroy(walk->profiler);
    if (walk->over_event >= 0)
        close(walk->over_event);
    free(walk->memory);
}

/* Says that the figures are final. */
static void conclude(struct walktop_walk *walk)
{
    publish(&walk->over_at_ns, profiler_now_ns(walk->profiler));
    walk->over = true;
    eventfd_write(walk->over_event, 1);
}

static enum dormancy dormancy_due(const struct worker *worker)
{
    const struct worker_pool *pool = &worker->walk->pool;
    if (pool->ending)
        return AWAKE;
    return worker->claimant.id >= pool_size(pool) ? DORMANT_RETIRED
           : pool->paused                         ? DORMANT_PAUSED
                                                  : AWAKE;
}

/* No wake-up is lost: the worker publishes its dormancy before it checks the knobs again, and the
 * conductor reads that dormancy after a knob has changed, so one of them sees the other. */
static void lie_dormant(struct worker *worker, enum dormancy dormancy)
{
    worker->dormancy = dormancy;
    while (dormancy_due(worker) == dormancy)
        bell_wait(worker->waiter.bell, NO_DEADLINE);
    worker->dormancy = AWAKE;
}

static void do_step(struct worker *worker, const struct claim *claim)
{
    const struct walktop_walk *walk = worker->walk;
    probe_instant_begin();
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    walktop_step_begin(walk->chunk_loop);
    walktop_operator_begin(walk->operators.scan);
    outbox_guard(&worker->outbox, WALKTOP_REASON_STORAGE_METADATA);
    probe_instant_end();

    scanner_scan(worker, claim);

    probe_instant_begin();
    outbox_guard(&worker->outbox, WALKTOP_REASON_UNATTRIBUTED);
    walktop_operator_end(walk->operators.scan);
    walktop_step_end(walk->chunk_loop);
    probe_instant_end();
}

static enum claim_result await_claim(struct worker *worker, bool was_busy, struct claim *claim)
{
    struct walktop_walk *walk = worker->walk;
    if (!walk->pool.paused)
        walktop_set_location("");
    publish(&worker->directory, 0);
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_PEERS);
    return queue_await(&walk->queue, &worker->claimant, was_busy, claim);
}

/* Works until the queue refuses this worker, by which time it has handed everything back. */
static void work(struct worker *worker)
{
    struct claim claim;
    enum claim_result result = CLAIM_REFUSED;
    while ((result = await_claim(worker, result == CLAIM_TAKEN, &claim)) != CLAIM_REFUSED) {
        if (result == CLAIM_PASS_DONE) {
            if (!worker->walk->sharing.outbox)
                outbox_end_pass(&worker->outbox);
            continue;
        }
        do
            do_step(worker, &claim);
        while (queue_claim_more(&worker->walk->queue, &worker->claimant, &claim));
        /* The activity stays "work" between steps. With more workers than CPUs, a worker tends to
         * lose its CPU as it reads its CPU clock at a step's end, and that wait belongs to work. */
        walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
        outbox_flush(&worker->outbox);
    }
}

static void serve_until_retired(struct worker *worker)
{
    struct walktop_walk *walk = worker->walk;
    for (enum dormancy dormancy;
         !walk->pool.ending && (dormancy = dormancy_due(worker)) != DORMANT_RETIRED;) {
        if (dormancy == DORMANT_PAUSED)
            lie_dormant(worker, dormancy);
        else
            work(worker);
    }
}

/* New workers begin only once the last of them has been started. A mapping locks the address space,
 * and among more workers than CPUs the lock is held for long. Their page faults would wait for it,
 * which would pass for storage. */
static void await_release(struct worker *worker)
{
    void *volatile first_block = malloc(1); /* maps the thread's arena */
    free(first_block);
    while (worker->claimant.id >= worker->walk->pool.released)
        bell_wait(worker->waiter.bell, NO_DEADLINE);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct walktop_walk *walk = worker->walk;
    char name[16];
    snprintf(name, sizeof name, "worker %u", worker->claimant.id % MAX_WORKERS);
    pthread_setname_np(pthread_self(), name);
    await_release(worker);
    /* At least once, since a serial worker must make the sink's last call even without work. */
    for (bool first = true; first || !walk->pool.ending; first = false) {
        int error = walktop_attach_worker(walk->profiler, worker->claimant.id);
        if (error)
            walk_end(walk, error);
        if (first && walk->queue.serial)
            delivery_begin_pass(walk);
        serve_until_retired(worker);
        if (walk->queue.serial)
            delivery_finish(walk);
        walktop_detach();
        lie_dormant(worker, DORMANT_RETIRED);
    }
    walk->pool.running--;
    if (walk->queue.serial)
        conclude(walk);
    else if (walk->pool.running == 0)
        bell_ring(&walk->pool.changed);
    walk_release(walk);
    return NULL;
}

static int start_worker(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return -ENOMEM;
    /* The listing stays untouched, and so takes no memory until it is needed. */
    memset(worker, 0, offsetof(struct worker, offsets));
    worker->walk = walk;
    worker->claimant.id = pool->started;
    pthread_cond_init(&worker->claimant.wakeup, NULL);
    /* A serial walk has no conductor, so its worker listens for the knobs itself. */
    worker->waiter.bell = walk->queue.serial ? &pool->changed : &worker->bell;
    pool->running++;
    walk->references++;
    size_t stack = walk->queue.serial ? MERGER_STACK : THREAD_SMALL_STACK;
    bool has_memory = outbox_init(&worker->outbox, walk) &&
                      profiler_reserve_worker(walk->profiler, pool->started);
    int error = has_memory ? thread_start(NULL, stack, run_worker, worker) : -ENOMEM;
    if (error) {
        pool->running--;
        walk->references--;
        free_worker(worker);
        return error;
    }
    pool->workers[pool->started] = worker;
    pool->started++;
    return 0;
}

static void wake_workers(struct walktop_walk *walk)
{
    queue_wake(&walk->queue);
    pace_wake(&walk->pace);
    for (unsigned id = 0; id < walk->pool.started; id++) {
        struct worker *worker = walk->pool.workers[id];
        enum dormancy dormancy = worker->dormancy;
        if (walk->queue.bounded && dormancy == AWAKE)
            queue_evict(&walk->queue, &worker->claimant, false);
        if ((dormancy != AWAKE && dormancy != dormancy_due(worker)) ||
            (worker->waiter.waiting && worker_must_yield(worker)))
            bell_ring(&worker->bell);
    }
}

static void start_wanted_workers(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    int error = 0;
    while (!error && pool->started < pool_size(pool) && !pool->ending) {
        error = start_worker(walk);
        pool->thread_limit = error ? pool->started : MAX_WORKERS;
    }
    if (error && pool->started == 0)
        walk_end(walk, error);
    for (unsigned id = atomic_exchange(&pool->released, pool->started); id < pool->started; id++)
        bell_ring(&pool->workers[id]->bell);
}

static void await_workers_exit(struct worker_pool *pool)
{
    for (unsigned before = 0, running; (running = pool->running) != before && running > 0;) {
        before = running;
        uint64_t deadline_ns = monotonic_ns() + GRACE_NS;
        while (pool->running > 0 && bell_wait(&pool->changed, deadline_ns))
            continue;
    }
}

static void *conduct(void *argument)
{
    struct walktop_walk *walk = argument;
    struct worker_pool *pool = &walk->pool;
    pthread_setname_np(pthread_self(), "conductor");
    while (!pool->ending) {
        start_wanted_workers(walk);
        if (bell_wait(&pool->changed,
                      pool->paused ? NO_DEADLINE : monotonic_ns() + RESCUE_PERIOD_NS))
            wake_workers(walk);
        rescue_stuck_workers(walk);
    }
    walk_update(walk); /* the thread that set `ending` may not have called this yet */
    wake_workers(walk);
    await_workers_exit(pool);
    rescue_results(walk);
    delivery_close(walk);
    pthread_join(pool->merger, NULL);
    conclude(walk);
    walk_release(walk);
    return NULL;
}

static int start_threads(struct walktop_walk *walk)
{
    int error = thread_start(&walk->pool.merger, MERGER_STACK, delivery_run_merger, walk);
    if (error)
        return error;
    walk->references++;
    error = thread_start(NULL, THREAD_SMALL_STACK, conduct, walk);
    if (error) {
        walk->references--;
        delivery_close(walk);
        pthread_join(walk->pool.merger, NULL);
    }
    return error;
}

static int compare_numbers(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* The one that three quarters of them have in common, or else 0. That must be their median. */
static unsigned common_mount(uint64_t *mounts, unsigned count)
{
    unsigned agreeing = 0;
    qsort(mounts, count, sizeof *mounts, compare_numbers);
    for (unsigned i = 0; i < count; i++)
        agreeing += mounts[i] == mounts[count / 2];
    return 4 * agreeing >= 3 * count ? (unsigned)mounts[count / 2] : 0;
}

void pool_sample(const struct worker_pool *pool, struct snapshot *snapshot)
{
    uint64_t directories[MAX_WORKERS], mounts[MAX_WORKERS];
    unsigned working = 0, count = (unsigned)min_u64(pool->started, snapshot->worker_count);
    for (unsigned id = 0; id < count; id++) {
        const struct worker *worker = pool->workers[id];
        snapshot->workers[id].call = call_kind_of(peek(&worker->call));
        directories[id] = peek(&worker->directory);
        mounts[working] = snapshot->workers[id].mount = (unsigned)peek(&worker->mount);
        working += directories[id] != 0 && mounts[working] != 0;
    }
    if (working > 0)
        snapshot->frame.mount = common_mount(mounts, working);
    qsort(directories, count, sizeof *directories, compare_numbers);
    snapshot->frame.busy_directories = 0;
    for (unsigned i = 0; i < count; i++)
        snapshot->frame.busy_directories += directories[i] != (i > 0 ? directories[i - 1] : 0);
}

int pool_start(struct walktop_walk *walk, int error)
{
    walk_update(walk);
    walk->pool.released = walk->queue.serial;
    if (!error)
        error = walk->queue.serial ? start_worker(walk) : start_threads(walk);
    if (error) {
        walk_end(walk, error);
        conclude(walk);
    }
    return error;
}
