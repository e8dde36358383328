/* Turns the knobs for `auto`, the tuner and the limits on load. Those three policies read the
 * evidence, and give back a setting and a reason code. They keep state from frame to frame, but
 * read no clock and touch nothing, so the same calls always bring the same answers. */
#ifndef CONTROL_STEERING_H
#define CONTROL_STEERING_H

#include "control/policy.h"

struct steering;

/* Starts as PILOT_MANUAL, and keeps `status` up to date, but for its texts: see advice/words.h.
 * Returns NULL if memory runs out. */
struct steering *steering_create(struct steering_limits limits, struct evidence *evidence,
                                 struct steering_status *status);
void steering_destroy(struct steering *steering);

/* Hands the knobs over, from the setting in force. Cuts short a tuner that is running. */
void steering_set_pilot(struct steering *steering, enum pilot pilot, struct setting setting);
/* Gives the knobs back to whoever had them before the tuner. Returns the setting of that time. */
struct setting steering_stop_tuner(struct steering *steering);
/* Notes the setting that the user wants, which a slowdown limit may not allow at once. */
void steering_turn(struct steering *steering, struct setting setting);

/* `max_rate` is 0 for none. `max_slowdown` is above 1, SLOWDOWN_UNSET or SLOWDOWN_OFF. */
void steering_set_limits(struct steering *steering, double max_rate, double max_slowdown);
/* The setting to start the walk at. Under a slowdown limit a fixed count comes by degrees. */
struct setting steering_first_setting(struct steering *steering, struct setting wanted);
/* For the next frame. Its `pace` is the rate cap to apply, after any call that changes anything. */
struct limits steering_limits_in_force(const struct steering *steering);
struct mount_bounds steering_mount_bounds(const struct steering *steering);
/* Ties the frames' time to the time of day, by which walks on one server ease off together. */
void steering_set_clock(struct steering *steering, uint64_t elapsed_ns, uint64_t time_of_day_ns);

/* For each frame that the evidence has taken. Returns the setting to apply at once. A tuner that
 * has its answer returns that, and hands over to PILOT_MANUAL; one that has none hands back to
 * whoever had the knobs. */
struct setting steering_step(struct steering *steering);

/* After a step of the tuner: how many clients it wants, or has picked; 0 if it has no wish. */
unsigned steering_tuned_clients(const struct steering *steering);

/* How soon it wants the next frame, whatever the polling period; UINT64_MAX if it has no need. */
uint64_t steering_wait_ns(const struct steering *steering);

/* The evidence has taken the last frame: a tuner that is running concludes from what it has. */
void steering_finish(struct steering *steering, bool work_ended);

#endif
