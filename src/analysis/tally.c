#include "analysis/tally.h"

#include <math.h>

#include "analysis/history.h"
#include "base/common.h"
#include "base/format.h"

#define REAL_GAIN 1.03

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
    double margin = student_t(count - 1) * sqrt(squares * count / (count - 1)) / seconds;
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

bool clearly_faster(struct estimate a, struct estimate b)
{
    return a.low > b.high && a.value > REAL_GAIN * b.value;
}

double student_t(unsigned freedom)
{
    /* Within 1% of the tables. */
    return 1.96 + 2.37 / freedom + 2.3 / pow(freedom, 2) + 4.6 / pow(freedom, 3);
}
