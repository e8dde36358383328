/* A gate that a program and its descendants share with walktop. The library in ui/preload passes
 * their calls through it.
 *
 * It lies in System V shared memory, which needs neither a descriptor nor a path, so a program can
 * close all its files or change its root. Only its owner may attach it, and it is marked for
 * removal from the start, so it ends with the last process that uses it.
 *
 * A program is started with the library last in LD_PRELOAD, and GATE_VARIABLE set. The library
 * takes both out of the environment again, and puts them back for each program that can load it. */
#ifndef GATE_SHARED_H
#define GATE_SHARED_H

#include <limits.h>

#include "gate/gate.h"
#include "gate/loadable.h"

#define GATE_LIBRARY_FILE "walktop-gate.so"
#define GATE_VARIABLE \
    "WALKTOP_GATE" /* the memory's id, a colon, and what tells it from any other */

enum {
    GATE_VARIABLE_SIZE = 96
};

/* A process that gives up root can still write to this. So nothing in it may decide what another
 * process loads or runs. */
struct shared_gate {
    char variable[GATE_VARIABLE_SIZE]; /* with its name, as an environment has it */
    pid_t keeper;
    atomic_bool ended;
    struct gate gate;
};

/* The rest is walktop's side. */

struct gate_warden;

/* Makes the memory, and starts a thread that keeps it failing open: it beats, and takes back the
 * places of holders that have died or are overdue. Returns 0 or a negative errno. */
int gate_warden_start(struct gate_warden **result);
struct shared_gate *gate_warden_memory(const struct gate_warden *warden);
/* The work is on FUSE, whose daemon makes a caller sleep even when it answers by itself. A
 * program's threads often make such calls in step, which would pass for a storage that is quick at
 * one moment and slow at the next. So from now on, sleeps far shorter than the usual are not
 * counted as waits. */
void gate_warden_expect_daemon(struct gate_warden *warden);
/* Opens the gate for good. The memory stays mapped, for a sampler that may be stuck. Takes NULL
 * too.
 */
void gate_warden_stop(struct gate_warden *warden);

#endif
