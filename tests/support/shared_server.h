/* Several walks, their response probes and a bystander on one simulated server, request by request.
 * Each walk has the real steering and the real response meter. Time is made up and chance seeded.
 */
#ifndef SUPPORT_SHARED_SERVER_H
#define SUPPORT_SHARED_SERVER_H

#include "control/steering.h"
#include "support/simulated_server.h"

struct walker_kind {
    unsigned workers; /* 0 for auto */
    unsigned clients; /* each with that many workers; 0 without a launcher */
    unsigned cpus;    /* of each; 0 for SIMULATED_CPUS */
    double max_rate, max_slowdown;
    bool local;   /* no request can be timed, and no limit applies unless given */
    bool untimed; /* the storage is shared, but no request can be timed */
};

struct shared_server;

struct shared_server *shared_server_create(struct model model, uint64_t seed);
void shared_server_destroy(struct shared_server *shared);

/* Starts a walk now, and returns its number. */
unsigned shared_server_add(struct shared_server *shared, struct walker_kind kind);
/* `walk_cost` is how many times as long as the bystander's the walks' requests take, as in a slow
 * subtree. */
void shared_server_change(struct shared_server *shared, struct model model, double walk_cost);
void shared_server_stop(struct shared_server *shared, unsigned walker);
struct steering *shared_server_steering(struct shared_server *shared, unsigned walker);
const struct frame *shared_server_frame(const struct shared_server *shared, unsigned walker);

enum {
    MAX_WALKERS = 16
};

struct shared_outcome {
    double share_of_best; /* the walks' requests, against the most that the server can serve */
    double rates[MAX_WALKERS];
    double fairness;    /* the slowest walk's rate over the mean, of those still running */
    double slowdown;    /* the bystander's median over that of an idle server */
    double probe_share; /* of the walks' requests */
};

/* Runs on for that long, and tells of that time alone. */
struct shared_outcome shared_server_run(struct shared_server *shared, double seconds);

#endif
