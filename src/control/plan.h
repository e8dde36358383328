/* The stages of the tuner's search: what each measures, and when it gives way to the next.
 *
 * It works in rounds, each a few settings in shuffled order. It doubles the count while that pays,
 * then sets its pick against rivals until the odds of a wrong answer are small, tries chunks, and
 * holds the pick to see that its rate lasts. Blocks from before it began count like its own. If
 * the storage changes on the way, it forgets what came before. */
#ifndef CONTROL_PLAN_H
#define CONTROL_PLAN_H

#include "control/search.h"

/* Fits what has been measured, and fills the next round from that, or else ends the search. */
void plan_round(struct search *search);

/* How much longer the search will probably take. */
uint64_t plan_left_ns(const struct search *search);

#endif
