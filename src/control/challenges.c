#include "control/challenges.h"

#include <math.h>

#define SHORTEST_STEP 0.125
/* Gains in rate, for each doubling of the workers. */
#define WORTHWHILE 0.15
#define NEARLY_LINEAR 0.5
#define CLEAR_GAIN 0.7
#define UPSET 0.8 /* a change of rate, either way, that ends a rest */
#define REST_NS (1200 * NS_PER_MS)
#define LONGEST_REST 3.0 /* times that */
#define SURE_KNEE 0.15   /* the most odds of being wrong, for a knee that is worth moving to */
#define OFF_KNEE 0.7     /* the least odds that the present count is off it */

#define SLOW_UNIT_NS (50 * NS_PER_MS)
#define EARLY_BEATS 1.5 /* in which every new worker has finished something */
#define SLOW_CHALLENGE_NS (4.0 * NS_PER_S)

/* Keeps to a ladder of counts, so that each of them gathers more evidence. */
static unsigned stepped(const struct autopilot *pilot, enum direction direction)
{
    double workers = pilot->workers;
    double doublings = log2(workers) + (direction == UP ? 1 : -1) * pilot->steps[direction];
    double count = round(exp2(SHORTEST_STEP * round(doublings / SHORTEST_STEP)));
    return (unsigned)(direction == UP ? fmax(count, workers + 1) : fmin(count, workers - 1));
}

/* A challenge sees only a few blocks, and amid noise it can leave the count far out on a plateau,
 * or short of the top. The curve has all the blocks. Returns the count that it is sure of, which
 * may be the present one; or 0. */
static unsigned sure_count(const struct autopilot *pilot)
{
    struct evidence *evidence = pilot->evidence;
    struct job_setting setting = {pilot->workers, pilot->chunk, evidence->frame.clients};
    evidence_curve(evidence, evidence->ledger.regime, pilot->status->tuning.start);
    const struct knee *knee = evidence_knee(evidence, setting, false, pilot->limits.max_workers);
    if (knee->pick == 0 || knee->pick > min_u64(knee_most_tried(knee), pilot_most_workers(pilot)) ||
        knee_odds(knee, knee->pick).wrong > SURE_KNEE)
        return 0;
    return knee_odds(knee, pilot->workers).blurred >= OFF_KNEE ? knee->pick : pilot->workers;
}

/* The steps after a rest are mostly small, and now and then large enough to show through noise. */
static void rest(struct autopilot *pilot)
{
    static const double first_steps[] = {0.125, 0.25, 0.125, 0.5};
    /* A slow subtree upsets the rate too, but only a change in the storage moves the knee far. */
    if (pilot->upset_workers > 0 && fabs(log2((double)pilot->workers / pilot->upset_workers)) >= 1)
        pilot->status->tuning.start.after_ns = pilot->upset_ns;
    pilot->upset_workers = 0;
    unsigned sure = pilot->follows_limit ? 0 : sure_count(pilot);
    /* Amid noise the steps must be large, and so each costs more. */
    double longer =
        sure == pilot->workers ? fmin(fmax(2 * pilot->noise / NOISY, 1), LONGEST_REST) : 1;
    if (sure > 0 && sure != pilot->workers) {
        pilot_decide(pilot, sure, DECIDED_BY_THE_CURVE);
        pilot->rate = 0;
    } else if (pilot->follows_limit) {
        pilot_stay(pilot, DECIDED_SLOWDOWN_MOST);
    } else if (pilot->workers == pilot->limits.max_workers) {
        pilot_stay(pilot, pilot->short_of_threads ? DECIDED_THREADS : DECIDED_MAX_WORKERS);
    } else {
        pilot_stay(pilot, DECIDED_NEIGHBOURS_LOST);
    }
    pilot->rest_until_ns =
        pilot_now_ns(pilot) + min_u64(pilot_age_ns(pilot), (uint64_t)(longer * REST_NS));
    double step = first_steps[pilot->rests++ % COUNT_OF(first_steps)];
    pilot->steps[UP] = fmin(fmax(step, 6 * pilot->noise), LONGEST_STEP);
    pilot->steps[DOWN] =
        fmin(fmax(fmin(step, 2 * SHORTEST_STEP), 3 * pilot->noise), LONGEST_STEP / 2);
    pilot->wins = 0;
}

void challenge_climb_again(struct autopilot *pilot, double step)
{
    pilot->steps[UP] = step;
    pilot->direction = UP;
    pilot->wins = 1;
    pilot->rest_until_ns = 0;
}

