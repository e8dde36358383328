/* This is a local level model with a fixed effect for each setting. For given variances the levels
 * follow from a tridiagonal system, and can be taken out of the equations for the speeds. The two
 * variances, of the noise and of the drift, are then estimated from what is left (Schall's method),
 * and a block that is far off loses its weight. A few passes settle all that. */
#include "evidence/fit_solver.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/statistics.h"

/* Assumed until the blocks show better; each counts as one of them. */
#define FIRST_NOISE 0.05
#define FIRST_DRIFT (0.015 * 0.015)
#define LEAST_DRIFT (0.005 * 0.005)
/* A turn sends the workers to other parts of the tree, as this much time would. */
#define TURN_S 0.3

/* The part of a block's variance that falls with time, and not with work. */
#define STEADY_NOISE 0.3
#define FAR_OFF 3.0      /* standard deviations at which a block has half its weight */
#define TRIMMED 1.2      /* makes up for the variance that the weights of far blocks hide */
#define JUMP_MEDIANS 5.0 /* a change of level that is a jump, in median changes, */
#define LEAST_JUMP 0.3   /* and as a logarithm */
#define LEAST_WORK 2.0   /* in a mean block, for a unit to be of use */
#define ANCHOR 1e-4      /* a precision that fixes the speeds' common offset, and nothing else */

enum {
    ROUGH_PASSES = 2, /* in which nothing counts as far off yet */
    PASSES = 6
};

/* What a pass leaves for the next. */
struct solver {
    const struct fit_blocks *blocks;
    struct fit_solution *solution;
    double rates[MAX_BLOCKS];  /* logarithms */
    double shapes[MAX_BLOCKS]; /* a block's variance, over that of a typical one */
    double trusts[MAX_BLOCKS]; /* from 1, down to 0 for a block that is far off */
    double jumps[MAX_BLOCKS];  /* from the level before; 0 where there is none */
};

void fit_blocks_add(struct fit_blocks *blocks, const struct block *block, unsigned setting)
{
    struct fitted_block *added = &blocks->at[blocks->count++];
    double middle_ns = (double)block->end_ns - (double)block->period.duration_ns / 2;
    *added =
        (struct fitted_block){setting, block->end_ns, middle_ns / NS_PER_S, block->seconds, {0}};
    for (enum cost_unit unit = 0; unit < UNIT_COUNT; unit++)
        added->work[unit] = fmax(block->work[unit], 0.2); /* so that it has a logarithm */
}

/* ---- The levels ---- */

static void factorise(struct fit_solution *solution, unsigned count)
{
    const double *links = solution->links;
    for (unsigned i = 0; i < count; i++)
        solution->pivots[i] = solution->weights[i] + links[i] + (i + 1 < count ? links[i + 1] : 0) -
                              (i > 0 ? links[i] * links[i] / solution->pivots[i - 1] : 0);
}

/* The Thomas algorithm. */
void fit_smooth(const struct fit_solution *solution, unsigned count, const double *values,
                double *smooth)
{
    const double *links = solution->links, *pivots = solution->pivots;
    for (unsigned i = 0; i < count; i++)
        smooth[i] =
            (solution->weights[i] * values[i] + (i > 0 ? links[i] * smooth[i - 1] : 0)) / pivots[i];
    for (unsigned i = count; i-- > 1;)
        smooth[i - 1] += links[i] * smooth[i] / pivots[i - 1];
}

/* How many of the blocks' degrees of freedom the levels use up: the trace of the smoother. */
static double degrees_of_levels(const struct fit_solution *solution, unsigned count)
{
    double trace = 0, inverse = 0;
    for (unsigned i = count; i-- > 0;) {
        double pull = i + 1 < count ? solution->links[i + 1] / solution->pivots[i] : 0;
        inverse = 1 / solution->pivots[i] + pull * pull * inverse;
        trace += solution->weights[i] * inverse;
    }
    return trace;
}

static double step_s(const struct fit_blocks *blocks, unsigned index)
{
    const struct fitted_block *block = &blocks->at[index];
    return fmax(block->middle_s - block[-1].middle_s, 0.01) +
           (block->setting != block[-1].setting ? TURN_S : 0);
}

