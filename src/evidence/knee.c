#include "evidence/knee.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "base/random.h"
#include "base/statistics.h"

#define GOOD_ENOUGH 0.95 /* of the best rate */
#define NEARLY_BEST 0.98
/* A little inside the 90% and the 1.5 times at which an answer is wrong. */
#define TOO_SLOW 0.91
#define TOO_MANY 1.5
#define BLURRED_SLOW 0.935
#define BLURRED_MANY 1.15
#define CLEARLY_FASTER (1 / 0.9)
#define STILL_RISING 0.3 /* gain in rate for gain in workers */

/* How far a speed may be off any curve: at the knee, and more by the square of the doublings. */
#define NEAR_SLACK 0.01
#define FAR_SLACK 0.01
#define CHUNK_SLACK 0.02 /* what a chunk may do to all the speeds with it */
/* The curves start anywhere, and are cooled by degrees so that they do not all settle on the first
 * shape that fits roughly. */
#define COOLING 10.0 /* how far the median curve is behind the best, in temperatures */
#define LOST 16.0    /* a curve that is this much further off than the best starts anew */

/* The ranges of the traits. The last three are times the knee. */
#define LARGEST_KNEE (2.0 * MAX_WORKERS)
#define LEAST_SLOPE 0.1
#define MOST_CROWDING 8.0
#define MOST_FALL 6.0

enum trait {
    TRAIT_KNEE,
    TRAIT_CROWDING,
    TRAIT_ROUNDING,
    TRAIT_PLATEAU,
    TRAIT_FALL,
    TRAITS
};

enum {
    MOVES = 5, /* of each curve, in a pass */
    PASSES = 24
};

/* The measured speeds along the line, and the curves that are being moved towards them. */
struct sampler {
    uint64_t random;
    unsigned count;
    double workers[MAX_FITTED_SETTINGS], speeds[MAX_FITTED_SETTINGS];
    struct pair_table precision;
    double near_knee;   /* the fewest workers that were about as fast as any */
    double temperature; /* divides every distance; it ends at 1, or higher if no curve fits */
    double traits[KNEE_CURVES][TRAITS]; /* each from 0 to 1 */
};

static double draw(struct sampler *sampler)
{
    return (double)(random_next(&sampler->random) >> 11) / 0x1p53;
}

/* Half of all curves lack a trait. In the others it is spread evenly in proportion. */
static double optional(double trait, double least, double most)
{
    return trait < 0.5 ? 0 : least * exp((2 * trait - 1) * log(most / least));
}

static double unlimited_rate(const struct scaling_curve *curve, double workers)
{
    return workers / (1 + curve->crowding * (workers - 1));
}

static struct scaling_curve curve_from(const double *traits)
{
    struct scaling_curve curve = {.knee = exp(traits[TRAIT_KNEE] * log(LARGEST_KNEE))};
    curve.crowding =
        fmin(optional(traits[TRAIT_CROWDING], LEAST_SLOPE, MOST_CROWDING) / curve.knee, 1);
    curve.ceiling = unlimited_rate(&curve, curve.knee);
    curve.sharpness = 1 - optional(traits[TRAIT_ROUNDING], 0.001, 0.3);
    curve.fall_from = curve.knee * (1 + optional(traits[TRAIT_PLATEAU], 0.05, 4));
    curve.fall = optional(traits[TRAIT_FALL], LEAST_SLOPE, MOST_FALL) / curve.knee;
    return curve;
}

/* The lesser of the unlimited rate and the ceiling, with the corner rounded off by a hyperbola. */
static double rate_at(const struct scaling_curve *curve, double workers)
{
    double unlimited = unlimited_rate(curve, workers);
    double sum = unlimited + curve->ceiling, product = unlimited * curve->ceiling;
    double gap = sqrt(fabs(sum * sum - 4 * curve->sharpness * product));
    double surplus = workers > curve->fall_from ? workers - curve->fall_from : 0;
    return 2 * product / ((sum + gap) * (1 + curve->fall * surplus));
}

/* ---- Sampling ---- */

static double distance(const struct sampler *sampler, const double *traits)
{
    struct scaling_curve curve = curve_from(traits);
    double speeds[MAX_FITTED_SETTINGS];
    for (unsigned i = 0; i < sampler->count; i++)
        speeds[i] = logf((float)rate_at(&curve, sampler->workers[i]));
    return speeds_distance(&sampler->precision, speeds, sampler->speeds, sampler->count);
}

