#include "control/knobs.h"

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
    return (struct knob_values){
        knobs->allowed, knobs->clients, steering_limits_in_force(knobs->steering),
        knobs->detail,  paused,         knobs->looping};
}
