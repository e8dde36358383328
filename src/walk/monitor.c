#include "walk/monitor.h"

#include <string.h>

#include "base/text.h"
#include "walk/state.h"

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

void walk_bound_mounts(struct walktop_walk *walk, const struct knob_values *knobs)
{
    const struct mount_bounds *bounds = &knobs->mount_bounds;
    bool spreads = knobs->limits.max_slowdown > 0;
    bool changed = atomic_exchange(&walk->queue.spreads, spreads) != spreads;
    bool was_bounded = atomic_exchange(&walk->queue.bounded, bounds->count > 0);
    for (unsigned i = 0; (was_bounded || bounds->count > 0) && i < walk->mounts.count; i++) {
        struct met_mount *mount = walk->mounts.items[i];
        unsigned most = 0;
        for (unsigned k = 0; k < bounds->count; k++)
            most = bounds->on[k].mount == mount->listed.key ? bounds->on[k].most_workers : most;
        changed |= atomic_exchange(&mount->queue.most_seated, most) != most;
    }
    if (changed)
        bell_ring(&walk->pool.changed);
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
    walk_end(walk, 0);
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
