#include "control/autopilot.h"

#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "evidence/bottleneck.h"

/* Steps and changes of rate are in doublings. */
#define FIRST_STEP 2.0
#define LONGEST_STEP 1.0
#define SHORTEST_STEP 0.125
#define WORTHWHILE 0.15 /* gain in rate for each doubling of the workers */
#define NEARLY_LINEAR 0.5
#define CLEAR_GAIN 0.7
#define UPSET 0.8  /* a change of rate, either way, that ends a rest */
#define NOISY 0.06 /* between like checks, from which more workers must win twice */
#define REST_NS (1200 * NS_PER_MS)
#define LONGEST_REST 3.0 /* times that */
#define SURE_KNEE 0.15   /* the most odds of being wrong, for a knee that is worth moving to */
#define OFF_KNEE 0.7     /* the least odds that the present count is off it */

/* A check lasts some beats, more amid noise, but no longer than LONG_CHECK_NS if a few fit. */
#define STRIDING_BEATS 3.0
#define USUAL_BEATS 8.0
#define EARLY_BEATS 1.5
#define NOISY_UNITS 80.0 /* by all workers */
#define SHORTEST_CHECK_NS (4 * NS_PER_MS)
#define USUAL_CHECK_NS (100 * NS_PER_MS)
#define LONG_CHECK_NS (400.0 * NS_PER_MS)
#define SLOW_CHALLENGE_NS (4.0 * NS_PER_S)
#define STALL_WATCH_NS (50 * NS_PER_MS) /* between frames, so that a stall shows */

#define BLOCKED_SHARE 0.15
#define OPENING_NS NS_PER_S
#define QUICK_UNIT_NS (200 * NS_PER_US)
#define SLOW_UNIT_NS (50 * NS_PER_MS)
#define SLOW_CALL_NS (250 * NS_PER_MS)

enum {
    MOST_OPENING_WORKERS_PER_CPU = 8,
    /* Workers that any file server can take, so that they may be started on no evidence. */
    HARMLESS_WORKERS = 16,
    SMALL_START = 2,
    FEW_WORKERS = 12
};

static uint64_t now_ns(const struct autopilot *pilot)
{
    return pilot->evidence->frame.elapsed_ns;
}

static uint64_t age_ns(const struct autopilot *pilot)
{
    return now_ns(pilot) - pilot->start_ns;
}

static struct decision *decide(struct autopilot *pilot, unsigned workers, enum decision_reason code)
{
    struct steering_status *status = pilot->status;
    if (status->decision_count == MAX_DECISIONS)
        memmove(status->decisions, status->decisions + 1,
                --status->decision_count * sizeof *status->decisions);
    struct decision *decision = &status->decisions[status->decision_count++];
    *decision = (struct decision){now_ns(pilot), pilot->workers, workers, "", code, NAN};
    status->decisions_made++;
    pilot->workers = workers;
    return decision;
}

/* Notes why it stays, unless that was its last reason too. */
static void stay(struct autopilot *pilot, enum decision_reason code)
{
    const struct steering_status *status = pilot->status;
    if (status->decision_count == 0 || status->decisions[status->decision_count - 1].code != code)
        decide(pilot, pilot->workers, code);
}

static unsigned most_workers(const struct autopilot *pilot)
{
    return (unsigned)min_u64(pilot->limits.max_workers, pilot->allowed);
}

static unsigned asked_workers(const struct autopilot *pilot)
{
    return pilot->phase == PHASE_CHALLENGE ? pilot->challenger : pilot->workers;
}

static double rate_in(const struct autopilot *pilot, const struct period *period)
{
    return fmax(work_in(&period->sum, pilot->unit), 0) / (double)period->duration_ns;
}

/* ---- Challenges ---- */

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
    if (knee->pick == 0 || knee->pick > min_u64(knee_most_tried(knee), most_workers(pilot)) ||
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
        decide(pilot, sure, DECIDED_BY_THE_CURVE);
        pilot->rate = 0;
    } else if (pilot->follows_limit) {
        stay(pilot, DECIDED_SLOWDOWN_MOST);
    } else if (pilot->workers == pilot->limits.max_workers) {
        stay(pilot, pilot->short_of_threads ? DECIDED_THREADS : DECIDED_MAX_WORKERS);
    } else {
        stay(pilot, DECIDED_NEIGHBOURS_LOST);
    }
    pilot->rest_until_ns = now_ns(pilot) + min_u64(age_ns(pilot), (uint64_t)(longer * REST_NS));
    double step = first_steps[pilot->rests++ % COUNT_OF(first_steps)];
    pilot->steps[UP] = fmin(fmax(step, 6 * pilot->noise), LONGEST_STEP);
    pilot->steps[DOWN] =
        fmin(fmax(fmin(step, 2 * SHORTEST_STEP), 3 * pilot->noise), LONGEST_STEP / 2);
    pilot->wins = 0;
}

