#include "analysis/run.h"

#include <stdlib.h>
#include <string.h>

#include "advice/words.h"
#include "analysis/table.h"
#include "base/common.h"
#include "evidence/history.h"
#include "model/traits.h"

struct run_state {
    uint64_t stretch_start_entries;
    struct focus_memory focus;
    struct phases phases;
    struct evidence evidence;
    struct checkpoints checkpoints;
};

struct whole {
    struct run run;
    struct run_state state;
};

size_t run_size(void)
{
    return sizeof(struct whole);
}

struct run *run_create(void)
{
    /* Megabytes, but calloc maps them without touching them. */
    struct whole *whole = calloc(1, sizeof *whole);
    if (!whole)
        return NULL;
    whole->run.state = &whole->state;
    whole->run.verdict = whole->run.verdict_at_keys =
        verdict_in_words(&(struct diagnosis){&whole->run, .focus.frame = &whole->run.now.frame});
    return &whole->run;
}

void run_destroy(struct run *run)
{
    free(run);
}

static void extend_stretch(struct run *run, uint64_t until_ns, uint64_t entries)
{
    struct stretch *last = &run->stretches[run->stretch_count - 1];
    last->duration_ns = minus(until_ns, last->start_ns);
    last->entries = minus(entries, run->state->stretch_start_entries);
}

static void begin_stretch(struct run *run, const struct frame *before)
{
    const struct frame *frame = &run->now.frame;
    uint64_t start_ns = clamp_u64(frame->setting_since_ns, before->elapsed_ns, frame->elapsed_ns);
    uint64_t entries =
        clamp_u64(frame->setting_since_entries, before->sum.entries, frame->sum.entries);
    extend_stretch(run, start_ns, entries);

    struct stretch *last = &run->stretches[run->stretch_count - 1];
    if (last->duration_ns == 0) { /* as when knobs are turned during a pause */
        last->setting = frame->setting;
        return;
    }
    if (run->stretch_count == MAX_STRETCHES)
        memmove(run->stretches, run->stretches + 1, --run->stretch_count * sizeof *last);
    run->stretches[run->stretch_count++] =
        (struct stretch){.start_ns = start_ns, .setting = frame->setting};
    run->state->stretch_start_entries = entries;
}

static void feed_stretches(struct run *run, const struct frame *before)
{
    const struct frame *frame = &run->now.frame;
    if (run->stretch_count == 0)
        run->stretches[run->stretch_count++].setting = frame->setting;
    else if (!same_setting(before->setting, frame->setting))
        begin_stretch(run, before);
    extend_stretch(run, frame->elapsed_ns, frame->sum.entries);
}

void run_observe(struct run *run, const struct snapshot *snapshot)
{
    struct run_state *state = run->state;
    struct evidence *evidence = &state->evidence;
    snapshot_copy(&run->now, snapshot);
    feed_stretches(run, &evidence->frame);
    checkpoints_feed(&state->checkpoints, snapshot);
    evidence_feed(evidence, &snapshot->frame);
    struct period whole = period_until(&snapshot->frame);
    run->now.frame.storage_wait = queueing_divide_whole(&evidence->queueing, &whole);
    run->now.frame.served_share = evidence->queueing.served_share;
    history_add(&run->history, &run->now.frame);
    mount_waits_divide(&evidence->waits, snapshot);
    if (snapshot->ending != ENDING_NONE)
        evidence_finish(evidence);
    phases_feed(&state->phases, run, evidence);
    focus_follow(&state->focus, run, &evidence->stalls);
}

struct evidence *run_evidence(struct run *run)
{
    return &run->state->evidence;
}

void run_explain(struct run *run)
{
    struct run_state *state = run->state;
    struct evidence *evidence = &state->evidence;
    struct focus focus = focus_of(run, &state->focus, &state->phases, &evidence->stalls);
    run->stuck_after_ns = stuck_patience_ns(run, evidence);
    run->cgroup_used_up = evidence->throttling.used_up ||
                          (run->now.ending != ENDING_NONE &&
                           3 * evidence->throttling.used_up_ns > run->now.frame.elapsed_ns);
    if (traits_of(run)->sets_workers)
        table_fill(run, evidence_curve(evidence,
                                       ledger_regime_at(&evidence->ledger, focus.frame->elapsed_ns),
                                       run->steering.tuning.start));
    struct diagnosis diagnosis = diagnose(run, evidence, &state->phases, &focus);
    table_mark_best(run, &diagnosis);
    run->verdict = verdict_in_words(&diagnosis);
    diagnosis.at_keys = true;
    run->verdict_at_keys = verdict_in_words(&diagnosis);
    steering_put_into_words(run);
}

void run_feed(struct run *run, const struct snapshot *snapshot)
{
    run_observe(run, snapshot);
    run_explain(run);
}

struct period run_period(const struct run *run, enum window window)
{
    if (window != WINDOW_RECENT)
        return period_until(&run->now.frame);
    struct period recent = history_recent(&run->history, RECENT_NS);
    recent.storage_wait = divide_blocked_time(&recent, run->now.frame.served_share);
    return recent;
}

static const struct checkpoint *window_start(const struct run *run, enum window window)
{
    return window == WINDOW_RECENT ? checkpoints_recent(&run->state->checkpoints) : NULL;
}

/* `past` is NULL for a thread that came after the window's start. */
static struct period thread_period(const struct run *run, const struct checkpoint *start,
                                   const struct breakdown *now, const struct breakdown *past)
{
    return (struct period){.duration_ns =
                               minus(run->state->checkpoints.sampled_ns, start ? start->at_ns : 0),
                           .sum = past ? breakdown_since(now, past) : *now};
}

struct period run_worker_period(const struct run *run, enum window window, unsigned id)
{
    const struct checkpoint *start = window_start(run, window);
    return thread_period(run, start, &run->now.workers[id].breakdown,
                         start && id < start->worker_count ? &start->workers[id] : NULL);
}

struct period run_helper_period(const struct run *run, enum window window, unsigned index)
{
    const struct checkpoint *start = window_start(run, window);
    return thread_period(run, start, &run->now.helpers[index].breakdown,
                         start && index < start->helper_count ? &start->helpers[index] : NULL);
}
