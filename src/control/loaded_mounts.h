/* The mounts that a walk waits for. While it waits for several, each that objects gets a window of
 * its own, so that a small server does not hold up a large one. */
#ifndef CONTROL_LOADED_MOUNTS_H
#define CONTROL_LOADED_MOUNTS_H

#include "control/aim.h"
#include "model/period.h"

#define LOADED_SHARE 0.1 /* with less, the tree is cached and needs no limit */
#define AMPLE_WINDOW 4.0 /* times the workers, from which a window binds no more */

/* Starts as zeroes. */
struct loaded_mounts {
    unsigned count;
    struct wait_gauge gauges[MAX_LOADED_MOUNTS];
    double windows[MAX_LOADED_MOUNTS]; /* 0 for no bound */
    double waiting[MAX_LOADED_MOUNTS]; /* workers in the last round; 0 unless it was loaded */
    bool several;                      /* were loaded then, and can each have a window */
    bool boundable; /* the workers say where they are, and so can be kept from a mount */
};

/* Adds the waits to each gauge's latest. */
void loaded_mounts_take(struct loaded_mounts *mounts, const struct mount_waits *waits);

/* At the end of a round: finds which are loaded, and whether `several` are. */
void loaded_mounts_weigh(struct loaded_mounts *mounts, const struct period *round);
/* For when they are not. Returns the walk's own window, narrowed to the one that was in use. */
double loaded_mounts_give_up_windows(struct loaded_mounts *mounts, double window);
/* Returns the least slack of those that have room for more workers. `most` bounds the excess. */
double loaded_mounts_adjust(struct loaded_mounts *mounts, struct aim aim,
                            const struct period *round, double most);

/* `eased_share` is the part of its workers that each keeps while the walk eases off; else 0. A pace
 * alone would take it all from the quickest mount. */
struct mount_bounds loaded_mounts_bounds(const struct loaded_mounts *mounts, double eased_share);

#endif
