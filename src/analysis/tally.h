/* A rate and its interval, from blocks of measured time.
 *
 * Neighbouring blocks see the same part of the tree, so they are not independent. The interval
 * therefore comes from a few long batches: when they run out, neighbours are joined in pairs. */
#ifndef ANALYSIS_TALLY_H
#define ANALYSIS_TALLY_H

#include "analysis/run.h"

enum {
    TALLY_BATCHES = 16,
    TALLY_MIN_BATCHES = 3 /* fewer give no interval */
};

/* Starts as zeroes. */
struct tally {
    struct period total;
    unsigned count, joins;
    unsigned open_blocks; /* in batches[count], which is still filling */
    struct batch {
        double entries, seconds;
    } batches[TALLY_BATCHES];
};

/* Adds a block of some length. */
void tally_add(struct tally *tally, const struct period *block);

/* Entries a second. */
struct estimate tally_rate(const struct tally *tally);

/* Mean time for an entry; NAN if there were none. The CPU time includes the helpers'. */
double period_work_per_entry_ns(const struct period *period);
double period_cpu_per_entry_ns(const struct period *period);

/* Whether `a` is faster than `b` by more than chance, and by enough to matter. */
bool clearly_faster(struct estimate a, struct estimate b);

/* The half-width of a 95% interval in standard errors, for 2 degrees of freedom or more. */
double student_t(unsigned freedom);

#endif