/* Steps come in all sizes, since the curves may be spread over everything or over 1%. */
static double random_step(struct sampler *sampler, double least)
{
    return (2 * draw(sampler) - 1) * exp(draw(sampler) * log(least));
}

/* The traits hang together, so some moves change several: along the difference between two other
 * curves (differential evolution), or the knee while the slopes on either side of it stay. */
static void propose(struct sampler *sampler, double *traits)
{
    unsigned kind = random_below(&sampler->random, TRAITS + 3);
    if (kind >= TRAITS) {
        const double *a = sampler->traits[random_below(&sampler->random, KNEE_CURVES)];
        const double *b = sampler->traits[random_below(&sampler->random, KNEE_CURVES)];
        double scale = random_step(sampler, 0.2);
        for (unsigned i = 0; i < TRAITS; i++)
            traits[i] += scale * (a[i] - b[i]);
        return;
    }
    if (kind != TRAIT_KNEE)
        traits[kind] += random_step(sampler, 0.05);
    if (kind != TRAIT_KNEE && random_below(&sampler->random, 2))
        return;
    double step = random_step(sampler, 0.002);
    traits[TRAIT_KNEE] += step;
    traits[TRAIT_CROWDING] += step * log(LARGEST_KNEE) / (2 * log(MOST_CROWDING / LEAST_SLOPE));
    traits[TRAIT_FALL] += step * log(LARGEST_KNEE) / (2 * log(MOST_FALL / LEAST_SLOPE));
}

static void move(struct sampler *sampler, double *traits, double *off)
{
    double tried[TRAITS];
    memcpy(tried, traits, sizeof tried);
    propose(sampler, tried);
    for (unsigned i = 0; i < TRAITS; i++)
        if (tried[i] < 0 || tried[i] > 1)
            return;
    double tried_off = distance(sampler, tried);
    if (tried_off - *off < -2 * sampler->temperature * log(1 - draw(sampler))) {
        memcpy(traits, tried, sizeof tried);
        *off = tried_off;
    }
}

static void sample(struct sampler *sampler, unsigned passes)
{
    double offs[KNEE_CURVES];
    for (unsigned i = 0; i < KNEE_CURVES; i++) {
        for (unsigned j = 0; j < TRAITS; j++)
            sampler->traits[i][j] = draw(sampler);
        double near = log(sampler->near_knee) + (2 * draw(sampler) - 1) * log(2);
        if (i % 4 > 0)
            sampler->traits[i][TRAIT_KNEE] = fmin(fmax(near / log(LARGEST_KNEE), 0), 1);
        offs[i] = distance(sampler, sampler->traits[i]);
    }
    for (unsigned pass = 0; pass < passes; pass++) {
        double sorted[KNEE_CURVES];
        memcpy(sorted, offs, sizeof sorted);
        double middle = median_of(sorted, KNEE_CURVES), nearest = sorted[0];
        double misfit = fmax(nearest / sampler->count, 1);
        sampler->temperature = fmax(misfit, (middle - nearest) / COOLING);
        for (unsigned i = 0; i < KNEE_CURVES; i++) {
            while (offs[i] > nearest + LOST * sampler->temperature) {
                unsigned other = random_below(&sampler->random, KNEE_CURVES);
                memmove(sampler->traits[i], sampler->traits[other], sizeof sampler->traits[i]);
                offs[i] = offs[other];
            }
            for (unsigned moves = 0; moves < MOVES; moves++)
                move(sampler, sampler->traits[i], &offs[i]);
        }
    }
}

