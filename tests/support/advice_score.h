/* Lets `auto` and a random hand take turns at the knobs of a simulated walk, and holds what the
 * screen says against the truth. */
#ifndef SUPPORT_ADVICE_SCORE_H
#define SUPPORT_ADVICE_SCORE_H

#include "support/tuner_score.h"

struct advice_score {
    unsigned runs, advised, wrong; /* at the end; wrong as the tuner's answers are judged */
    unsigned advised_on_credit, wrong_on_credit; /* of those, on storage with burst credit */
    unsigned marked;                             /* runs that end with a row marked `best` */
    /* Polls; those with `best` on a row that a smaller count beats beyond both intervals; and those
     * with a row whose rate is above what the server can give. */
    uint64_t polls, beaten_bests, impossible_rates;
};

/* Adds the mixture of that seed, a third of which have 64 CPUs. Without `every_poll` it looks only
 * at the end, which is much quicker. Describes the run on standard output if `verbose`. */
void score_advice(struct advice_score *score, uint64_t seed, bool every_poll, bool verbose);

#endif
