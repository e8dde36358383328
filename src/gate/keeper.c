#include "gate/keeper.h"

#include <math.h>

#include "base/clock.h"

#define KEPT_SHARE 0.9                /* of the earlier samples of sleep, at each new one */
#define LATENESS_NS (100 * NS_PER_MS) /* by which a place's figures may lag, and then catch up */

unsigned gate_keeper_workers(const struct gate_keeper *keeper)
{
    return keeper->open ? (unsigned)clamp_u64(gate_places_used(keeper->gate), 1, keeper->workers)
                        : keeper->workers;
}

static uint64_t open_ns(const published *since, uint64_t now_ns)
{
    uint64_t since_ns = peek(since);
    return since_ns ? minus(now_ns, since_ns) : 0;
}

/* A call that was out while the run's clock stood still took longer than that clock allows. */
static void fit_into(struct breakdown *step, uint64_t step_ns)
{
    uint64_t taken_ns = breakdown_settled_ns(step) + step->held_ns;
    if (taken_ns <= step_ns + LATENESS_NS)
        return;
    double scale = (double)step_ns / (double)taken_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        step->park_ns[reason] = (uint64_t)(scale * (double)step->park_ns[reason]);
    step->cpu_ns = (uint64_t)(scale * (double)step->cpu_ns);
    step->held_ns = (uint64_t)(scale * (double)step->held_ns);
    step->waited_ns = (uint64_t)(scale * (double)step->waited_ns);
}

/* What a place has done in the last `step_ns`, beyond the highest figures that were read before. */
static struct breakdown step_of(const struct gate_place *place, struct breakdown *highest,
                                uint64_t step_ns, bool is_in_use, uint64_t now_ns)
{
    uint64_t work_ns = peek(&place->work_ns), held_ns = peek(&place->held_ns);
    struct breakdown now = {.entries = peek(&place->entries),
                            .calls = peek(&place->calls),
                            .waits = peek(&place->waits),
                            .waited_ns = peek(&place->blocked_ns)};
    uint64_t *park_ns = now.park_ns;
    park_ns[WALKTOP_REASON_SCHEDULER] = peek(&place->scheduler_ns);
    park_ns[WALKTOP_REASON_STORAGE_READ] = peek(&place->reading_ns);
    park_ns[WALKTOP_REASON_STORAGE_METADATA] =
        minus(now.waited_ns, park_ns[WALKTOP_REASON_STORAGE_READ]) + peek(&place->lost_ns);
    now.cpu_ns = minus(work_ns, now.waited_ns + park_ns[WALKTOP_REASON_SCHEDULER]);
    now.waited_ns = minus(now.waited_ns, peek(&place->local_ns));
    uint64_t out_ns = open_ns(&place->working_since_ns, now_ns);
    park_ns[place->call == CALL_READ ? WALKTOP_REASON_STORAGE_READ
                                     : WALKTOP_REASON_STORAGE_METADATA] += out_ns;
    now.held_ns = held_ns + open_ns(&place->held_since_ns, now_ns);

    struct breakdown step = breakdown_since(&now, highest);
    breakdown_add(highest, &step);
    fit_into(&step, step_ns);
    struct walktop_attribution *time = &step.attribution;
    time->work_ns = breakdown_settled_ns(&step);
    time->starved_ns = is_in_use ? minus(step_ns, time->work_ns + step.held_ns) : 0;
    time->wall_ns = time->work_ns + time->starved_ns;
    step.park_ns[WALKTOP_REASON_PEERS] = time->starved_ns;
    return step;
}

void gate_keeper_learn_sleep(struct gate_keeper *keeper, uint64_t asleep_ns, uint64_t ready_ns)
{
    struct sleep_totals now = {keeper->apparent_ns, (double)asleep_ns, (double)ready_ns};
    struct sleep_totals *recent = &keeper->recent, *told = &keeper->told;
    recent->apparent_ns = KEPT_SHARE * recent->apparent_ns + now.apparent_ns - told->apparent_ns;
    recent->asleep_ns = KEPT_SHARE * recent->asleep_ns + now.asleep_ns - told->asleep_ns;
    recent->ready_ns = KEPT_SHARE * recent->ready_ns + now.ready_ns - told->ready_ns;
    *told = now;
}

/* A thread cannot tell its sleep from the wait for a CPU that follows. Sampled sleep is rough, but
 * the time ready is exact, so on a machine with CPUs to spare this changes next to nothing.
 * It is too rough for waited_ns, of which the slowdown limit keeps the least that it has seen. */
