/* Runs the tuner on simulated servers, and holds its answers against the truth. */
#ifndef SUPPORT_TUNER_SCORE_H
#define SUPPORT_TUNER_SCORE_H

#include "support/simulation.h"

/* A count, or 0 for none, against the truth of the part of the tree that has been walked. */
struct judged_count {
    double best_rate, share; /* the second is the count's, of the first */
    unsigned needed;         /* the fewest with 95% of the best rate */
    bool wrong;              /* it has under 90%, or is over 1.5 times those */
};

struct judged_count judge_count(const struct simulation *simulation, unsigned workers);

/* On standard output, as the end of a line. */
void model_describe(const struct model *model);

struct tuner_score {
    unsigned runs, conclusive;
    unsigned wrong; /* conclusive, with under 90% of the best rate or over 1.5 times the workers
                       needed */
    unsigned points, covered;    /* of the curves; those whose interval holds the truth */
    unsigned ranges_right;       /* the high end gives 90% of the best rate too */
    unsigned costs, costs_right; /* slowdowns given with a pick; those within 25% of the truth */
    unsigned within_45_s;
    unsigned crowding; /* runs that kept requests over 4 times as slow for more than 2 s */
    double seconds, longest_s;
};

/* Adds one run to the score, and describes it on standard output if `verbose`. */
void score_tuner(struct tuner_score *score, struct model model, uint64_t seed, bool verbose);

#endif
