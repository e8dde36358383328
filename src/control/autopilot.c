#include "control/autopilot.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"
#include "control/challenges.h"
#include "evidence/bottleneck.h"

/* A check lasts some beats, more amid noise, but no longer than LONG_CHECK_NS if a few fit. */
#define STRIDING_BEATS 3.0
#define NOISY_UNITS 80.0 /* by all workers */
#define SHORTEST_CHECK_NS (4 * NS_PER_MS)
#define USUAL_CHECK_NS (100 * NS_PER_MS)
#define LONG_CHECK_NS (400.0 * NS_PER_MS)
#define STALL_WATCH_NS (50 * NS_PER_MS) /* between frames, so that a stall shows */

#define BLOCKED_SHARE 0.15
#define OPENING_NS NS_PER_S
#define QUICK_UNIT_NS (200 * NS_PER_US)
#define SLOW_CALL_NS (250 * NS_PER_MS)

enum {
    MOST_OPENING_WORKERS_PER_CPU = 8,
    SMALL_START = 2
};

static unsigned asked_workers(const struct autopilot *pilot)
{
    return pilot->phase == PHASE_CHALLENGE ? pilot->challenger : pilot->workers;
}

/* ---- Where no challenge is needed ---- */

/* Acts on where the workers' time went. Returns false if only a challenge can tell what to do. */
static bool steer_by_bottleneck(struct autopilot *pilot, const struct period *period)
{
    double cpus = pilot->limits.cpus * frame_clients(&pilot->evidence->frame);
    enum bottleneck bottleneck = period_bottleneck(period, cpus, BOTTLENECK_UNKNOWN);
    unsigned for_cpus =
        (unsigned)min_u64(workers_for_cpus(pilot->limits.cpus), pilot_most_workers(pilot));
    bool blocked = period_blocked_share(period) > BLOCKED_SHARE;
    bool sure = period->duration_ns >= USUAL_CHECK_NS / 2;

    if (bottleneck == BOTTLENECK_CPU || bottleneck == BOTTLENECK_SCHEDULER) {
        if (!blocked && sure && !pilot->limits.chunk_given && pilot->chunk == 1)
            pilot->chunk = DEFAULT_CHUNK;
        if (!blocked && sure && pilot->workers > for_cpus) {
            pilot_decide(pilot, for_cpus, DECIDED_NOTHING_BLOCKS);
            challenge_climb_again(pilot, FIRST_STEP);
        } else if (sure) {
            pilot_stay(pilot, DECIDED_FULL_CPUS);
        }
    } else if (bottleneck == BOTTLENECK_HELD) {
        if (sure)
            pilot_stay(pilot, DECIDED_MAX_RATE);
    } else if (bottleneck == BOTTLENECK_SEND || bottleneck == BOTTLENECK_LOCK_WAIT ||
               hindrance_in(period) == HINDRANCE_STARVED) {
        if (sure)
            pilot_stay(pilot, DECIDED_HINDERED);
    } else if (bottleneck == BOTTLENECK_COMPUTING && pilot->workers < for_cpus && !blocked) {
        pilot_decide(pilot, for_cpus, DECIDED_SPARE_CPUS);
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
    if (pilot_age_ns(pilot) >= OPENING_NS || busy_ns >= QUICK_UNIT_NS * period->sum.entries)
        return false;
    double per_cpu = fmin(2 * ratio(busy_ns, cpu_ns), MOST_OPENING_WORKERS_PER_CPU);
    unsigned workers = (unsigned)min_u64(
        (uint64_t)ceil(per_cpu) * workers_for_cpus(pilot->limits.cpus), pilot_most_workers(pilot));
    if (pilot->limited)
        workers =
            (unsigned)min_u64(workers, HARMLESS_WORKERS / frame_clients(&pilot->evidence->frame));
    if (workers > pilot->workers)
        pilot_decide(pilot, workers, DECIDED_QUICK_STORAGE);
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
    pilot_decide(pilot, pilot->workers, DECIDED_SMALLER_CHUNK);
}

static void begin_check(struct autopilot *pilot)
{
    pilot->unsettlings = pilot->evidence->cutter.unsettlings;
    pilot->before_check = pilot->evidence->cutter.settled;
}

static void finish_check(struct autopilot *pilot, const struct period *period)
{
    double rate = work_rate(period, pilot->unit);
    pilot->last_check = *period;
    bool challenged = pilot->phase == PHASE_CHALLENGE, checked = pilot->phase == PHASE_AFTER;
    bool starved = hindrance_in(period) == HINDRANCE_STARVED;
    pilot->phase = PHASE_BEFORE;
    shrink_chunk(pilot, period);
    if (challenged) {
        pilot->challenger_rate = rate;
        if (!challenge_judge_in_stride(pilot, starved)) {
            if (rate > 0 && !starved)
                pilot->phase = PHASE_AFTER;
            else /* the same count gets another try once there may be more work */
                challenge_put_off(pilot);
            return;
        }
    } else if (!challenge_notice_upset(pilot, rate) && checked && rate > 0 && !starved &&
               challenge_judge_against_both(pilot, rate)) {
        return;
    }

    bool steered = steer_by_bottleneck(pilot, period) || open_on_quick_storage(pilot, period);
    pilot->rate = steered ? 0 : rate;
    pilot->follows_limit &= !steered;
    if (!steered && pilot_now_ns(pilot) >= pilot->rest_until_ns)
        challenge_begin(pilot);
}

/* ---- Rules that overrule a challenge. Each returns whether it has. ---- */

/* It gives way to the slowdown limit at once, and grows with it between challenges. */
static bool follow_limit(struct autopilot *pilot, bool paced)
{
    unsigned most = pilot_most_workers(pilot), asked = asked_workers(pilot);
    bool grows = pilot->follows_limit && most > pilot->workers && pilot->phase == PHASE_BEFORE;
    bool ample = pilot->allowed > max_u64(FEW_WORKERS, pilot->workers + pilot->workers / 4) ||
                 pilot->allowed == MAX_WORKERS;
    if (pilot->allowed < pilot->workers) {
        pilot_decide(pilot, most, DECIDED_SLOWDOWN_CUT);
        pilot->follows_limit = true;
    } else if (pilot->follows_limit && ample) {
        /* So many may reach past the knee, so they are tried rather than taken. */
        pilot->follows_limit = false;
        challenge_climb_again(pilot, LONGEST_STEP);
        return true;
    } else if (grows && !paced) {
        pilot_decide(pilot, most, DECIDED_SLOWDOWN_GROWTH);
    } else if (asked <= pilot->allowed) {
        return false;
    } else if (pilot->allowed >= pilot->workers + FEW_WORKERS) {
        /* Only the challenger is too large, and a smaller one is still worth trying. */
        challenge_with(pilot, pilot->allowed);
        pilot->confirming = false;
        begin_check(pilot);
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
    pilot_decide(pilot, workers, DECIDED_SLOWDOWN_START);
    challenge_climb_again(pilot, FIRST_STEP);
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
    unsigned enough = (unsigned)fmin(fmax(ceil(2 * busy), 1), pilot_most_workers(pilot));
    if (enough != pilot->workers)
        pilot_decide(pilot, enough, DECIDED_CGROUP);
    pilot_stay(pilot, DECIDED_CGROUP);
    return true;
}

/* Calls that take this long, or never return, must not keep the rest of the work waiting for the
 * seconds that a comparison would take. */
static bool relieve_slow_calls(struct autopilot *pilot, const struct frame *frame)
{
    const struct stalls *stalls = &pilot->evidence->stalls;
    unsigned workers = (unsigned)min_u64(4 * (uint64_t)pilot->workers,
                                         min_u64(HARMLESS_WORKERS, pilot_most_workers(pilot)));
    /* Once it has compared counts, a silence is more likely a stall. */
    uint64_t slow_ns = pilot->rests == 0 ? SLOW_CALL_NS : 4 * SLOW_CALL_NS;
    if (stalls->silence.duration_ns < max_u64(slow_ns, 2 * stalls->longest_ns) ||
        (pilot->rests > 0 && !stalls_silence_is_long(stalls)) || frame->queued == 0 ||
        frame->elapsed_ns < pilot->relieved_ns + slow_ns || workers <= pilot->workers ||
        frame->limits.pace > 0)
        return false;
    pilot->relieved_ns = frame->elapsed_ns;
    pilot_decide(pilot, workers, DECIDED_SLOW_CALLS);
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
                   clamp_u64(pilot_age_ns(pilot) / 8, SHORTEST_CHECK_NS, USUAL_CHECK_NS));
}

static struct period check_so_far(const struct autopilot *pilot)
{
    const struct cutter *cutter = &pilot->evidence->cutter;
    struct period period = cutter->settled;
    if (cutter->unsettlings == pilot->unsettlings)
        period_subtract(&period, &pilot->before_check);
    return period;
}

/* Returns whether the challenger has won already. Its true rate, which the next one must beat, lies
 * between its rate so far and the most that it could have. */
static bool end_early(struct autopilot *pilot)
{
    struct period period = challenge_so_far(pilot);
    if (!challenge_has_won_early(pilot, &period))
        return false;
    double full_rate = pilot->rate * pilot->challenger / pilot->workers;
    finish_check(pilot, &period);
    pilot->rate = fmax(pilot->rate, sqrt(pilot->rate * full_rate));
    return true;
}

/* Returns false while the check is still under way. */
static bool check(struct autopilot *pilot, const struct frame *frame)
{
    struct period period = check_so_far(pilot);
    if (period.duration_ns < check_ns(pilot))
        return end_early(pilot);
    if (frame->setting.workers < asked_workers(pilot)) {
        pilot->limits.max_workers = frame->setting.workers;
        pilot->short_of_threads = true;
        pilot->phase = PHASE_BEFORE;
        pilot_decide(pilot, (unsigned)min_u64(pilot->workers, frame->setting.workers),
                     DECIDED_THREADS);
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

/* Follows a change of unit. Returns false if the check under way must be dropped. */
static bool take_unit(struct autopilot *pilot)
{
    if (pilot->unit == pilot->evidence->work.unit)
        return true;
    pilot->unit = pilot->evidence->work.unit;
    if (pilot->phase != PHASE_CHALLENGE)
        return false;
    pilot->rate = work_rate(&pilot->last_check, pilot->unit);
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
                     challenge_give_up_if_slow(pilot) || incomparable;
    if (overruled) {
        pilot->phase = PHASE_BEFORE;
        pilot->rate = 0;
        pilot->confirming = false;
    }
    if (overruled || first || paced || pilot->was_paced || check(pilot, frame)) {
        if (pilot->workers > pilot->limits.max_workers)
            pilot_decide(pilot, pilot->limits.max_workers, DECIDED_MAX_WORKERS);
        begin_check(pilot);
    }
    pilot->was_paced = paced;
    pilot->wait_ns = next_frame_ns(pilot);
    return (struct setting){asked_workers(pilot), pilot->chunk};
}