/* A median of three passes over a single block that is far off, but keeps an edge sharp. */
static void find_jumps(struct solver *solver)
{
    const double *own = solver->solution->own_levels;
    unsigned count = solver->blocks->count;
    double changes[MAX_BLOCKS], before = own[0];
    if (count < 2 * solver->blocks->setting_count || count < 3)
        return;
    for (unsigned i = 1; i < count; i++)
        changes[i - 1] = fabs(own[i] - own[i - 1]);
    double least = fmax(JUMP_MEDIANS * median_of(changes, count - 1), LEAST_JUMP);
    for (unsigned i = 1; i < count; i++) {
        double a = own[i - 1], b = own[i], c = own[i + 1 < count ? i + 1 : i];
        double level = fmax(fmin(a, b), fmin(fmax(a, b), c));
        solver->jumps[i] = fabs(level - before) > least ? level - before : 0;
        before = level;
    }
}

/* ---- The variances ---- */

static void weigh(struct solver *solver, unsigned pass)
{
    const struct fit_blocks *blocks = solver->blocks;
    struct fit_solution *solution = solver->solution;
    double expected[MAX_BLOCKS], typical_work = 0, typical_s = 0;
    for (unsigned i = 0; i < blocks->count; i++) {
        double off = pass > 0 ? solution->own_levels[i] - solution->levels[i] : 0;
        expected[i] = blocks->at[i].work[solution->unit] * exp(-off);
        typical_work += expected[i] / blocks->count;
        typical_s += blocks->at[i].seconds / blocks->count;
    }
    double variance = solution->noise * solution->noise;
    for (unsigned i = 0; i < blocks->count; i++) {
        solver->shapes[i] = STEADY_NOISE * typical_s / blocks->at[i].seconds +
                            (1 - STEADY_NOISE) * typical_work / expected[i];
        double off = pass >= ROUGH_PASSES ? solution->own_levels[i] - solution->levels[i] : 0;
        double far = off * off / (FAR_OFF * FAR_OFF * variance * solver->shapes[i]);
        solver->trusts[i] = 1 / (1 + far * far) + 1e-6;
        solution->weights[i] = solver->trusts[i] / (variance * solver->shapes[i]);
        double jump = solver->jumps[i];
        solution->links[i] = i > 0 ? 1 / (solution->drift * step_s(blocks, i) + jump * jump) : 0;
    }
    factorise(solution, blocks->count);
}

static void estimate_variances(struct solver *solver)
{
    const struct fit_blocks *blocks = solver->blocks;
    struct fit_solution *solution = solver->solution;
    double errors = 0, steps = 0, trusted = 0, jumps = 0;
    for (unsigned i = 0; i < blocks->count; i++) {
        double off = solution->own_levels[i] - solution->levels[i];
        errors += solver->trusts[i] * off * off / solver->shapes[i];
        trusted += solver->trusts[i];
        if (solver->jumps[i] != 0)
            jumps++;
        else if (i > 0)
            steps += pow(solution->levels[i] - solution->levels[i - 1], 2) / step_s(blocks, i);
    }
    double levels = degrees_of_levels(solution, blocks->count);
    double degrees = fmax(trusted - levels + 1 - blocks->setting_count, 0);
    solution->degrees_of_freedom = degrees;
    solution->noise =
        fmax(sqrt((TRIMMED * errors + FIRST_NOISE * FIRST_NOISE) / (degrees + 1)), LEAST_NOISE);
    solution->drift = fmax((steps + FIRST_DRIFT) / fmax(levels - jumps, 1), LEAST_DRIFT);
}

/* ---- The speeds ---- */

static void find_precision(const struct fit_blocks *blocks, struct fit_solution *solution)
{
    unsigned settings = blocks->setting_count;
    for (unsigned setting = 0; setting < settings; setting++) {
        double marks[MAX_BLOCKS], smooth[MAX_BLOCKS], *row = solution->precision.at[setting];
        for (unsigned i = 0; i < blocks->count; i++)
            marks[i] = blocks->at[i].setting == setting;
        fit_smooth(solution, blocks->count, marks, smooth);
        memset(row, 0, settings * sizeof *row);
        for (unsigned i = 0; i < blocks->count; i++)
            row[blocks->at[i].setting] += solution->weights[i] * (marks[i] - smooth[i]);
        memcpy(solution->covariance.at[setting], row, settings * sizeof *row);
        solution->covariance.at[setting][setting] += ANCHOR;
    }
    pair_table_invert(&solution->covariance, settings);
}

