/* The side of a gate that turns its knobs and reads its figures.
 *
 * Its snapshots look like a walk's, so that the same evidence and policies serve. A place is a
 * worker: it works while a thread is in it, is held while that thread waits for the pace, and is
 * starved while it is empty. The threads that wait for a place are the queue. Their time is in
 * frame.gate, since in the sum it would pass for a limit on the load. */
#ifndef GATE_KEEPER_H
#define GATE_KEEPER_H

#include "gate/gate.h"

#define GATE_MEASURES \
    (MEASURED_ENTRIES | MEASURED_IDLING | MEASURED_PARKS | MEASURED_CALLS | MEASURED_STORAGE_WAITS)

/* All zeroes but for its gate is a new one. The gate is closed until the first turn. Calls are for
 * one thread at a time, and never wait. `elapsed_ns` is the run's clock, which stops in a pause. */
struct gate_keeper {
    struct gate *gate;

    /* The rest is private. */
    unsigned workers, rows, most_threads;
    bool open;
    uint64_t elapsed_ns, turned_ns, turned_entries;
    struct sleep_totals {
        double apparent_ns, asleep_ns, ready_ns;
    } told, recent;
    double apparent_ns; /* of sleep inside, before any of it was found to be a wait for a CPU */
    struct breakdown sum, places[MAX_WORKERS], highest[MAX_WORKERS];
};

/* Takes the workers, the pace and the pause. If MAX_WORKERS are wanted the gate is open, and its
 * frames have only as many workers as there have been threads in it at once. */
void gate_keeper_turn(struct gate_keeper *keeper, const struct knob_values *knobs,
                      uint64_t elapsed_ns);
/* The workers that a frame would have now. */
unsigned gate_keeper_workers(const struct gate_keeper *keeper);
/* Fills in a row for each place, and the frame's time, sum, queue, setting and gate. Sleep inside
 * the gate counts as storage, with any wait for a CPU that follows it. */
void gate_keeper_sample(struct gate_keeper *keeper, uint64_t elapsed_ns, struct snapshot *snapshot);
/* Corrects that from now on, by what the threads were seen to do since the start: how long they
 * slept inside the gate, and how long they waited for a CPU anywhere. */
void gate_keeper_learn_sleep(struct gate_keeper *keeper, uint64_t asleep_ns, uint64_t ready_ns);

#endif
