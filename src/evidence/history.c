#include "evidence/history.h"

#include "base/common.h"

#define DENSE_NS (60 * NS_PER_S)
#define DENSE_GAP_NS (50 * NS_PER_MS)
#define CHECKPOINT_GAP_NS (RECENT_NS / (CHECKPOINT_COUNT - 2))

enum {
    OLD_FRAMES = 512,
    MOST_STOPS = 16, /* that a recent window reaches across */
    /* Early frames may be closer than DENSE_GAP_NS, so that a short run has a history too. */
    EARLY_GAP_DIVISOR = 32
};

/* Keeps the first old frame in each of OLD_FRAMES equal parts of the old time. */
static void thin(struct history *history)
{
    struct frame *frames = history->frames;
    uint64_t old_ns = minus(frames[history->count - 1].elapsed_ns, DENSE_NS);
    unsigned first_dense = MAX_FRAMES / 8 + OLD_FRAMES; /* so that room is made in any case */
    while (frames[first_dense].elapsed_ns < old_ns)
        first_dense++;

    uint64_t gap_ns = frames[first_dense].elapsed_ns / OLD_FRAMES + 1;
    unsigned kept = 1;
    for (unsigned i = 1; i < history->count; i++)
        if (i >= first_dense ||
            frames[i].elapsed_ns / gap_ns > frames[kept - 1].elapsed_ns / gap_ns)
            frames[kept++] = frames[i];
    history->count = kept;
}

/* The latest frame is always there, but gives way to the next if it is close to the one before. */
static bool latest_gives_way(const struct history *history, const struct frame *next)
{
    if (history->count < 2)
        return false;
    const struct frame *latest = &history->frames[history->count - 1], *before = latest - 1;
    if (latest->after_stop || next->after_stop)
        return false;
    uint64_t gap_ns = clamp_u64(latest->elapsed_ns / EARLY_GAP_DIVISOR, NS_PER_MS, DENSE_GAP_NS);
    return latest->elapsed_ns - before->elapsed_ns < gap_ns ||
           latest->elapsed_ns == next->elapsed_ns;
}

void history_add(struct history *history, const struct frame *frame)
{
    if (history->count == 0)
        history->frames[history->count++] = (struct frame){.setting = frame->setting};
    if (latest_gives_way(history, frame))
        history->count--;
    if (history->count == MAX_FRAMES)
        thin(history);
    history->frames[history->count++] = *frame;
}

struct period history_recent(const struct history *history, uint64_t span_ns)
{
    const struct frame *frames = history->frames;
    struct period recent = {0};
    unsigned end = history->count;
    for (int stops = 0; stops <= MOST_STOPS && end > 1 && recent.duration_ns < span_ns; stops++) {
        unsigned start = --end;
        while (start > 0 && !frames[start].after_stop &&
               recent.duration_ns + frames[end].elapsed_ns - frames[start].elapsed_ns < span_ns)
            start--;
        struct period part = period_between(&frames[start], &frames[end]);
        period_add(&recent, &part);
        end = start;
    }
    return recent;
}

const struct frame *history_at(const struct history *history, uint64_t at_ns)
{
    const struct frame *frame = &history->frames[history->count - 1];
    while (frame > history->frames && frame->elapsed_ns > at_ns)
        frame--;
    return frame;
}

static uint64_t total_wall_ns(const struct thread_sample *threads, unsigned count)
{
    uint64_t wall_ns = 0;
    for (unsigned i = 0; i < count; i++)
        wall_ns += threads[i].breakdown.attribution.wall_ns;
    return wall_ns;
}

void checkpoints_feed(struct checkpoints *checkpoints, const struct snapshot *snapshot)
{
    uint64_t now_ns = snapshot->frame.elapsed_ns;
    uint64_t wall_ns = total_wall_ns(snapshot->workers, snapshot->worker_count);
    if (wall_ns == checkpoints->wall_ns && wall_ns < snapshot->frame.sum.attribution.wall_ns)
        return; /* the frame has moved on without the threads */
    checkpoints->wall_ns = wall_ns;
    checkpoints->sampled_ns = now_ns;
    if (minus(now_ns, checkpoints->taken_ns) < CHECKPOINT_GAP_NS)
        return;

    struct checkpoint *next = &checkpoints->ring[checkpoints->taken++ % CHECKPOINT_COUNT];
    next->at_ns = checkpoints->taken_ns = now_ns;
    next->worker_count = snapshot->worker_count;
    next->helper_count = snapshot->helper_count;
    for (unsigned i = 0; i < next->worker_count; i++)
        next->workers[i] = snapshot->workers[i].breakdown;
    for (unsigned i = 0; i < next->helper_count; i++)
        next->helpers[i] = snapshot->helpers[i].breakdown;
}

const struct checkpoint *checkpoints_recent(const struct checkpoints *checkpoints)
{
    for (uint64_t age = 1; age <= min_u64(checkpoints->taken, CHECKPOINT_COUNT); age++) {
        const struct checkpoint *past =
            &checkpoints->ring[(checkpoints->taken - age) % CHECKPOINT_COUNT];
        if (past->at_ns + RECENT_NS - CHECKPOINT_GAP_NS / 2 <= checkpoints->sampled_ns)
            return past;
    }
    return NULL;
}
