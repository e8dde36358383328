/* Cuts the flow of work into blocks, whoever turns the knobs.
 *
 * After a turn or a stall it lets the workers settle. It then reads a block in thin slices, so that
 * those at either end can count for less: workers that move in step finish their calls in bunches,
 * and a sharp edge would gain or lose a whole bunch. Settling and blocks both last some number of
 * beats, so they lengthen when the storage is slow. */
#ifndef EVIDENCE_CUTTER_H
#define EVIDENCE_CUTTER_H

#include "evidence/stalls.h"

/* What kept the workers from loading the storage, so that a block shows no ceiling of it. */
enum hindrance {
    HINDRANCE_NONE,
    HINDRANCE_STARVED,
    HINDRANCE_SENDING,
    HINDRANCE_HELD
};

/* Rates are compared only within one regime. */
struct regime {
    bool repeat, cached, bursty;
    unsigned mount; /* as in struct frame */
};

static inline bool same_regime(struct regime a, struct regime b)
{
    return a.repeat == b.repeat && a.cached == b.cached && a.bursty == b.bursty &&
           a.mount == b.mount;
}

/* One setting, measured for a while. */
struct block {
    struct job_setting setting;
    struct regime regime;
    enum hindrance hindrance;
    bool whole; /* it was not cut short by a turn or by the end of the run */
    uint64_t end_ns;
    struct period period; /* without the settling and the stalls */
    /* These count the ends for less. */
    double seconds, work[UNIT_COUNT];
};

enum {
    MAX_SLICES = 32
};

/* Starts as zeroes. */
struct cutter {
    /* All the flow since the workers last settled, for a policy that cannot wait for a block. */
    struct period settled;
    bool has_settled;
    uint64_t unsettlings; /* how often that has begun again */
    uint64_t wait_ns;     /* until the next slice is due */

    /* Private. */
    struct block open;
    uint64_t turned_ns, unsettled_ns;
    struct period settling, slice;
    unsigned slice_count;
    struct block_slice {
        double seconds, work[UNIT_COUNT];
    } slices[MAX_SLICES];
};

/* Takes what the latest frame has added to the flow. Returns true if that has completed `block`. */
bool cutter_feed(struct cutter *cutter, const struct stalls *stalls, const struct frame *frame,
                 enum cost_unit unit, struct block *block);
/* Ends the open block early. Returns false if that leaves it too short to be of use. */
bool cutter_cut_short(struct cutter *cutter, const struct stalls *stalls, struct block *block);

/* How long a whole block lasts just now, with its settling. */
double cutter_block_ns(const struct stalls *stalls);

enum hindrance hindrance_in(const struct period *period);

#endif
