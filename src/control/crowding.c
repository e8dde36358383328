#include "control/crowding.h"

#include <limits.h>
#include <math.h>

#include "base/common.h"

/* Times what a unit takes at its quickest. A relief leaves a short queue, so that storage which was
 * full stays full. */
#define CROWDED 4.0
#define RELIEVED 2.0
#define ROOMY 3.5

#define LEAST_RELIEF 0.25 /* of the count; a smaller drop would show nothing */
#define SAME_RATE 0.9

#define WINDOW_NS (400.0 * NS_PER_MS)
#define WINDOW_BEATS 1.5
#define PATIENCE_NS (800 * NS_PER_MS)
/* A slower part of the tree lengthens the units, and may move the knee up. So the quickest unit and
 * the most that is worth trying are both forgotten. */
#define MEMORY_NS (15 * NS_PER_S)
#define MOST_FOR_NS (10 * NS_PER_S)

/* 0 until a block has waited for the storage. */
static double slowdown(const struct crowding *crowding, const struct evidence *evidence)
{
    const struct ledger *ledger = &evidence->ledger;
    double least_ns = INFINITY;
    for (const struct block *each = ledger->blocks; each < ledger->blocks + ledger->count; each++)
        if (each->whole && !each->regime.cached && same_regime(each->regime, ledger->regime) &&
            each->end_ns + MEMORY_NS > evidence->frame.elapsed_ns)
            least_ns = fmin(least_ns, work_unit_ns(&each->period, evidence->work.unit));
    return work_unit_ns(&crowding->last_window, evidence->work.unit) / least_ns;
}

static void fill_window(struct crowding *crowding, const struct evidence *evidence)
{
    struct period *window = &crowding->window;
    if (evidence->stalls.flow.duration_ns > 0)
        period_add(window, &evidence->stalls.flow);
    if ((double)window->duration_ns <
        fmax(WINDOW_NS, WINDOW_BEATS * stalls_beat_ns(&evidence->stalls)))
        return;
    crowding->last_window = *window;
    crowding->crowded_ns =
        slowdown(crowding, evidence) > CROWDED ? crowding->crowded_ns + window->duration_ns : 0;
    *window = (struct period){0};
}

unsigned crowding_watch(struct crowding *crowding, const struct evidence *evidence, unsigned count,
                        bool in_block)
{
    fill_window(crowding, evidence);
    if (!in_block)
        crowding->crowded_count = 0;
    if (crowding->crowded_ns < PATIENCE_NS || crowding->crowded_count > 0 ||
        (in_block && count <= crowding->needed))
        return 0;
    double working = period_working_threads(&crowding->last_window) /
                     all_workers(job_setting_of(&evidence->frame));
    double relief = ceil(count * working * RELIEVED / slowdown(crowding, evidence));
    if (!(relief < (1 - LEAST_RELIEF) * count))
        return 0;
    crowding->crowded_ns = 0;
    crowding->crowded_count = count;
    crowding->crowded_rate = work_rate(&crowding->last_window, evidence->work.unit);
    return (unsigned)relief;
}

bool crowding_take_block(struct crowding *crowding, const struct evidence *evidence, unsigned count)
{
    if (crowding->crowded_count == 0)
        return false;
    if (work_rate(&evidence->block.period, evidence->work.unit) <
        SAME_RATE * crowding->crowded_rate) {
        crowding->needed = (unsigned)max_u64(crowding->needed, crowding->crowded_count);
    } else {
        crowding->most = (unsigned)(count * ROOMY / RELIEVED);
        crowding->most_until_ns = evidence->frame.elapsed_ns + MOST_FOR_NS;
    }
    return true;
}

unsigned crowding_most(const struct crowding *crowding, uint64_t now_ns)
{
    return now_ns < crowding->most_until_ns ? crowding->most : UINT_MAX;
}
