/* How `auto` compares counts.
 *
 * A challenger runs between two checks of the present count, and must win against both, so that a
 * change in the tree is not taken for its effect. Steps grow while they win and shrink when they
 * lose; in a climb the second check is skipped. Once the smallest step has lost both ways, it moves
 * to the knee of the curve if that is surely elsewhere, and rests. */
#ifndef CONTROL_CHALLENGES_H
#define CONTROL_CHALLENGES_H

#include "control/pilot_state.h"

/* Steps and changes of rate are in doublings. */
#define FIRST_STEP 2.0
#define LONGEST_STEP 1.0
#define NOISY 0.06      /* between like checks, from which more workers must win twice */
#define USUAL_BEATS 8.0 /* in a check */

enum {
    /* Workers that any file server can take, so that they may be started on no evidence. */
    HARMLESS_WORKERS = 16,
    FEW_WORKERS = 12
};

/* Sends the next challenger, or rests if no step is left. */
void challenge_begin(struct autopilot *pilot);
void challenge_with(struct autopilot *pilot, unsigned workers);
/* For a short while, after a challenge that could show nothing. */
void challenge_put_off(struct autopilot *pilot);
void challenge_climb_again(struct autopilot *pilot, double step);

/* All the work since the challenger was sent, with its settling. */
struct period challenge_so_far(const struct autopilot *pilot);
/* Each returns whether the challenge ends before its check does. */
bool challenge_has_won_early(const struct autopilot *pilot, const struct period *since_turn);
bool challenge_give_up_if_slow(struct autopilot *pilot);

/* Each returns whether the count has changed. The first is for when the challenger's check has
 * ended, and the second takes the rate of the check after it. */
bool challenge_judge_in_stride(struct autopilot *pilot, bool starved);
bool challenge_judge_against_both(struct autopilot *pilot, double after);
/* Returns whether the storage has changed, so that what was learnt about it no longer holds. */
bool challenge_notice_upset(struct autopilot *pilot, double rate);

#endif
