#include "support/advice_score.h"

#include <math.h>
#include <stdio.h>

#include "base/common.h"
#include "base/random.h"

#define RUN_S 60.0
#define TRUTH_S 15.0 /* the advice is for the part of the tree that was walked last */

struct trial_run {
    struct simulation simulation;
    struct advice_score *score;
    uint64_t random;
    double end_s;
    bool truth_begun;
};

static double between(uint64_t *random, double low, double high)
{
    return low + (high - low) * random_below(random, 1000) / 1000;
}

static double now_s(const struct trial_run *trial_run)
{
    return (double)trial_run->simulation.snapshot->frame.elapsed_ns / NS_PER_S;
}

static void check_table(const struct simulation *simulation, struct advice_score *score)
{
    const struct run *run = simulation->run;
    const struct trial *end = run->trials + run->trial_count;
    double most = simulation_most_rate(simulation);
    bool beaten = false, impossible = false;
    for (const struct trial *row = run->trials; row < end; row++) {
        /* Where times are random, a server does give more than its mean for a while. So a row is
         * wrong if even the low end of its interval is well above that, or it has none. */
        struct estimate rate = row->entries_per_s;
        impossible |= (isnan(rate.low) ? rate.value : rate.low) > 1.1 * most;
        for (const struct trial *other = run->trials; row->best && other < end; other++)
            beaten |= other->setting.workers < row->setting.workers &&
                      other->entries_per_s.low > rate.high;
    }
    score->polls++;
    score->beaten_bests += beaten;
    score->impossible_rates += impossible;
}

static void go_on(struct trial_run *trial_run, double seconds)
{
    struct simulation *simulation = &trial_run->simulation;
    double until_s = fmin(now_s(trial_run) + seconds, trial_run->end_s);
    while (now_s(trial_run) < until_s && !simulation->finished) {
        simulation_run(simulation, 1e-6);
        if (!simulation->unexplained)
            check_table(simulation, trial_run->score);
        if (!trial_run->truth_begun && now_s(trial_run) >= trial_run->end_s - TRUTH_S) {
            simulation_forget(simulation);
            trial_run->truth_begun = true;
        }
    }
}

/* The keys: double or halve the workers, a few more or fewer, a typed count, or the chunk. */
static struct setting random_turn(uint64_t *random, struct setting setting)
{
    double workers = setting.workers;
    unsigned key = random_below(random, 10);
    if (key < 5)
        workers *= random_below(random, 2) ? 2 : 0.5;
    else if (key < 7)
        workers += (random_below(random, 2) ? 1 : -1) * (1.0 + random_below(random, 4));
    else if (key < 9)
        workers = exp2(between(random, 0, 7));
    else
        setting.chunk = 1U << random_below(random, 5);
    setting.workers = (unsigned)fmin(fmax(round(workers), 1), MODEL_MOST_WORKERS);
    return setting;
}

static void take_turns(struct trial_run *trial_run)
{
    struct simulation *simulation = &trial_run->simulation;
    const struct setting *setting = &simulation->snapshot->frame.setting;
    uint64_t *random = &trial_run->random;
    for (bool by_hand = random_below(random, 2);
         now_s(trial_run) < trial_run->end_s && !simulation->finished; by_hand = !by_hand) {
        if (!by_hand) {
            steering_set_pilot(simulation->steering, PILOT_AUTO, *setting);
            go_on(trial_run, between(random, 5, 15));
        }
        for (unsigned left = by_hand ? 2 + random_below(random, 4) : 0;
             left > 0 && now_s(trial_run) < trial_run->end_s; left--) {
            simulation_turn(simulation, random_turn(random, *setting));
            go_on(trial_run, between(random, 1, 5));
        }
    }
}

void score_advice(struct advice_score *score, uint64_t seed, bool every_poll, bool verbose)
{
    struct model model = model_mixture(seed);
    model.cpus = seed % 3 == 0 ? 64 : 0;
    struct trial_run trial_run = {simulation_start(model, PILOT_MANUAL, MODEL_MOST_WORKERS, seed),
                                  score, random_mix(seed ^ 0x68616e64), RUN_S, false};
    struct simulation *simulation = &trial_run.simulation;
    simulation->unexplained = !every_poll;
    take_turns(&trial_run);
    simulation_finish(simulation);
    check_table(simulation, score);

    const struct run *run = simulation->run;
    unsigned advice = run->verdict.advice.workers;
    struct judged_count judged = judge_count(simulation, advice);
    score->runs++;
    score->advised += advice > 0;
    score->wrong += judged.wrong;
    score->advised_on_credit += advice > 0 && model.burst > 0;
    score->wrong_on_credit += judged.wrong && model.burst > 0;
    for (unsigned i = 0; i < run->trial_count; i++)
        score->marked += run->trials[i].best;
    if (verbose) {
        printf("%llu %s: advice %u, needed %u, %.0f%% of best; %s; ", (unsigned long long)seed,
               judged.wrong ? "wrong"
               : advice     ? "right"
                            : "none",
               advice, judged.needed, 100 * judged.share, run->verdict.text);
        model_describe(&model);
    }
    simulation_end(simulation);
}
