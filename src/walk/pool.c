/* The threads of a walk.
 *
 * Whoever turns a knob only stores a value and rings a bell. A conductor thread does what can
 * take time or needs the queue's lock: it starts and wakes workers, and at the end it sees them
 * out. A retired worker sleeps rather than ends, since the tuner will soon want it again.
 *
 * A worker that is stuck in the file system cannot be joined, so workers and the conductor are
 * detached, each holds a reference, and the last one out frees the walk. */
#include "walk/scanner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

/* After a stop, workers are waited for as long as one leaves this often. The rest are stuck. */
#define GRACE_NS (150 * NS_PER_MS)

enum {
    MERGER_STACK = 0 /* the default, since sinks run on it */
};

static void free_worker(struct worker *worker)
{
    struct scanner *scanner = &worker->scanner;
    outbox_destroy(&scanner->outbox);
    buffer_free(&scanner->path);
    buffer_free(&scanner->absolute_path);
    buffer_free(&scanner->contents);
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

static enum rest rest_due(const struct worker *worker)
{
    const struct worker_pool *pool = &worker->scanner.walk->pool;
    if (pool->ending)
        return REST_NONE;
    return worker->scanner.claimant.id >= pool_size(pool) ? REST_RETIRED
           : pool->paused                                 ? REST_PAUSED
                                                          : REST_NONE;
}

/* The worker says that it rests before it looks again, and the conductor looks after the change is
 * made, so one of them sees the other. */
static void take_rest(struct worker *worker, enum rest rest)
{
    worker->rest = rest;
    while (rest_due(worker) == rest)
        bell_wait(worker->scanner.waiter.bell, NO_DEADLINE);
    worker->rest = REST_NONE;
}

static void do_step(struct scanner *scanner, const struct claim *claim)
{
    const struct walktop_walk *walk = scanner->walk;
    probe_instant_begin();
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    walktop_step_begin(walk->chunk_loop);
    walktop_operator_begin(walk->operators.scan);
    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_METADATA);
    probe_instant_end();

    scanner_scan(scanner, claim);

    probe_instant_begin();
    outbox_guard(&scanner->outbox, WALKTOP_REASON_UNATTRIBUTED);
    walktop_operator_end(walk->operators.scan);
    walktop_step_end(walk->chunk_loop);
    probe_instant_end();
}

static enum claim_result await_claim(struct scanner *scanner, bool was_busy, struct claim *claim)
{
    struct walktop_walk *walk = scanner->walk;
    if (!walk->pool.paused)
        walktop_set_location("");
    publish(&scanner->directory, 0);
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_PEERS);
    return queue_await(&walk->queue, &scanner->claimant, was_busy, claim);
}

/* Works until the queue refuses this worker, by when it holds nothing. */
static void work(struct scanner *scanner)
{
    struct claim claim;
    enum claim_result result = CLAIM_REFUSED;
    while ((result = await_claim(scanner, result == CLAIM_TAKEN, &claim)) != CLAIM_REFUSED) {
        if (result == CLAIM_PASS_DONE) {
            if (!scanner->walk->sharing.outbox)
                outbox_end_pass(&scanner->outbox);
            continue;
        }
        do
            do_step(scanner, &claim);
        while (queue_claim_more(&scanner->walk->queue, scanner->claimant.id, &claim));
        /* Not at a step's end: reading the CPU clock there is where a crowded worker loses its CPU,
         * and that wait is part of its work. */
        walktop_set_activity(WALKTOP_ACTIVITY_OTHER);
        outbox_flush(&scanner->outbox);
    }
}

static void serve_until_retired(struct worker *worker)
{
    struct walktop_walk *walk = worker->scanner.walk;
    for (enum rest rest; !walk->pool.ending && (rest = rest_due(worker)) != REST_RETIRED;) {
        if (rest == REST_PAUSED)
            take_rest(worker, rest);
        else
            work(&worker->scanner);
    }
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct walktop_walk *walk = worker->scanner.walk;
    char name[16];
    snprintf(name, sizeof name, "worker %u", worker->scanner.claimant.id % MAX_WORKERS);
    pthread_setname_np(pthread_self(), name);
    /* Once at least, since a serial worker owes the sink its last call even if it does no work. */
    for (bool first = true; first || !walk->pool.ending; first = false) {
        int error = walktop_attach_worker(walk->profiler, worker->scanner.claimant.id);
        if (error)
            walk_end(walk, error);
        if (first && walk->queue.serial)
            delivery_begin_pass(walk);
        serve_until_retired(worker);
        if (walk->queue.serial)
            delivery_finish(walk);
        walktop_detach();
        take_rest(worker, REST_RETIRED);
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
    memset(worker, 0, offsetof(struct worker, scanner.offsets));
    worker->scanner.walk = walk;
    worker->scanner.claimant.id = pool->started;
    pthread_cond_init(&worker->scanner.claimant.call, NULL);
    /* A serial walk has no conductor, and listens in its place. */
    worker->scanner.waiter.bell = walk->queue.serial ? &pool->changed : &worker->bell;
    pool->running++;
    walk->references++;
    size_t stack = walk->queue.serial ? MERGER_STACK : THREAD_SMALL_STACK;
    int error = outbox_init(&worker->scanner.outbox, walk)
                    ? thread_start(NULL, stack, run_worker, worker)
                    : -ENOMEM;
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

static void rouse_workers(struct walktop_walk *walk)
{
    queue_rouse(&walk->queue);
    pace_rouse(&walk->pace);
    for (unsigned id = 0; id < walk->pool.started; id++) {
        struct worker *worker = walk->pool.workers[id];
        enum rest rest = worker->rest;
        if ((rest != REST_NONE && rest != rest_due(worker)) ||
            (worker->scanner.waiter.waiting && scanner_must_yield(&worker->scanner)))
            bell_ring(&worker->bell);
    }
}

static void start_wanted_workers(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    while (pool->started < pool_size(pool) && !pool->ending) {
        int error = start_worker(walk);
        pool->ceiling = error ? pool->started : MAX_WORKERS;
        if (error && pool->started == 0)
            walk_end(walk, error);
        if (error)
            return;
    }
}

static void see_workers_out(struct worker_pool *pool)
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
        if (bell_wait(&pool->changed, pool->paused ? NO_DEADLINE : monotonic_ns() + PATROL_NS))
            rouse_workers(walk);
        rescue_patrol(walk);
    }
    walk_update(walk); /* whoever set `ending` may not have got that far */
    rouse_workers(walk);
    see_workers_out(pool);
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

static int compare_addresses(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

void pool_sample(const struct worker_pool *pool, struct snapshot *snapshot)
{
    uint64_t directories[MAX_WORKERS];
    unsigned count = (unsigned)min_u64(pool->started, snapshot->worker_count);
    for (unsigned id = 0; id < count; id++) {
        const struct scanner *scanner = &pool->workers[id]->scanner;
        snapshot->workers[id].call = call_kind_of(peek(&scanner->call));
        directories[id] = peek(&scanner->directory);
    }
    qsort(directories, count, sizeof *directories, compare_addresses);
    snapshot->frame.busy_directories = 0;
    for (unsigned i = 0; i < count; i++)
        snapshot->frame.busy_directories += directories[i] != (i > 0 ? directories[i - 1] : 0);
}

int pool_start(struct walktop_walk *walk, int error)
{
    walk_update(walk);
    if (!error)
        error = walk->queue.serial ? start_worker(walk) : start_threads(walk);
    if (error) {
        walk_end(walk, error);
        conclude(walk);
    }
    return error;
}
