/* Keeps the tuner from crowding the storage for longer than its answer needs.
 *
 * Work that takes several times as long as at its quickest may be queueing, or only in a slow part
 * of the tree. So after a second of that comes a relief: one block at a count that should queue
 * little. If the rate stays, higher counts only hold up other users, and are left alone for a
 * while. */
#ifndef CONTROL_CROWDING_H
#define CONTROL_CROWDING_H

#include "evidence/evidence.h"

/* Starts as zeroes. Counts are of whatever the tuner is searching along. */
struct crowding {
    struct period window, last_window;
    uint64_t crowded_ns; /* in a row, up to the end of that */

    unsigned crowded_count; /* that led to the relief which is running; 0 if none is */
    double crowded_rate;

    unsigned needed; /* the most that crowded the storage, but got more from it */
    unsigned most;   /* that is worth trying, until `most_until_ns` */
    uint64_t most_until_ns;
};

/* Takes the latest frame, which was made at `count`. Returns the count for a relief that is due, or
 * else 0. `in_block` says that it would cut a block short. */
unsigned crowding_watch(struct crowding *crowding, const struct evidence *evidence, unsigned count,
                        bool in_block);
/* Takes the latest block, which was whole and at `count`. Returns whether it was a relief. */
bool crowding_take_block(struct crowding *crowding, const struct evidence *evidence,
                         unsigned count);
/* The largest count that would not be in vain just now. */
unsigned crowding_most(const struct crowding *crowding, uint64_t now_ns);

#endif
