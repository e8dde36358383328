/* The state of one of the tuner's searches, along the count of workers or that of clients. */
#ifndef CONTROL_SEARCH_H
#define CONTROL_SEARCH_H

#include "control/crowding.h"
#include "control/policy.h"

enum {
    MAX_ROUND = 8
};

struct search {
    const struct evidence *evidence;
    struct steering_limits limits; /* whose seed moves on as it shuffles */
    struct line line;
    enum tuning_stage stage;
    unsigned most;               /* the largest count that it may try */
    enum tuning_outcome outcome; /* what keeps it from more; once it is done, why it is */
    bool failed;                 /* it is done, with no firm answer */

    /* What it knows. Unlike the screen, it fits every block at the end of each round. */
    struct fit_scope scope;
    struct fit fit;
    struct knee knee;
    unsigned pick;         /* the knee's last, which outlasts a change in the storage */
    unsigned chosen_chunk; /* 0 until the chunks have been tried */
    unsigned restarts;     /* how often it has forgotten what came before */
    struct crowding crowding;

    /* A few settings that are measured one after the other, for a block each. */
    struct search_round {
        unsigned size, begun;
        struct job_setting settings[MAX_ROUND];
    } round;

    uint64_t start_ns, restart_ns, hold_ns; /* when each began */
    uint64_t stalled_before_ns;
    unsigned blocks, stage_blocks; /* taken in all, and in this stage */
    unsigned failed_holds, failed_pick;
    bool rechecking; /* the hold is over, and the last round looks above the pick */
};

static inline uint64_t search_now_ns(const struct search *search)
{
    return search->evidence->frame.elapsed_ns;
}

#endif