static void climb_again(struct autopilot *pilot, double step)
{
    pilot->steps[UP] = step;
    pilot->direction = UP;
    pilot->wins = 1;
    pilot->rest_until_ns = 0;
}

static void challenge_with(struct autopilot *pilot, unsigned workers)
{
    pilot->challenger = workers;
    pilot->phase = PHASE_CHALLENGE;
    pilot->before_challenge = period_until(&pilot->evidence->frame);
}

static void begin_challenge(struct autopilot *pilot)
{
    if (pilot->workers >= most_workers(pilot))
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
    challenge_with(pilot, (unsigned)clamp_u64(stepped(pilot, direction), 1, most_workers(pilot)));
}

static struct period challenge_so_far(const struct autopilot *pilot)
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
    struct decision *decision = decide(pilot, pilot->challenger,
                                       direction == UP ? DECIDED_MORE_PAID : DECIDED_FEWER_SUFFICE);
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
    return pilot->rests == 0 && step >= LONGEST_STEP / 2 &&
           log2(challenger_rate / pilot->rate) >= CLEAR_GAIN * step;
}

/* Returns whether the challenger has been adopted, so that no second check is needed. */
static bool judge_in_stride(struct autopilot *pilot, bool starved)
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

static bool judge_against_both(struct autopilot *pilot, double after)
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
        decide(pilot, pilot->challenger, DECIDED_UNEVEN_TREE);
        pilot->rate = 0;
        climb_again(pilot, LONGEST_STEP);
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

/* The storage has changed, so what was learnt about it no longer holds. */
static bool notice_upset(struct autopilot *pilot, double rate)
{
    if (pilot->rate == 0 || rate == 0 || pilot->rests == 0)
        return false;
    double change = log2(rate / pilot->rate);
    if (fabs(change) < UPSET + 2 * pilot->noise)
        return false;
    if (pilot->upset_workers == 0) {
        pilot->upset_workers = pilot->workers;
        pilot->upset_ns = now_ns(pilot);
    }
    pilot->direction = change > 0 ? UP : DOWN;
    pilot->steps[pilot->direction] = fmin(fmax(-change, LONGEST_STEP), FIRST_STEP);
    pilot->steps[!pilot->direction] = LONGEST_STEP / 2;
    pilot->wins = pilot->direction == DOWN; /* a rise may be only a faster subtree */
    pilot->rest_until_ns = 0;
    return true;
}

/* ---- Where no challenge is needed ---- */

/* Acts on where the workers' time went. Returns false if only a challenge can tell what to do. */
static bool steer_by_bottleneck(struct autopilot *pilot, const struct period *period)
{
    double cpus = pilot->limits.cpus * frame_clients(&pilot->evidence->frame);
    enum bottleneck bottleneck = period_bottleneck(period, cpus, BOTTLENECK_UNKNOWN);
    unsigned for_cpus =
        (unsigned)min_u64(workers_for_cpus(pilot->limits.cpus), most_workers(pilot));
    bool blocked = period_blocked_share(period) > BLOCKED_SHARE;
    bool sure = period->duration_ns >= USUAL_CHECK_NS / 2;

    if (bottleneck == BOTTLENECK_CPU || bottleneck == BOTTLENECK_SCHEDULER) {
        if (!blocked && sure && !pilot->limits.chunk_given && pilot->chunk == 1)
            pilot->chunk = DEFAULT_CHUNK;
        if (!blocked && sure && pilot->workers > for_cpus) {
            decide(pilot, for_cpus, DECIDED_NOTHING_BLOCKS);
            climb_again(pilot, FIRST_STEP);
        } else if (sure) {
            stay(pilot, DECIDED_FULL_CPUS);
        }
    } else if (bottleneck == BOTTLENECK_HELD) {
        if (sure)
            stay(pilot, DECIDED_MAX_RATE);
    } else if (bottleneck == BOTTLENECK_SEND || bottleneck == BOTTLENECK_LOCK_WAIT ||
               hindrance_in(period) == HINDRANCE_STARVED) {
        if (sure)
            stay(pilot, DECIDED_HINDERED);
    } else if (bottleneck == BOTTLENECK_COMPUTING && pilot->workers < for_cpus && !blocked) {
        decide(pilot, for_cpus, DECIDED_SPARE_CPUS);
    } else if (blocked && bottleneck != BOTTLENECK_UNKNOWN && period_made_progress(period)) {
        return false;
    }
    return true;
}

