/* `auto`: follows the storage by letting a neighbouring count challenge the present one.
 *
 * A challenger runs between two checks of the present count, and must win against both, so that a
 * change in the tree is not taken for its effect. Steps grow while they win and shrink when they
 * lose; in a climb the second check is skipped. Once the smallest step has lost both ways, it moves
 * to the knee of the curve if that is surely elsewhere, and rests. It sends challengers only while
 * workers are blocked on storage and there are CPUs to spare. */
#ifndef CONTROL_AUTOPILOT_H
#define CONTROL_AUTOPILOT_H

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

void autopilot_start(struct autopilot *pilot, struct steering_limits limits,
                     struct evidence *evidence, struct setting setting,
                     struct steering_status *status);

/* Returns the setting to apply, with at most `allowed` workers, and adds what it decides to the
 * status. It compares nothing while the slowdown limit has the walk `paced`. */
struct setting autopilot_step(struct autopilot *pilot, unsigned allowed, bool paced);

#endif
