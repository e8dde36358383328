/* advice_bench FIRST_SEED COUNT [each|ends]: scores the verdict's advice and "Settings tried" on
 * seeded mixtures of untidy storage. `each` describes every run; `ends` does too, and is quicker,
 * since it looks only at their ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/advice_score.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: advice_bench FIRST_SEED COUNT [each|ends]\n");
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    struct advice_score score = {0};
    for (uint64_t seed = first; seed < first + count; seed++)
        score_advice(&score, seed, argc == 3 || strcmp(argv[3], "ends") != 0, argc > 3);

    double advised = 100.0 * score.advised / score.runs,
           wrong = 100.0 * score.wrong / score.advised;
    printf("| Of %u mixtures | |\n|---|---|\n", score.runs);
    printf("| Runs that end with advice | %.1f%% |\n", advised);
    printf("| Advice that is wrong | %.1f%% |\n", wrong);
    printf("| The same, where there is no burst credit | %.1f%% |\n",
           100.0 * (score.wrong - score.wrong_on_credit) /
               (score.advised - score.advised_on_credit));
    printf("| Runs that end with a row marked `best` | %.1f%% |\n",
           100.0 * score.marked / score.runs);
    printf("| Polls | %llu |\n", (unsigned long long)score.polls);
    printf("| Polls with `best` on a row that a smaller count beats | %llu |\n",
           (unsigned long long)score.beaten_bests);
    printf("| Polls with a rate that the server cannot give | %llu |\n",
           (unsigned long long)score.impossible_rates);
    return advised >= 85 && wrong <= 2 && !score.beaten_bests && !score.impossible_rates ? 0 : 1;
}