/* A cold walk of a local disk can be over in a second, and over its first brief checks the rate
 * follows the tree more than the count. So at first it runs twice the workers that would just fill
 * the CPUs. Returns false where the rate can be trusted instead. */
static bool open_on_quick_storage(struct autopilot *pilot, const struct period *period)
{
    uint64_t cpu_ns = max_u64(period->sum.cpu_ns, 1), busy_ns = cpu_ns + period_storage_ns(period);
    if (age_ns(pilot) >= OPENING_NS || busy_ns >= QUICK_UNIT_NS * period->sum.entries)
        return false;
    double per_cpu = fmin(2 * ratio(busy_ns, cpu_ns), MOST_OPENING_WORKERS_PER_CPU);
    unsigned workers = (unsigned)min_u64(
        (uint64_t)ceil(per_cpu) * workers_for_cpus(pilot->limits.cpus), most_workers(pilot));
    if (pilot->limited)
        workers =
            (unsigned)min_u64(workers, HARMLESS_WORKERS / frame_clients(&pilot->evidence->frame));
    if (workers > pilot->workers)
        decide(pilot, workers, DECIDED_QUICK_STORAGE);
    return true;
}

/* Where calls are slow, a claim of several things keeps them from workers that have none, and
 * saves nothing that matters. */
static void shrink_chunk(struct autopilot *pilot, const struct period *period)
{
    if (pilot->limits.chunk_given || pilot->chunk <= 1 ||
        hindrance_in(period) != HINDRANCE_STARVED ||
        !(period_blocked_share(period) > 1 - BLOCKED_SHARE) ||
        pilot->evidence->stalls.unit_ns < 5 * QUICK_UNIT_NS)
        return;
    pilot->chunk = 1;
    decide(pilot, pilot->workers, DECIDED_SMALLER_CHUNK);
}

static void finish_check(struct autopilot *pilot, const struct period *period)
{
    double rate = rate_in(pilot, period);
    pilot->last_check = *period;
    bool challenged = pilot->phase == PHASE_CHALLENGE, checked = pilot->phase == PHASE_AFTER;
    bool starved = hindrance_in(period) == HINDRANCE_STARVED;
    pilot->phase = PHASE_BEFORE;
    shrink_chunk(pilot, period);
    if (challenged) {
        pilot->challenger_rate = rate;
        if (!judge_in_stride(pilot, starved)) {
            if (rate > 0 && !starved)
                pilot->phase = PHASE_AFTER;
            else /* the same count gets another try once there may be more work */
                pilot->rest_until_ns = now_ns(pilot) + min_u64(age_ns(pilot), REST_NS) / 4;
            return;
        }
    } else if (!notice_upset(pilot, rate) && checked && rate > 0 && !starved &&
               judge_against_both(pilot, rate)) {
        return;
    }

    bool steered = steer_by_bottleneck(pilot, period) || open_on_quick_storage(pilot, period);
    pilot->rate = steered ? 0 : rate;
    pilot->follows_limit &= !steered;
    if (!steered && now_ns(pilot) >= pilot->rest_until_ns)
        begin_challenge(pilot);
}

/* ---- Rules that overrule a challenge. Each returns whether it has. ---- */

/* It gives way to the slowdown limit at once, and grows with it between challenges. */
static bool follow_limit(struct autopilot *pilot, bool paced)
{
    unsigned most = most_workers(pilot), asked = asked_workers(pilot);
    bool grows = pilot->follows_limit && most > pilot->workers && pilot->phase == PHASE_BEFORE;
    bool ample = pilot->allowed > max_u64(FEW_WORKERS, pilot->workers + pilot->workers / 4) ||
                 pilot->allowed == MAX_WORKERS;
    if (pilot->allowed < pilot->workers) {
        decide(pilot, most, DECIDED_SLOWDOWN_CUT);
        pilot->follows_limit = true;
    } else if (pilot->follows_limit && ample) {
        /* So many may reach past the knee, so they are tried rather than taken. */
        pilot->follows_limit = false;
        climb_again(pilot, LONGEST_STEP);
        return true;
    } else if (grows && !paced) {
        decide(pilot, most, DECIDED_SLOWDOWN_GROWTH);
    } else if (asked <= pilot->allowed) {
        return false;
    } else if (pilot->allowed >= pilot->workers + FEW_WORKERS) {
        /* Only the challenger is too large, and a smaller one is still worth trying. */
        challenge_with(pilot, pilot->allowed);
        return false;
    }
    pilot->wins = 0;
    return true;
}

