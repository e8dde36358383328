#include "walk/pool.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

#include "base/clock.h"
#include "base/thread.h"
#include "walk/walk.h"
#include "walk/worker.h"

/* After a stop, workers are waited for as long as one leaves this often. The rest are stuck. */
#define GRACE_NS (150 * NS_PER_MS)

enum {
    MERGER_STACK = 0 /* the default, since sinks run on it */
};

void pool_init(struct pool *pool)
{
    pool->ceiling = MAX_WORKERS;
    sem_init(&pool->changed, 0, 0);
}

void pool_destroy(struct pool *pool)
{
    for (unsigned id = 0; id < pool->started; id++)
        worker_destroy(pool->workers[id]);
    sem_destroy(&pool->changed);
}

static unsigned allowed_now(const struct pool *pool)
{
    return pool->paused || pool->ending ? 0 : pool->wanted;
}

void pool_update(struct walktop_walk *walk)
{
    /* Several threads may be here at once, and the last store must be of the latest values. */
    unsigned allowed;
    do {
        allowed = allowed_now(&walk->pool);
        walk->queue.allowed = allowed;
    } while (allowed != allowed_now(&walk->pool));
    sem_post(&walk->pool.changed);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct walktop_walk *walk = worker_walk(worker);
    worker_run(worker);
    walk->pool.running--;
    if (walk->queue.serial)
        walk_conclude(walk);
    else if (walk->pool.running == 0)
        sem_post(&walk->pool.changed);
    walk_release(walk);
    return NULL;
}

static int start_worker(struct walktop_walk *walk)
{
    struct pool *pool = &walk->pool;
    struct worker *worker = worker_create(walk, pool->started);
    if (!worker)
        return -ENOMEM;
    pool->running++;
    walk->references++;
    int error = thread_start(NULL, walk->queue.serial ? MERGER_STACK : THREAD_SMALL_STACK,
                             run_worker, worker);
    if (error) {
        pool->running--;
        walk->references--;
        worker_destroy(worker);
        return error;
    }
    pool->workers[pool->started++] = worker;
    return 0;
}

static void rouse_workers(struct walktop_walk *walk)
{
    queue_rouse(&walk->queue);
    for (unsigned id = 0; id < walk->pool.started; id++)
        worker_rouse(walk->pool.workers[id]);
}

static void start_wanted_workers(struct walktop_walk *walk)
{
    struct pool *pool = &walk->pool;
    while (pool->started < pool->wanted && !pool->ending) {
        int error = start_worker(walk);
        pool->ceiling = error ? pool->started : MAX_WORKERS;
        if (error && pool->started == 0)
            walk_fail(walk, error);
        if (error)
            return;
    }
}

static void see_workers_out(struct pool *pool)
{
    for (unsigned before = 0, running; (running = pool->running) != before && running > 0;) {
        before = running;
        struct timespec deadline = timespec_of(monotonic_ns() + GRACE_NS);
        while (pool->running > 0 && sem_clockwait(&pool->changed, CLOCK_MONOTONIC, &deadline) == 0)
            continue;
    }
}

static void *conduct(void *argument)
{
    struct walktop_walk *walk = argument;
    struct pool *pool = &walk->pool;
    pthread_setname_np(pthread_self(), "conductor");
    while (!pool->ending) {
        start_wanted_workers(walk);
        sem_wait(&pool->changed);
        while (sem_trywait(&pool->changed) == 0)
            continue;
        rouse_workers(walk);
    }
    pool_update(walk); /* whoever set `ending` may not have got that far */
    rouse_workers(walk);
    see_workers_out(pool);
    channel_close(&walk->channel);
    pthread_join(pool->merger, NULL);
    walk_conclude(walk);
    walk_release(walk);
    return NULL;
}

int pool_start(struct walktop_walk *walk)
{
    pool_update(walk);
    if (walk->queue.serial)
        return start_worker(walk);
    int error = thread_start(&walk->pool.merger, MERGER_STACK, delivery_run_merger, walk);
    if (error)
        return error;
    walk->references++;
    error = thread_start(NULL, THREAD_SMALL_STACK, conduct, walk);
    if (error) {
        walk->references--;
        channel_close(&walk->channel);
        pthread_join(walk->pool.merger, NULL);
    }
    return error;
}
