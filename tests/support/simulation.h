/* A walk over simulated storage, polled and steered as the program does it. Time is made up and
 * chance is seeded, so a minute takes milliseconds and always comes out the same.
 *
 * Each worker claims directories of slowfs's tree from a stack and makes its requests one by one,
 * so noise, queues and the order of the subtrees come about as they do in a real walk. */
#ifndef SUPPORT_SIMULATION_H
#define SUPPORT_SIMULATION_H

#include "analysis/run.h"
#include "control/steering.h"
#include "support/simulated_server.h"

struct simulation {
    struct model model; /* may be changed between calls */
    struct run *run;
    struct steering *steering;
    struct snapshot *snapshot;
    struct simulated_walk *walk;
    double max_rate;  /* calls a second; 0 for no cap */
    bool unobserved;  /* only the evidence is fed, which is much quicker */
    bool unexplained; /* the run is fed, but gives no verdict until it is asked to */
    bool finished;    /* the tree has ended */
    unsigned polls, most_workers;
};

/* Starts at a worker for each CPU. */
struct simulation simulation_start(struct model model, enum pilot pilot, unsigned max_workers,
                                   uint64_t seed);
void simulation_end(struct simulation *simulation);

void simulation_set(struct simulation *simulation, struct setting setting);
/* The same by hand, which takes the knobs from whoever has them. */
void simulation_turn(struct simulation *simulation, struct setting setting);
/* Runs on for that long, or until the tree ends or a tuner that is running is done. Returns the
 * mean rate in entries. */
double simulation_run(struct simulation *simulation, double seconds);

/* Ends the run, as the end of the tree or --duration would. */
void simulation_finish(struct simulation *simulation);

/* Leaves what has been walked so far out of the truth. */
void simulation_forget(struct simulation *simulation);
/* The truth in entries a second, over the part of the tree that has been walked so far. */
double simulation_true_rate(const struct simulation *simulation, unsigned workers);
/* How many times as long a request takes just now as on the idle server; NAN in a stall. */
double simulation_slowdown(const struct simulation *simulation);

/* The most entries a second that the server can give at any count: on credit, between stalls, and
 * in the easiest part of the tree. */
double simulation_most_rate(const struct simulation *simulation);

#endif
