/* Makes a dead mount cost only itself.
 *
 * The conductor looks at the workers now and then. One that has slept in the same call for long is
 * stuck: the conductor queues all that it had not begun, sends its results, and lets one more
 * worker run in its place until the call returns.
 *
 * That happens behind the worker's back, and a lock around every call would slow a cached walk. So
 * the worker only stores its count of calls, and then loads `stuck`. The conductor stores `stuck`,
 * has the kernel run a barrier in every thread, and then loads the count. Either it sees that the
 * call has returned, or the worker will see `stuck` and wait for the rescue lock.
 *
 * A server that is merely slow must not be sent more and more workers. So only a few are replaced
 * on any one mount; if those are stuck too and nobody is left, the mount's work is set aside until
 * one of its calls returns, and all are replaced for the sake of the other mounts. */
#include "walk/scanner.h"

#include <string.h>

#define PATIENCE_NS NS_PER_S
/* A dead mount hangs whoever enters it, so many of them would take the workers one by one. */
#define ENTRANCE_PATIENCE_NS (100 * NS_PER_MS)

enum {
    MOST_REPLACED = 64,
    MOST_REPLACED_ON_A_MOUNT = 4
};

/* Returns whether the worker is still in `call`, and must now wait for the rescue lock. */
static bool detain(struct scanner *scanner, uint64_t call)
{
    scanner->stuck = true;
    if (!kernel_barrier() || peek(&scanner->call) != call)
        scanner->stuck = false;
    return scanner->stuck;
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

static void examine(struct scanner *scanner, uint64_t now_ns)
{
    struct worker_pool *pool = &scanner->walk->pool;
    uint64_t call = peek(&scanner->call);
    if (call != scanner->seen_call || call_kind_of(call) == CALL_NONE) {
        scanner->seen_call = call;
        scanner->seen_since_ns = now_ns;
        return;
    }
    uint64_t waited_ns = now_ns - scanner->seen_since_ns;
    uint64_t least_ns = min_u64(ENTRANCE_PATIENCE_NS << pool->false_alarms, PATIENCE_NS);
    if (scanner->stuck || waited_ns < least_ns ||
        profiler_worker_is_runnable(scanner->walk->profiler, scanner->claimant.id) ||
        !detain(scanner, call))
        return;
    const struct visit *visit = &scanner->visit;
    bool entering = !visit->dir->mount || visit->more_roots ||
                    (visit->opening && !visit->dir->parent) || is_at_mount_point(visit);
    /* On a slow server every call gets this far, and each look costs a reading of the table. */
    pool->false_alarms = entering ? 0 : (unsigned)min_u64(pool->false_alarms + 1, 4);
    if (!entering && waited_ns < PATIENCE_NS) {
        scanner->stuck = false;
        return;
    }
    scanner->stuck_on = entering ? NULL : visit->dir->mount;
    scanner_give_up(scanner);
    outbox_rescue(&scanner->outbox);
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
        const struct scanner *scanner = &pool->workers[id]->scanner;
        replaced += scanner->replaced;
        working += !scanner->stuck && id < pool_size(pool);
    }
    bool helpless = working == 0 && pool->started >= min_u64(pool_size(pool), pool->ceiling);
    if (helpless)
        queue_set_aside(&walk->queue, is_given_up);
    for (unsigned id = 0; id < pool->started && peek(&walk->queue.length) > 0; id++) {
        struct scanner *scanner = &pool->workers[id]->scanner;
        if (!scanner->stuck || scanner->replaced || (is_given_up(scanner->stuck_on) && !helpless))
            continue;
        if (replaced++ == MOST_REPLACED) {
            pool->too_many_stuck = true;
            break;
        }
        scanner->replaced = true;
        if (scanner->stuck_on)
            scanner->stuck_on->replaced_workers++;
        /* The next look must find whether these get anywhere before it sends more. */
        helpless &=
            !scanner->stuck_on || scanner->stuck_on->replaced_workers != MOST_REPLACED_ON_A_MOUNT;
    }
}

void rescue_patrol(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    uint64_t now_ns = profiler_now_ns(walk->profiler);
    bool any_stuck = false;
    pthread_mutex_lock(&pool->rescue_lock);
    for (unsigned id = 0; id < pool->started; id++) {
        examine(&pool->workers[id]->scanner, now_ns);
        any_stuck |= pool->workers[id]->scanner.stuck;
    }
    if (any_stuck)
        replace(walk);
    /* Ids have no gaps, so a replaced worker makes room only if its own id is among those in use.
     */
    unsigned substitutes = 0;
    for (unsigned id = 0; id < pool->started && id < pool->wanted + substitutes; id++)
        substitutes += pool->workers[id]->scanner.replaced;
    pthread_mutex_unlock(&pool->rescue_lock);
    if (atomic_exchange(&pool->substitutes, substitutes) != substitutes)
        walk_update(walk);
}

void rescue_results(struct walktop_walk *walk)
{
    struct worker_pool *pool = &walk->pool;
    pthread_mutex_lock(&pool->rescue_lock);
    for (unsigned id = 0; id < pool->started; id++) {
        struct scanner *scanner = &pool->workers[id]->scanner;
        uint64_t call = peek(&scanner->call);
        if (call_kind_of(call) != CALL_NONE && !scanner->stuck && detain(scanner, call))
            outbox_rescue(&scanner->outbox);
    }
    pthread_mutex_unlock(&pool->rescue_lock);
}
