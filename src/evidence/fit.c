#include "evidence/fit.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "base/statistics.h"

#define WIDEST_INTERVAL 20.0 /* times the rate; a wider one says nothing */
#define LEAST_DEGREES 2.0
/* Times a rate's variance, for what the fit leaves out: blocks that are not independent, and the
 * error in its own weights. With it, 95% intervals hold the truth about that often in simulations.
 */
#define UNSEEN_ERROR 1.3

/* The storage has changed where the level surely moves by this factor, or where the gain from more
 * workers moves by this many standard errors. */
#define LEVEL_CHANGE 1.15
#define SHAPE_CHANGE 4.0

#define SAME_RATE 0.03
#define CREDIT_SHARE 0.04 /* of the blocks, that must be on credit for it to matter */
/* The part of the roughness that may be left, if credit is the cause. */
#define CREDIT_EXPLAINS 0.75

enum {
    CHANGE_BLOCKS = 4 /* that must lie on either side of a change */
};

/* ---- Choosing the blocks ---- */

int fit_find(const struct fit *fit, struct job_setting setting)
{
    for (unsigned i = 0; i < fit->count; i++)
        if (same_job_setting(fit->settings[i].setting, setting))
            return (int)i;
    return -1;
}

/* A block at the edge of a cached stretch holds some of both regimes. */
static bool is_in_scope(const struct ledger *ledger, struct fit_scope scope, unsigned index)
{
    const struct block *block = &ledger->blocks[index];
    bool cached = scope.regime.cached;
    return same_regime(block->regime, scope.regime) && block->hindrance == HINDRANCE_NONE &&
           block->end_ns > scope.start.after_ns &&
           (index == 0 || block[-1].regime.cached == cached) &&
           (index + 1 == scope.count || block[1].regime.cached == cached);
}

static double block_rate(const struct block *block, enum cost_unit unit)
{
    return block->work[unit] / block->seconds;
}

static bool is_at(double rate, double level)
{
    return fabs(rate - level) <= SAME_RATE * level;
}

/* The rate that the most blocks, over the widest range of counts, have in common, though some
 * others were well above it; or 0. */
static double common_rate(const struct block **blocks, unsigned count, enum cost_unit unit)
{
    double rates[MAX_BLOCKS], best = 0, best_score = 0;
    for (unsigned i = 0; i < count; i++)
        rates[i] = block_rate(blocks[i], unit);
    for (unsigned i = 0; i < count; i += 1 + count / 64) {
        double seconds = 0, fewest = INFINITY, most = 0;
        unsigned above = 0;
        for (unsigned j = 0; j < count; j++) {
            above += rates[j] > LEVEL_CHANGE * rates[i];
            if (is_at(rates[j], rates[i])) {
                seconds += blocks[j]->seconds;
                fewest = fmin(fewest, all_workers(blocks[j]->setting));
                most = fmax(most, all_workers(blocks[j]->setting));
            }
        }
        double score = seconds * fmin(log(most / fewest), 1);
        if (score > best_score && above >= CHANGE_BLOCKS) {
            best_score = score;
            best = rates[i];
        }
    }
    return best;
}

/* The fewest workers that have been well above that rate. */
static double workers_above(const struct block **blocks, unsigned count, enum cost_unit unit,
                            double rate)
{
    double fewest = INFINITY;
    for (unsigned i = 0; i < count; i++)
        if (block_rate(blocks[i], unit) > LEVEL_CHANGE * rate)
            fewest = fmin(fewest, all_workers(blocks[i]->setting));
    return fewest;
}

/* Storage with burst credit saves it while it is asked for less than it can sustain, and then gives
 * more than that for a while. Once the credit is spent, every count gets the same rate. This
 * supposes such a token bucket, and leaves out the blocks that would have drawn on it. */
static unsigned leave_out_credit(const struct block **blocks, unsigned count, enum cost_unit unit)
{
    double sustained = common_rate(blocks, count, unit), credit = INFINITY;
    double ample = workers_above(blocks, count, unit, sustained);
    uint64_t last_ns = 0;
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct block *block = blocks[i];
        double rate = block_rate(block, unit);
        if (sustained == 0 || credit == 0 || rate < (1 + 2 * SAME_RATE) * sustained)
            blocks[kept++] = block;
        credit = fmax(credit + (sustained - rate) * ratio(block->end_ns - last_ns, NS_PER_S), 0);
        /* Fewer workers may meet that rate only because they cannot ask for more. So they end only
         * the credit of the start, which was a guess. */
        if (is_at(rate, sustained) && (isinf(credit) || all_workers(block->setting) >= ample))
            credit = 0;
        last_ns = block->end_ns;
    }
    return kept;
}

static void include(struct fit *fit, struct job_setting setting)
{
    struct fitted_setting *slot = &fit->settings[fit->count++];
    for (; slot > fit->settings && job_setting_precedes(setting, slot[-1].setting); slot--)
        *slot = slot[-1];
    *slot = (struct fitted_setting){.setting = setting};
}

/* Where there are too many settings, the latest and those that are far from any other come first.
 */
