/* mixtures_bench FIRST_SEED COUNT [each]: scores the tuner on seeded mixtures of untidy storage. */
#include <stdio.h>
#include <stdlib.h>

#include "support/tuner_score.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: mixtures_bench FIRST_SEED COUNT [each]\n");
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    struct tuner_score score = {0};
    for (uint64_t seed = first; seed < first + count; seed++)
        score_tuner(&score, model_mixture(seed), seed, argc > 3);

    double conclusive = 100.0 * score.conclusive / score.runs;
    double wrong = 100.0 * score.wrong / score.conclusive;
    double covered = 100.0 * score.covered / score.points;
    printf("| Of %u mixtures | |\n|---|---|\n", score.runs);
    printf("| Conclusive | %.1f%% |\n", conclusive);
    printf("| Conclusive within 45 s | %.1f%% |\n", 100.0 * score.within_45_s / score.runs);
    printf("| Conclusive answers that are wrong | %.1f%% |\n", wrong);
    printf("| Ranges whose high end gives under 90%% of the best rate | %.1f%% |\n",
           100 - 100.0 * score.ranges_right / score.conclusive);
    printf("| 95%% intervals that hold the truth | %.1f%% |\n", covered);
    printf("| Picks with a cost to others | %.1f%% |\n", 100.0 * score.costs / score.conclusive);
    printf("| Costs within 25%% of the truth | %.1f%% |\n",
           100.0 * score.costs_right / score.costs);
    printf("| Runs that kept requests over 4 times as slow for more than 2 s | %.1f%% |\n",
           100.0 * score.crowding / score.runs);
    return conclusive >= 97 && wrong <= 1.6 && covered >= 93 ? 0 : 1;
}
