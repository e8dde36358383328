/* How long the workers' waits for one mount take: now, without our load, and at their quickest.
 *
 * The workers make thousands of waits where a timed request makes a few, and theirs are of the very
 * kind that loads the server. But they also follow the tree and other users. So a slowdown counts
 * as ours only if it goes when we ease off. */
#ifndef EVIDENCE_WAITS_H
#define EVIDENCE_WAITS_H

#include "model/snapshot.h"

/* A mean of fewer at work is one worker, who cannot queue behind another. */
#define LONE_WORKER 1.2

/* Waits that have ended, added a few at a time. Starts as zeroes. */
struct waits {
    double count, ns;
    double lots, squares; /* how often some were added; and each lot's ns squared, over its count */
};

struct waits waits_lot(uint64_t count, uint64_t ns);
void waits_add(struct waits *sum, const struct waits *more);
/* Gives them the weight of that many, if they are more. */
void waits_fade(struct waits *waits, double count);

/* Scales them down to that mean, if theirs is higher. */
void waits_cap(struct waits *waits, double mean_ns);

static inline double waits_mean_ns(const struct waits *waits)
{
    return waits->ns / waits->count;
}

/* The waits that ended since the frame before, by mount. Starts as zeroes. */
struct mount_waits {
    unsigned count;
    bool divided; /* by where each worker was */
    struct {
        unsigned mount; /* as in struct frame */
        struct waits waits;
    } on[MAX_LOADED_MOUNTS];
    struct {
        uint64_t waits, waited_ns;
        unsigned mount;
    } seen[MAX_WORKERS];
};

/* The first takes all of a step's waits for one mount. The second may follow it, and divides them
 * if the workers say where they are. */
void mount_waits_feed(struct mount_waits *waits, const struct breakdown *step, unsigned mount);
void mount_waits_divide(struct mount_waits *waits, const struct snapshot *snapshot);

/* Starts as zeroes, with a mount. */
struct wait_gauge {
    unsigned mount;
    double last_ns;               /* the mean of the last round; 0 if it had none */
    struct waits latest;          /* under the load of just now, or while easing off */
    struct waits idle;            /* the quickest that the storage has been */
    struct waits unloaded;        /* how it is of late without our load, but with that of others */
    double slowest_ns;            /* the highest mean of an ease or of the first round; it fades */
    double scatter, scatter_lots; /* within rounds under any load; both fade */
};

static inline double gauge_slowdown(const struct wait_gauge *gauge)
{
    return waits_mean_ns(&gauge->latest) / fmax(waits_mean_ns(&gauge->idle), 1);
}

/* The standard error of their mean, as a part of it. */
double gauge_error(const struct wait_gauge *gauge, const struct waits *waits);

/* Each learns from `latest`, which were made with next to no load of ours; or under a load, which
 * can only have made them slower. `strictly` takes a lower mean that may be chance. */
void gauge_learn_unloaded(struct wait_gauge *gauge);
void gauge_learn_loaded(struct wait_gauge *gauge, bool strictly);
/* Eases are too short to show how rare and how slow the slowest waits are, so rounds tell that. */
void gauge_learn_scatter(struct wait_gauge *gauge);
/* Whether they are of several kinds, such as an object store's listings and its cached stats. */
bool gauge_is_mixed(const struct wait_gauge *gauge);
/* Adds `latest` to as much of `unloaded` as `kept_waits`, or to none if they differ beyond chance
 * and `may_replace`. */
void gauge_pool_unloaded(struct wait_gauge *gauge, bool may_replace, double kept_waits);

#endif