static void choose_settings(struct fit *fit, const struct block **blocks, unsigned count)
{
    static const double gaps[] = {1.3, 1.1, 1};
    fit->count = 0;
    for (size_t pass = 0; pass < COUNT_OF(gaps); pass++)
        for (unsigned i = count; i-- > 0 && fit->count < MAX_FITTED_SETTINGS;) {
            struct job_setting setting = blocks[i]->setting;
            bool near = false;
            for (unsigned j = 0; j < fit->count && !near; j++) {
                double times = all_workers(setting) / all_workers(fit->settings[j].setting);
                near = same_job_setting(setting, fit->settings[j].setting) ||
                       (times < gaps[pass] && 1 / times < gaps[pass]);
            }
            if (!near)
                include(fit, setting);
        }
}

static void fit_blocks(struct fit *fit, const struct block **blocks, unsigned count)
{
    struct breakdown sum = {0};
    choose_settings(fit, blocks, count);
    fit->blocks.count = 0;
    fit->blocks.setting_count = fit->count;
    for (unsigned i = 0; i < count; i++) {
        int setting = fit_find(fit, blocks[i]->setting);
        if (setting < 0)
            continue;
        fit->settings[setting].blocks++;
        period_add(&fit->settings[setting].total, &blocks[i]->period);
        breakdown_add(&sum, &blocks[i]->period.sum);
        fit_blocks_add(&fit->blocks, blocks[i], (unsigned)setting);
    }
    fit_solve(&fit->blocks, &sum, &fit->solution);
}

/* How far the blocks are, as a rule, from a level that never moves. */
static double roughness(const struct fit *fit)
{
    const double *own = fit->solution.own_levels;
    double sorted[MAX_BLOCKS], sum = 0, work = 0;
    memcpy(sorted, own, fit->blocks.count * sizeof *own);
    double level = median_of(sorted, fit->blocks.count);
    for (unsigned i = 0; i < fit->blocks.count; i++) {
        sum += fabs(own[i] - level) * fit->blocks.at[i].work[fit->solution.unit];
        work += fit->blocks.at[i].work[fit->solution.unit];
    }
    return sum / work * sqrt(fit->blocks.count / fmax(fit->blocks.count - fit->count, 1));
}

static void fit_scope(struct fit *fit, const struct ledger *ledger)
{
    const struct block *blocks[MAX_BLOCKS], *sustained[MAX_BLOCKS];
    unsigned count = 0;
    for (unsigned i = 0; i < fit->scope.count; i++)
        if (is_in_scope(ledger, fit->scope, i))
            sustained[count] = blocks[count] = &ledger->blocks[i], count++;
    fit_blocks(fit, blocks, count);
    if (fit->count < 2)
        return;
    unsigned kept = leave_out_credit(sustained, count, fit->solution.unit);
    if (count - kept < fmax(CHANGE_BLOCKS, count * CREDIT_SHARE) || kept < 3 * CHANGE_BLOCKS)
        return;
    double plain = roughness(fit);
    fit_blocks(fit, sustained, kept);
    if (roughness(fit) < CREDIT_EXPLAINS * plain)
        fit->scope.start.sagged = true;
    else
        fit_blocks(fit, blocks, count);
}

/* ---- What follows from the fit ---- */

static struct estimate with_interval(const struct fit *fit, double logarithm, double variance)
{
    double degrees = fit->solution.degrees_of_freedom;
    double margin = degrees >= LEAST_DEGREES ? student_t((unsigned)degrees) * sqrt(variance) : NAN;
    if (margin > log(WIDEST_INTERVAL))
        margin = NAN;
    return (struct estimate){exp(logarithm), exp(logarithm - margin), exp(logarithm + margin)};
}

/* Of a sum of the speeds with these factors, which add up to 0. */
static double variance_of(const struct fit *fit, const double *factors)
{
    double variance = 0;
    for (unsigned i = 0; i < fit->count; i++)
        for (unsigned j = 0; j < fit->count; j++)
            variance += factors[i] * factors[j] * fit->solution.covariance.at[i][j];
    return fmax(variance, 0);
}

struct estimate fit_rate(const struct fit *fit, unsigned setting)
{
    const struct fit_solution *solution = &fit->solution;
    double factors[MAX_FITTED_SETTINGS], entries = 0, nominal = 0, weight = 0;
    for (unsigned i = 0; i < fit->count; i++) {
        const struct period *total = &fit->settings[i].total;
        factors[i] = exp(solution->speeds[i]) * (double)total->duration_ns;
        nominal += factors[i];
        entries += (double)total->sum.entries;
    }
    for (unsigned i = 0; i < fit->count; i++)
        factors[i] = (i == setting) - factors[i] / nominal;
    for (unsigned i = 0; i < fit->blocks.count; i++)
        weight += solution->weights[i];
    double least = fit->settings[setting].blocks == 1 ? LONE_ERROR : LEAST_NOISE;
    return with_interval(fit,
                         solution->speeds[setting] + log(fmax(entries, 1) / nominal * NS_PER_S),
                         UNSEEN_ERROR * (variance_of(fit, factors) + 1 / weight + least * least));
}

