#include "evidence/evidence.h"

#include <math.h>

#include "base/common.h"
#include "evidence/trials.h"

/* Parts of a cgroup's allowance, at which its limit begins and ceases to count as used up. It lets
 * reads through in bursts, about a second apart. */
#define USED_UP 0.85
#define SPARE 0.4
#define THROTTLING_MEMORY_NS (1.5 * NS_PER_S)
#define LEAST_THROTTLING_NS (0.5 * NS_PER_S)

enum {
    MOST_CHANGES = 3
};

/* A cgroup lets reads run into debt, and then holds them all until it is paid. So its limit stays
 * used up during a silence. */
static void follow_throttling(struct evidence *evidence)
{
    struct throttling *throttling = &evidence->throttling;
    const struct period *step = &evidence->step;
    throttling->used_up_ns += throttling->used_up ? step->duration_ns : 0;
    double span_ns = (double)step->storage.span_ns;
    if (span_ns == 0 || evidence->frame.storage.allowance_ns == 0)
        return;
    double kept = exp(-span_ns / THROTTLING_MEMORY_NS);
    throttling->span_ns = kept * throttling->span_ns + span_ns;
    throttling->allowance_ns = kept * throttling->allowance_ns + (double)step->storage.allowance_ns;
    throttling->busy_ns = kept * throttling->busy_ns + (double)step->storage.service_ns +
                          fmax(period_cpus(step), 0) * span_ns;
    throttling->busy_workers = throttling->busy_ns / throttling->span_ns;
    double used = throttling->allowance_ns / fmax(throttling->span_ns, LEAST_THROTTLING_NS);
    throttling->used_up = throttling->used_up
                              ? used > SPARE || evidence->stalls.silence.duration_ns > 0
                              : used > USED_UP;
}

void evidence_feed(struct evidence *evidence, const struct frame *frame)
{
    evidence->step =
        frame->after_stop ? (struct period){0} : period_between(&evidence->frame, frame);
    evidence->frame = *frame;
    unit_choice_feed(&evidence->work, &evidence->step, frame->setting.chunk);
    enum cost_unit unit = evidence->work.unit;
    stalls_feed(&evidence->stalls, &evidence->step, frame, unit);
    follow_throttling(evidence);
    mount_waits_feed(&evidence->waits, &evidence->step.sum, frame->mount);
    evidence->has_block =
        cutter_feed(&evidence->cutter, &evidence->stalls, frame, unit, &evidence->block);
    if (evidence->has_block)
        ledger_add(&evidence->ledger, &evidence->block);
    queueing_feed(&evidence->queueing, &evidence->step, frame,
                  evidence->has_block ? &evidence->block : NULL);
}

void evidence_finish(struct evidence *evidence)
{
    if (cutter_cut_short(&evidence->cutter, &evidence->stalls, &evidence->block))
        ledger_add(&evidence->ledger, &evidence->block);
    ledger_publish(&evidence->ledger);
}

const struct curve *evidence_curve(struct evidence *evidence, struct regime regime,
                                   struct evidence_start start)
{
    struct curve *curve = &evidence->curve;
    const struct ledger *ledger = &evidence->ledger;
    if (evidence->edition == ledger->edition && same_regime(evidence->scope.regime, regime) &&
        evidence->scope.start.after_ns == start.after_ns &&
        evidence->scope.start.sagged == start.sagged)
        return curve;
    evidence->edition = ledger->edition;
    evidence->scope = (struct fit_scope){regime, ledger->published, start, MOST_CHANGES};
    fit_ledger(&curve->fit, ledger, evidence->scope);
    curve->trial_count = trials_of(ledger, &curve->fit, curve->trials);
    evidence->knee_mosts[false] = evidence->knee_mosts[true] = 0;
    return curve;
}

const struct knee *evidence_knee(struct evidence *evidence, struct job_setting through,
                                 bool of_clients, unsigned most)
{
    const struct fit *fit = &evidence->curve.fit;
    /* Only where nothing blocks are claims so frequent that the chunk changes how workers scale. */
    struct line line = {through, of_clients, !fit->scope.regime.cached};
    struct knee *knee = &evidence->knees[line.of_clients];
    for (unsigned i = 0; i < fit->count; i++)
        most = (unsigned)max_u64(most, 2 * (uint64_t)line_count(line, fit->settings[i].setting));
    if (evidence->knee_mosts[line.of_clients] != most ||
        !same_job_setting(line_setting(line, 1), line_setting(knee->line, 1)))
        knee_find(knee, fit, line, most, 1);
    evidence->knee_mosts[line.of_clients] = most;
    return knee;
}
