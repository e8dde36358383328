/* What `auto` knows, and its list of decisions. For autopilot.c and challenges.c. */
#ifndef CONTROL_PILOT_STATE_H
#define CONTROL_PILOT_STATE_H

#include "base/common.h"
#include "control/policy.h"

enum direction {
    UP,
    DOWN
};

struct autopilot {
    struct steering_limits limits;
    struct evidence *evidence;
    struct steering_status *status;
    enum {
        PHASE_NEW,
        PHASE_BEFORE,
        PHASE_CHALLENGE,
        PHASE_AFTER
    } phase;
    uint64_t start_ns, rest_until_ns, relieved_ns;
    unsigned workers, challenger;
    unsigned chunk;
    bool short_of_threads;
    uint64_t wait_ns; /* until it wants the next frame */

    /* Its present check is of the cutter's settled flow, less what that held at the start. */
    uint64_t unsettlings;
    struct period before_check;
    struct period before_challenge; /* the whole run, up to its start */
    struct period last_check;       /* that has ended */
    enum cost_unit unit;
    unsigned clients;

    unsigned allowed;   /* by the slowdown limit */
    bool limited;       /* such a limit has been in force */
    bool follows_limit; /* it wants more than that allows, so the count follows the limit */
    bool was_paced;

    double steps[2]; /* by direction, in doublings; 0 once there is no more to try that way */
    enum direction direction;
    unsigned wins;                /* in a row, in that direction */
    bool confirming;              /* the challenger has won once, amid noise */
    unsigned rests;               /* so far */
    double rate, challenger_rate; /* the first is of the latest check at `workers`, or 0 */
    unsigned upset_workers;       /* when the rate first jumped since the last rest; or 0 */
    uint64_t upset_ns;
    double noise; /* the usual log ratio between two such checks */
};

static inline uint64_t pilot_now_ns(const struct autopilot *pilot)
{
    return pilot->evidence->frame.elapsed_ns;
}

static inline uint64_t pilot_age_ns(const struct autopilot *pilot)
{
    return pilot_now_ns(pilot) - pilot->start_ns;
}

static inline unsigned pilot_most_workers(const struct autopilot *pilot)
{
    return (unsigned)min_u64(pilot->limits.max_workers, pilot->allowed);
}

/* Takes that count, and returns the entry that says so. */
struct decision *pilot_decide(struct autopilot *pilot, unsigned workers, enum decision_reason code);
/* Notes why it stays, unless that was its last reason too. */
void pilot_stay(struct autopilot *pilot, enum decision_reason code);

#endif
