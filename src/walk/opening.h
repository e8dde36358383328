/* Opens a directory, decides whether it is to be walked, and counts it. */
#ifndef WALK_OPENING_H
#define WALK_OPENING_H

#include "walk/worker.h"

/* Opens the visit's directory, with a permit that the caller has taken. Returns its descriptor, or
 * -1 if it failed or is to be skipped. */
int opening_open(struct worker *worker);
/* Sets the mount of the visit's directory to that of `descriptor`. Returns false, having ended the
 * walk, if memory runs out. */
bool opening_meet_mount(struct worker *worker, int descriptor, uint64_t device);

#endif