/* A worker for each CPU of a large machine may be more than a file server can take, and would hide
 * its idle response time. So a walk that turns out to be under a slowdown limit climbs from a few.
 */
static bool start_small(struct autopilot *pilot, const struct frame *frame)
{
    if (pilot->limited || frame->limits.max_slowdown == 0)
        return false;
    pilot->limited = true;
    unsigned workers = frame_clients(frame) > 1 ? 1 : SMALL_START;
    if (frame->elapsed_ns >= OPENING_NS || workers_for_cpus(pilot->limits.cpus) <= workers ||
        pilot->workers <= workers)
        return false;
    decide(pilot, workers, DECIDED_SLOWDOWN_START);
    climb_again(pilot, FIRST_STEP);
    return true;
}

/* A cgroup's limit lets reads through in bursts, within which more workers always seem faster. So
 * while the limit is used up, the count comes from how many are busy on average. */
static bool follow_cgroup(struct autopilot *pilot, const struct frame *frame)
{
    const struct throttling *throttling = &pilot->evidence->throttling;
    if (!throttling->used_up)
        return false;
    double busy = throttling->busy_workers / frame_clients(frame);
    unsigned enough = (unsigned)fmin(fmax(ceil(2 * busy), 1), most_workers(pilot));
    if (enough != pilot->workers)
        decide(pilot, enough, DECIDED_CGROUP);
    stay(pilot, DECIDED_CGROUP);
    return true;
}

/* Calls that take this long, or never return, must not keep the rest of the work waiting for the
 * seconds that a comparison would take. */
static bool relieve_slow_calls(struct autopilot *pilot, const struct frame *frame)
{
    const struct stalls *stalls = &pilot->evidence->stalls;
    unsigned workers = (unsigned)min_u64(4 * (uint64_t)pilot->workers,
                                         min_u64(HARMLESS_WORKERS, most_workers(pilot)));
    /* Once it has compared counts, a silence is more likely a stall. */
    uint64_t slow_ns = pilot->rests == 0 ? SLOW_CALL_NS : 4 * SLOW_CALL_NS;
    if (stalls->silence.duration_ns < max_u64(slow_ns, 2 * stalls->longest_ns) ||
        (pilot->rests > 0 && !stalls_silence_is_long(stalls)) || frame->queued == 0 ||
        frame->elapsed_ns < pilot->relieved_ns + slow_ns || workers <= pilot->workers ||
        frame->limits.pace > 0)
        return false;
    pilot->relieved_ns = frame->elapsed_ns;
    decide(pilot, workers, DECIDED_SLOW_CALLS);
    return true;
}

/* A check lasts some calls. If more workers only make those much longer, it would keep them for
 * tens of seconds to learn what the work done so far already shows. */
static bool give_up_slow_challenge(struct autopilot *pilot)
{
    struct period period = challenge_so_far(pilot);
    if (pilot->phase != PHASE_CHALLENGE || pilot->direction != UP || pilot->rate == 0 ||
        (double)period.duration_ns <
            fmax(USUAL_BEATS * pilot->workers / pilot->rate, SLOW_CHALLENGE_NS) ||
        rate_in(pilot, &period) > pilot->rate)
        return false;
    reject_challenger(pilot);
    return true;
}

/* ---- Steps ---- */

void autopilot_start(struct autopilot *pilot, struct steering_limits limits,
                     struct evidence *evidence, struct setting setting,
                     struct steering_status *status)
{
    *pilot = (struct autopilot){.limits = limits,
                                .evidence = evidence,
                                .status = status,
                                .workers = setting.workers,
                                .steps = {FIRST_STEP, LONGEST_STEP},
                                .wins = 1};
}

/* Checks are brief at the start, when the walk may be short, and in a climb, where steps are large.
 */
static uint64_t check_ns(const struct autopilot *pilot)
{
    bool striding = fmax(pilot->steps[UP], pilot->steps[DOWN]) >= LONGEST_STEP;
    double beats = striding ? STRIDING_BEATS : USUAL_BEATS;
    if (pilot->noise > NOISY)
        beats = fmax(beats, NOISY_UNITS / asked_workers(pilot));
    double beat_ns = stalls_beat_ns(&pilot->evidence->stalls);
    return max_u64((uint64_t)fmin(beats * beat_ns, fmax(LONG_CHECK_NS, STRIDING_BEATS * beat_ns)),
                   clamp_u64(age_ns(pilot) / 8, SHORTEST_CHECK_NS, USUAL_CHECK_NS));
}

