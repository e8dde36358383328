/* Which counts the tuner's pick is measured against, and when it has stood against them. */
#ifndef CONTROL_RIVALS_H
#define CONTROL_RIVALS_H

#include "control/search.h"

/* Brings the knee up to date. Returns whether its pick is safe to give, that long after the start.
 */
bool rivals_are_beaten(struct search *search, double age_s);

/* These add to the round, unless the setting is in it already. */
void enlist(struct search *search, struct job_setting setting);
/* The nearest count that may be tried. */
void enlist_count(struct search *search, double count);
/* The pick first, then a count on either side of it and the one most likely to show it up. */
void enlist_rivals(struct search *search);
void enlist_rival_above(struct search *search);

#endif
