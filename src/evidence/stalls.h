/* Tells work that flows from storage that stands still.
 *
 * A silence is a time in which workers wait on storage and nothing is answered. A short one is part
 * of the flow, and so are long ones that are the storage's habit: slow calls, or a throttle that
 * lets work through in bursts. Any other long silence is a stall. A stall hits whichever setting is
 * in force, so it is no evidence about that setting, and is left out of the flow. */
#ifndef EVIDENCE_STALLS_H
#define EVIDENCE_STALLS_H

#include "evidence/work.h"

/* Starts as zeroes. */
struct stalls {
    double unit_ns;  /* how long a worker has lately taken for a unit of work; 0 until known */
    bool bursty;     /* long silences take up most of the time */
    double cycle_ns; /* from the end of one long silence to the end of the next */
    struct period silence; /* the present one */

    /* Of the latest frame. */
    struct period flow;  /* what it has added to the flow; perhaps nothing, or several frames */
    struct period ended; /* a silence that it has ended */
    bool resumed;        /* that silence was a stall */
    bool counted;        /* and is among those below */
    bool slow_call;      /* it was long, but met too few calls to show that all stood still */

    /* The stalls that are told to the user: those that a person could feel, and that met several
     * calls. A single call that takes long may be only a long listing. */
    uint64_t count, total_ns, longest_ns, first_at_ns;
    double most_calls; /* that were out during one of them */

    /* Private. Those that are `recent` fade. */
    struct period withheld;
    double recent_work_ns, recent_units;
    double recent_silent_ns, recent_ns, recent_silences;
    double usual_gap_ns; /* the longest time between answers, of late, that was no stall */
    double units_each;   /* by a worker, since the last long silence */
    uint64_t resumed_ns; /* when that ended */
};

/* Takes the time from the last frame up to this one. */
void stalls_feed(struct stalls *stalls, const struct period *step, const struct frame *frame,
                 enum cost_unit unit);

/* Whether the present silence is longer than calls of the usual length can explain. */
bool stalls_silence_is_long(const struct stalls *stalls);

/* The time in which each worker gets one more thing done; 0 until known. Whatever measures a rate
 * must last some of these. */
double stalls_beat_ns(const struct stalls *stalls);

#endif
