#include "analysis/tally.h"

#include <math.h>

#include "analysis/history.h"
#include "base/common.h"
#include "base/format.h"

#define MIN_SETTLING_NS (10 * NS_PER_MS)
#define MAX_SETTLING_NS (2 * NS_PER_S)

/* Student's t for a two-sided 95% interval, by degrees of freedom from 2. */
static const double student_t[TALLY_BATCHES - 2] = {4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31,
                                                    2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13};

static void join_pairs(struct tally *tally)
{
    struct batch *batches = tally->batches;
    tally->count /= 2;
    tally->joins++;
    for (size_t i = 0; i < tally->count; i++)
        batches[i] = (struct batch){batches[2 * i].entries + batches[2 * i + 1].entries,
                                    batches[2 * i].seconds + batches[2 * i + 1].seconds};
}

void tally_add(struct tally *tally, const struct period *block)
{
    period_add(&tally->total, block);
    if (tally->count == TALLY_BATCHES)
        join_pairs(tally);
    struct batch *open = &tally->batches[tally->count];
    if (tally->open_blocks == 0)
        *open = (struct batch){0};
    open->entries += (double)block->sum.entries;
    open->seconds += (double)block->duration_ns / NS_PER_S;
    if (++tally->open_blocks >> tally->joins) {
        tally->open_blocks = 0;
        tally->count++;
    }
}

struct estimate tally_rate(const struct tally *tally)
{
    double rate = period_rate(&tally->total);
    unsigned count = tally->count;
    if (count < TALLY_MIN_BATCHES)
        return (struct estimate){rate, NAN, NAN};

    /* The standard error of a ratio of sums, since batches differ in length. */
    double squares = 0, seconds = 0;
    for (const struct batch *batch = tally->batches; batch < tally->batches + count; batch++) {
        double residual = batch->entries - rate * batch->seconds;
        squares += residual * residual;
        seconds += batch->seconds;
    }
    double margin =
        student_t[count - TALLY_MIN_BATCHES] * sqrt(squares * count / (count - 1)) / seconds;
    return (struct estimate){rate, fmax(0, rate - margin), rate + margin};
}

double period_work_per_entry_ns(const struct period *period)
{
    return ratio(period->sum.attribution.work_ns, period->sum.entries);
}

double period_cpu_per_entry_ns(const struct period *period)
{
    return ratio(period->sum.cpu_ns + period->helper_cpu_ns, period->sum.entries);
}

uint64_t settling_ns(const struct period *period)
{
    uint64_t call_ns = period->sum.attribution.work_ns / max_u64(period->sum.entries, 1);
    return clamp_u64(2 * call_ns, MIN_SETTLING_NS, MAX_SETTLING_NS);
}
