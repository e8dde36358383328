/* Which time the verdict is of: while the run lasts, its last seconds, steadily enough to be read;
 * at its end, all of it. */
#ifndef ADVICE_FOCUS_H
#define ADVICE_FOCUS_H

#include "evidence/phases.h"

/* A bottleneck, and the period whose figures show it. */
struct finding {
    enum bottleneck bottleneck;
    struct period period;
};

/* Starts as zeroes. A replay has every frame, but the threads, the mounts and the steering only for
 * the last seconds before the moment that it shows. So this follows from the frames alone. */
struct focus_memory {
    bool judged;
    struct finding standing; /* whose figures change more slowly than the frames come */
    uint64_t agreed_ns;      /* when the evidence last agreed with it */
    uint64_t quoted_ns;      /* when its figures were taken */

    /* The workers that ran when the system last refused more, or 0. The caveat itself goes as soon
     * as the tuner or `auto` stops asking. */
    unsigned most_threads;
};

struct focus {
    bool found;          /* enough has been measured */
    struct finding main; /* what the verdict names */
    double share_of_run; /* that its period is, once the run has ended; until then 0 */

    /* What the advice is for. That is the same, unless the run ended under a setting of the user's
     * that had another bottleneck. */
    struct finding last;
    const struct frame *frame; /* now, or the last before the walk's tail */
    bool predates_turn;        /* `last` is of the time before a knob was turned */
    struct period steady;      /* the seconds up to it, under its setting if that is the user's */
    unsigned most_threads;
};

/* Takes the run's latest frame, after the evidence has. */
void focus_follow(struct focus_memory *memory, const struct run *run, const struct stalls *stalls);

struct focus focus_of(const struct run *run, const struct focus_memory *memory,
                      const struct phases *phases, const struct stalls *stalls);

#endif
