/* A gate: a semaphore whose size can be turned, with a pace. It counts and times what passes.
 *
 *     gate_enter --> (gate_pace) --> the work --> gate_finish --> (gate_pace) --> gate_leave
 *
 * A thread that is inside holds one *place*, which is to the evidence what a worker is in a walk.
 * This file is the side of those threads, and gate/keeper.h is the side that turns and reads it.
 *
 * The struct has no pointer and no lock. So it can lie in memory that processes share, any of them
 * can be killed at any instruction, and every function here is safe in a signal handler. None of
 * them changes errno or is a cancellation point. */
#ifndef GATE_GATE_H
#define GATE_GATE_H

#include "base/published.h"
#include "model/snapshot.h"

/* A thread that waits looks up this often, in case whoever was to wake it has died. */
#define GATE_NAP_NS (200 * NS_PER_MS)
/* A call that is still out after this long is taken to be asleep. */
#define GATE_ASLEEP_NS NS_PER_MS
/* A keeper that has beaten once and is then silent for so long is dead or stopped. */
#define GATE_ABANDONED_NS NS_PER_S

/* What a place's `ticket` is when nobody holds it. A holder's is the time at which it entered, made
 * even, and one more once its call is finished. */
enum {
    PLACE_FREE,
    PLACE_OFFERED /* free, but only for a thread that has waited */
};

/* Marks the id of a thread in another pid namespace than the keeper's. */
#define GATE_INNER_ID 0x80000000U

struct gate_place {
    _Alignas(2 * CACHE_LINE) published ticket;
    /* The rest is written by the holder alone. The start of an interval is cleared before its
     * length is added to a total, so a reader that takes the totals first counts nothing twice. */
    published working_since_ns, held_since_ns;
    published kept_since_ns; /* when a thread that had waited last got it */
    atomic_uint thread, call;
    published calls, entries, waits;
    published slow_calls; /* those that slept */
    published work_ns, held_ns;
    published local_ns; /* of blocked_ns, in such short sleeps */
    published lost_ns;  /* in calls that were still out when their place was taken back */
    published scheduler_ns, blocked_ns,
        reading_ns; /* parts of work_ns; the last is of blocked_ns */
};

struct gate {
    /* The keeper writes these. */
    atomic_uint size;
    atomic_uint paused;
    atomic_uint turns;     /* a futex, on which threads wait for the pace or for a pause to end */
    published interval_ns; /* between two permits; 0 for no pace */
    published beat_ns;
    published local_ns; /* a shorter sleep is not counted among the waits: see gate/shared.h */

    _Alignas(CACHE_LINE) atomic_uint bell; /* a futex, which is 1 if threads may wait for a place */
    atomic_uint used;                      /* one more than the highest place ever taken */
    _Alignas(CACHE_LINE) published permit_ns; /* when the last permit that was booked is due */
    published waited_ns;                      /* by all threads, for a place */
    published late_calls, late_ns;            /* of calls that had lost their place */
    struct gate_place places[MAX_WORKERS];
    published used_ns[MAX_WORKERS]; /* about when each place was last in use */
};

/* What one thread remembers between its calls, for any number of gates. It starts as all zeroes,
 * and must be cleared again in the child of a fork. */
struct gate_visitor {
    unsigned thread; /* its id, if the keeper is to know it */
    unsigned place;  /* the one to try first */
    uint64_t seen_ns;
    uint64_t settled_ns, cpu_ns, switches; /* the kernel's figures for it, and their time */
};

/* One stay inside. */
struct gate_pass {
    struct gate_place *place; /* NULL if the gate is abandoned, and after gate_leave */
    uint64_t ticket, since_ns;
    uint64_t waits; /* how often the thread slept in its work, once that is finished */
};

enum gate_outcome {
    GATE_QUICK,
    GATE_BLOCKED, /* the thread slept in its work */
    GATE_LOST     /* the pass had no place, or no longer: it need not leave */
};

/* Waits for a place. A thread that comes back at once may keep its place for about 0.1 s while
 * others wait, which spares a context switch for each call. */
void gate_enter(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass,
                enum call_kind call);
/* Waits for one permit of the pace, if there is one, and keeps its place meanwhile. */
void gate_pace(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass);
/* For callers that take their permits after the work. Each place is then one call ahead of the
 * pace, so many threads that begin together would make a burst. This takes a permit first, if the
 * place is only now coming into use. */
void gate_take_deposit(struct gate *gate, struct gate_visitor *visitor, struct gate_pass *pass);
/* Books one call and `done` entries. Only work of 20 microseconds or more costs system calls, which
 * divide it into CPU time and sleep. Without a visitor, as on another thread than that which
 * entered, all of it counts as sleep. */
enum gate_outcome gate_finish(struct gate *gate, struct gate_visitor *visitor,
                              struct gate_pass *pass, uint64_t done);
/* Does nothing if the pass has no place. */
void gate_leave(struct gate *gate, struct gate_pass *pass);

/* Frees a place whose holder may never leave, if it still has that ticket. */
void gate_take_back(struct gate *gate, struct gate_place *place, uint64_t ticket);

/* Sets the knobs and wakes those whom that concerns. Only one thread may do so. */
void gate_turn(struct gate *gate, unsigned size, uint64_t interval_ns, bool paused);
/* How many threads are asleep until a place is free. */
unsigned gate_sleepers(struct gate *gate);

static inline unsigned gate_places_used(const struct gate *gate)
{
    return (unsigned)min_u64(gate->used, MAX_WORKERS);
}

#endif
