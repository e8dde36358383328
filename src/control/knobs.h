/* What the user has chosen, and where that and the steering put the knobs. The event loop and the
 * library's poller each keep one. It reads no clock, and its choices outlast a run. */
#ifndef CONTROL_KNOBS_H
#define CONTROL_KNOBS_H

#include "control/steering.h"
#include "model/run.h"

struct knobs {
    struct steering *steering; /* NULL while nothing runs, and choices are then only noted */
    struct setting setting, setting_before_tuning;
    struct setting allowed; /* what the limits allow of `setting` */
    enum pilot pilot, pilot_before_tuning;
    double max_rate, max_slowdown;
    double slowdown_before_gentle;
    enum walktop_detail detail;
    unsigned clients, clients_before_tuning; /* 0 for all */
    bool looping;
};

/* Gives the choices to the new steering of `run`. `auto` starts from a worker for each CPU. */
void knobs_start(struct knobs *knobs, struct steering *steering, const struct run *run);
/* For each snapshot that the run has observed. */
void knobs_steer(struct knobs *knobs, const struct run *run, uint64_t time_of_day_ns);
/* What to apply, after any call that changes anything. Only while there is a steering. */
struct knob_values knobs_values(const struct knobs *knobs, bool paused);

void knobs_set_pilot(struct knobs *knobs, enum pilot pilot);
/* Turns the knobs that are not 0, which ends what was steering them. */
void knobs_turn_by_hand(struct knobs *knobs, struct setting setting);
/* As for steering_set_limits. */
void knobs_set_limits(struct knobs *knobs, double max_rate, double max_slowdown);
/* If the tuner has the knobs, puts them back as it found them. */
void knobs_stop_tuner(struct knobs *knobs);

/* Does what a key or an attached walktop asks for. Steps count from `shown`. A pause, its end, a
 * new start and the clients are left to the caller. */
struct reply knobs_obey(struct knobs *knobs, struct turn turn, struct setting shown);

#endif
