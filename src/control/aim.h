/* What a slowdown limit allows a mount's waits to take, and how far over that they are. */
#ifndef CONTROL_AIM_H
#define CONTROL_AIM_H

#include "evidence/waits.h"

#define OWN_PART 0.05        /* of the time without it, which a walk may always add */
#define SURPRISE 1.4         /* times that time, which no walk that keeps to its part could cause */
#define ALL_KINDS_WAITS 80.0 /* a round with fewer mixed waits may hold only one kind */
/* The part of an excess or of slack that a round takes up. A queue's delay grows at least as fast
 * as the load, so more would overshoot. */
#define GAIN 0.8

struct aim {
    double limit;      /* 0 for none */
    bool given;        /* by the user, and so kept more strictly */
    double request_ns; /* the timed request's idle time; 0 if there is none to trust */
    bool at_throttle;  /* any queue is then too much */
};

/* Mixed waits can hide a queue behind a change in the tree. So where they are all that it has, a
 * given limit holds them to their quickest, and only an ease can raise that. */
static inline bool aim_is_strict(struct aim aim, const struct wait_gauge *gauge)
{
    return aim.given && aim.request_ns == 0 && gauge_is_mixed(gauge) &&
           gauge->latest.count >= ALL_KINDS_WAITS;
}

/* That many times their mean, counted from a time that someone would feel. */
double aim_times_ns(struct aim aim, const struct waits *waits, double times);
bool aim_is_slow_without_us(struct aim aim, const struct wait_gauge *gauge);

/* The logarithm of the latest waits over what a walk with that many workers at work is allowed,
 * less what chance may explain. It is below 0 where there is slack. */
double aim_excess(struct aim aim, const struct wait_gauge *gauge, double workers);
/* The same, corrected by what the timed request shows that the waits cannot. */
double aim_heed_response(struct aim aim, const struct wait_gauge *gauge,
                         const struct response *response, double excess);
/* Whether others wait longer behind the walk than the walk itself does. */
bool aim_meets_throttle(struct aim aim, const struct wait_gauge *gauge,
                        const struct response *response);

/* What to multiply a window by, for that excess. */
static inline double aim_correction(struct aim aim, double excess)
{
    return exp(-fmin(GAIN * excess, 1 + aim.given));
}

/* A window of 0 is no bound. */
static inline double window_bound(double window)
{
    return window > 0 ? window : INFINITY;
}

#endif
