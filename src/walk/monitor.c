#include "walk/monitor.h"

#include "base/text.h"
#include "probe/timeline.h"
#include "walk/walk.h"

void walk_set_looping(struct walktop_walk *walk, bool looping)
{
    walk->looping = looping;
}

void walk_set_paused(struct walktop_walk *walk, bool paused)
{
    timeline_set_paused(profiler_timeline(walk->profiler), paused);
    walk->pool.paused = paused;
    pool_update(walk);
}

struct setting walk_setting(const struct walktop_walk *walk)
{
    return (struct setting){(unsigned)min_u64(walk->pool.wanted, walk->pool.ceiling),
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
    if (walk->pool.ceiling < walk->pool.wanted)
        caveats |= CAVEAT_FEW_THREADS;
    if (walk->queue.busy_limit < snapshot->frame.setting.workers)
        caveats |= CAVEAT_FEW_DESCRIPTORS;
    if (totals->bytes == UINT64_MAX || totals->apparent_bytes == UINT64_MAX)
        caveats |= CAVEAT_SIZE_SATURATED;
    return caveats;
}

void walk_sample(struct walktop_walk *walk, struct snapshot *snapshot)
{
    struct frame *frame = &snapshot->frame;
    uint64_t before_ns = frame->elapsed_ns;
    bool over = walk->over;
    snapshot->caveats = 0;
    profiler_sample(walk->profiler, snapshot);
    /* Read second: if these say that no pass has ended, the counts above are all of the first. */
    const struct findings *findings = merger_findings(&walk->merger);
    if (over)
        frame->elapsed_ns = max_u64(before_ns, peek(&walk->over_at_ns));

    frame->queued = peek(&walk->queue.length);
    frame->passes = findings->passes;
    frame->repeat = findings->passes > (walk->complete ? 1 : 0);
    frame->setting = walk_setting(walk);
    frame->setting_since_ns = min_u64(peek(&walk->changed_at_ns), frame->elapsed_ns);
    frame->setting_since_entries = min_u64(peek(&walk->changed_at_entries), frame->sum.entries);

    snapshot->totals = findings->totals;
    /* The workers' own counts move with every name, and the merger's only with every batch. */
    if (findings->passes == 0)
        snapshot->totals.entries = frame->sum.entries;
    paths_copy(&snapshot->paths, &findings->paths);
    snapshot->paused = walk->pool.paused;
    snapshot->looping = walk->looping;
    snapshot->caveats |= caveats_of(walk, snapshot);
}

void walk_describe(const struct walktop_walk *walk, struct conditions *conditions)
{
    conditions->measured = MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE |
                           (walk->op == WALKTOP_OP_LIST ? 0 : MEASURED_SIZES);
    conditions->op = walk->op;
    conditions->read_limit = walk->read_limit;
    conditions->serial = walk->queue.serial;
    conditions->one_file_system = walk->one_file_system;
    conditions->root_count = walk->roots.count;
    for (unsigned i = 0; i < walk->roots.count; i++) {
        const struct walk_root *root = walk->roots.items[i];
        struct root *shown = &conditions->roots[i];
        if (root->described)
            *shown = root->description;
        text_keep_tail(shown->path, sizeof shown->path, root->path);
    }
}
