/* The gate of --steer: whether a program can be put behind one, and its figures. */
#ifndef SOURCE_WATCH_GATE_H
#define SOURCE_WATCH_GATE_H

#include "gate/keeper.h"
#include "gate/shared.h"

struct program_gate {
    struct gate_warden *warden;
    struct gate_keeper keeper;
    char *variables[3];   /* to add to the program's environment, and a NULL */
    struct snapshot seen; /* the program's threads, as the watcher last gave them */
};

/* Returns NULL after complaining. It refuses a program whose calls would not pass the gate. */
struct program_gate *program_gate_create(const char *program);
/* Opens the gate for any descendant that lives on. Takes NULL too. */
void program_gate_destroy(struct program_gate *gate);

/* Fills in the gate's figures, and what `seen` adds to them. `looked`: that is new. */
void program_gate_sample(struct program_gate *gate, bool looked, uint64_t elapsed_ns,
                         struct snapshot *snapshot);

#endif
