/* The knobs of a walk. The setters turn them directly until `auto` or a slowdown limit is asked
 * for. From then on they tell a poller, which turns them as far as the limit allows. */
#include <math.h>

#include "base/cpus.h"
#include "evidence/bottleneck.h"
#include "poller/poller.h"
#include "storage/sensors.h"
#include "walk/monitor.h"
#include "walk/state.h"

/* Turns the knobs that are not 0. */
static void turn_setting(struct walktop_walk *walk, struct setting setting)
{
    bool resized =
        setting.workers && atomic_exchange(&walk->pool.wanted, setting.workers) != setting.workers;
    bool rechunked =
        setting.chunk && atomic_exchange(&walk->queue.chunk, setting.chunk) != setting.chunk;
    if ((resized || rechunked) && walk->started) {
        publish(&walk->changed_at_entries, profiler_entries(walk->profiler));
        publish(&walk->changed_at_ns, profiler_now_ns(walk->profiler));
    }
    if (resized)
        walk_update(walk);
}

static void turn_pace(struct walktop_walk *walk, double calls_per_s)
{
    uint64_t interval_ns = calls_per_s ? (uint64_t)ceil((double)NS_PER_S / calls_per_s) : 0;
    if (atomic_exchange(&walk->pace.interval_ns, interval_ns) != interval_ns)
        bell_ring(&walk->pool.changed);
}

static unsigned wanted_workers(const struct walktop_walk *walk)
{
    unsigned count = walk->pool.wanted;
    return count ? count : walk->queue.serial ? 1 : workers_for_cpus(usable_cpus());
}

/* ---- The poller ---- */

static bool sample(void *context, struct snapshot *snapshot, struct conditions *conditions)
{
    struct walktop_walk *walk = context;
    struct walk_steering *steered = &walk->steered;
    bool over = walk->over;
    pthread_mutex_lock(&steered->findings_lock);
    walk_sample(walk, snapshot);
    pthread_mutex_unlock(&steered->findings_lock);
    walk_describe(walk, conditions);
    for (unsigned i = 0; i < walk_mount_count(walk); i++)
        sensors_add_mount(steered->sensors, i, walk_mount_id(walk, i));
    sensors_poll(steered->sensors, walk_current_mount(walk), snapshot);
    return !over;
}

static void turn(void *walk, const struct knob_values *knobs)
{
    turn_pace(walk, knobs->limits.pace);
    walk_bound_mounts(walk, knobs);
    turn_setting(walk, knobs->setting);
}

static void drop_poller(struct walk_steering *steered)
{
    poller_destroy(steered->poller);
    sensors_destroy(steered->sensors);
    steered->poller = NULL;
    steered->sensors = NULL;
}

static int start_poller(struct walk_steering *steered)
{
    sensors_start_counters(steered->sensors, 0);
    return poller_start(steered->poller);
}

/* It takes over the knobs as they stand. */
static bool create_poller(struct walktop_walk *walk)
{
    static const struct poller_methods methods = {.sample = sample, .turn = turn};
    struct walk_steering *steered = &walk->steered;
    struct steering_limits limits = {.max_workers = DEFAULT_MAX_WORKERS,
                                     .chunk_given = steered->chunk_given};
    steered->sensors = sensors_create();
    steered->poller = steered->sensors ? poller_create(&methods, walk, limits) : NULL;
    if (!steered->poller)
        return false;
    uint64_t interval_ns = peek(&walk->pace.interval_ns);
    *poller_lock(steered->poller) =
        (struct knobs){.setting = {wanted_workers(walk), walk->queue.chunk},
                       .max_rate = interval_ns ? (double)NS_PER_S / (double)interval_ns : 0};
    poller_unlock(steered->poller);
    return true;
}

/* Gives the walk `auto`, or else that slowdown limit. */
static int steer(struct walktop_walk *walk, bool automatic, double max_slowdown)
{
    struct walk_steering *steered = &walk->steered;
    pthread_mutex_lock(&steered->lock);
    bool is_new = !steered->poller;
    int error = is_new && !create_poller(walk) ? -ENOMEM : 0;
    if (!error) {
        struct knobs *knobs = poller_lock(steered->poller);
        if (!automatic)
            knobs_set_limits(knobs, knobs->max_rate, max_slowdown);
        else if (knobs->pilot != PILOT_AUTO)
            knobs_set_pilot(knobs, PILOT_AUTO);
        poller_unlock(steered->poller);
        error = is_new && steered->begun ? start_poller(steered) : 0;
    }
    if (error)
        drop_poller(steered);
    pthread_mutex_unlock(&steered->lock);
    return error;
}

int steered_start(struct walktop_walk *walk)
{
    struct walk_steering *steered = &walk->steered;
    pthread_mutex_lock(&steered->lock);
    walk->pool.wanted = wanted_workers(walk);
    steered->begun = true;
    int error = steered->poller ? start_poller(steered) : 0;
    pthread_mutex_unlock(&steered->lock);
    return error;
}

void steered_end(struct walktop_walk *walk)
{
    drop_poller(&walk->steered);
}

/* ---- The setters ---- */

static void turn_by_hand(struct walktop_walk *walk, struct setting setting)
{
    struct walk_steering *steered = &walk->steered;
    pthread_mutex_lock(&steered->lock);
    steered->chunk_given |= setting.chunk != 0;
    if (steered->poller) {
        knobs_turn_by_hand(poller_lock(steered->poller), setting);
        poller_unlock(steered->poller);
    } else {
        turn_setting(walk, setting);
    }
    pthread_mutex_unlock(&steered->lock);
}

int walktop_walk_set_workers(struct walktop_walk *walk, unsigned count)
{
    if (count < 1 || count > (walk->queue.serial ? 1 : MAX_WORKERS))
        return -EINVAL;
    turn_by_hand(walk, (struct setting){.workers = count});
    return 0;
}

int walktop_walk_set_chunk(struct walktop_walk *walk, unsigned count)
{
    if (count < 1 || count > MAX_CHUNK)
        return -EINVAL;
    turn_by_hand(walk, (struct setting){.chunk = count});
    return 0;
}

int walktop_walk_set_max_rate(struct walktop_walk *walk, double calls_per_s)
{
    if (!max_rate_is_valid(calls_per_s))
        return -EINVAL;
    struct walk_steering *steered = &walk->steered;
    pthread_mutex_lock(&steered->lock);
    if (steered->poller) {
        struct knobs *knobs = poller_lock(steered->poller);
        knobs_set_limits(knobs, fmin(calls_per_s, LARGEST_RATE), knobs->max_slowdown);
        poller_unlock(steered->poller);
    } else {
        turn_pace(walk, calls_per_s);
    }
    pthread_mutex_unlock(&steered->lock);
    return 0;
}

int walktop_walk_set_auto(struct walktop_walk *walk)
{
    return walk->queue.serial ? -EINVAL : steer(walk, true, 0);
}

int walktop_walk_set_max_slowdown(struct walktop_walk *walk, double times)
{
    return max_slowdown_is_valid(times) ? steer(walk, false, times ? times : SLOWDOWN_OFF)
                                        : -EINVAL;
}