void challenge_with(struct autopilot *pilot, unsigned workers)
{
    pilot->challenger = workers;
    pilot->phase = PHASE_CHALLENGE;
    pilot->before_challenge = period_until(&pilot->evidence->frame);
}

void challenge_begin(struct autopilot *pilot)
{
    if (pilot->workers >= pilot_most_workers(pilot))
        pilot->steps[UP] = 0;
    /* Don't try fewer workers where the slowdown limit has already cut the count to a few. */
    if (pilot->workers == 1 || (pilot->follows_limit && pilot->workers < FEW_WORKERS))
        pilot->steps[DOWN] = 0;
    if (pilot->steps[UP] == 0 && pilot->steps[DOWN] == 0) {
        rest(pilot);
        return;
    }
    /* A descent that is winning goes on, so that its steps can grow. */
    bool descending = pilot->direction == DOWN && pilot->wins > 0 && pilot->steps[DOWN] > 0;
    enum direction direction = pilot->steps[UP] >= pilot->steps[DOWN] && !descending ? UP : DOWN;
    if (direction != pilot->direction)
        pilot->wins = 0;
    pilot->direction = direction;
    challenge_with(pilot,
                   (unsigned)clamp_u64(stepped(pilot, direction), 1, pilot_most_workers(pilot)));
}

struct period challenge_so_far(const struct autopilot *pilot)
{
    struct period period = period_until(&pilot->evidence->frame);
    period_subtract(&period, &pilot->before_challenge);
    return period;
}

static double challenger_step(const struct autopilot *pilot)
{
    return log2((double)pilot->challenger / pilot->workers);
}

/* By how much the challenger beat a check of the present count, once workers are charged for. */
static double advantage(const struct autopilot *pilot, double rate)
{
    return log2(pilot->challenger_rate / rate) - WORTHWHILE * challenger_step(pilot);
}

static void adopt_challenger(struct autopilot *pilot, double rate)
{
    enum direction direction = pilot->direction;
    double step = fabs(challenger_step(pilot)), gain = pilot->challenger_rate / rate;
    bool wholly = direction == UP ? log2(gain) > NEARLY_LINEAR * step : gain > 0.97;
    /* A first win may lie next to a count that has lost, so it only halves the gap. */
    double next = pilot->wins++ == 0 ? step / 2 : wholly ? 3 * step : step;
    pilot->steps[direction] = fmin(fmax(next, SHORTEST_STEP), LONGEST_STEP);
    /* Where calls are slow, each step of the first climb takes most of a second. */
    if (direction == UP && wholly && step >= FIRST_STEP && pilot->challenger < HARMLESS_WORKERS &&
        pilot->evidence->stalls.unit_ns > SLOW_UNIT_NS)
        pilot->steps[UP] = FIRST_STEP;
    double back = fmin(step, LONGEST_STEP) / (gain > exp2(0.9 * step) ? 4 : 2);
    pilot->steps[!direction] = fmax(back, SHORTEST_STEP);
    pilot->rate = pilot->challenger_rate;
    pilot->follows_limit = pilot->challenger == pilot->allowed;
    struct decision *decision = pilot_decide(
        pilot, pilot->challenger, direction == UP ? DECIDED_MORE_PAID : DECIDED_FEWER_SUFFICE);
    /* A brief check can show more gain than the added workers could give. */
    decision->gain = direction == UP && gain > exp2(step) ? NAN : gain;
}

static void reject_challenger(struct autopilot *pilot)
{
    double step = fabs(challenger_step(pilot)) / 2;
    bool adjacent =
        pilot->challenger + 1 == pilot->workers || pilot->challenger == pilot->workers + 1;
    bool too_fine = step < fmax(0.75 * SHORTEST_STEP, 2 * pilot->noise);
    pilot->steps[pilot->direction] = adjacent || too_fine ? 0 : step;
    pilot->wins = 0;
}

/* In the first climb, a long step that gains nearly all that it could needs no more proof. */
static bool is_clear_win(const struct autopilot *pilot, double challenger_rate)
{
    double step = challenger_step(pilot);
    return pilot->rests == 0 && pilot->rate > 0 && step >= LONGEST_STEP / 2 &&
           log2(challenger_rate / pilot->rate) >= CLEAR_GAIN * step;
}

