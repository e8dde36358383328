/* The keys of a live run as turns of its knobs, whether it runs here or has been attached to. */
#ifndef SOURCE_KEY_TURNS_H
#define SOURCE_KEY_TURNS_H

#include "model/turns.h"
#include "views/actions.h"

/* `typed` is a count that takes the place of a step, or 0. Returns false if the key turns nothing.
 */
bool turn_for_action(enum action action, unsigned typed, struct turn *turn);

/* Between sets of enum knob and of enum turn_kind. A knob counts if any of its turns does. */
unsigned turns_of_knobs(unsigned knobs);
unsigned knobs_of_turns(unsigned turns);

#endif