struct estimate fit_compare(const struct fit *fit, unsigned setting, unsigned base)
{
    double factors[MAX_FITTED_SETTINGS] = {0};
    factors[setting]++;
    factors[base]--;
    return with_interval(fit, fit->solution.speeds[setting] - fit->solution.speeds[base],
                         variance_of(fit, factors));
}

struct estimate fit_latest_gain(const struct fit *fit)
{
    const struct fit_solution *solution = &fit->solution;
    if (fit->blocks.count < 2)
        return (struct estimate){NAN, NAN, NAN};
    unsigned last = fit->blocks.count - 1;
    unsigned a = fit->blocks.at[last].setting, b = fit->blocks.at[last - 1].setting;
    double gain = solution->own_levels[last] + solution->speeds[a] -
                  solution->own_levels[last - 1] - solution->speeds[b];
    return with_interval(fit, a > b ? gain : -gain, 2 * solution->noise * solution->noise);
}

struct estimate fit_level_change(const struct fit *fit, uint64_t until_ns, uint64_t from_ns)
{
    const struct fit_solution *solution = &fit->solution;
    const struct fitted_block *blocks = fit->blocks.at;
    double weights[2] = {0}, levels[2] = {0}, factors[MAX_FITTED_SETTINGS] = {0};
    for (unsigned i = 0; i < fit->blocks.count; i++) {
        bool late = blocks[i].end_ns > from_ns;
        if (late || blocks[i].end_ns <= until_ns) {
            weights[late] += solution->weights[i];
            levels[late] += solution->weights[i] * solution->own_levels[i];
        }
    }
    for (unsigned i = 0; i < fit->blocks.count; i++) {
        bool late = blocks[i].end_ns > from_ns;
        if (late || blocks[i].end_ns <= until_ns)
            factors[blocks[i].setting] += solution->weights[i] / (late ? weights[1] : -weights[0]);
    }
    return with_interval(fit, levels[1] / weights[1] - levels[0] / weights[0],
                         1 / weights[0] + 1 / weights[1] + variance_of(fit, factors));
}

/* ---- Changes in the storage ---- */

struct split {
    uint64_t at_ns;
    double clarity; /* in standard errors */
};

/* Where the slope of `values` against `along` differs most between the blocks before and after. */
static struct split clearest_split(const struct fit *fit, const double *along, const double *values)
{
    const double *weights = fit->solution.weights;
    double all_products = 0, all_squares = 0, products = 0, squares = 0;
    for (unsigned i = 0; i < fit->blocks.count; i++) {
        all_products += weights[i] * along[i] * values[i];
        all_squares += weights[i] * along[i] * along[i];
    }
    struct split best = {0};
    for (unsigned i = 0; i + CHANGE_BLOCKS < fit->blocks.count; i++) {
        products += weights[i] * along[i] * values[i];
        squares += weights[i] * along[i] * along[i];
        double later_squares = all_squares - squares;
        double clarity = fabs((all_products - products) / later_squares - products / squares) /
                         sqrt(1 / squares + 1 / later_squares);
        if (i + 1 >= CHANGE_BLOCKS && clarity > best.clarity)
            best = (struct split){fit->blocks.at[i].end_ns, clarity};
    }
    return best;
}

/* When the storage's speed, or how it scales, changed most clearly; 0 if it never did. */
static uint64_t find_change(const struct fit *fit)
{
    const struct fit_solution *solution = &fit->solution;
    double ones[MAX_BLOCKS], counts[MAX_BLOCKS], usual[MAX_BLOCKS], errors[MAX_BLOCKS];
    for (unsigned i = 0; i < fit->blocks.count; i++) {
        ones[i] = 1;
        counts[i] = log(all_workers(fit->settings[fit->blocks.at[i].setting].setting));
        errors[i] = solution->own_levels[i] - solution->levels[i];
    }
    fit_smooth(solution, fit->blocks.count, counts, usual);
    for (unsigned i = 0; i < fit->blocks.count; i++)
        counts[i] -= usual[i];
    struct split level = clearest_split(fit, ones, solution->own_levels);
    struct split shape = fit->count > 1 ? clearest_split(fit, counts, errors) : (struct split){0};
    struct estimate change = fit_level_change(fit, level.at_ns, level.at_ns);
    if (level.at_ns > 0 && (change.low > LEVEL_CHANGE || change.high < 1 / LEVEL_CHANGE))
        return level.at_ns;
    return shape.clarity > SHAPE_CHANGE ? shape.at_ns : 0;
}

void fit_ledger(struct fit *fit, const struct ledger *ledger, struct fit_scope scope)
{
    fit->scope = scope;
    for (fit->changes = 0;; fit->changes++) {
        fit_scope(fit, ledger);
        uint64_t change_ns = fit->changes < scope.most_changes ? find_change(fit) : 0;
        if (change_ns == 0)
            return;
        fit->scope.start.sagged |= fit_level_change(fit, change_ns, change_ns).value < 1;
        /* The change may have come in the middle of the next block. */
        const struct fitted_block *next = fit->blocks.at;
        while (next->end_ns <= change_ns)
            next++;
        fit->scope.start.after_ns = next->end_ns;
    }
}
