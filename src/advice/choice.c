#include "advice/choice.h"

#include <math.h>

#include "base/common.h"

#define FIRM 0.08         /* the most odds of being wrong, for a count that is advised */
#define WORTH_TRYING 0.12 /* and for one to try, where the count in force is surely too low */
/* The least odds for saying whether more would help, or that the tuner is wrong. */
#define SURE 0.85
#define UNTRIED_PENALTY 0.45 /* as doubt, for a count that has no row to show for it */
#define FULL_GAIN 0.6 /* as a power of the gain in workers, from which the rate is still rising */
#define HAND_BACK_NS (NS_PER_S / 2) /* in which the tuner applies the setting that it ends on */

enum {
    LEAST_DEGREES_OF_FREEDOM = 3
};

static struct estimate compare_counts(const struct fit *fit, const struct knee *knee,
                                      unsigned count, unsigned base)
{
    int own = fit_find(fit, line_setting(knee->line, count));
    int other = fit_find(fit, line_setting(knee->line, base));
    return own < 0 || other < 0 ? (struct estimate){NAN, NAN, NAN}
                                : fit_compare(fit, (unsigned)own, (unsigned)other);
}

static bool knows_noise(const struct fit *fit)
{
    return fit->solution.degrees_of_freedom >= LEAST_DEGREES_OF_FREEDOM;
}

/* The curves are only a model, so the measurements have the last word. */
static bool is_safe(const struct fit *fit, const struct knee *knee, unsigned count)
{
    for (unsigned i = 0; i < knee->count && knee->counts[i] < count; i++)
        if (fit->settings[knee->settings[i]].blocks > 1 &&
            compare_counts(fit, knee, knee->counts[i], count).low > 1.03)
            return false;
    return knee_odds(knee, count).wrong <= FIRM &&
           WELL_ABOVE * count <= knee_most_tried(knee) + 0.5 &&
           !knee_faster_count(knee, fit, count, MAX_WORKERS);
}

static double doubt_of(const struct knee *knee, unsigned count)
{
    struct knee_odds odds = knee_odds(knee, count);
    return 5 * odds.wrong + odds.blurred + fabs(log((double)count / knee->pick));
}

/* A count that was measured is better advice than one beside it that only the curves pick. */
static unsigned firm_count(const struct fit *fit, const struct knee *knee)
{
    if (!knows_noise(fit))
        return 0;
    unsigned best = is_safe(fit, knee, knee->pick) ? knee->pick : 0;
    double least = best ? doubt_of(knee, best) + UNTRIED_PENALTY : INFINITY;
    for (unsigned i = 0; i < knee->count; i++) {
        const struct fitted_setting *tried = &fit->settings[knee->settings[i]];
        double doubt = doubt_of(knee, knee->counts[i]) + 1.0 / (1 + tried->blocks);
        if (doubt < least && tried->setting.chunk == knee->line.through.chunk &&
            is_safe(fit, knee, knee->counts[i])) {
            least = doubt;
            best = knee->counts[i];
        }
    }
    return best;
}

/* The largest count that was tried and is well below this one; 0 if there is none. */
static unsigned count_below(const struct knee *knee, unsigned count)
{
    unsigned below = 0;
    for (unsigned i = 0; i < knee->count && WELL_ABOVE * knee->counts[i] <= count; i++)
        below = knee->counts[i];
    return below;
}

static bool is_outrun(const struct fit *fit, const struct knee *knee, unsigned count)
{
    for (unsigned i = 0; i < knee->count; i++)
        if (compare_counts(fit, knee, knee->counts[i], count).value > 1.1)
            return true;
    return false;
}

static void read_knee(struct choice *choice, const struct fit *fit, const struct knee *knee,
                      unsigned count)
{
    unsigned pick = firm_count(fit, knee), below = count_below(knee, count);
    double too_few = knee_odds(knee, count).too_few;
    struct estimate gain = compare_counts(fit, knee, count, below);
    bool is_top = WELL_ABOVE * count > knee_most_tried(knee);
    choice->scaling = SCALING_UNCLEAR;
    if (pick > 0) {
        double measured = compare_counts(fit, knee, pick, count).value;
        choice->pick = line_setting(knee->line, pick);
        choice->pick_was_tried = fit_find(fit, choice->pick) >= 0;
        choice->gain = isnan(measured) ? knee_gain(knee, count, pick) : measured;
        choice->likely = knee_likely_range(knee);
        /* Where the pick was not measured, only the curves say that it is faster. */
        bool rising =
            count < pick &&
            (choice->pick_was_tried
                 ? too_few > 0.5
                 : too_few > SURE && (fit_find(fit, line_setting(knee->line, count)) < 0 ||
                                      is_outrun(fit, knee, count)));
        choice->scaling = rising ? SCALING_RISING : SCALING_FULL;
        return;
    }
    if (is_top && below > 0 && isnan(gain.value)) { /* that count had another chunk */
        choice->scaling = SCALING_UNKNOWN;
        return;
    }
    choice->compared = below;
    choice->gain = gain.value;
    if (too_few < 1 - SURE && knows_noise(fit) &&
        WELL_ABOVE * knee->counts[0] <= knee_most_tried(knee)) {
        choice->scaling = SCALING_FULL;
        choice->likely = knee_likely_range(knee);
        unsigned faster = knee_faster_count(knee, fit, count, count);
        if (faster > 0 && knee_odds(knee, faster).wrong < 1 - SURE)
            choice->next = line_setting(knee->line, faster);
    } else if (is_top ? below > 0 && gain.low > pow((double)count / below, FULL_GAIN)
                      : too_few > SURE) {
        choice->scaling = SCALING_RISING;
        if (knee_odds(knee, knee_most_tried(knee)).too_few > 0.5)
            choice->next = line_setting(knee->line, (is_top ? 2 : 1) *
                                                        (is_top ? count : knee_most_tried(knee)));
        else if (knee_odds(knee, knee->pick).wrong <= WORTH_TRYING)
            choice->next = line_setting(knee->line, knee->pick);
    }
    /* After a change in the storage, a climb that starts again would ignore all that was tried. */
    if (choice->scaling == SCALING_RISING && choice->next.workers < choice->most_ever &&
        knee_most_tried(knee) < choice->most_ever)
        choice->next = (struct job_setting){0};
}