static struct period check_so_far(const struct autopilot *pilot)
{
    const struct cutter *cutter = &pilot->evidence->cutter;
    struct period period = cutter->settled;
    if (cutter->unsettlings == pilot->unsettlings)
        period_subtract(&period, &pilot->before_check);
    return period;
}

/* Where units are slow, settling and a check take seconds. But new workers start from behind, so a
 * win that shows in all the work since the turn is a true one. */
static bool has_won_early(const struct autopilot *pilot, const struct period *since_turn)
{
    double beat_ns = stalls_beat_ns(&pilot->evidence->stalls);
    return pilot->phase == PHASE_CHALLENGE && beat_ns > SLOW_UNIT_NS &&
           (double)since_turn->duration_ns >= EARLY_BEATS * beat_ns &&
           is_clear_win(pilot, rate_in(pilot, since_turn));
}

/* Returns false while the check is still under way. */
static bool check(struct autopilot *pilot, const struct frame *frame)
{
    struct period period = check_so_far(pilot);
    if (period.duration_ns < check_ns(pilot)) {
        period = challenge_so_far(pilot);
        if (!has_won_early(pilot, &period))
            return false;
    }
    if (frame->setting.workers < asked_workers(pilot)) {
        pilot->limits.max_workers = frame->setting.workers;
        pilot->short_of_threads = true;
        pilot->phase = PHASE_BEFORE;
        decide(pilot, (unsigned)min_u64(pilot->workers, frame->setting.workers), DECIDED_THREADS);
    } else {
        finish_check(pilot, &period);
    }
    return true;
}

/* Enough frames to see the workers settle and the check end, and no more. */
static uint64_t next_frame_ns(const struct autopilot *pilot)
{
    const struct evidence *evidence = pilot->evidence;
    uint64_t length_ns = check_ns(pilot), done_ns = check_so_far(pilot).duration_ns;
    bool settled =
        evidence->cutter.has_settled && evidence->frame.setting.workers == asked_workers(pilot);
    bool blocked = period_storage_ns(&evidence->step) >= evidence->step.sum.cpu_ns &&
                   evidence->stalls.silence.duration_ns < NS_PER_S;
    uint64_t wait_ns = settled ? minus(length_ns, blocked ? done_ns : 0)
                               : max_u64((uint64_t)evidence->stalls.unit_ns, length_ns / 8);
    wait_ns = max_u64(wait_ns, evidence->stalls.silence.duration_ns / 4);
    return clamp_u64(wait_ns, NS_PER_MS, blocked ? STALL_WATCH_NS : NS_PER_S);
}

/* A challenge goes on in a new unit. Returns false if anything else has been measured in the old. */
static bool take_unit(struct autopilot *pilot)
{
    if (pilot->unit == pilot->evidence->work.unit)
        return true;
    pilot->unit = pilot->evidence->work.unit;
    if (pilot->phase != PHASE_CHALLENGE)
        return false;
    pilot->rate = rate_in(pilot, &pilot->last_check);
    return pilot->rate > 0;
}

struct setting autopilot_step(struct autopilot *pilot, unsigned allowed, bool paced)
{
    const struct evidence *evidence = pilot->evidence;
    const struct frame *frame = &evidence->frame;
    bool first = pilot->phase == PHASE_NEW;
    bool incomparable = !take_unit(pilot) || frame->clients != pilot->clients;
    pilot->clients = frame->clients;
    pilot->chunk = frame->setting.chunk;
    pilot->allowed = allowed;
    if (first) {
        pilot->phase = PHASE_BEFORE;
        pilot->start_ns = frame->elapsed_ns;
    }
    bool overruled = start_small(pilot, frame) || follow_limit(pilot, paced) ||
                     follow_cgroup(pilot, frame) || relieve_slow_calls(pilot, frame) ||
                     give_up_slow_challenge(pilot) || incomparable;
    if (overruled) {
        pilot->phase = PHASE_BEFORE;
        pilot->rate = 0;
        pilot->confirming = false;
    }
    if (overruled || first || paced || pilot->was_paced || check(pilot, frame)) {
        if (pilot->workers > pilot->limits.max_workers)
            decide(pilot, pilot->limits.max_workers, DECIDED_MAX_WORKERS);
        pilot->unsettlings = evidence->cutter.unsettlings;
        pilot->before_check = evidence->cutter.settled;
    }
    pilot->was_paced = paced;
    pilot->wait_ns = next_frame_ns(pilot);
    return (struct setting){asked_workers(pilot), pilot->chunk};
}