/* Workers that had nothing to do gained nothing, so a count stands at those that had. */
static void take_speeds(struct sampler *sampler, const struct fit *fit, const struct knee *knee)
{
    const double *speeds = fit->solution.speeds;
    double fastest = -INFINITY;
    sampler->count = knee->count;
    for (unsigned i = 0; i < knee->count; i++) {
        const struct walktop_attribution *time =
            &fit->settings[knee->settings[i]].total.sum.attribution;
        sampler->workers[i] = knee->counts[i] * (1 - ratio(time->starved_ns, time->wall_ns + 1));
        sampler->speeds[i] = speeds[knee->settings[i]];
        fastest = fmax(fastest, sampler->speeds[i]);
    }
    for (unsigned i = knee->count; i-- > 0;)
        sampler->near_knee =
            sampler->speeds[i] > fastest + log(TOO_SLOW) ? sampler->workers[i] : sampler->near_knee;
    for (unsigned i = 0; i < knee->count; i++) {
        double slack =
            NEAR_SLACK + FAR_SLACK * pow(log2(sampler->workers[i] / sampler->near_knee), 2);
        for (unsigned j = 0; j < knee->count; j++) {
            unsigned a = knee->settings[i], b = knee->settings[j];
            bool same_chunk = fit->settings[a].setting.chunk == fit->settings[b].setting.chunk;
            sampler->precision.at[i][j] =
                fit->solution.covariance.at[a][b] + same_chunk * CHUNK_SLACK * CHUNK_SLACK;
        }
        if (fit->settings[knee->settings[i]].blocks == 1)
            slack = hypot(slack, LONE_ERROR);
        sampler->precision.at[i][i] += slack * slack;
    }
    pair_table_invert(&sampler->precision, knee->count);
}

/* ---- Reading the curves ---- */

