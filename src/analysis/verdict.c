#include "analysis/verdict.h"

#include "analysis/advice.h"
#include "analysis/history.h"
#include "base/common.h"

#define MIN_EVIDENCE_NS (30 * NS_PER_MS)
#define MIN_SETTING_NS (400 * NS_PER_MS) /* a briefer setting is judged with what came before */
#define HOLD_NS NS_PER_S                 /* how long the evidence must disagree */
#define REWORD_NS NS_PER_S               /* so that the figures can be read */

void verdict_reset(struct verdict *verdict)
{
    *verdict = (struct verdict){BOUND_UNKNOWN, "unknown", "Too little has been measured to say."};
}

static struct period evidence(const struct run *run, const struct verdict_memory *memory)
{
    uint64_t setting_ns = memory->under_setting.duration_ns;
    if (setting_ns >= MIN_SETTING_NS && (setting_ns < RECENT_NS || run->now.ending != ENDING_NONE))
        return memory->under_setting;
    return history_recent(&run->history, RECENT_NS);
}

void verdict_feed(struct run *run, struct verdict_memory *memory, const struct frame *before)
{
    const struct frame *frame = &run->now.frame;
    if (!same_setting(before->setting, frame->setting) && before->setting.workers > 0) {
        memory->under_setting = (struct period){0};
    } else if (!frame->after_stop) {
        struct period interval = period_between(before, frame);
        period_add(&memory->under_setting, &interval);
    }

    struct period period = evidence(run, memory);
    if (period.duration_ns < MIN_EVIDENCE_NS)
        return;
    bool ended = run->now.ending != ENDING_NONE;
    enum limit limit =
        period_limit(&period, run->conditions.cpus, ended ? LIMIT_UNKNOWN : memory->held);

    uint64_t now_ns = frame->elapsed_ns;
    bool agrees = limit == memory->held;
    if (!agrees && !ended && memory->held != LIMIT_UNKNOWN && now_ns < memory->agreed_ns + HOLD_NS)
        return;
    memory->held = limit;
    memory->agreed_ns = now_ns;
    /* Early figures rest on little, so they are replaced sooner. */
    if (agrees && !ended && now_ns < memory->worded_ns + min_u64(REWORD_NS, memory->worded_ns))
        return;
    memory->worded_ns = now_ns;
    run->verdict = advise(run, &period, limit);
}
