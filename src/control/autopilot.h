/* `auto`: follows the storage by letting neighbouring counts challenge the present one.
 *
 * This file times the checks, and holds the rules that need no challenge or overrule one. It sends
 * challengers only while workers are blocked on storage and there are CPUs to spare. */
#ifndef CONTROL_AUTOPILOT_H
#define CONTROL_AUTOPILOT_H

#include "control/pilot_state.h"

void autopilot_start(struct autopilot *pilot, struct steering_limits limits,
                     struct evidence *evidence, struct setting setting,
                     struct steering_status *status);

/* Returns the setting to apply, with at most `allowed` workers, and adds what it decides to the
 * status. It compares nothing while the slowdown limit has the walk `paced`. */
struct setting autopilot_step(struct autopilot *pilot, unsigned allowed, bool paced);

#endif
