#include "control/steering.h"

#include <stdlib.h>

#include "base/random.h"
#include "control/autopilot.h"
#include "control/governor.h"
#include "control/tuner.h"

#define OPENING_NS (48 * NS_PER_MS)
#define STEADY_NS (3 * NS_PER_S / 2)
#define CAP_STEP_NS (100 * NS_PER_MS)
#define CAP_HOLDS_FOR_NS NS_PER_S

enum {
    HELD_PART = 20 /* of a worker's time, from which a pace counts as holding the walk */
};

struct steering {
    struct steering_limits limits;
    struct evidence *evidence;
    struct steering_status *status;
    bool stepped;             /* since the pilot or the limits changed */
    bool clock_stands;        /* the walk is paused, so frames bring nothing new */
    uint64_t elapsed_ns;      /* of the last frame */
    uint64_t start_of_day_ns; /* the time of day less elapsed_ns */

    struct setting wanted; /* by the user or the tuner */
    bool clipped;          /* the slowdown limit allows less than that */
    enum pilot pilot_before_tuner;
    struct setting setting_before_tuner;

    double max_rate, max_slowdown;
    uint64_t capped_until_ns;

    struct autopilot autopilot;
    struct tuner tuner;
    struct governor governor;
};

struct steering *steering_create(struct steering_limits limits, struct evidence *evidence,
                                 struct steering_status *status)
{
    struct steering *steering = calloc(1, sizeof *steering);
    if (!steering)
        return NULL;
    steering->limits = limits;
    steering->evidence = evidence;
    steering->status = status;
    status->pilot = PILOT_MANUAL;
    status->max_workers = limits.max_workers;
    return steering;
}

void steering_destroy(struct steering *steering)
{
    free(steering);
}

/* ---- Limits ---- */

static void choose_slowdown_limit(struct steering *steering)
{
    double asked = steering->max_slowdown;
    bool given = asked != SLOWDOWN_UNSET && asked != SLOWDOWN_OFF;
    bool usual = asked == SLOWDOWN_UNSET && steering->status->pilot == PILOT_AUTO &&
                 steering->evidence->frame.response.shared;
    governor_set_limit(&steering->governor, given ? asked : usual ? DEFAULT_SLOWDOWN : 0, given);
}

void steering_set_limits(struct steering *steering, double max_rate, double max_slowdown)
{
    steering->max_rate = max_rate;
    steering->max_slowdown = max_slowdown;
    steering->capped_until_ns = 0;
    steering->stepped = steering->clock_stands = false;
    bool was_unlimited = steering->governor.aim.limit == 0;
    choose_slowdown_limit(steering);
    /* In mid-run, a new limit knows no idle time, and would wait seconds for the next ease. */
    if (was_unlimited && steering->governor.aim.given && steering->elapsed_ns > 0)
        governor_open_slowly(&steering->governor);
}

static struct setting within_limit(struct steering *steering)
{
    struct setting setting = steering->wanted;
    unsigned most = governor_most_workers(&steering->governor);
    steering->clipped = setting.workers > most;
    if (steering->clipped)
        setting.workers = most;
    return setting;
}

struct setting steering_first_setting(struct steering *steering, struct setting wanted)
{
    steering->wanted = wanted;
    if (steering->governor.aim.given && steering->status->pilot == PILOT_MANUAL)
        governor_open_slowly(&steering->governor);
    return within_limit(steering);
}

/* What the user's cap leaves for the walk, once the timed requests have had their share. */
static double cap_for_walk(const struct steering *steering)
{
    return steering->max_rate *
           (steering->evidence->frame.response.timed ? 1 - RESPONSE_SHARE_OF_CAP : 1);
}

static bool cap_is_the_pace(const struct steering *steering)
{
    double pace = governor_pace(&steering->governor);
    return steering->max_rate > 0 && (pace == 0 || cap_for_walk(steering) <= pace);
}

struct limits steering_limits_in_force(const struct steering *steering)
{
    const struct governor *governor = &steering->governor;
    bool capped = steering->elapsed_ns < steering->capped_until_ns;
    return (struct limits){.max_rate = steering->max_rate,
                           .max_slowdown = governor->aim.limit,
                           .slowdown_given = governor->aim.given,
                           .pace = cap_is_the_pace(steering) ? cap_for_walk(steering)
                                                             : governor_pace(governor),
                           .holder = capped                     ? HOLDER_RATE
                                     : governor_holds(governor) ? HOLDER_SLOWDOWN
                                                                : HOLDER_NONE,
                           .wanted_workers = steering->clipped ? steering->wanted.workers : 0,
                           .slowdown = governor->slowdown,
                           .cuts = governor->cuts,
                           .easing = governor->ease_pace > 0};
}

struct mount_bounds steering_mount_bounds(const struct steering *steering)
{
    return governor_mount_bounds(&steering->governor);
}

void steering_set_clock(struct steering *steering, uint64_t elapsed_ns, uint64_t time_of_day_ns)
{
    steering->start_of_day_ns = time_of_day_ns - elapsed_ns;
}

/* `off` promises work that nothing holds back, and capped work is not being tuned. An ease would
 * upset the comparisons of auto and the tuner, and the user's next turn may tell the same for
 * nothing. */
static bool may_ease_to_measure(const struct steering *steering)
{
    const struct frame *frame = &steering->evidence->frame;
    return steering->max_slowdown != SLOWDOWN_OFF && steering->max_rate == 0 &&
           steering->status->pilot == PILOT_MANUAL &&
           frame->elapsed_ns > frame->setting_since_ns + STEADY_NS;
}