static bool turned_since_tuning(const struct run *run)
{
    return run->now.frame.setting_since_ns > run->steering.tuning.done_ns + HAND_BACK_NS;
}

/* A tuner that could not tell has its say until a knob is turned. A firm answer holds for its own
 * mount and cache state, and a repeat pass that still waits for storage is as a first one. */
static bool tuner_has_its_say(const struct run *run, struct regime regime)
{
    const struct tuning *tuning = &run->steering.tuning;
    if (run->steering.pilot == PILOT_TUNER || tuning->stage == TUNING_NONE)
        return run->steering.pilot == PILOT_TUNER;
    if (!tuning->conclusive)
        return !turned_since_tuning(run);
    return run->steering.pilot == PILOT_MANUAL &&
           (run->now.ending != ENDING_NONE ||
            (tuning->mount == regime.mount &&
             (tuning->cached == regime.repeat || !(tuning->unblocked || regime.cached))));
}

static struct choice choice_of_tuner(const struct run *run, struct choice choice)
{
    const struct tuning *tuning = &run->steering.tuning;
    const struct frame *frame = &run->now.frame;
    choice =
        (struct choice){choice.regime, .gain = NAN, .by_tuner = true, .crowded = choice.crowded};
    if (!tuning->conclusive)
        return choice;
    unsigned clients = tuning->recommended_clients;
    choice.regime.repeat = tuning->cached;
    choice.regime.mount = tuning->mount;
    choice.pick = (struct job_setting){tuning->recommended.workers, tuning->recommended.chunk,
                                       clients ? clients : frame->clients};
    choice.clients_level_off = clients > 0 && !tuning->more_clients_help && !tuning->held;
    if (tuning->held || (tuning->still_rising && !choice.clients_level_off))
        return choice;
    choice.scaling = all_workers(job_setting_of(frame)) < all_workers(choice.pick) ? SCALING_RISING
                                                                                   : SCALING_FULL;
    return choice;
}

struct choice choice_of(const struct run *run, struct evidence *evidence, const struct frame *frame)
{
    const struct tuning *tuning = &run->steering.tuning;
    struct job_setting now = job_setting_of(frame);
    struct choice choice = {ledger_regime_at(&evidence->ledger, frame->elapsed_ns), .gain = NAN};
    const struct fit *fit = &evidence_curve(evidence, choice.regime, tuning->start)->fit;
    for (unsigned i = 0; i < evidence->ledger.published; i++) {
        const struct block *block = &evidence->ledger.blocks[i];
        if (same_regime(block->regime, choice.regime) && block->hindrance == HINDRANCE_NONE &&
            block->setting.clients == now.clients)
            choice.most_ever = (unsigned)max_u64(choice.most_ever, block->setting.workers);
    }
    if (fit->count > 0)
        choice.crowded = fit->settings[fit->count - 1].total;
    bool by_tuner = tuner_has_its_say(run, choice.regime);
    if (by_tuner && !(tuning->conclusive && turned_since_tuning(run)))
        return choice_of_tuner(run, choice);

    const struct knee *knee = evidence_knee(evidence, now, false, run->steering.max_workers);
    if (by_tuner && !(knee->pick > 0 && knee_odds(knee, tuning->recommended.workers).wrong > SURE))
        return choice_of_tuner(run, choice);
    choice.overrules_tuner = by_tuner;
    if (knee->pick > 0)
        read_knee(&choice, fit, knee, now.workers);

    const struct knee *clients =
        now.clients ? evidence_knee(evidence, now, true, frame->ranks) : NULL;
    if (clients && clients->pick > 0 && clients->count > 1) {
        struct choice by_clients = {choice.regime, true, .crowded = choice.crowded};
        read_knee(&by_clients, fit, clients, now.clients);
        choice = knee->pick > 0 ? choice : by_clients;
        choice.clients_level_off = by_clients.scaling == SCALING_FULL;
    }
    return choice;
}
