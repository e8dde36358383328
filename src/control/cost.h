/* What a count of workers costs the storage's other users.
 *
 * The timed requests tell it, as a bystander would feel it. They never reach a local disk, and on a
 * noisy server too few of them meet idle storage. The workers' own waits then stand in, against
 * those of the first few workers. */
#ifndef CONTROL_COST_H
#define CONTROL_COST_H

#include "evidence/knee.h"

/* Zeroes if it cannot be told. */
struct cost_to_others {
    double slowdown;       /* the response time at the pick, over that of idle storage */
    unsigned unfelt_count; /* the largest count tried that keeps within the gentle limit */
};

/* `idle_ns` is 0 if it was not measured. */
struct cost_to_others cost_of(const struct fit *fit, struct line line, unsigned pick,
                              uint64_t idle_ns);

#endif
