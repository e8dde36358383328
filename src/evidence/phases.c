/* The run is cut into short slices, and each gives its time to its own bottleneck. Summing the
 * workers' time instead would let a second of 128 idle workers outvote a minute of 2 busy ones. */
#include "evidence/phases.h"

#include "base/common.h"
#include "base/format.h"

#define SLICE_NS (250 * NS_PER_MS)
#define FED_STARVED_SHARE 0.1
#define STUCK_PHASE_NS (3 * NS_PER_S) /* a shorter stall is an event within its phase */
#define SLOW_CALL_NS NS_PER_S

static void credit(struct phases *phases, enum bottleneck bottleneck, const struct period *period,
                   uint64_t until_ns)
{
    struct phase *phase = &phases->under[bottleneck];
    if (phase->period.duration_ns == 0)
        phase->first_ns = minus(until_ns, period->duration_ns);
    phase->last_ns = until_ns;
    if (ratio(period->sum.attribution.starved_ns, period->sum.attribution.wall_ns) <
        FED_STARVED_SHARE)
        phase->fed_ns = until_ns;
    period_add(&phase->period, period);
}

static void judge_slice(struct phases *phases, const struct run *run, uint64_t until_ns)
{
    if (phases->slice.duration_ns == 0)
        return;
    phases->standing = run_bottleneck(run, &phases->slice, phases->standing);
    credit(phases, phases->standing, &phases->slice, until_ns);
    phases->slice = (struct period){0};
}

/* While nothing is answered the other workers starve, but only because of the storage. */
static void take_out_silence(struct phases *phases, const struct period *silence, bool stuck,
                             uint64_t until_ns)
{
    period_subtract(&phases->slice, silence);
    credit(phases, stuck ? BOTTLENECK_STUCK : BOTTLENECK_STORAGE, silence, until_ns);
}

void phases_feed(struct phases *phases, const struct run *run, const struct evidence *evidence)
{
    const struct stalls *stalls = &evidence->stalls;
    uint64_t now_ns = run->now.frame.elapsed_ns, ended_ns = stalls->ended.duration_ns;
    bool over = run->now.ending != ENDING_NONE;
    period_add(&phases->slice, &evidence->step);
    if (ended_ns >= SLOW_CALL_NS && (stalls->counted || stalls->slow_call)) {
        bool stuck = stalls->counted && ended_ns >= STUCK_PHASE_NS && !evidence->throttling.used_up;
        take_out_silence(phases, &stalls->ended, stuck, now_ns);
        if (stalls->slow_call)
            phases->slowest_call_ns = max_u64(phases->slowest_call_ns, ended_ns);
    }
    if (over || (phases->slice.duration_ns >= SLICE_NS && stalls->silence.duration_ns == 0))
        judge_slice(phases, run, now_ns);
}

struct extent phases_extent(const struct phases *phases, enum bottleneck bottleneck)
{
    struct extent extent = {.first_ns = UINT64_MAX};
    uint64_t judged_ns = 0;
    for (enum bottleneck each = 0; each < BOTTLENECK_COUNT; each++) {
        const struct phase *phase = &phases->under[each];
        judged_ns += phase->period.duration_ns;
        if (bottleneck_family(each) != bottleneck_family(bottleneck) || !phase->period.duration_ns)
            continue;
        extent.duration_ns += phase->period.duration_ns;
        extent.first_ns = min_u64(extent.first_ns, phase->first_ns);
        extent.last_ns = max_u64(extent.last_ns, phase->last_ns);
    }
    extent.share = ratio(extent.duration_ns, judged_ns);
    return extent;
}

enum bottleneck phases_longest(const struct phases *phases)
{
    enum bottleneck longest = BOTTLENECK_UNKNOWN;
    for (enum bottleneck each = 0; each < BOTTLENECK_COUNT; each++) {
        uint64_t own_ns = phases->under[each].period.duration_ns;
        if (bottleneck_family(each) == bottleneck_family(longest)
                ? own_ns > phases->under[longest].period.duration_ns
                : own_ns > 0 && phases_extent(phases, each).duration_ns >
                                    phases_extent(phases, longest).duration_ns)
            longest = each;
    }
    return longest;
}
