#include "storage/idle_time.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"

/* A server that stays slower for so long has changed, and is not merely busy. */
#define FORGET_NS (300 * NS_PER_S)
#define NOTABLE_RATIO 1.1
#define AGREEING_SPREAD 0.2 /* of the median */
/* In standard errors. */
#define SLOWER_BATCH 2.3
#define FASTER_THAN_FEW 2.0
#define FASTER_THAN_MANY 3.0
#define CAUTION 2.5
#define BASE_CAUTION 0.3
/* The least of n times lies LUCK / n of their scatter above the floor once in e^LUCK. */
#define LUCK 3.0

enum {
    FEW_SAMPLES = 5,
    MANY_SAMPLES = 32
};

void samples_add(struct samples *samples, uint64_t ns)
{
    if (samples->count == MAX_SAMPLES)
        memmove(samples->ns, samples->ns + 1, --samples->count * sizeof *samples->ns);
    samples->ns[samples->count++] = ns;
}

static int compare_ns(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

struct sample_summary samples_summary(const struct samples *samples, unsigned count)
{
    count = (unsigned)min_u64(count, samples->count);
    if (count == 0)
        return (struct sample_summary){0};
    uint64_t sorted[MAX_SAMPLES], sum_ns = 0;
    memcpy(sorted, samples->ns + samples->count - count, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_ns);
    unsigned last = count - 1;
    uint64_t median_ns = (sorted[last / 2] + sorted[count / 2]) / 2;
    uint64_t upper_ns = sorted[last - last / 4], spread_ns = upper_ns - sorted[last / 4];
    for (unsigned i = 0; i < count; i++)
        sum_ns += min_u64(sorted[i], upper_ns + 3 * spread_ns);
    return (struct sample_summary){count, (double)sorted[0], (double)median_ns,
                                   (double)sum_ns / count, (double)spread_ns};
}

static bool agree(struct sample_summary summary)
{
    double width_ns = summary.median_ns - summary.least_ns + summary.spread_ns;
    return summary.count >= FEW_SAMPLES && width_ns <= AGREEING_SPREAD * summary.median_ns;
}

/* Mann and Whitney's test: by how many standard errors the batch ranks above those kept. */
static double rank_score(const struct samples *batch, const struct samples *kept)
{
    double pairs = (double)batch->count * kept->count, slower = 0;
    for (unsigned i = 0; i < batch->count; i++)
        for (unsigned j = 0; j < kept->count; j++)
            slower += batch->ns[i] > kept->ns[j];
    return (slower - pairs / 2) / sqrt(pairs * (batch->count + kept->count + 1) / 12);
}

void idle_time_add(struct idle_time *idle, uint64_t ns)
{
    samples_add(&idle->batch, ns);
    if (idle->kept.count == 0)
        idle->summary = samples_summary(&idle->batch, MAX_SAMPLES);
}

/* Below 0 if the batch is faster than those kept beyond chance, and above if it is slower. */
static int compare_batch(const struct idle_time *idle, const struct samples *batch)
{
    if (idle->kept.count == 0)
        return 0;
    double score = rank_score(batch, &idle->kept);
    struct sample_summary summary = samples_summary(batch, MAX_SAMPLES);
    double change = summary.median_ns / idle->summary.median_ns;
    if (agree(summary) && idle->kept.count < MANY_SAMPLES && change < 0.5)
        return -1; /* the batch agrees, so the slower samples kept had others' load in them */
    if (change > NOTABLE_RATIO && score > SLOWER_BATCH)
        return 1;
    double needed = idle->kept.count < MANY_SAMPLES ? FASTER_THAN_FEW : FASTER_THAN_MANY;
    return change < 1 / NOTABLE_RATIO && -score > needed ? -1 : 0;
}

static void keep(struct idle_time *idle, const struct samples *batch, bool alone, uint64_t now_ns)
{
    if (alone)
        idle->kept.count = 0;
    for (unsigned i = 0; i < batch->count; i++)
        samples_add(&idle->kept, batch->ns[i]);
    idle->confirmed_at_ns = now_ns;
    idle->summary = samples_summary(&idle->kept, MAX_SAMPLES);
}

/* Where the kept samples agree, a slower one has others' load in it. The rank test cannot show that
 * for one or two samples, and keeping them would make steady storage look noisy. */
static void drop_slow_samples(struct idle_time *idle)
{
    struct samples *batch = &idle->batch;
    unsigned count = 0;
    for (unsigned i = 0; i < batch->count; i++)
        if ((double)batch->ns[i] <= (1 + AGREEING_SPREAD) * idle->summary.median_ns)
            batch->ns[count++] = batch->ns[i];
    batch->count = count;
}

void idle_time_end_batch(struct idle_time *idle, uint64_t now_ns)
{
    bool stale = now_ns - idle->confirmed_at_ns > FORGET_NS;
    if (idle->kept.count > 0 && agree(idle->summary) && !stale)
        drop_slow_samples(idle);
    if (idle->batch.count == 0)
        return;
    int order = compare_batch(idle, &idle->batch);
    if (order <= 0 || stale)
        keep(idle, &idle->batch, order != 0, now_ns);
    idle->batch.count = 0;
}

void idle_time_check(struct idle_time *idle, const struct samples *loaded, uint64_t now_ns)
{
    struct samples latest = {0};
    for (uint64_t i = minus(loaded->count, FEW_SAMPLES); i < loaded->count; i++)
        samples_add(&latest, loaded->ns[i]);
    struct sample_summary now = samples_summary(&latest, FEW_SAMPLES);
    /* This is asked so often that the rank test alone would now and then say yes by chance. */
    if (now.count == FEW_SAMPLES &&
        now.median_ns + now.spread_ns < idle->summary.least_ns / NOTABLE_RATIO)
        keep(idle, &latest, true, now_ns);
}

bool idle_time_is_known(const struct idle_time *idle)
{
    return idle->summary.count >= MANY_SAMPLES || agree(idle->summary);
}

/* How far a request's time lies above the least that it could take, on average. While the idle
 * samples are too few to tell, the loaded ones must. */
static double scatter_ns(const struct idle_time *idle, const struct samples *loaded)
{
    struct sample_summary base = idle->summary;
    double scatter_ns = (base.mean_ns - base.least_ns) * (base.count + 1) / base.count;
    if (idle_time_is_known(idle))
        return scatter_ns;
    struct sample_summary now = samples_summary(loaded, MANY_SAMPLES);
    if (now.count < FEW_SAMPLES)
        return fmax(scatter_ns, base.count < FEW_SAMPLES ? now.mean_ns / 2 : 0);
    return fmax(scatter_ns, fmin(now.mean_ns - now.least_ns, now.spread_ns));
}

double idle_time_base_ns(const struct idle_time *idle, const struct samples *loaded)
{
    struct sample_summary base = idle->summary;
    if (base.count == 0)
        return 0;
    /* This is the median of exponential times too, and steadier than that of a few samples. */
    double middle_ns = base.least_ns + M_LN2 * (base.mean_ns - base.least_ns);
    return middle_ns + BASE_CAUTION * scatter_ns(idle, loaded) / sqrt(base.count);
}

/* A queue delays every request, the luckiest too, so it shows in the least of a few samples however
 * much their service times differ. A server that slows each request by a factor, or whose queue
 * comes and goes, shows only in the middle of many. The margins are for exponential times. */
static double excess_of(struct sample_summary now, struct sample_summary base, double scatter_ns)
{
    double by_least_ns = now.least_ns - base.least_ns - LUCK * scatter_ns / now.count;
    double error_ns = scatter_ns * sqrt(1.0 / now.count + 1.0 / base.count);
    double by_mean_ns = now.mean_ns - base.mean_ns - CAUTION * error_ns;
    double by_median_ns = now.median_ns - base.median_ns + error_ns;
    return fmin(fmax(by_least_ns, by_mean_ns * base.median_ns / base.mean_ns), by_median_ns);
}

double idle_time_excess_ns(const struct idle_time *idle, const struct samples *loaded)
{
    if (idle->summary.count == 0 || loaded->count == 0)
        return 0;
    double scatter = scatter_ns(idle, loaded), excess_ns = 0;
    for (unsigned count = FEW_SAMPLES;; count *= 2) {
        struct sample_summary now = samples_summary(loaded, count);
        excess_ns = fmax(excess_ns, excess_of(now, idle->summary, scatter));
        if (count >= loaded->count)
            return excess_ns;
    }
}
