#include "control/cost.h"

#include <math.h>

#include "base/common.h"
#include "base/format.h"

#define LIGHT_PART 5.0  /* of the pick, up to which the workers leave the storage nearly idle */
#define SAME_LEVEL 1.35 /* beyond which the first blocks were in another part of the tree */

enum {
    LEAST_IDLE_WAITS = 60,
    LIGHT_BLOCKS = 5 /* the first, which the tuner spends on its fewest workers */
};

/* A request's time against the count of workers. Idle storage is the first point. */
struct cost_curve {
    unsigned count;
    struct cost_point {
        double workers, log_ns, samples;
    } points[MAX_FITTED_SETTINGS + 1];
};

/* More workers never shorten the wait, so counts that seem to are pooled with their neighbours,
 * which makes the most of a few noisy samples. */
static void add_point(struct cost_curve *curve, unsigned workers, double ns, uint64_t samples)
{
    struct cost_point *points = curve->points;
    unsigned last = curve->count++, first = last;
    points[last] = (struct cost_point){workers, log(ns), (double)samples};
    double sum = points[last].log_ns * points[last].samples, pooled = points[last].samples;
    for (; first > 1 && points[first - 1].log_ns > sum / pooled; first--) {
        sum += points[first - 1].log_ns * points[first - 1].samples;
        pooled += points[first - 1].samples;
    }
    for (unsigned i = first; i <= last; i++)
        points[i].log_ns = sum / pooled;
}

/* For a count from 1 to the last point's. */
static double time_at(const struct cost_curve *curve, unsigned workers)
{
    const struct cost_point *below = curve->points;
    while (below[1].workers < workers)
        below++;
    double part = (workers - below[0].workers) / (below[1].workers - below[0].workers);
    return (1 - part) * exp(below[0].log_ns) + part * exp(below[1].log_ns);
}

static void trace_requests(const struct fit *fit, struct line line, uint64_t idle_ns,
                           struct cost_curve *curve)
{
    add_point(curve, 0, (double)idle_ns, 1);
    for (const struct fitted_setting *each = fit->settings; each < fit->settings + fit->count;
         each++)
        if (each->total.response.samples > 0 && line_count(line, each->setting) > 0)
            add_point(curve, line_count(line, each->setting),
                      response_typical_ns(&each->total.response), each->total.response.samples);
}

static void add_waits(struct cost_curve *curve, unsigned workers, const struct period *period)
{
    add_point(curve, workers, ratio(period_storage_ns(period) + 1, period->sum.waits),
              period->sum.waits);
}

static void trace_waits(const struct fit *fit, struct line line, unsigned pick,
                        struct cost_curve *curve)
{
    if (line.of_clients || fit->scope.regime.cached || fit->scope.regime.bursty ||
        fit->blocks.count <= LIGHT_BLOCKS)
        return;
    uint64_t light_ns = fit->blocks.at[LIGHT_BLOCKS - 1].end_ns;
    if (fabs(log(fit_level_change(fit, light_ns, light_ns).value)) > log(SAME_LEVEL))
        return;
    const struct fitted_setting *each = fit->settings, *end = each + fit->count;
    struct period light = {0};
    for (; each < end && each->setting.workers <= fmin(fmax(pick / LIGHT_PART, 2), pick / 2.0) &&
           (each->setting.workers <= 4 || light.sum.waits < LEAST_IDLE_WAITS);
         each++)
        period_add(&light, &each->total);
    if (light.sum.waits < LEAST_IDLE_WAITS)
        return;
    add_waits(curve, 0, &light);
    for (; each < end; each++)
        if (each->total.sum.waits > 0 && line_count(line, each->setting) > 0)
            add_waits(curve, each->setting.workers, &each->total);
}

struct cost_to_others cost_of(const struct fit *fit, struct line line, unsigned pick,
                              uint64_t idle_ns)
{
    struct cost_curve curve = {0};
    if (idle_ns > 0)
        trace_requests(fit, line, idle_ns, &curve);
    else
        trace_waits(fit, line, pick, &curve);
    double most = curve.count ? curve.points[curve.count - 1].workers : 0;
    if (pick == 0 || most < pick)
        return (struct cost_to_others){0};
    double unloaded_ns = exp(curve.points->log_ns);
    double felt_ns = unloaded_ns + (GENTLE_SLOWDOWN - 1) * fmax(unloaded_ns, UNFELT_NS);
    struct cost_to_others cost = {fmin(fmax(time_at(&curve, pick) / unloaded_ns, 1), UINT32_MAX),
                                  0};
    while (cost.unfelt_count < most && time_at(&curve, cost.unfelt_count + 1) <= felt_ns)
        cost.unfelt_count++;
    return cost;
}