static void move_ready_time(struct gate_keeper *keeper, struct breakdown *step)
{
    const struct sleep_totals *recent = &keeper->recent;
    double ready_ns = fmin(recent->apparent_ns - recent->asleep_ns, recent->ready_ns);
    double share = ready_ns > 0 ? fmin(ready_ns / recent->apparent_ns, 1) : 0;
    for (enum walktop_reason reason = 0; reason < WALKTOP_REASON_COUNT; reason++) {
        if (!reason_is_storage(reason))
            continue;
        keeper->apparent_ns += (double)step->park_ns[reason];
        uint64_t moved_ns = (uint64_t)(share * (double)step->park_ns[reason]);
        step->park_ns[reason] -= moved_ns;
        step->park_ns[WALKTOP_REASON_SCHEDULER] += moved_ns;
    }
}

static void advance(struct gate_keeper *keeper, uint64_t elapsed_ns)
{
    uint64_t step_ns = minus(elapsed_ns, keeper->elapsed_ns), now_ns = monotonic_ns();
    unsigned workers = gate_keeper_workers(keeper);
    keeper->elapsed_ns += step_ns;
    keeper->rows =
        (unsigned)max_u64(max_u64(keeper->rows, workers), gate_places_used(keeper->gate));
    for (unsigned index = 0; index < keeper->rows; index++) {
        struct breakdown step = step_of(&keeper->gate->places[index], &keeper->highest[index],
                                        step_ns, index < workers, now_ns);
        move_ready_time(keeper, &step);
        breakdown_add(&keeper->places[index], &step);
        breakdown_add(&keeper->sum, &step);
    }
}

void gate_keeper_turn(struct gate_keeper *keeper, const struct knob_values *knobs,
                      uint64_t elapsed_ns)
{
    unsigned workers = (unsigned)clamp_u64(knobs->setting.workers, 1, MAX_WORKERS);
    bool open = workers == MAX_WORKERS || knobs->limits.wanted_workers == MAX_WORKERS;
    if (workers != keeper->workers || open != keeper->open) {
        advance(keeper, elapsed_ns);
        unsigned before = gate_keeper_workers(keeper);
        keeper->workers = workers;
        keeper->open = open;
        if (gate_keeper_workers(keeper) != before) {
            keeper->turned_ns = keeper->elapsed_ns;
            keeper->turned_entries = keeper->sum.entries;
        }
    }
    double pace = knobs->limits.pace;
    gate_turn(keeper->gate, workers, pace > 0 ? (uint64_t)((double)NS_PER_S / pace) : 0,
              knobs->paused);
}

/* Returns whether a thread is in the place. */
static bool describe(const struct gate_place *place, uint64_t now_ns, struct thread_sample *row)
{
    bool taken = place->ticket > PLACE_OFFERED;
    uint64_t out_ns = open_ns(&place->working_since_ns, now_ns);
    unsigned call = place->call;
    row->held = taken && peek(&place->held_since_ns);
    row->activity = taken ? WALKTOP_ACTIVITY_WORK : WALKTOP_ACTIVITY_STARVED;
    row->call = out_ns && call < CALL_KIND_COUNT ? call : CALL_NONE;
    row->reason = !taken              ? WALKTOP_REASON_PEERS
                  : row->held         ? WALKTOP_REASON_UNATTRIBUTED
                  : call == CALL_READ ? WALKTOP_REASON_STORAGE_READ
                                      : WALKTOP_REASON_STORAGE_METADATA;
    row->stalled_ns = out_ns >= GATE_ASLEEP_NS ? out_ns : 0;
    unsigned thread = place->thread;
    row->id = thread & GATE_INNER_ID ? 0 : thread;
    return taken;
}

void gate_keeper_sample(struct gate_keeper *keeper, uint64_t elapsed_ns, struct snapshot *snapshot)
{
    struct gate *gate = keeper->gate;
    advance(keeper, elapsed_ns);
    unsigned workers = gate_keeper_workers(keeper), waiting = gate_sleepers(gate), inside = 0;
    uint64_t now_ns = monotonic_ns();
    snapshot->worker_count = keeper->rows;
    for (unsigned index = 0; index < keeper->rows; index++) {
        struct thread_sample *row = &snapshot->workers[index];
        bool taken = describe(&gate->places[index], now_ns, row);
        row->breakdown = keeper->places[index];
        row->attached = taken || index < workers;
        inside += taken;
    }
    keeper->most_threads =
        (unsigned)max_u64(max_u64(keeper->most_threads, gate_places_used(gate)), inside + waiting);
    struct frame *frame = &snapshot->frame;
    frame->elapsed_ns = keeper->elapsed_ns;
    frame->sum = keeper->sum;
    frame->sum.calls += gate->late_calls;
    frame->queued = waiting;
    frame->setting.workers = workers;
    frame->setting_since_ns = keeper->turned_ns;
    frame->setting_since_entries = keeper->turned_entries;
    frame->gate.present = true;
    frame->gate.open = keeper->open;
    frame->gate.bypassed_share = NAN;
    frame->gate.threads = keeper->most_threads;
    frame->gate.waited_ns = gate->waited_ns;
}
