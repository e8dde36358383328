/* What every policy starts from. */
#ifndef CONTROL_POLICY_H
#define CONTROL_POLICY_H

#include "evidence/evidence.h"

enum {
    DEFAULT_MAX_WORKERS = 128
};

struct steering_limits {
    double cpus; /* of each client */
    unsigned max_workers;
    uint64_t seed;    /* for the order of the tuner's blocks */
    bool chunk_given; /* by the user, so `auto` leaves it alone */
};

#endif
