#include "support/tuner_score.h"

#include <math.h>
#include <stdio.h>

#include "base/common.h"
#include "base/format.h"

/* The answer is for the part of the tree that was walked since the tuner last began again.
 * Returns for how many seconds in a row, at most, requests took over 4 times their idle time. */
static double tune(struct simulation *simulation)
{
    double slowdown = 1, crowded_s = 0, longest_s = 0;
    const struct tuning *tuning = &simulation->run->steering.tuning;
    simulation->unobserved = true;
    for (uint64_t restarts = 0; tuning->stage != TUNING_DONE && !simulation->finished;) {
        uint64_t before_ns = simulation->snapshot->frame.elapsed_ns;
        simulation_run(simulation, 0.1);
        if (!isnan(simulation_slowdown(simulation))) {
            double passed_s = ratio(simulation->snapshot->frame.elapsed_ns - before_ns, NS_PER_S);
            slowdown = (slowdown + simulation_slowdown(simulation)) / 2;
            crowded_s = slowdown > 4 ? crowded_s + passed_s : 0;
            longest_s = fmax(longest_s, crowded_s);
        }
        if (tuning->restarts > restarts && tuning->stage != TUNING_DONE)
            simulation_forget(simulation);
        restarts = tuning->restarts;
    }
    steering_finish(simulation->steering, true);
    return longest_s;
}

void model_describe(const struct model *model)
{
    printf("%u slots, %.1f ms%s%s%s", model->slots, model->latency_ms,
           model->random ? ", random" : "", model->tail > 0 ? ", tail" : "",
           model->plus ? ", plus" : "");
    const char *names[] = {"soft", "thrash", "skew", "iops", "burst", "stall", "every"};
    double values[] = {model->soft,  model->thrash,  model->skew,         model->iops,
                       model->burst, model->stall_s, model->stall_every_s};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (values[i] > 0)
            printf(", %s %.3g", names[i], values[i]);
    printf("\n");
}

struct judged_count judge_count(const struct simulation *simulation, unsigned workers)
{
    struct judged_count judged = {.needed = 1};
    for (unsigned count = 1; count <= MODEL_MOST_WORKERS; count++)
        judged.best_rate = fmax(judged.best_rate, simulation_true_rate(simulation, count));
    while (simulation_true_rate(simulation, judged.needed) < 0.95 * judged.best_rate)
        judged.needed++;
    judged.share = workers ? simulation_true_rate(simulation, workers) / judged.best_rate : 0;
    judged.wrong = workers && (judged.share < 0.9 || workers > 1.5 * judged.needed);
    return judged;
}

void score_tuner(struct tuner_score *score, struct model model, uint64_t seed, bool verbose)
{
    struct simulation simulation = simulation_start(model, PILOT_TUNER, MODEL_MOST_WORKERS, seed);
    const struct tuning *tuning = &simulation.run->steering.tuning;
    score->crowding += tune(&simulation) > 2;

    double seconds = (double)simulation.snapshot->frame.elapsed_ns / NS_PER_S;
    unsigned pick = tuning->recommended.workers, covered = 0;
    struct judged_count judged = judge_count(&simulation, pick);
    double best = judged.best_rate, share = judged.share;
    bool wrong = judged.wrong;

    /* The curve is of the time between stalls. */
    double moving = model.stall_s > 0 ? 1 - model.stall_s / model.stall_every_s : 1;
    for (const struct trial *point = tuning->curve; point < tuning->curve + tuning->point_count;
         point++) {
        double truth = simulation_true_rate(&simulation, point->setting.workers) / moving;
        covered += point->entries_per_s.low <= truth && truth <= point->entries_per_s.high;
    }
    score->runs++;
    score->conclusive += tuning->conclusive;
    score->wrong += wrong;
    score->points += tuning->point_count;
    score->covered += covered;
    score->ranges_right +=
        tuning->conclusive && simulation_true_rate(&simulation, tuning->range.high) >= 0.9 * best;
    double slowdown = pick * simulation_true_rate(&simulation, 1) / (share * best);
    bool costed = tuning->conclusive && tuning->slowdown > 0;
    score->costs += costed;
    score->costs_right += costed && fabs(tuning->slowdown / slowdown - 1) <= 0.25;
    score->within_45_s += tuning->conclusive && seconds <= 45;
    score->seconds += seconds;
    score->longest_s = fmax(score->longest_s, seconds);
    if (verbose) {
        printf(
            "%llu %s: pick %u, needed %u, %.0f%% of best, %.0f s, %llu restarts, %u/%u covered; ",
            (unsigned long long)seed,
            wrong                ? "wrong"
            : tuning->conclusive ? "right"
                                 : "inconclusive",
            pick, judged.needed, 100 * share, seconds, (unsigned long long)tuning->restarts,
            covered, tuning->point_count);
        model_describe(&model);
    }
    simulation_end(&simulation);
}
