#include "control/rivals.h"

#include <math.h>

#include "base/common.h"

#define RIVAL_STEP 1.5  /* from the pick to the rivals that every round has on either side */
#define NEAR_RIVAL 1.15 /* a count this near will do for those */
#define SAME_COUNT 1.03 /* one this near to a tried count is not worth a point of its own */

#define SHARPEN_S 16.0 /* until then it wants a close answer, and not only a safe one */
#define HURRY_S 30.0   /* from then on it takes a little more risk */
#define RISK 0.02
#define HURRIED_RISK 0.08
#define ERRATIC 0.22 /* noise in a block */
#define BLUR 0.2

enum {
    LEAST_DEGREES_OF_FREEDOM = 9,
    SURE_EFFORT = 3
};

void enlist(struct search *search, struct job_setting setting)
{
    struct search_round *round = &search->round;
    for (unsigned i = 0; i < round->size; i++)
        if (same_job_setting(round->settings[i], setting))
            return;
    round->settings[round->size++] = setting;
}

void enlist_count(struct search *search, double count)
{
    enlist(search, line_setting(search->line, (unsigned)fmin(fmax(round(count), 1), search->most)));
}

/* The curves may put the knee far beyond all that was tried, and a leap there could swamp a small
 * server. */
static double within_reach(const struct search *search, double count)
{
    unsigned tried = knee_most_tried(&search->knee);
    return fmin(count, tried > 0 ? fmin(2.0 * tried, search->most) : search->most);
}

/* Takes a count that has been tried if one is within `factor`, or if the fit is nearly full. */
static void enlist_near(struct search *search, double count, double factor)
{
    const struct knee *knee = &search->knee;
    count = within_reach(search, count);
    bool nearly_full = search->fit.count + MAX_ROUND >= MAX_FITTED_SETTINGS;
    double chosen = count, least = log(nearly_full ? fmax(factor, 1.2) : factor);
    for (unsigned i = 0; i < knee->count && knee->counts[i] <= search->most; i++) {
        double gap = fabs(log(knee->counts[i] / count));
        if (gap < least) {
            least = gap;
            chosen = knee->counts[i];
        }
    }
    enlist_count(search, chosen);
}

static unsigned faster_rival(const struct search *search)
{
    return knee_faster_count(&search->knee, &search->fit, search->pick, search->most);
}

/* The curves are only a model, so the pick itself must have been measured, and beside it a count
 * well above it if there can be one. */
static bool stands_against_rivals(const struct search *search, double age_s)
{
    const struct fit *fit = &search->fit;
    const struct knee *knee = &search->knee;
    if (fit_find(fit, line_setting(search->line, knee->pick)) < 0 || faster_rival(search))
        return false;
    if (search->most == 1)
        return true;
    bool saw_past = false;
    for (unsigned i = 0; i < knee->count; i++)
        saw_past |= fit->settings[knee->settings[i]].blocks > 1 &&
                    knee->counts[i] >= fmin(WELL_ABOVE * knee->pick, search->most);
    /* Credit that comes and goes makes noise that is neither even nor independent of the count. */
    bool erratic = search->scope.start.sagged && fit->solution.noise > ERRATIC;
    struct knee_odds odds = knee_odds(knee, knee->pick);
    return saw_past && !erratic && fit->solution.degrees_of_freedom >= LEAST_DEGREES_OF_FREEDOM &&
           odds.wrong <= (age_s < HURRY_S ? RISK : HURRIED_RISK) &&
           (odds.blurred <= BLUR || age_s >= SHARPEN_S);
}

bool rivals_are_beaten(struct search *search, double age_s)
{
    for (unsigned effort = 1; effort <= SURE_EFFORT; effort *= SURE_EFFORT) {
        knee_find(&search->knee, &search->fit, search->line, search->most, effort);
        search->pick = search->knee.pick ? search->knee.pick : search->pick;
        if (!stands_against_rivals(search, age_s))
            return false;
    }
    return true;
}

/* While even the fewest workers tried do about as well as any, the knee may lie far below. */
static double low_rival(const struct search *search)
{
    const struct knee *knee = &search->knee;
    double usual = search->pick / RIVAL_STEP;
    if (fit_compare(&search->fit, knee->settings[knee->count / 2], knee->settings[0]).value >
        RIVAL_STEP)
        return usual;
    return fmin(usual, knee->counts[0] / 2.0);
}

void enlist_rivals(struct search *search)
{
    const struct knee *knee = &search->knee;
    unsigned pick = search->pick;
    if (knee->pick == 0) {
        pick = (unsigned)within_reach(search, pick);
        enlist_count(search, pick);
        enlist_count(search, pick / 4.0);
        enlist_count(search, pick / 2.0);
        enlist_count(search, pick * RIVAL_STEP);
    } else {
        if (knee_odds(knee, pick).wrong < 0.1)
            enlist_count(search, within_reach(search, pick));
        else
            enlist_near(search, pick, SAME_COUNT);
        enlist_near(search, low_rival(search), NEAR_RIVAL);
        enlist_rival_above(search);
        unsigned faster = faster_rival(search);
        enlist_near(search, faster ? faster : knee->rival, SAME_COUNT);
    }
    if (search->round.size < 3)
        enlist_count(search, pick > 2 ? within_reach(search, pick / 2.0) : pick + 2);
}

void enlist_rival_above(struct search *search)
{
    enlist_near(search, search->pick * RIVAL_STEP, NEAR_RIVAL);
}
