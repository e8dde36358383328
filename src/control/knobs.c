#include "control/knobs.h"

#include "base/format.h"
#include "evidence/bottleneck.h"

void knobs_set_pilot(struct knobs *knobs, enum pilot pilot)
{
    if (pilot == PILOT_TUNER) {
        knobs->pilot_before_tuning = knobs->pilot;
        knobs->setting_before_tuning = knobs->setting;
        knobs->clients_before_tuning = knobs->clients;
    }
    knobs->pilot = pilot;
    if (knobs->steering)
        steering_set_pilot(knobs->steering, pilot, knobs->setting);
}

void knobs_turn_by_hand(struct knobs *knobs, struct setting setting)
{
    bool takes_over = setting.workers ? knobs->pilot != PILOT_MANUAL : knobs->pilot == PILOT_TUNER;
    knobs->setting.workers = setting.workers ? setting.workers : knobs->setting.workers;
    knobs->setting.chunk = setting.chunk ? setting.chunk : knobs->setting.chunk;
    knobs->allowed = knobs->setting;
    if (takes_over)
        knobs_set_pilot(knobs, PILOT_MANUAL);
    if (knobs->steering)
        steering_turn(knobs->steering, knobs->setting);
}

void knobs_set_limits(struct knobs *knobs, double max_rate, double max_slowdown)
{
    if (knobs->max_slowdown != GENTLE_SLOWDOWN)
        knobs->slowdown_before_gentle = knobs->max_slowdown;
    knobs->max_rate = max_rate;
    knobs->max_slowdown = max_slowdown;
    if (knobs->steering)
        steering_set_limits(knobs->steering, max_rate, max_slowdown);
}

void knobs_stop_tuner(struct knobs *knobs)
{
    if (knobs->pilot != PILOT_TUNER)
        return;
    knobs->pilot = knobs->pilot_before_tuning;
    knobs->setting = knobs->setting_before_tuning;
    knobs->clients = knobs->clients_before_tuning;
    if (knobs->steering)
        knobs->allowed = steering_stop_tuner(knobs->steering);
}

void knobs_start(struct knobs *knobs, struct steering *steering, const struct run *run)
{
    bool tuning = knobs->pilot == PILOT_TUNER;
    knobs->steering = NULL;
    knobs_stop_tuner(knobs);
    knobs->steering = steering;
    if (knobs->pilot == PILOT_AUTO)
        knobs->setting.workers =
            (unsigned)min_u64(workers_for_cpus(run->conditions.cpus), run->steering.max_workers);
    steering_set_limits(steering, knobs->max_rate, knobs->max_slowdown);
    knobs_set_pilot(knobs, knobs->pilot);
    if (tuning)
        knobs_set_pilot(knobs, PILOT_TUNER);
    knobs->allowed = steering_first_setting(steering, knobs->setting);
}

void knobs_steer(struct knobs *knobs, const struct run *run, uint64_t time_of_day_ns)
{
    const struct frame *frame = &run->now.frame;
    steering_set_clock(knobs->steering, frame->elapsed_ns, time_of_day_ns);
    struct setting setting = steering_step(knobs->steering);
    /* If the system refused threads, don't take the lower count for the user's wish. */
    if (knobs->pilot != PILOT_MANUAL || !same_setting(setting, frame->setting))
        knobs->allowed = setting;
    if (knobs->pilot != PILOT_MANUAL)
        knobs->setting = setting;
    if (knobs->pilot == PILOT_TUNER) {
        unsigned clients = steering_tuned_clients(knobs->steering);
        knobs->clients = clients ? clients : knobs->clients_before_tuning;
    }
    knobs->pilot = run->steering.pilot;
}

struct knob_values knobs_values(const struct knobs *knobs, bool paused)
{
    return (struct knob_values){.setting = knobs->allowed,
                                .clients = knobs->clients,
                                .limits = steering_limits_in_force(knobs->steering),
                                .detail = knobs->detail,
                                .paused = paused,
                                .looping = knobs->looping,
                                .mount_bounds = steering_mount_bounds(knobs->steering)};
}

static struct reply toggle_gentle(struct knobs *knobs)
{
    bool gentle = knobs->max_slowdown != GENTLE_SLOWDOWN;
    knobs_set_limits(knobs, knobs->max_rate,
                     gentle ? GENTLE_SLOWDOWN : knobs->slowdown_before_gentle);
    return reply_done(gentle ? "Gentle is on. It aims to keep waits within 1.25 times idle."
                             : "Gentle is off.");
}

static struct reply toggle_tuner(struct knobs *knobs)
{
    if (knobs->pilot == PILOT_TUNER) {
        knobs_stop_tuner(knobs);
        return reply_done("Tuning stopped, and the setting is as it was.");
    }
    knobs_set_pilot(knobs, PILOT_TUNER);
    return reply_done("Tuning. Press 5 to watch the curve, or t to stop.");
}

static struct reply set_auto(struct knobs *knobs, bool on)
{
    if (on != (knobs->pilot == PILOT_AUTO))
        knobs_set_pilot(knobs, on ? PILOT_AUTO : PILOT_MANUAL);
    return reply_done(on ? "Auto is on: the worker count follows the storage." : "Auto is off.");
}

static struct reply next_detail(struct knobs *knobs)
{
    static const char *const messages[] = {
        "Detail is off: no operators or steps.", "Detail is basic: steps, scan, send and merge.",
        "Detail is full: list, stat and read for each directory too."};
    knobs->detail = (enum walktop_detail)((knobs->detail + 1) % COUNT_OF(messages));
    return reply_done("%s", messages[knobs->detail]);
}

struct reply knobs_obey(struct knobs *knobs, struct turn turn, struct setting shown)
{
    switch (turn.kind) {
    case TURN_WORKERS:
        knobs_turn_by_hand(
            knobs, (struct setting){.workers = turn_count(turn, shown.workers, MAX_WORKERS)});
        return (struct reply){0};
    case TURN_CHUNK:
        knobs_turn_by_hand(knobs,
                           (struct setting){.chunk = turn_count(turn, shown.chunk, MAX_CHUNK)});
        return (struct reply){0};
    case TURN_MAX_RATE:
        knobs_set_limits(knobs, turn.value, knobs->max_slowdown);
        return turn.value > 0 ? reply_done("At most %s calls a second.",
                                           format_exact((uint64_t)turn.value).text)
                              : reply_done("There is no rate cap now.");
    case TURN_MAX_SLOWDOWN:
        knobs_set_limits(knobs, knobs->max_rate, turn.value);
        return (struct reply){0};
    case TURN_GENTLE:
        return toggle_gentle(knobs);
    case TURN_AUTO:
        return set_auto(knobs, turn.value == 1 || knobs->pilot != PILOT_AUTO);
    case TURN_TUNER:
        return toggle_tuner(knobs);
    case TURN_LOOP:
        knobs->looping = !knobs->looping;
        return reply_done(knobs->looping ? "Loop is on."
                                         : "Loop is off: the walk ends with this pass.");
    case TURN_DETAIL:
        return next_detail(knobs);
    default:
        return reply_refused("This run does not have that knob.");
    }
}
