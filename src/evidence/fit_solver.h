/* Finds the speeds and the levels of a fit, by reweighted least squares. */
#ifndef EVIDENCE_FIT_SOLVER_H
#define EVIDENCE_FIT_SOLVER_H

#include "evidence/ledger.h"
#include "evidence/pair_table.h"

#define LEAST_NOISE 0.005 /* no walk is steadier */

/* In order of time. */
struct fit_blocks {
    unsigned count, setting_count;
    struct fitted_block {
        unsigned setting;
        uint64_t end_ns;
        double middle_s, seconds, work[UNIT_COUNT];
    } at[MAX_BLOCKS];
};

void fit_blocks_add(struct fit_blocks *blocks, const struct block *block, unsigned setting);

/* Speeds and levels are natural logarithms, and only their differences mean anything. */
struct fit_solution {
    enum cost_unit unit;
    double speeds[MAX_FITTED_SETTINGS];
    struct pair_table precision, covariance; /* of the speeds */
    double noise;                            /* the standard deviation of a typical block */
    double drift;                            /* the variance that the level gains in a second */
    double degrees_of_freedom; /* blocks beyond those that the speeds and levels use up */

    /* By block. */
    double levels[MAX_BLOCKS];
    double own_levels[MAX_BLOCKS]; /* as that block alone would have it */
    double weights[MAX_BLOCKS];    /* one over the variance of its own level */
    double links[MAX_BLOCKS];      /* likewise for the step from the level before */
    double pivots[MAX_BLOCKS];     /* of the tridiagonal system that those two make */
};

/* Solves in each unit of work that may suit the blocks, whose `sum` that is, and keeps the
 * steadiest. */
void fit_solve(const struct fit_blocks *blocks, const struct breakdown *sum,
               struct fit_solution *solution);

/* Averages a value for each block over its neighbours in time, just as the levels are. */
void fit_smooth(const struct fit_solution *solution, unsigned count, const double *values,
                double *smooth);

#endif