/* One Newton step. After the rough passes a block's error is taken as a fraction, which unlike a
 * logarithm has no bias where a block holds little work. */
static void improve(struct solver *solver, unsigned pass)
{
    const struct fit_blocks *blocks = solver->blocks;
    struct fit_solution *solution = solver->solution;
    double targets[MAX_BLOCKS], pulls[MAX_FITTED_SETTINGS] = {0}, steps[MAX_FITTED_SETTINGS] = {0};
    for (unsigned i = 0; i < blocks->count; i++) {
        double own = solution->own_levels[i],
               level = pass < ROUGH_PASSES ? own : solution->levels[i];
        targets[i] = level + fmin(expm1(own - level), 2);
    }
    fit_smooth(solution, blocks->count, targets, solution->levels);
    for (unsigned i = 0; i < blocks->count; i++)
        pulls[blocks->at[i].setting] += solution->weights[i] * (targets[i] - solution->levels[i]);
    find_precision(blocks, solution);
    for (unsigned i = 0; i < blocks->setting_count; i++) {
        for (unsigned j = 0; j < blocks->setting_count; j++)
            steps[i] += solution->covariance.at[i][j] * pulls[j];
        solution->speeds[i] += steps[i];
    }
    for (unsigned i = 0; i < blocks->count; i++) {
        targets[i] -= steps[blocks->at[i].setting];
        solution->own_levels[i] = solver->rates[i] - solution->speeds[blocks->at[i].setting];
    }
    fit_smooth(solution, blocks->count, targets, solution->levels);
}

static void solve_in(const struct fit_blocks *blocks, enum cost_unit unit,
                     struct fit_solution *solution)
{
    struct solver solver = {.blocks = blocks, .solution = solution};
    solution->unit = unit;
    solution->noise = FIRST_NOISE;
    solution->drift = FIRST_DRIFT;
    memset(solution->speeds, 0, sizeof solution->speeds);
    for (unsigned i = 0; i < blocks->count; i++)
        solution->own_levels[i] = solver.rates[i] =
            log(blocks->at[i].work[unit] / blocks->at[i].seconds);
    for (unsigned pass = 0; pass < PASSES; pass++) {
        if (pass > 0 && pass + 2 < PASSES)
            find_jumps(&solver);
        weigh(&solver, pass);
        improve(&solver, pass);
        estimate_variances(&solver);
    }
}

/* ---- The choice of unit ---- */

/* Calls and listings belong to the tree, but waits can grow with the workers: on NFS a request
 * that queues for a slot sleeps twice. So waits must be far steadier, and tell the same story. */
static bool is_better(const struct fit_solution *other, const struct fit_solution *kept,
                      unsigned settings)
{
    if (other->unit != UNIT_WAITS)
        return other->noise < 0.7 * kept->noise;
    return other->noise < 0.5 * kept->noise &&
           speeds_distance(&kept->precision, kept->speeds, other->speeds, settings) <
               2.0 * settings;
}

void fit_solve(const struct fit_blocks *blocks, const struct breakdown *sum,
               struct fit_solution *solution)
{
    enum cost_unit likeliest = likeliest_unit(sum);
    solve_in(blocks, likeliest, solution);
    /* If every entry waits, they are the work, and another unit could look steadier only by luck.
     * With one setting there is nothing to compare, and the margin must be that of its entries. */
    if (blocks->setting_count < 2 || (likeliest == UNIT_ENTRIES && sum->waits >= sum->entries))
        return;
    for (enum cost_unit unit = 0; unit < UNIT_COUNT; unit++) {
        struct fit_solution other;
        if (unit == likeliest || work_in(sum, unit) < LEAST_WORK * blocks->count)
            continue;
        solve_in(blocks, unit, &other);
        if (is_better(&other, solution, blocks->setting_count))
            *solution = other;
    }
}
