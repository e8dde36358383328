/* Compares settings from their blocks, in a run whose speed wanders.
 *
 * A block's rate is taken as its setting's speed times a level, which is whatever else changes: the
 * part of the tree, and the storage's other users. The level drifts as a random walk, and now and
 * then jumps. How fast it drifts is estimated beside the noise. So on steady storage all blocks
 * bear on each other, and elsewhere only neighbours in time are compared.
 *
 * If the storage itself has changed, the fit starts after the change. */
#ifndef EVIDENCE_FIT_H
#define EVIDENCE_FIT_H

#include "evidence/fit_solver.h"

#define LONE_ERROR 0.04 /* of a single block, which nothing can show to be far off */
#include "model/steering.h"

/* Which blocks to fit. */
struct fit_scope {
    struct regime regime;
    unsigned count; /* the first so many of the ledger */
    struct evidence_start start;
    unsigned most_changes; /* after that many, the storage is taken as it comes */
};

struct fit {
    struct fit_scope scope; /* whose start has moved on past each change that it found */
    unsigned changes;
    unsigned count;
    /* By clients, workers and chunk. None is of hindered blocks. */
    struct fitted_setting {
        struct job_setting setting;
        unsigned blocks;
        struct period total;
    } settings[MAX_FITTED_SETTINGS];
    struct fit_blocks blocks;
    struct fit_solution solution;
};

void fit_ledger(struct fit *fit, const struct ledger *ledger, struct fit_scope scope);

/* The setting's index, or -1. */
int fit_find(const struct fit *fit, struct job_setting setting);

/* Entries a second under a setting, in the average conditions of all the blocks. */
struct estimate fit_rate(const struct fit *fit, unsigned setting);
/* How many times as fast as the setting `base` another is. */
struct estimate fit_compare(const struct fit *fit, unsigned setting, unsigned base);
/* The same from the last two blocks alone: the one with more workers against the other. */
struct estimate fit_latest_gain(const struct fit *fit);
/* The level of the blocks after `from_ns`, against that of those up to `until_ns`. */
struct estimate fit_level_change(const struct fit *fit, uint64_t until_ns, uint64_t from_ns);

#endif
