/* Compressed copies of a replay's run at some of its ticks, so that a seek feeds only the ticks
 * since the nearest. A copy holds pointers into its run, and so fits no other. */
#ifndef RECORDING_SAVE_POINTS_H
#define RECORDING_SAVE_POINTS_H

#include "analysis/run.h"

enum {
    TICKS_PER_SAVE_POINT = 4096, /* at first. Feeding so many takes about 10 ms */
    MAX_SAVE_POINTS = 32
};

/* Starts as zeroes. When it is full, every other point goes and they come half as often. */
struct save_points {
    unsigned count, halvings;
    struct save_point {
        uint64_t serial; /* of the last tick that had been fed */
        size_t size;
        void *bytes;
    } points[MAX_SAVE_POINTS];
};

void save_points_clear(struct save_points *saved);
/* Keeps a copy if one is due, and memory allows. */
void save_points_offer(struct save_points *saved, const struct run *run, uint64_t serial);
/* The last that is not after `serial`, or NULL. */
const struct save_point *save_points_find(const struct save_points *saved, uint64_t serial);
/* Returns false if memory runs out, and the run is then of no use. */
bool save_point_restore(const struct save_point *point, struct run *run);

#endif
