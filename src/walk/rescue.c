/* The conductor looks at the workers now and then. One that has slept in the same call for long is
 * stuck: the conductor queues all that it had not begun, sends its results, and lets one more
 * worker run in its place until the call returns.
 *
 * The worker takes no part in that, since a lock around every call would slow a cached walk. After
 * a call, the worker only stores its `call` word and then loads `stuck`. The conductor stores
 * `stuck`, has the kernel run a memory barrier in every thread, and then loads `call`. Either the
 * conductor sees that the call has returned, or the worker sees `stuck` and waits for the rescue
 * lock.
 *
 * A server that is merely slow must not be sent more and more workers, so only a few are replaced
 * on any one mount. If their substitutes get stuck too and no worker is left, the mount's work is
 * set aside until one of its calls returns, and all are replaced for the other mounts' sake. */
#include "walk/rescue.h"

#include <string.h>

#include "walk/calls.h"
#include "walk/scanner.h"
#include "walk/visit.h"

#define PATIENCE_NS NS_PER_S
/* At a root or a mount point. Each dead mount hangs the worker that enters it, so with the usual
 * patience many dead mounts would hold up the walk for a second each. */
#define ENTRANCE_PATIENCE_NS (100 * NS_PER_MS)
/* How often the time of a stuck call is charged to its directory. */
#define CHARGE_PERIOD_NS (200 * NS_PER_MS)

enum {
    PATIENCE_CALLS = 4, /* times the usual one, where that is longer */
    MOST_REPLACED = 64,
    MOST_REPLACED_ON_A_MOUNT = 4
};

/* Returns whether the worker is still in `call`. If so, the rescue lock now guards its state. */
static bool detain(struct worker *worker, uint64_t call)
{
    worker->stuck = true;
    if (!kernel_barrier() || peek(&worker->call) != call)
        worker->stuck = false;
    return worker->stuck;
}

static bool is_at_mount_point(const struct visit *visit)
{
    struct buffer path = {0};
    struct mount mount;
    bool found = visit->opening && roots_real_path(visit->dir, &path) &&
                 mount_containing(path.bytes, &mount) == 0 && strcmp(mount.point, path.bytes) == 0;
    buffer_free(&path);
    return found;
}

static void send_results(struct worker *worker, uint64_t now_ns)
{
    outbox_rescue(&worker->outbox, visit_take_time(worker, now_ns));
}

static void examine(struct worker *worker, uint64_t now_ns)
{
    struct worker_pool *pool = &worker->walk->pool;
    uint64_t call = peek(&worker->call);
    if (call != worker->seen_call || call_kind_of(call) == CALL_NONE) {
        if (call_kind_of(worker->seen_call) != CALL_NONE)
            pool->usual_call_ns = (pool->usual_call_ns + now_ns - worker->seen_since_ns) / 2;
        worker->seen_call = call;
        worker->seen_since_ns = now_ns;
        return;
    }
    if (worker->stuck && now_ns >= worker->clock_ns + CHARGE_PERIOD_NS)
        send_results(worker, now_ns);
    uint64_t waited_ns = now_ns - worker->seen_since_ns;
    uint64_t least_ns = min_u64(ENTRANCE_PATIENCE_NS << pool->false_alarms, PATIENCE_NS);
    if (pool->usual_call_ns > least_ns / 2)
        least_ns = max_u64(least_ns, PATIENCE_CALLS * pool->usual_call_ns);
    if (worker->stuck || waited_ns < least_ns ||
        profiler_worker_is_runnable(worker->walk->profiler, worker->claimant.id) ||
        !detain(worker, call))
        return;
    const struct visit *visit = &worker->visit;
    bool entering = !visit->dir->mount || visit->more_roots ||
                    (visit->opening && !visit->dir->parent) || is_at_mount_point(visit);
    /* On a slow server every call gets this far and costs a reading of the mount table, so each
     * false alarm doubles the time before the next. */
    pool->false_alarms = entering ? 0 : (unsigned)min_u64(pool->false_alarms + 1, 4);
    if (!entering && waited_ns < max_u64(PATIENCE_NS, PATIENCE_CALLS * pool->usual_call_ns)) {
        worker->stuck = false;
        return;
    }
    worker->stuck_on = entering ? NULL : visit->dir->mount;
    scanner_give_up(worker);
    send_results(worker, now_ns);
}

static bool is_given_up(const struct met_mount *mount)
{
    return mount && mount->replaced_workers >= MOST_REPLACED_ON_A_MOUNT;
}

static void replace(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    unsigned replaced = 0, working = 0;
    for (unsigned id = 0; id < pool->started; id++) {
        const struct worker *worker = pool->workers[id];
        replaced += worker->replaced;
        working += !worker->stuck && id < pool_size(pool);
    }
    bool all_stuck = working == 0 && pool->started >= min_u64(pool_size(pool), pool->thread_limit);
    for (unsigned i = 0; all_stuck && i < walk->mounts.count; i++)
        if (is_given_up(walk->mounts.items[i]))
            queue_set_aside(&walk->queue, &walk->mounts.items[i]->queue, true);
    for (unsigned id = 0; id < pool->started && peek(&walk->queue.length) > 0; id++) {
        struct worker *worker = pool->workers[id];
        if (!worker->stuck || worker->replaced || (is_given_up(worker->stuck_on) && !all_stuck))
            continue;
        if (replaced++ == MOST_REPLACED) {
            pool->too_many_stuck = true;
            break;
        }
        worker->replaced = true;
        if (worker->stuck_on)
            worker->stuck_on->replaced_workers++;
        /* At a mount's limit, first see whether these substitutes get stuck too. */
        all_stuck &=
            !worker->stuck_on || worker->stuck_on->replaced_workers != MOST_REPLACED_ON_A_MOUNT;
    }
}

void rescue_stuck_workers(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    uint64_t now_ns = profiler_now_ns(walk->profiler);
    bool any_stuck = false;
    pthread_mutex_lock(&pool->rescue_lock);
    for (unsigned id = 0; id < pool->started; id++) {
        examine(pool->workers[id], now_ns);
        any_stuck |= pool->workers[id]->stuck;
        if (pool->workers[id]->stuck && walk->queue.bounded)
            queue_evict(&walk->queue, &pool->workers[id]->claimant, true);
    }
    if (any_stuck)
        replace(walk);
    /* The pool runs the workers whose ids are below its size. A replaced worker takes up one of
     * those places, and so needs a substitute, only if its own id is below that size. */
    unsigned substitutes = 0;
    for (unsigned id = 0; id < pool->started && id < pool->wanted + substitutes; id++)
        substitutes += pool->workers[id]->replaced;
    pthread_mutex_unlock(&pool->rescue_lock);
    if (atomic_exchange(&pool->substitutes, substitutes) != substitutes)
        walk_update(walk);
}

void rescue_results(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    pthread_mutex_lock(&pool->rescue_lock);
    for (unsigned id = 0; id < pool->started; id++) {
        struct worker *worker = pool->workers[id];
        uint64_t call = peek(&worker->call);
        if (call_kind_of(call) != CALL_NONE && (worker->stuck || detain(worker, call)))
            send_results(worker, profiler_now_ns(walk->profiler));
    }
    pthread_mutex_unlock(&pool->rescue_lock);
}