static void obey_limits(struct steering *steering, const struct frame *frame)
{
    struct governor *governor = &steering->governor;
    const struct period *step = &steering->evidence->step;
    if (step->sum.held_ns > step->duration_ns / HELD_PART && cap_is_the_pace(steering))
        steering->capped_until_ns = frame->elapsed_ns + CAP_HOLDS_FOR_NS;

    bool automatic = steering->status->pilot == PILOT_AUTO;
    bool follows_limit = automatic && steering->autopilot.follows_limit;
    choose_slowdown_limit(steering);
    if (governor->aim.limit == 0) {
        governor_measure(governor, steering->evidence, may_ease_to_measure(steering));
        return;
    }
    governor_step(governor, steering->evidence, steering->start_of_day_ns + frame->elapsed_ns,
                  steering->clipped || follows_limit || governor_paces(governor),
                  automatic ? steering->autopilot.workers : MAX_WORKERS);
}

/* ---- Pilots ---- */

void steering_set_pilot(struct steering *steering, enum pilot pilot, struct setting setting)
{
    struct steering_status *status = steering->status;
    if (status->pilot == PILOT_TUNER) {
        tuner_stop(&steering->tuner, OUTCOME_INTERRUPTED);
    } else {
        steering->pilot_before_tuner = status->pilot;
        steering->setting_before_tuner = steering->clipped ? steering->wanted : setting;
    }
    status->pilot = pilot;
    steering->wanted = setting;
    steering->stepped = steering->clock_stands = steering->clipped = false;
    choose_slowdown_limit(steering);
    if (pilot == PILOT_AUTO) {
        autopilot_start(&steering->autopilot, steering->limits, steering->evidence, setting,
                        status);
    } else if (pilot == PILOT_TUNER) {
        random_next(&steering->limits.seed);
        tuner_start(&steering->tuner, steering->limits, steering->evidence, setting,
                    &status->tuning);
    }
}

struct setting steering_stop_tuner(struct steering *steering)
{
    struct setting setting = steering->setting_before_tuner;
    steering_set_pilot(steering, steering->pilot_before_tuner, setting);
    return setting;
}

void steering_turn(struct steering *steering, struct setting setting)
{
    if (setting.chunk != steering->wanted.chunk)
        steering->limits.chunk_given = steering->autopilot.limits.chunk_given = true;
    steering->wanted = setting;
    steering->clipped = false;
    steering->stepped = steering->clock_stands = false;
}

static void step_tuner(struct steering *steering)
{
    struct steering_status *status = steering->status;
    steering->wanted = tuner_step(&steering->tuner);
    if (status->tuning.stage != TUNING_DONE)
        return;
    status->pilot = PILOT_MANUAL;
    if (!status->tuning.conclusive)
        steering_set_pilot(steering, steering->pilot_before_tuner, steering->wanted);
}

struct setting steering_step(struct steering *steering)
{
    const struct frame *frame = &steering->evidence->frame;
    const struct governor *governor = &steering->governor;
    obey_limits(steering, frame);
    steering->clock_stands = steering->stepped && frame->elapsed_ns == steering->elapsed_ns;
    steering->elapsed_ns = frame->elapsed_ns;
    steering->stepped = true;

    steering->wanted.chunk = frame->setting.chunk;
    if (steering->status->pilot == PILOT_AUTO)
        steering->wanted = autopilot_step(&steering->autopilot, governor_most_workers(governor),
                                          governor_pace(governor) > 0);
    else if (steering->status->pilot == PILOT_TUNER)
        step_tuner(steering);
    else if (!steering->clipped && !frame->gate.open) /* whose workers are only those in use */
        steering->wanted.workers = frame->setting.workers;
    return within_limit(steering);
}

unsigned steering_tuned_clients(const struct steering *steering)
{
    return tuner_clients(&steering->tuner);
}

uint64_t steering_wait_ns(const struct steering *steering)
{
    enum pilot pilot = steering->status->pilot;
    uint64_t wait_ns = pilot == PILOT_AUTO    ? steering->autopilot.wait_ns
                       : pilot == PILOT_TUNER ? steering->evidence->cutter.wait_ns
                                              : UINT64_MAX;
    if (steering->governor.aim.limit > 0 || steering->governor.ease_pace > 0)
        wait_ns = min_u64(wait_ns, steering->governor.next_step_ns);
    if (steering->max_rate > 0 || steering->clipped)
        wait_ns = min_u64(wait_ns, CAP_STEP_NS);
    /* A fixed count leaves the storage idle only while the first directory is listed. */
    if (steering->elapsed_ns < OPENING_NS && pilot == PILOT_MANUAL)
        wait_ns = min_u64(wait_ns, max_u64(steering->elapsed_ns, OPENING_NS / 16));
    if (wait_ns == UINT64_MAX || steering->clock_stands)
        return UINT64_MAX;
    return steering->stepped ? wait_ns : 0;
}

void steering_finish(struct steering *steering, bool work_ended)
{
    if (steering->status->pilot == PILOT_TUNER) {
        tuner_stop(&steering->tuner, work_ended ? OUTCOME_WORK_ENDED : OUTCOME_RUN_STOPPED);
        steering->status->pilot = PILOT_MANUAL;
    } else if (steering->tuner.tuning && steering->status->tuning.slowdown == 0) {
        tuner_publish_cost(&steering->tuner); /* the idle time may be known only now */
    }
}
