/* The first step of a pass: stats the roots, counts those that are files, and queues those that are
 * directories. All roots are inspected before any is walked, so that where two overlap, the entries
 * under each are spelled as the user spelled that root. A root that hangs is left behind, and is
 * queued alone if it ever answers. */
#ifndef WALK_INSPECTION_H
#define WALK_INSPECTION_H

#include "walk/worker.h"

void inspection_run(struct worker *worker);
/* Ends the visit's part in the inspection, if it has one. Queues the inspection again if roots
 * remain, and otherwise the roots that are to be walked. */
void inspection_hand_on(struct worker *worker);

#endif
