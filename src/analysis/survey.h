/* Compares settings from blocks that were measured in turn, in a walk whose speed wanders.
 *
 * Only neighbours in time are compared, since they saw nearly the same part of the tree. The fit
 * finds one speed for each setting that explains those ratios, and gives little weight to a ratio
 * that is far off, as where the walk entered a slower subtree. Rates are scaled to the average
 * place that the survey saw, and their intervals are for comparing one with another. */
#ifndef ANALYSIS_SURVEY_H
#define ANALYSIS_SURVEY_H

#include "analysis/run.h"

enum {
    MAX_SURVEY_BLOCKS = 256
};

struct candidate {
    struct setting setting;
    unsigned blocks, starved_blocks;
    struct period total;
    double log_rate;
    struct estimate rate; /* NAN until it has a block */
};

/* Starts as zeroes. */
struct survey {
    unsigned count, block_count;
    struct candidate candidates[MAX_CURVE_POINTS]; /* by workers, then by chunk */
    struct {
        unsigned candidate;
        double log_rate;
    } blocks[MAX_SURVEY_BLOCKS];
};

/* Returns the setting's place, adding it if it is new, or -ENOSPC. Later places move up. */
int survey_include(struct survey *survey, struct setting setting);

/* Adds a block, if there is room, and fits all the rates again. */
void survey_record(struct survey *survey, unsigned candidate, const struct period *block);

bool candidate_is_starved(const struct candidate *candidate);

/* Writes a point for each candidate that has been measured, and returns how many. */
unsigned survey_curve(const struct survey *survey, struct curve_point *points);

#endif
