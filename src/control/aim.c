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
#define USUAL_SLOPE 1.8
#define GIVEN_POWER 0.45
#define GIVEN_SLOPE 0.9
#define SMALL_WALK 1.5 /* workers, with which half of the slope is left */
#define CAUTION 0.5    /* standard errors, by which the walk is given the benefit of the doubt */

double aim_times_ns(struct aim aim, const struct waits *waits, double times)
{
    /* If a request is slow enough to be felt, a lower mean is of waits answered locally. */
    double unfelt_ns = aim.request_ns > UNFELT_NS ? 0 : UNFELT_NS;
    return waits_mean_ns(waits) + (times - 1) * fmax(waits_mean_ns(waits), unfelt_ns);
}

bool aim_is_slow_without_us(struct aim aim, const struct wait_gauge *gauge)
{
    return waits_mean_ns(&gauge->unloaded) >
           aim_times_ns(aim, &gauge->idle, 1 + 2 * OWN_PART + gauge_error(gauge, &gauge->unloaded));
}

double aim_excess(struct aim aim, const struct wait_gauge *gauge, double workers)
{
    double smallness = SMALL_WALK / (SMALL_WALK + workers);
    double times = pow(aim.limit, aim.given ? GIVEN_POWER + GIVEN_SLOPE * smallness
                                            : USUAL_POWER + USUAL_SLOPE * smallness);
    /* The usual limit must leave room for the parts of many copies. */
    double own_part = aim.given && !aim.at_throttle ? 2 * OWN_PART : OWN_PART;
    double allowed_ns = aim_times_ns(aim, &gauge->unloaded, fmin(1 + own_part, times));
    if (!aim_is_slow_without_us(aim, gauge) && !aim.at_throttle)
        allowed_ns = fmax(allowed_ns, aim_times_ns(aim, &gauge->idle, times));
    if (!aim.given) /* a given limit errs on the others' side */
        allowed_ns *= 1 + CAUTION / 2 * gauge_error(gauge, &gauge->unloaded);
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
    double base_ns = (double)response->base_ns, wait_ns = waits_mean_ns(&gauge->latest);
    double felt = felt_part(response);
    double slower = waits_mean_ns(&gauge->unloaded) / waits_mean_ns(&gauge->idle) - 1;
    /* In a slow subtree, or where most waits are answered on this machine, a queue that adds little
     * to our mean adds much to others' waits. A server that is slow as a whole slows both alike. */
    bool waits_understate = (aim.given && felt < slower / 2) ||
                            (wait_ns < base_ns / 2 && !aim_is_slow_without_us(aim, gauge));
    /* The usual limit aims well below itself, and gives way more softly. */
    double part = aim.given ? 1 : 0.5;
    if (waits_understate && felt > part * (aim.limit - 1))
        return fmax(excess, part * log1p(felt));
    /* The mean of mixed waits swings with the part of the tree. That is no queue while it stays
     * below a timed request that finds none, or else below what it has been without load. */
    if (!aim.given && (double)response->excess_ns < OWN_PART * base_ns && wait_ns < base_ns)
        return fmin(excess, log(wait_ns / base_ns));
    if (!aim.given && base_ns == 0 && gauge_is_mixed(gauge))
        return fmin(excess, log(wait_ns / gauge->slowest_ns));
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
    return !aim_is_slow_without_us(aim, gauge) &&
           waits_mean_ns(&gauge->latest) > aim_times_ns(aim, &gauge->unloaded, 1 + OWN_PART) &&
           1 + felt_part(response) > margin * fmax(aim.limit, gauge_slowdown(gauge));
}
