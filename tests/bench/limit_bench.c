/* limit_bench FIRST_SEED COUNT [each]: scores the slowdown limit on seeded mixtures. */
#include <stdio.h>
#include <stdlib.h>

#include "support/limit_score.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: limit_bench FIRST_SEED COUNT [each]\n");
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    struct limit_score score = {0};
    for (uint64_t seed = first; seed < first + count; seed++)
        score_limit(&score, seed, argc > 3);

    double unfelt = 100.0 * score.unfelt / score.runs, quick = 100.0 * score.quick / score.runs;
    double free = 100.0 * score.free / score.runs;
    printf("| Of %u mixtures | |\n|---|---|\n", score.runs);
    printf("| `--gentle -j 64` keeps the bystander within 1.4 times | %.1f%% |\n", unfelt);
    printf("| It gets 60%% of the best rate that keeps to its limit | %.1f%% |\n", quick);
    printf("| Where nothing queues, no options give 80%% of the rate without a limit | %.1f%% |\n",
           free);
    return unfelt >= 90 && quick >= 90 && free >= 95 ? 0 : 1;
}
