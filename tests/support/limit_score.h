/* Scores the slowdown limit on a seeded mixture of untidy storage. */
#ifndef SUPPORT_LIMIT_SCORE_H
#define SUPPORT_LIMIT_SCORE_H

#include <stdbool.h>
#include <stdint.h>

struct limit_score {
    unsigned runs;
    unsigned unfelt; /* gentle walks that kept the bystander within 1.4 times its wait alone */
    unsigned quick;  /* and those with 60% of the best rate that any count has within that bound */
    unsigned free;   /* usual walks with 80% of the rate with the limit off, where nothing queues */
};

/* A third of the seeds each have no timed request, and a subtree or a server that turns slower. */
void score_limit(struct limit_score *score, uint64_t seed, bool verbose);

#endif
