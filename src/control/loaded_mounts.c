#include "control/loaded_mounts.h"

#include <math.h>

#include "base/common.h"

/* When the list is full, one that is not in use gives up its place. Returns `count` if all are. */
static unsigned place_of(struct loaded_mounts *mounts, unsigned mount)
{
    unsigned spare = mounts->count;
    for (unsigned i = 0; i < mounts->count; i++) {
        const struct wait_gauge *gauge = &mounts->gauges[i];
        if (gauge->mount == mount)
            return i;
        spare = gauge->last_ns == 0 && gauge->latest.count == 0 ? i : spare;
    }
    unsigned place = mounts->count < MAX_LOADED_MOUNTS ? mounts->count++ : spare;
    if (place < mounts->count) {
        mounts->gauges[place] = (struct wait_gauge){.mount = mount};
        mounts->windows[place] = mounts->waiting[place] = 0;
    }
    return place;
}

void loaded_mounts_take(struct loaded_mounts *mounts, const struct mount_waits *waits)
{
    mounts->boundable |= waits->divided;
    for (unsigned i = 0; i < waits->count; i++) {
        unsigned place =
            waits->on[i].waits.count > 0 ? place_of(mounts, waits->on[i].mount) : mounts->count;
        if (place < mounts->count)
            waits_add(&mounts->gauges[place].latest, &waits->on[i].waits);
    }
}

void loaded_mounts_weigh(struct loaded_mounts *mounts, const struct period *round)
{
    double least_ns =
        LOADED_SHARE * (double)min_u64(round->duration_ns, round->sum.attribution.work_ns);
    unsigned loaded = 0;
    for (unsigned i = 0; i < mounts->count; i++) {
        double waited_ns = mounts->gauges[i].latest.ns;
        mounts->waiting[i] = waited_ns > least_ns ? waited_ns / (double)round->duration_ns : 0;
        loaded += mounts->waiting[i] > 0;
    }
    mounts->several = loaded > 1 && mounts->boundable;
}

double loaded_mounts_give_up_windows(struct loaded_mounts *mounts, double window)
{
    for (unsigned i = 0; i < mounts->count; i++) {
        if (mounts->windows[i] > 0 && mounts->waiting[i] > 0)
            window = fmin(window_bound(window), mounts->windows[i]);
        mounts->windows[i] = 0;
    }
    return window;
}

double loaded_mounts_adjust(struct loaded_mounts *mounts, struct aim aim,
                            const struct period *round, double most)
{
    double slack = INFINITY, workers = period_working_threads(round);
    for (unsigned i = 0; i < mounts->count; i++) {
        double *window = &mounts->windows[i], waiting = mounts->waiting[i];
        double excess =
            waiting > 0 ? fmin(aim_excess(aim, &mounts->gauges[i], workers), most) : -INFINITY;
        double factor = fmin(aim_correction(aim, excess), 2);
        *window = excess > 0 ? fmax(fmin(window_bound(*window), waiting + 0.5) * factor, 1)
                             : *window * factor;
        if (*window > AMPLE_WINDOW * (waiting + 1))
            *window = 0;
        if (window_bound(*window) > waiting + 1)
            slack = fmin(slack, fmax(-excess, 0));
    }
    return isinf(slack) ? 0 : slack;
}

struct mount_bounds loaded_mounts_bounds(const struct loaded_mounts *mounts, double eased_share)
{
    struct mount_bounds bounds = {0};
    for (unsigned i = 0; mounts->several && i < mounts->count; i++) {
        double most =
            fmin(window_bound(mounts->windows[i]), window_bound(eased_share * mounts->waiting[i]));
        if (isinf(most))
            continue;
        bounds.on[bounds.count].mount = mounts->gauges[i].mount;
        bounds.on[bounds.count++].most_workers = (unsigned)fmax(round(most), 1);
    }
    return bounds;
}
