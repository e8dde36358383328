/* The public functions that make, start and end a walk. Those for its knobs are in steered.c. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "walk/state.h"

static void name_operators(struct walktop_walk *walk)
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
    if (flags & ~(unsigned)(WALKTOP_WALK_SERIAL | WALKTOP_WALK_ONE_FILE_SYSTEM |
                            WALKTOP_WALK_CACHED_SIZES)) {
        errno = EINVAL;
        return NULL;
    }
    /* calloc leaves the pages of the large lists untouched until they are used, which an aligned
     * allocation and memset would not. So it is aligned by hand. */
    char *memory = calloc(1, sizeof(struct walktop_walk) + CACHE_LINE);
    if (!memory)
        return NULL;
    struct walktop_walk *walk = (void *)(memory + CACHE_LINE - (uintptr_t)memory % CACHE_LINE);
    walk->memory = memory;
    walk->references = 1;
    walk->op = WALKTOP_OP_STAT;
    walk->one_file_system = flags & WALKTOP_WALK_ONE_FILE_SYSTEM;
    walk->freshness = flags & WALKTOP_WALK_CACHED_SIZES ? FRESHNESS_CACHED : FRESHNESS_USUAL;
    walk->user = geteuid();
    walk->inspect_roots.kind = TASK_ROOTS;
    queue_init(&walk->queue, flags & WALKTOP_WALK_SERIAL);
    walk->channel = (struct channel){.lock = PTHREAD_MUTEX_INITIALIZER,
                                     .filled = PTHREAD_COND_INITIALIZER,
                                     .drained = PTHREAD_COND_INITIALIZER};
    walk->pool.thread_limit = MAX_WORKERS;
    pthread_mutex_init(&walk->pool.rescue_lock, NULL);
    pthread_mutex_init(&walk->pace.lock, NULL);
    pthread_mutex_init(&walk->steered.lock, NULL);
    pthread_mutex_init(&walk->steered.findings_lock, NULL);
    pthread_mutex_init(&walk->mounts.lock, NULL);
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
    name_operators(walk);
    return walk;
}

void walktop_walk_destroy(struct walktop_walk *walk)
{
    if (!walk)
        return;
    walktop_walk_stop(walk);
    merger_silence(&walk->merger);
    steered_end(walk);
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
    walk->merger.one_root = walk->roots.count == 1;
    int error = walk->stays_in_directory ? 0 : roots_anchor(&walk->roots);
    profiler_limit_descriptors(walk->profiler,
                               descriptors_plan(&walk->descriptors, walk->over_event));
    walk->queue.busy_limit = walk->descriptors.busy_limit;
    return pool_start(walk, error ? error : steered_start(walk));
}

void walktop_walk_stop(struct walktop_walk *walk)
{
    walk_end(walk, 0);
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
    if (totals) {
        pthread_mutex_lock(&walk->steered.findings_lock);
        *totals = merger_findings(&walk->merger)->totals;
        pthread_mutex_unlock(&walk->steered.findings_lock);
    }
    if (!over)
        return walk->started ? -ETIMEDOUT : -EINVAL;
    return walk->error ? walk->error : walk->complete ? 0 : -ECANCELED;
}
