#include "evidence/waits.h"

#include <math.h>

#include "base/common.h"

/* Means that differ by this many standard errors are of different states of the storage. */
#define CHANGE_ERRORS 3
#define LEAST_CHANGE 0.03 /* a smaller one is not worth the samples that would be thrown away */
/* Times a known idle time. Slower waits never join it, or many brief eases would raise it. */
#define SURE_CHANGE 1.7

#define FEW_WAITS 20.0     /* such as a walk's first, which are not like the rest */
#define PLENTY_WAITS 400.0 /* which give a mean to 5%, however random they are */

/* What each round keeps of the scatter, which is long enough to hold some rare slow waits; and of
 * the slowest mean, which outlasts the time between two eases. */
#define SCATTER_KEPT 0.95
#define SLOWEST_KEPT 0.99
#define MIXED_SCATTER 4.0 /* times that of random waits */

struct waits waits_lot(uint64_t count, uint64_t ns)
{
    double time = (double)ns;
    return count ? (struct waits){(double)count, time, 1, time * time / (double)count}
                 : (struct waits){0};
}

static void add_part(struct waits *sum, const struct waits *more, double part)
{
    sum->count += part * more->count;
    sum->ns += part * more->ns;
    sum->lots += part * more->lots;
    sum->squares += part * more->squares;
}

void waits_add(struct waits *sum, const struct waits *more)
{
    add_part(sum, more, 1);
}

void waits_fade(struct waits *waits, double count)
{
    struct waits all = *waits;
    *waits = (struct waits){0};
    add_part(waits, &all, fmin(count / all.count, 1));
}

void waits_cap(struct waits *waits, double mean_ns)
{
    double scale = waits->ns > mean_ns * waits->count ? mean_ns * waits->count / waits->ns : 1;
    waits->ns *= scale;
    waits->squares *= scale * scale;
}

/* ---- By mount ---- */

void mount_waits_feed(struct mount_waits *waits, const struct breakdown *step, unsigned mount)
{
    waits->count = 1;
    waits->divided = false;
    waits->on[0].mount = mount;
    waits->on[0].waits = waits_lot(step->waits, step->waited_ns);
}

void mount_waits_divide(struct mount_waits *waits, const struct snapshot *snapshot)
{
    uint64_t counts[MAX_LOADED_MOUNTS] = {0}, times[MAX_LOADED_MOUNTS] = {0};
    unsigned mounts = 0;
    for (unsigned id = 0; id < snapshot->worker_count; id++) {
        const struct thread_sample *worker = &snapshot->workers[id];
        unsigned at = 0;
        while (at < mounts && at + 1 < MAX_LOADED_MOUNTS && waits->on[at].mount != worker->mount)
            at++;
        /* The waits of a worker that has moved may be for either mount. */
        bool moved = waits->seen[id].mount != 0 && waits->seen[id].mount != worker->mount;
        if (worker->mount != 0 && !moved && worker->breakdown.waits > waits->seen[id].waits) {
            if (at == mounts)
                waits->on[mounts++].mount = worker->mount;
            counts[at] += worker->breakdown.waits - waits->seen[id].waits;
            times[at] += minus(worker->breakdown.waited_ns, waits->seen[id].waited_ns);
        }
        waits->seen[id].mount = worker->mount;
        waits->seen[id].waits = worker->breakdown.waits;
        waits->seen[id].waited_ns = worker->breakdown.waited_ns;
    }
    for (unsigned at = 0; at < mounts; at++)
        waits->on[at].waits = waits_lot(counts[at], times[at]);
    waits->divided = mounts > 0;
    waits->count = mounts ? mounts : waits->count;
}

/* ---- The gauge ---- */

/* The variance of one wait over its mean squared, times the lots less one. */
static double scatter_of(const struct waits *waits)
{
    if (waits->ns == 0)
        return 0;
    return fmax(waits->squares * waits->count / waits->ns / waits->ns - 1, 0) * waits->count;
}

/* Waits count as wholly random until the lots show otherwise. */
double gauge_error(const struct wait_gauge *gauge, const struct waits *waits)
{
    const struct waits *known = &gauge->unloaded;
    return sqrt((scatter_of(known) + gauge->scatter + 1) /
                fmax(known->lots + gauge->scatter_lots, 1) / waits->count);
}

bool gauge_is_mixed(const struct wait_gauge *gauge)
{
    return gauge->scatter > MIXED_SCATTER * gauge->scatter_lots;
}

void gauge_learn_scatter(struct wait_gauge *gauge)
{
    gauge->slowest_ns *= SLOWEST_KEPT;
    if (gauge->latest.lots < 2)
        return;
    gauge->scatter = SCATTER_KEPT * gauge->scatter + scatter_of(&gauge->latest);
    gauge->scatter_lots = SCATTER_KEPT * gauge->scatter_lots + gauge->latest.lots - 1;
}

/* Below 0 if `latest` are quicker than those beyond chance, and above 0 if they are slower. */
static int compare(const struct wait_gauge *gauge, const struct waits *those, double errors)
{
    double change = log(waits_mean_ns(&gauge->latest) / waits_mean_ns(those));
    double error = hypot(gauge_error(gauge, &gauge->latest), gauge_error(gauge, those));
    return fabs(change) > errors * error + LEAST_CHANGE ? (change > 0 ? 1 : -1) : 0;
}

void gauge_pool_unloaded(struct wait_gauge *gauge, bool may_replace, double kept_waits)
{
    bool replaces = may_replace && compare(gauge, &gauge->unloaded, CHANGE_ERRORS) != 0;
    waits_fade(&gauge->unloaded, replaces ? 0 : kept_waits);
    waits_add(&gauge->unloaded, &gauge->latest);
}

void gauge_learn_unloaded(struct wait_gauge *gauge)
{
    struct waits latest = gauge->latest, *idle = &gauge->idle;
    if (latest.count == 0)
        return;
    int to_idle = idle->count ? compare(gauge, idle, CHANGE_ERRORS) : -1;
    gauge_pool_unloaded(gauge, true, PLENTY_WAITS);
    gauge->slowest_ns = fmax(gauge->slowest_ns, waits_mean_ns(&latest));
    /* Once it is well known it takes in no more, or it could creep up after a growing load. */
    if (to_idle < 0 || (to_idle > 0 && idle->count < fmin(FEW_WAITS, latest.count)))
        *idle = latest;
    else if (to_idle == 0 && idle->count < PLENTY_WAITS &&
             (idle->count < FEW_WAITS ||
              waits_mean_ns(&latest) < SURE_CHANGE * waits_mean_ns(idle)))
        waits_add(idle, &latest);
}

void gauge_learn_loaded(struct wait_gauge *gauge, bool strictly)
{
    double errors = strictly ? 0 : CHANGE_ERRORS;
    if (gauge->latest.count == 0)
        return;
    if (gauge->idle.count == 0)
        gauge->slowest_ns = waits_mean_ns(&gauge->latest);
    if (gauge->idle.count == 0 || compare(gauge, &gauge->idle, errors) < 0)
        gauge->idle = gauge->latest;
    if (gauge->unloaded.count == 0 || compare(gauge, &gauge->unloaded, errors) < 0)
        gauge->unloaded = gauge->latest;
}