/* Every curve rises to one top, and from there on does not rise again. */
static unsigned best_count(const struct scaling_curve *curve, unsigned most)
{
    unsigned low = 1, high = most;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (rate_at(curve, middle + 1) > rate_at(curve, middle) * (1 + 1e-6))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The count furthest from `inside`, towards `end`, that still gives that rate. */
static unsigned last_with(const struct scaling_curve *curve, double rate, unsigned inside,
                          unsigned end)
{
    if (rate_at(curve, end) >= rate)
        return end;
    for (unsigned middle; middle = (inside + end) / 2, middle != inside && middle != end;)
        *(rate_at(curve, middle) >= rate ? &inside : &end) = middle;
    return inside;
}

static struct worker_range counts_within(const struct scaling_curve *curve, double share,
                                         unsigned best, unsigned most)
{
    double rate = share * rate_at(curve, best);
    return (struct worker_range){last_with(curve, rate, best, 1),
                                 last_with(curve, rate, best, most)};
}

static struct judged_curve judge(const struct scaling_curve *curve, unsigned most)
{
    unsigned best = best_count(curve, most);
    struct judged_curve judged = {.curve = *curve};
    judged.good = counts_within(curve, GOOD_ENOUGH, best, most);
    judged.needed = judged.good.low;
    judged.nearly_best = counts_within(curve, NEARLY_BEST, best, most).low;
    judged.safe = counts_within(curve, TOO_SLOW, best, most);
    judged.safe.high = (unsigned)fmin(judged.safe.high, TOO_MANY * judged.needed);
    judged.sharp = counts_within(curve, BLURRED_SLOW, best, most);
    judged.sharp.high = (unsigned)fmin(judged.sharp.high, BLURRED_MANY * judged.needed + 1);
    return judged;
}

static bool holds(struct worker_range range, unsigned workers)
{
    return range.low <= workers && workers <= range.high;
}

/* Being wrong weighs most. Short of that, a worker too few is worse than one too many. */
static double regret(const struct judged_curve *judged, unsigned workers)
{
    double over = (double)workers / judged->needed;
    return (holds(judged->safe, workers) ? 0 : 1) +
           fmin(over > 1 ? over - 1 : 2 * (1 / over - 1), 1);
}

static unsigned choose_pick(const struct judged_curve *judged, unsigned most)
{
    unsigned fewest = most, largest = 1, pick = 1;
    for (unsigned i = 0; i < KNEE_CURVES; i++) {
        fewest = (unsigned)min_u64(fewest, judged[i].needed);
        largest = (unsigned)max_u64(largest, judged[i].needed);
    }
    double least = INFINITY;
    for (unsigned workers = fewest; workers <= largest; workers += 1 + workers / 128) {
        double sum = 0;
        for (unsigned i = 0; i < KNEE_CURVES; i++)
            sum += regret(&judged[i], workers);
        if (sum < least) {
            least = sum;
            pick = workers;
        }
    }
    return pick;
}

/* The count that would show the pick up, in the worst for it of a few curves. */
static unsigned choose_rival(const struct knee *knee)
{
    const struct judged_curve *worst = knee->curves;
    for (const struct judged_curve *each = worst; each < knee->curves + KNEE_CURVES / 4; each++)
        if (regret(each, knee->pick) > regret(worst, knee->pick))
            worst = each;
    return knee->pick > worst->needed ? worst->needed : worst->nearly_best;
}

/* The largest count that three curves in four have within 5% of the best. */
static unsigned largest_as_good(const struct knee *knee)
{
    unsigned largest = knee->pick;
    for (unsigned i = 0; i < KNEE_CURVES; i++) {
        unsigned workers = knee->curves[i].good.high, agreeing = 0;
        for (unsigned j = 0; j < KNEE_CURVES; j++)
            agreeing += knee->curves[j].good.high >= workers;
        if (agreeing > 0.75 * KNEE_CURVES && workers > largest)
            largest = workers;
    }
    return largest;
}

void knee_list_counts(struct knee *knee, const struct fit *fit, struct line line)
{
    knee->line = line;
    knee->count = knee->pick = 0;
    for (unsigned i = 0; i < fit->count; i++) {
        knee->settings[knee->count] = i;
        knee->counts[knee->count] = line_count(line, fit->settings[i].setting);
        knee->count += knee->counts[knee->count] > 0;
    }
}

void knee_find(struct knee *knee, const struct fit *fit, struct line line, unsigned most,
               unsigned effort)
{
    knee_list_counts(knee, fit, line);
    if (knee->count == 0 || (knee->counts[0] == knee_most_tried(knee) && most > 1))
        return;
    struct sampler sampler = {
        .random = random_mix(fit->blocks.at[fit->blocks.count - 1].end_ns + effort)};
    take_speeds(&sampler, fit, knee);
    sample(&sampler, effort * PASSES);

    unsigned rising = 0;
    for (unsigned i = 0; i < KNEE_CURVES; i++) {
        struct scaling_curve curve = curve_from(sampler.traits[i]);
        knee->curves[i] = judge(&curve, most);
        rising += most == 1 ||
                  rate_at(&curve, most) > rate_at(&curve, most / 1.1) * (1 + 0.1 * STILL_RISING);
    }
    knee->still_rising = rising > 0.8 * KNEE_CURVES;
    knee->pick = knee->still_rising ? most : choose_pick(knee->curves, most);
    knee->rival = choose_rival(knee);
    knee->as_good = largest_as_good(knee);
}

struct knee_odds knee_odds(const struct knee *knee, unsigned count)
{
    struct knee_odds odds = {0};
    for (const struct judged_curve *each = knee->curves; each < knee->curves + KNEE_CURVES;
         each++) {
        odds.wrong += !holds(each->safe, count) * (1.0 / KNEE_CURVES);
        odds.blurred += !holds(each->sharp, count) * (1.0 / KNEE_CURVES);
        odds.too_few += (count < each->safe.low) * (1.0 / KNEE_CURVES);
    }
    return odds;
}

struct worker_range knee_likely_range(const struct knee *knee)
{
    double needed[KNEE_CURVES];
    for (unsigned i = 0; i < KNEE_CURVES; i++)
        needed[i] = knee->curves[i].needed;
    median_of(needed, KNEE_CURVES); /* which sorts them */
    return (struct worker_range){(unsigned)needed[1], (unsigned)needed[KNEE_CURVES - 2]};
}

double knee_gain(const struct knee *knee, unsigned from, unsigned to)
{
    double gains[KNEE_CURVES];
    for (unsigned i = 0; i < KNEE_CURVES; i++)
        gains[i] = rate_at(&knee->curves[i].curve, to) / rate_at(&knee->curves[i].curve, from);
    return median_of(gains, KNEE_CURVES);
}

unsigned knee_faster_count(const struct knee *knee, const struct fit *fit, unsigned count,
                           unsigned most)
{
    int base = fit_find(fit, line_setting(knee->line, count));
    for (unsigned i = 0; base >= 0 && i < knee->count && knee->counts[i] <= most; i++)
        if (fit->settings[knee->settings[i]].blocks > 1 &&
            fit_compare(fit, knee->settings[i], (unsigned)base).low > CLEARLY_FASTER)
            return knee->counts[i];
    return 0;
}
