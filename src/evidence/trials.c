#include "evidence/trials.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "base/statistics.h"

#define UNSEEN_RATE 1.05 /* times the fastest block, for a rate that has no interval */

enum {
    FEWEST_BLOCKS = 3 /* that give a plain mean an interval */
};

static bool precedes(const struct trial *trial, struct job_setting setting, bool repeat)
{
    return trial->repeat == repeat ? job_setting_precedes(trial_setting(trial), setting) : repeat;
}

struct trial *trials_row(struct trial *trials, unsigned *count, struct job_setting setting,
                         bool repeat)
{
    struct trial *briefest = trials, *end = trials + *count;
    for (struct trial *trial = trials; trial < end; trial++) {
        if (trial->repeat == repeat && same_job_setting(trial_setting(trial), setting))
            return trial;
        briefest = trial->measured_ns < briefest->measured_ns ? trial : briefest;
    }
    if (*count == MAX_TRIALS)
        memmove(briefest, briefest + 1, (size_t)(--end - briefest) * sizeof *end);
    *count = (unsigned)(end - trials) + 1;
    for (; end > trials && !precedes(end - 1, setting, repeat); end--)
        *end = end[-1];
    *end = (struct trial){.setting = {setting.workers, setting.chunk},
                          .clients = setting.clients,
                          .repeat = repeat,
                          .entries_per_s = {NAN, NAN, NAN},
                          .waits_per_s = NAN,
                          .work_ns_per_entry = NAN,
                          .cpu_ns_per_entry = NAN};
    return end;
}

/* Waits and their time are booked late, at the end of a claim, which a brief block may not reach.
 * So they are taken for each entry from all the blocks that the rate is of. */
static void describe(struct trial *trial, struct estimate rate, const struct period *own,
                     const struct period *all)
{
    double waits_per_s = rate.value * ratio(all->sum.waits, all->sum.entries);
    double waiting = period_working_threads(own) *
                     fmin(ratio(period_storage_ns(all), all->sum.attribution.work_ns), 1);
    double response_ns = response_typical_ns(&own->response);
    trial->measured_ns = own->duration_ns;
    trial->entries_per_s = rate;
    trial->work_ns_per_entry = period_working_threads(own) * NS_PER_S / rate.value;
    trial->cpu_ns_per_entry = period_cpu_per_entry_ns(own);
    trial->wait_ns = waits_per_s > 0 ? (uint64_t)(waiting * NS_PER_S / waits_per_s) : 0;
    trial->response_ns = response_ns > 0 ? (uint64_t)response_ns : 0;
    trial->waits_per_s = waits_per_s;
    trial->storage = own->storage;
}

static bool is_of_row(const struct block *block, const struct block *latest)
{
    return same_job_setting(block->setting, latest->setting) &&
           same_regime(block->regime, latest->regime) && block->hindrance == latest->hindrance;
}

/* The standard error is that of a ratio of sums, since blocks differ in length. */
static void describe_plainly(struct trial *trial, const struct block *first,
                             const struct block *latest)
{
    struct period total = {0};
    unsigned count = 0;
    for (const struct block *block = first; block <= latest; block++)
        if (is_of_row(block, latest)) {
            period_add(&total, &block->period);
            count++;
        }
    double rate = period_rate(&total), squares = 0, margin = NAN;
    for (const struct block *block = first; block <= latest; block++)
        if (is_of_row(block, latest))
            squares += pow((period_rate(&block->period) - rate) *
                               ratio(block->period.duration_ns, total.duration_ns),
                           2);
    if (count >= FEWEST_BLOCKS)
        margin = student_t(count - 1) * sqrt(squares * count / (count - 1));
    if (total.duration_ns > trial->measured_ns) {
        describe(trial, (struct estimate){rate, margin > rate ? 0 : rate - margin, rate + margin},
                 &total, &total);
        trial->starved = latest->hindrance == HINDRANCE_STARVED;
    }
}

/* Workers that move in step finish in bunches, so each block may hold half a bunch too many or too
 * few. In brief blocks that is more than the noise which the fit has seen in long ones. */
static struct estimate allow_for_bunches(struct estimate rate, const struct fitted_setting *fitted,
                                         enum cost_unit unit)
{
    double bunches = work_in(&fitted->total.sum, unit) / all_workers(fitted->setting);
    double part = fmin(sqrt(fitted->blocks) / 2 / bunches, 1);
    if (!isnan(rate.low)) {
        rate.low = fmin(rate.low, rate.value * (1 - part));
        rate.high = fmax(rate.high, rate.value * (1 + part));
    }
    return rate;
}

unsigned trials_of(const struct ledger *ledger, const struct fit *fit, struct trial *trials)
{
    const struct block *blocks = ledger->blocks, *end = blocks + fit->scope.count;
    bool repeat = fit->scope.regime.repeat;
    unsigned count = 0;
    /* A row shows the conditions in which it spent longest, so that neither a cached stretch nor
     * the walk's tail is mixed into it. */
    for (const struct block *block = blocks; block < end; block++) {
        const struct block *next = block + 1;
        while (next < end && !is_of_row(next, block))
            next++;
        if (next == end)
            describe_plainly(trials_row(trials, &count, block->setting, block->regime.repeat),
                             blocks, block);
    }

    struct period all = {0};
    double fastest = 0;
    for (const struct block *block = blocks; block < end; block++)
        if (same_regime(block->regime, fit->scope.regime))
            fastest = fmax(fastest, period_rate(&block->period));
    for (unsigned i = 0; i < fit->count; i++)
        period_add(&all, &fit->settings[i].total);
    for (unsigned i = 0; i < fit->count; i++) {
        const struct fitted_setting *each = &fit->settings[i];
        struct trial *trial = trials_row(trials, &count, each->setting, repeat);
        if (trial->starved && trial->measured_ns > 2 * each->total.duration_ns)
            continue;
        /* A setting that ran only in hard conditions is not credited with more than was ever seen.
         */
        struct estimate rate = fit_rate(fit, i);
        if ((isnan(rate.low) ? rate.value / UNSEEN_RATE : rate.low) > fastest)
            continue;
        describe(trial, allow_for_bunches(rate, each, fit->solution.unit), &each->total, &all);
        trial->starved = false;
        trial->fitted = true;
    }
    return count;
}
