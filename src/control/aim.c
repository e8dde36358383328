/* With one threshold for all, whoever has measured the highest idle time takes all the capacity. So
 * the slowdown that a walk aims at falls as its own count grows, as in Google's Swift: at any one
 * delay the large walks shrink and the small ones grow.
 *
 * A slow subtree, a slower server or another program can put the waits over the aim whatever we do.
 * So a walk may always add a little to what they take without it. */
#include "control/aim.h"

#include <math.h>

/* A walk aims at the limit to a power, which falls as its count grows. The usual limit leaves room
 * for many walks to share. A given one is a promise about others' median, which a queue raises by
 * more than it raises our mean. */
#define USUAL_POWER 0.16
#define USUAL_SLOPE 1.5
#define GIVEN_POWER 0.45
#define GIVEN_SLOPE 0.7
#define SMALL_WALK 2.5 /* workers, with which half of the slope is left */
#define CAUTION 0.5    /* standard errors, by which the walk is given the benefit of the doubt */

double aim_times_ns(const struct waits *waits, double times)
{
    return waits_mean_ns(waits) + (times - 1) * fmax(waits_mean_ns(waits), UNFELT_NS);
}

bool aim_is_slow_without_us(const struct wait_gauge *gauge)
{
    return waits_mean_ns(&gauge->unloaded) >
           aim_times_ns(&gauge->idle, 1 + 2 * OWN_PART + gauge_error(gauge, &gauge->unloaded));
}

double aim_excess(struct aim aim, const struct wait_gauge *gauge, double workers)
{
    double smallness = SMALL_WALK / (SMALL_WALK + workers);
    double times = pow(aim.limit, aim.given ? GIVEN_POWER + GIVEN_SLOPE * smallness
                                            : USUAL_POWER + USUAL_SLOPE * smallness);
    /* The usual limit must leave room for the parts of many copies. */
    double own_part = aim.given && !aim.at_throttle ? 2 * OWN_PART : OWN_PART;
    double allowed_ns = aim_times_ns(&gauge->unloaded, fmin(1 + own_part, times));
    if (!aim_is_slow_without_us(gauge) && !aim.at_throttle)
        allowed_ns = fmax(allowed_ns, aim_times_ns(&gauge->idle, times));
    if (!aim.given) /* which errs on the others' side */
        allowed_ns *= 1 + CAUTION / 2 * gauge_error(gauge, &gauge->unloaded);
    /* The mean of mixed waits swings with the part of the tree, by far more than the limit. */
    if (!aim.given && gauge_is_mixed(gauge))
        allowed_ns = fmax(allowed_ns, gauge->slowest_ns);
    double excess = log(waits_mean_ns(&gauge->latest) / allowed_ns);
    return excess > 0 ? fmax(excess - CAUTION * gauge_error(gauge, &gauge->latest), 0) : excess;
}

/* What the timed request takes beyond its idle time, as a part of that. */
static double felt_part(const struct response *response)
{
    return (double)response->excess_ns / fmax((double)response->base_ns, UNFELT_NS);
}

double aim_heed_response(struct aim aim, const struct wait_gauge *gauge,
                         const struct response *response, double excess)
{
    /* In a slow subtree a queue that adds little to our waits adds much to others'. If the whole
     * server were that slow, the timed request would be too. */
    double slower = waits_mean_ns(&gauge->unloaded) / waits_mean_ns(&gauge->idle) - 1;
    if (aim.given && felt_part(response) > aim.limit - 1 && felt_part(response) < slower / 2)
        return fmax(excess, log1p(felt_part(response)));
    /* Where most waits are answered on this machine, their mean swings with the mix. That is no
     * queue while it stays below the time of a request that finds none. */
    double base_ns = (double)response->base_ns, wait_ns = waits_mean_ns(&gauge->latest);
    if (!aim.given && (double)response->excess_ns < OWN_PART * base_ns && wait_ns < base_ns)
        return fmin(excess, log(wait_ns / base_ns));
    return excess;
}

/* A throttle makes another's request wait behind ours, and so for longer than ours do. So does a
 * server that is short of CPU time, since most of our waits never reach it. Where a request is
 * timed, it shows that. */
bool aim_meets_throttle(struct aim aim, const struct wait_gauge *gauge,
                        const struct response *response)
{
    /* One of many copies that took a passing crowd for a throttle would leave its share to them. */
    double margin = aim.given ? 1 : SURPRISE;
    return !aim_is_slow_without_us(gauge) &&
           waits_mean_ns(&gauge->latest) > aim_times_ns(&gauge->unloaded, 1 + OWN_PART) &&
           1 + felt_part(response) > margin * fmax(aim.limit, gauge_slowdown(gauge));
}
