/* A walk from outside: the public functions, and those that only walktop itself uses. */
#include "walk/monitor.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"
#include "walk/state.h"

#define SLOWEST_RATE 0.001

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
    walk->merger.one_root = walk->roots.count == 1;
    int error = walk->stays_in_directory ? 0 : roots_anchor(&walk->roots);
    profiler_limit_descriptors(walk->profiler,
                               descriptors_plan(&walk->descriptors, walk->over_event));
    walk->queue.busy_limit = walk->descriptors.busy_limit;
    return pool_start(walk, error);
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
        walk_update(walk);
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

int walktop_walk_set_max_rate(struct walktop_walk *walk, double calls_per_s)
{
    if (!(calls_per_s == 0 || calls_per_s >= SLOWEST_RATE))
        return -EINVAL;
    uint64_t interval_ns = calls_per_s ? (uint64_t)ceil((double)NS_PER_S / calls_per_s) : 0;
    if (atomic_exchange(&walk->pace.interval_ns, interval_ns) != interval_ns)
        bell_ring(&walk->pool.changed);
    return 0;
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
    if (totals)
        *totals = merger_findings(&walk->merger)->totals;
    if (!over)
        return walk->started ? -ETIMEDOUT : -EINVAL;
    return walk->error ? walk->error : walk->complete ? 0 : -ECANCELED;
}

void walk_promise_no_chdir(struct walktop_walk *walk)
{
    walk->stays_in_directory = true;
}

unsigned walk_mount_count(const struct walktop_walk *walk)
{
    return walk->mounts.count;
}

int walk_mount_id(const struct walktop_walk *walk, unsigned index)
{
    return walk->mounts.items[index]->listed.id;
}

const char *walk_current_mount(const struct walktop_walk *walk)
{
    const struct met_mount *mount = walk->mounts.latest;
    return mount ? mount->path : NULL;
}

void walk_set_looping(struct walktop_walk *walk, bool looping)
{
    walk->looping = looping;
}

void walk_set_paused(struct walktop_walk *walk, bool paused)
{
    profiler_set_paused(walk->profiler, paused);
    walk->pool.paused = paused;
    walk_update(walk);
}

struct setting walk_setting(const struct walktop_walk *walk)
{
    return (struct setting){(unsigned)min_u64(walk->pool.wanted, walk->pool.thread_limit),
                            walk->queue.chunk};
}

int walk_over_descriptor(const struct walktop_walk *walk)
{
    return walk->over_event;
}

bool walk_is_over(const struct walktop_walk *walk)
{
    return walk->over;
}

void walk_each_unmet_exclude(const struct walktop_walk *walk, void (*callback)(const char *glob))
{
    excludes_each_unmet_path(&walk->excludes, callback);
}

bool walk_has_footing(const struct walktop_walk *walk)
{
    return walk->roots.any_readable;
}

void walk_abandon(struct walktop_walk *walk)
{
    walktop_walk_stop(walk);
    walk_release(walk);
}

static unsigned caveats_of(const struct walktop_walk *walk, const struct snapshot *snapshot)
{
    const struct walktop_totals *totals = &snapshot->totals;
    unsigned caveats = 0;
    if (walk->pool.thread_limit < walk->pool.wanted)
        caveats |= CAVEAT_FEW_THREADS;
    if (walk->queue.busy_limit < snapshot->frame.setting.workers)
        caveats |= CAVEAT_FEW_DESCRIPTORS;
    if (totals->bytes == UINT64_MAX || totals->apparent_bytes == UINT64_MAX)
        caveats |= CAVEAT_SIZE_SATURATED;
    if (*snapshot->snapshots_path)
        caveats |= CAVEAT_SNAPSHOTS;
    if (snapshot->offline_files > 0)
        caveats |= CAVEAT_OFFLINE_FILES;
    if (walk->touched_access_times)
        caveats |= CAVEAT_ACCESS_TIMES;
    if (walk->lost_track)
        caveats |= CAVEAT_LOST_TRACK;
    if (walk->pool.too_many_stuck)
        caveats |= CAVEAT_MANY_STUCK;
    if (walk->freshness == FRESHNESS_CACHED)
        caveats |= CAVEAT_CACHED_SIZES;
    return caveats;
}

void walk_sample(struct walktop_walk *walk, struct snapshot *snapshot)
{
    struct frame *frame = &snapshot->frame;
    uint64_t before_ns = frame->elapsed_ns;
    bool over = walk->over;
    snapshot->caveats = 0;
    profiler_sample(walk->profiler, snapshot);
    pool_sample(&walk->pool, snapshot);
    /* The findings are read after the workers, so if they say that no pass has ended, then all the
     * workers' counts belong to the first pass. */
    const struct findings *findings = merger_findings(&walk->merger);
    if (over)
        frame->elapsed_ns = max_u64(before_ns, peek(&walk->over_at_ns));

    frame->queued = peek(&walk->queue.length);
    frame->passes = findings->passes;
    frame->repeat = findings->passes > 0 && peek(&walk->passes_begun) > 1;
    frame->setting = walk_setting(walk);
    frame->setting_since_ns = min_u64(peek(&walk->changed_at_ns), frame->elapsed_ns);
    frame->setting_since_entries = min_u64(peek(&walk->changed_at_entries), frame->sum.entries);

    snapshot->totals = findings->totals;
    /* The workers' own counts move with every name, and the merger's only with every batch. */
    if (findings->passes == 0)
        snapshot->totals.entries = frame->sum.entries;
    paths_copy(&snapshot->paths, &findings->paths);
    directories_copy(&snapshot->directories, &findings->directories);
    snapshot->offline_files = findings->offline_files;
    /* The count of inodes is no guide once the walk has met another mount, or more entries. */
    uint64_t inodes = peek(&walk->inodes_in_use);
    snapshot->expected_entries =
        walk->mounts.count == 1 && snapshot->totals.entries <= inodes ? inodes : 0;
    const char *snapshots_path = walk->snapshots_path;
    strcpy(snapshot->snapshots_path, snapshots_path ? snapshots_path : "");
    snapshot->paused = walk->pool.paused;
    snapshot->looping = walk->looping;
    snapshot->caveats |= caveats_of(walk, snapshot);
}

void walk_describe(const struct walktop_walk *walk, struct conditions *conditions)
{
    conditions->measured = MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE |
                           MEASURED_CALLS | MEASURED_STORAGE_WAITS |
                           (walk->op == WALKTOP_OP_LIST ? 0 : MEASURED_SIZES);
    conditions->op = walk->op;
    conditions->read_limit = walk->read_limit;
    conditions->serial = walk->queue.serial;
    conditions->one_file_system = walk->one_file_system;
    conditions->cached_sizes = walk->freshness == FRESHNESS_CACHED;
    conditions->root_count = walk->roots.count;
    for (unsigned i = 0; i < walk->roots.count; i++) {
        const struct walk_root *root = walk->roots.items[i];
        struct root *shown = &conditions->roots[i];
        const struct met_mount *mount = root->mount;
        if (mount) {
            text_keep_tail(shown->fs_type, sizeof shown->fs_type, mount->listed.fs_type);
            strcpy(shown->mount_options, mount->listed.options);
        }
        text_keep_tail(shown->path, sizeof shown->path, root->path);
    }
}
