#ifndef APP_TIMER_H
#define APP_TIMER_H

#include <ev.h>

#include "base/common.h"

/* Fires once, `delay_ns` from now rather than from when the loop last woke. */
static inline void timer_arm(struct ev_loop *loop, ev_timer *timer, uint64_t delay_ns)
{
    ev_timer_stop(loop, timer);
    ev_now_update(loop);
    ev_timer_set(timer, (double)delay_ns / NS_PER_S, 0);
    ev_timer_start(loop, timer);
}

#endif