bool challenge_judge_in_stride(struct autopilot *pilot, bool starved)
{
    /* Workers that had nothing to do are not expected to have gained anything. */
    double step = starved ? LONGEST_STEP / 2 : fabs(challenger_step(pilot));
    double needed = pilot->direction == UP ? (NEARLY_LINEAR - WORTHWHILE) * step : step / 4;
    if (!is_clear_win(pilot, pilot->challenger_rate) &&
        (pilot->wins == 0 || advantage(pilot, pilot->rate) < needed))
        return false;
    adopt_challenger(pilot, pilot->rate);
    return true;
}

bool challenge_judge_against_both(struct autopilot *pilot, double after)
{
    double before = pilot->rate;
    double change = fabs(log2(after / before));
    /* A jump is a change in the tree, not noise. */
    pilot->noise += (fmin(change, 2 * pilot->noise + 0.05) - pilot->noise) / 4;
    /* Across a jump nothing was learnt. The first climb then goes on for a while, since a worker
     * too few costs far more than one too many. */
    if (change > UPSET && pilot->direction == UP && pilot->rests == 0 &&
        pilot->workers <= HARMLESS_WORKERS) {
        pilot->confirming = false;
        pilot_decide(pilot, pilot->challenger, DECIDED_UNEVEN_TREE);
        pilot->rate = 0;
        challenge_climb_again(pilot, LONGEST_STEP);
        return true;
    }
    /* Fewer workers get the benefit of the doubt, or noise would carry the count up a plateau. */
    bool lenient = pilot->direction == DOWN && change < SHORTEST_STEP;
    double margin = lenient ? 0 : pilot->noise / 2;
    if (advantage(pilot, lenient ? (before + after) / 2 : fmax(before, after)) > margin) {
        pilot->confirming =
            !pilot->confirming && pilot->direction == UP && fmax(change, pilot->noise) > NOISY;
        if (pilot->confirming)
            return false;
        adopt_challenger(pilot, (before + after) / 2);
        return true;
    }
    pilot->confirming = false;
    if (advantage(pilot, fmin(before, after)) < margin + fabs(challenger_step(pilot)) / 2)
        reject_challenger(pilot); /* otherwise the two checks disagree, and it tries again */
    return false;
}

bool challenge_notice_upset(struct autopilot *pilot, double rate)
{
    if (pilot->rate == 0 || rate == 0 || pilot->rests == 0)
        return false;
    double change = log2(rate / pilot->rate);
    if (fabs(change) < UPSET + 2 * pilot->noise)
        return false;
    if (pilot->upset_workers == 0) {
        pilot->upset_workers = pilot->workers;
        pilot->upset_ns = pilot_now_ns(pilot);
    }
    pilot->direction = change > 0 ? UP : DOWN;
    pilot->steps[pilot->direction] = fmin(fmax(-change, LONGEST_STEP), FIRST_STEP);
    pilot->steps[!pilot->direction] = LONGEST_STEP / 2;
    pilot->wins = pilot->direction == DOWN; /* a rise may be only a faster subtree */
    pilot->rest_until_ns = 0;
    return true;
}

/* Where units are slow, settling and a check take seconds. But new workers start from behind, so a
 * win that shows in all the work since the turn is a true one, unless that is a single burst. */
bool challenge_has_won_early(const struct autopilot *pilot, const struct period *since_turn)
{
    double beat_ns = stalls_beat_ns(&pilot->evidence->stalls);
    return pilot->phase == PHASE_CHALLENGE && beat_ns > SLOW_UNIT_NS &&
           !pilot->evidence->stalls.bursty &&
           (double)since_turn->duration_ns >= EARLY_BEATS * beat_ns &&
           is_clear_win(pilot, work_rate(since_turn, pilot->unit));
}

/* A check lasts some calls. If more workers only make those much longer, it would keep them for
 * tens of seconds to learn what the work done so far already shows. */
bool challenge_give_up_if_slow(struct autopilot *pilot)
{
    struct period period = challenge_so_far(pilot);
    if (pilot->phase != PHASE_CHALLENGE || pilot->direction != UP || pilot->rate == 0 ||
        (double)period.duration_ns <
            fmax(USUAL_BEATS * pilot->workers / pilot->rate, SLOW_CHALLENGE_NS) ||
        work_rate(&period, pilot->unit) > pilot->rate)
        return false;
    reject_challenger(pilot);
    return true;
}

void challenge_put_off(struct autopilot *pilot)
{
    pilot->rest_until_ns = pilot_now_ns(pilot) + min_u64(pilot_age_ns(pilot), REST_NS) / 4;
}
