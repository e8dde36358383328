/* The public face of a walk, and its life from creation to the last thread's exit. */
#include "walk/walk.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "walk/scanner.h"

static void name_stages(struct walktop_walk *walk)
{
    struct walktop_profiler *profiler = walk->profiler;
    walk->operators.scan = walktop_profiler_add_operator(profiler, "scan", WALKTOP_DETAIL_BASIC);
    walk->operators.send = walktop_profiler_add_operator(profiler, "send", WALKTOP_DETAIL_BASIC);
    walk->operators.merge = walktop_profiler_add_operator(profiler, "merge", WALKTOP_DETAIL_BASIC);
    walk->operators.list = walktop_profiler_add_operator(profiler, "list", WALKTOP_DETAIL_FULL);
    walk->operators.stat = walktop_profiler_add_operator(profiler, "stat", WALKTOP_DETAIL_FULL);
    walk->operators.read = walktop_profiler_add_operator(profiler, "read", WALKTOP_DETAIL_FULL);
    walk->chunk_loop = walktop_profiler_add_loop(profiler, "chunk");
}

struct walktop_walk *walktop_walk_create(unsigned flags)
{
    if (flags & ~(unsigned)(WALKTOP_WALK_SERIAL | WALKTOP_WALK_ONE_FILE_SYSTEM)) {
        errno = EINVAL;
        return NULL;
    }
    /* Aligned by hand, since only calloc leaves its large lists untouched until they fill. */
    char *memory = calloc(1, sizeof(struct walktop_walk) + CACHE_LINE);
    if (!memory)
        return NULL;
    struct walktop_walk *walk = (void *)(memory + CACHE_LINE - (uintptr_t)memory % CACHE_LINE);
    walk->memory = memory;
    walk->references = 1;
    walk->op = WALKTOP_OP_STAT;
    walk->one_file_system = flags & WALKTOP_WALK_ONE_FILE_SYSTEM;
    walk->user = geteuid();
    walk->begin_pass.kind = TASK_ROOTS;
    queue_init(&walk->queue, flags & WALKTOP_WALK_SERIAL);
    channel_init(&walk->channel);
    pool_init(&walk->pool);
    roots_init(&walk->roots, flags & WALKTOP_WALK_SERIAL);
    merger_init(&walk->merger);
    walk->over_event = eventfd(0, EFD_CLOEXEC);
    walk->profiler = walk->over_event < 0 ? NULL : walktop_profiler_create();
    if (!walk->profiler) {
        int error = errno;
        walk_release(walk);
        errno = error;
        return NULL;
    }
    name_stages(walk);
    return walk;
}

void walk_release(struct walktop_walk *walk)
{
    if (--walk->references > 0)
        return;
    scanner_discard_queue(walk);
    pool_destroy(&walk->pool);
    merger_destroy(&walk->merger);
    roots_destroy(&walk->roots);
    channel_destroy(&walk->channel);
    queue_destroy(&walk->queue);
    excludes_free(&walk->excludes);
    walktop_profiler_destroy(walk->profiler);
    if (walk->over_event >= 0)
        close(walk->over_event);
    free(walk->memory);
}

void walktop_walk_destroy(struct walktop_walk *walk)
{
    if (!walk)
        return;
    walktop_walk_stop(walk);
    merger_silence(&walk->merger);
    walk_release(walk);
}

int walktop_walk_add_root(struct walktop_walk *walk, const char *path)
{
    return walk->started ? -EBUSY : roots_add(&walk->roots, path);
}

int walktop_walk_exclude(struct walktop_walk *walk, const char *glob)
{
    return walk->started ? -EBUSY : excludes_add(&walk->excludes, glob);
}

int walktop_walk_set_op(struct walktop_walk *walk, enum walktop_op op, uint64_t read_limit)
{
    if (walk->started)
        return -EBUSY;
    if ((unsigned)op > WALKTOP_OP_READ)
        return -EINVAL;
    walk->op = op;
    walk->read_limit = read_limit;
    return 0;
}

int walktop_walk_set_sinks(struct walktop_walk *walk, walktop_sink *sink,
                           walktop_error_sink *error_sink, void *context)
{
    if (walk->started)
        return -EBUSY;
    walk->merger.sink = sink;
    walk->merger.error_sink = error_sink;
    walk->merger.context = context;
    walk->merger.wants_entries = sink != NULL;
    return 0;
}

int walktop_walk_start(struct walktop_walk *walk)
{
    if (walk->roots.count == 0)
        return -EINVAL;
    if (atomic_exchange(&walk->started, true))
        return -EBUSY;
    if (walk->pool.wanted == 0)
        walk->pool.wanted =
            walk->queue.serial ? 1
                               : (unsigned)clamp_u64((uint64_t)ceil(usable_cpus()), 1, MAX_WORKERS);
    profiler_limit_descriptors(walk->profiler,
                               descriptors_plan(&walk->descriptors, walk->over_event));
    walk->queue.busy_limit = walk->descriptors.busy_limit;
    int error = pool_start(walk);
    if (error) {
        walk_fail(walk, error);
        walk_conclude(walk);
    }
    return error;
}

static void note_change(struct walktop_walk *walk)
{
    if (!walk->started)
        return;
    publish(&walk->changed_at_entries, profiler_entries(walk->profiler));
    publish(&walk->changed_at_ns, profiler_now_ns(walk->profiler));
}

int walktop_walk_set_workers(struct walktop_walk *walk, unsigned count)
{
    if (count < 1 || count > (walk->queue.serial ? 1 : MAX_WORKERS))
        return -EINVAL;
    if (atomic_exchange(&walk->pool.wanted, count) != count) {
        note_change(walk);
        pool_update(walk);
    }
    return 0;
}

int walktop_walk_set_chunk(struct walktop_walk *walk, unsigned count)
{
    if (count < 1 || count > MAX_CHUNK)
        return -EINVAL;
    if (atomic_exchange(&walk->queue.chunk, count) != count)
        note_change(walk);
    return 0;
}

void walktop_walk_stop(struct walktop_walk *walk)
{
    walk->pool.ending = true;
    pool_update(walk);
}

void walk_fail(struct walktop_walk *walk, int error)
{
    int none = 0;
    atomic_compare_exchange_strong(&walk->error, &none, error);
    walktop_walk_stop(walk);
}

void walk_conclude(struct walktop_walk *walk)
{
    publish(&walk->over_at_ns, profiler_now_ns(walk->profiler));
    walk->over = true;
    eventfd_write(walk->over_event, 1);
}

struct walktop_profiler *walktop_walk_profiler(struct walktop_walk *walk)
{
    return walk->profiler;
}

static void await_over(const struct walktop_walk *walk, int timeout_ms)
{
    struct pollfd event = {.fd = walk->over_event, .events = POLLIN};
    uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    while (poll(&event, 1, timeout_ms) < 0 && errno == EINTR)
        if (timeout_ms > 0)
            timeout_ms = (int)(minus(deadline_ns, monotonic_ns()) / NS_PER_MS);
}

int walktop_walk_wait(struct walktop_walk *walk, int timeout_ms, struct walktop_totals *totals)
{
    if (walk->started)
        await_over(walk, timeout_ms);
    bool over = walk->over;
    if (totals)
        *totals = merger_findings(&walk->merger)->totals;
    if (!over)
        return walk->started ? -ETIMEDOUT : -EINVAL;
    return walk->error ? walk->error : walk->complete ? 0 : -ECANCELED;
}
