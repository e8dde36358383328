/* Finds the fewest workers within 5% of the best rate, and with a launcher then the fewest clients.
 *
 * It searches for the workers on one client, and then runs the same search on the clients. This
 * file takes the blocks and publishes the findings; plan.h chooses what to measure. */
#ifndef CONTROL_TUNER_H
#define CONTROL_TUNER_H

#include "control/search.h"

struct tuner {
    struct tuning *tuning;
    struct setting original;
    uint64_t start_ns;
    bool started;
    struct limits limits; /* of the last frame */
    struct job_setting asked;
    uint64_t asked_ns;
    unsigned hindered_blocks; /* at counts above any that had enough to do */
    struct search search;
};

void tuner_start(struct tuner *tuner, struct steering_limits limits,
                 const struct evidence *evidence, struct setting setting, struct tuning *tuning);

/* Returns the setting to apply. At TUNING_DONE that is its answer, or else the original one. */
struct setting tuner_step(struct tuner *tuner);

/* How many clients it wants now, or has picked; 0 if it leaves that to the user. */
unsigned tuner_clients(const struct tuner *tuner);

/* Ends with a provisional answer, if it has one. */
void tuner_stop(struct tuner *tuner, enum tuning_outcome outcome);

/* For a tuner that is done: what its answer costs the storage's other users. */
void tuner_publish_cost(struct tuner *tuner);

#endif
