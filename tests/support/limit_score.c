#include "support/limit_score.h"

#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "support/shared_server.h"
#include "support/tuner_score.h"

#define FELT 1.4

struct trial_server {
    struct model before, after;
    double walk_cost; /* after the change */
    uint64_t seed;
};

/* Of the 20 s from 15 s after the change. Without a kind, only the bystander is there. */
static struct shared_outcome outcome_after_change(struct trial_server trial,
                                                  const struct walker_kind *kind)
{
    struct shared_server *server = shared_server_create(trial.before, trial.seed);
    if (kind)
        shared_server_add(server, *kind);
    shared_server_run(server, 5);
    shared_server_change(server, trial.after, trial.walk_cost);
    shared_server_run(server, 15);
    struct shared_outcome outcome = shared_server_run(server, kind ? 20 : 200);
    shared_server_destroy(server);
    return outcome;
}

static double best_unfelt_rate(struct trial_server trial)
{
    double best = 0, lone = model_rate_at(&trial.after, 1, trial.walk_cost);
    for (unsigned workers = 1; workers <= 64; workers++) {
        double rate = model_rate_at(&trial.after, workers, trial.walk_cost);
        best = workers * lone / rate <= GENTLE_SLOWDOWN ? fmax(best, rate) : best;
    }
    return best;
}

void score_limit(struct limit_score *score, uint64_t seed, bool verbose)
{
    uint64_t random = random_mix(seed ^ 0x6c696d69);
    struct model model = model_mixture(seed);
    model.burst = 0; /* no client can see credit being spent */
    struct trial_server trial = {model, model, 1, seed};
    double slower = 1.5 + random_below(&random, 350) / 100.0;
    unsigned change = random_below(&random, 3);
    trial.walk_cost = change == 1 ? slower : 1;
    trial.after.latency_ms *= change == 2 ? slower : 1;
    struct walker_kind kind = {64, .max_slowdown = GENTLE_SLOWDOWN,
                               .untimed = random_below(&random, 3) == 0};
    struct shared_outcome gentle = outcome_after_change(trial, &kind);
    double felt = gentle.slowdown / outcome_after_change(trial, NULL).slowdown;
    double share = gentle.rates[0] / best_unfelt_rate(trial);

    trial.before.slots = trial.after.slots = 1000;
    trial.before.iops = trial.after.iops = trial.before.soft = trial.after.soft = 0;
    kind = (struct walker_kind){.untimed = kind.untimed};
    double usual = outcome_after_change(trial, &kind).rates[0];
    kind.max_slowdown = SLOWDOWN_OFF;
    usual /= outcome_after_change(trial, &kind).rates[0];

    score->runs++;
    score->unfelt += felt <= FELT;
    score->quick += share >= 0.6;
    score->free += usual >= 0.8;
    if (verbose) {
        printf("%llu: felt %.2f at %.0f%%, usual %.0f%%; change %u of %.1f; ",
               (unsigned long long)seed, felt, 100 * share, 100 * usual, change, slower);
        model_describe(&model);
    }
}
