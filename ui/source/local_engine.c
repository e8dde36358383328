/* The walk in this process, with what measures its storage. */
#include "source/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/complain.h"
#include "probe/profiler.h"
#include "storage/sensors.h"
#include "walk/monitor.h"

/* How long an early end waits for a serial worker or a sink that is stuck. */
#define END_PATIENCE_NS (600 * NS_PER_MS)
#define FIRST_ROOT_PATIENCE_NS (100 * NS_PER_MS)

struct local_engine {
    struct engine engine;
    struct sensors *sensors;
    struct knob_values knobs; /* as last given to the walk */
    uint64_t passes;
    int error; /* that ended the walk */
};

static enum engine_state start(struct engine *engine)
{
    sensors_start_counters(((struct local_engine *)engine)->sensors, 0);
    profiler_set_paused(engine->profiler, false);
    walktop_walk_start(engine->walk);
    engine->descriptor = walk_over_descriptor(engine->walk);
    return ENGINE_RUNNING;
}

static void await_first_root(struct engine *engine)
{
    uint64_t deadline_ns = monotonic_ns() + FIRST_ROOT_PATIENCE_NS;
    while (!walk_has_footing(engine->walk) && monotonic_ns() < deadline_ns &&
           walktop_walk_wait(engine->walk, 1, NULL) == -ETIMEDOUT)
        continue;
}

/* The count is passed on only when it changes, since each call asks again for refused threads. */
static void turn(struct engine *engine, const struct knob_values *knobs)
{
    struct knob_values *old = &((struct local_engine *)engine)->knobs;
    walktop_walk_set_max_rate(engine->walk, knobs->limits.pace);
    walk_bound_mounts(engine->walk, knobs);
    if (knobs->setting.workers != old->setting.workers)
        walktop_walk_set_workers(engine->walk, knobs->setting.workers);
    if (knobs->setting.chunk != old->setting.chunk)
        walktop_walk_set_chunk(engine->walk, knobs->setting.chunk);
    if (knobs->paused != old->paused)
        walk_set_paused(engine->walk, knobs->paused);
    walktop_profiler_set_detail(engine->profiler, knobs->detail);
    walk_set_looping(engine->walk, knobs->looping);
    *old = *knobs;
}

static struct setting setting(const struct engine *engine)
{
    return walk_setting(engine->walk);
}

static enum engine_state poll_walk(struct engine *engine)
{
    (void)engine; /* its descriptor becomes readable only at the end */
    return ENGINE_OVER;
}

static bool sample(struct engine *engine, struct snapshot *snapshot, struct run *run,
                   enum sample_time time)
{
    struct local_engine *local = (struct local_engine *)engine;
    struct frame known = snapshot->frame;
    bool paused = snapshot->paused;
    walk_sample(engine->walk, snapshot);
    walk_describe(engine->walk, &run->conditions);
    snapshot->paused = paused;
    snapshot->frame.after_stop = known.after_stop;
    snapshot->frame.limits = known.limits;
    local->passes = snapshot->frame.passes;
    for (unsigned i = 0; i < walk_mount_count(engine->walk); i++)
        sensors_add_mount(local->sensors, i, walk_mount_id(engine->walk, i));
    const char *mount = walk_current_mount(engine->walk); /* none if the root does not answer */
    (time == AT_END ? sensors_finish : sensors_poll)(
        local->sensors, mount ? mount : run->conditions.roots[0].path, snapshot);
    return true;
}

static uint64_t stop(struct engine *engine, bool by_force)
{
    (void)by_force;
    profiler_set_paused(engine->profiler, true); /* so that stopping is no part of the figures */
    walktop_walk_stop(engine->walk);
    return END_PATIENCE_NS;
}

static uint64_t wind_down(struct engine *engine, bool hurried)
{
    return hurried ? 0 : sensors_wind_down(((struct local_engine *)engine)->sensors);
}

static struct engine_outcome outcome(struct engine *engine)
{
    struct local_engine *local = (struct local_engine *)engine;
    int result = walktop_walk_wait(engine->walk, 0, NULL);
    local->error = result == -ETIMEDOUT || result == -ECANCELED ? 0 : result;
    return (struct engine_outcome){.finished = result == 0,
                                   .failed = local->error,
                                   .rootless = !walk_has_footing(engine->walk)};
}

static void complain_of_exclude(const char *glob)
{
    complain("--exclude=%s matched nothing", glob);
}

static bool finish(struct engine *engine)
{
    const struct local_engine *local = (const struct local_engine *)engine;
    if (local->passes > 0 && walk_has_footing(engine->walk))
        walk_each_unmet_exclude(engine->walk, complain_of_exclude);
    if (local->error && (local->passes == 0 || walk_has_footing(engine->walk)))
        complain("cannot walk: %s", local->error == -EAGAIN
                                        ? "the system refused to start threads (see ulimit -u)"
                                        : strerror(-local->error));
    return true;
}

static void destroy(struct engine *engine)
{
    struct local_engine *local = (struct local_engine *)engine;
    if (engine->walk)
        walk_abandon(engine->walk);
    sensors_destroy(local->sensors);
    free(local);
}

static int create_walk(struct engine *engine, const struct options *options)
{
    struct walktop_walk *walk = engine->walk = walktop_walk_create(options_walk_flags(options));
    if (!walk)
        return -errno;
    walk_promise_no_chdir(walk);
    engine->profiler = walktop_walk_profiler(walk);
    /* Opening a list or a trace may wait for a reader, which is no part of the run. */
    profiler_set_paused(engine->profiler, true);
    int error = walktop_walk_set_op(walk, options->op, options->read_limit);
    for (unsigned i = 0; i < options->roots.count && !error; i++)
        error = walktop_walk_add_root(walk, options->roots.items[i]);
    for (unsigned i = 0; i < options->excludes.count && !error; i++)
        error = walktop_walk_exclude(walk, options->excludes.items[i]);
    return error;
}

int local_engine_create(struct engine **result, const struct options *options)
{
    static const struct engine_methods methods = {start,
                                                  poll_walk,
                                                  sample,
                                                  stop,
                                                  outcome,
                                                  finish,
                                                  destroy,
                                                  turn,
                                                  setting,
                                                  await_first_root,
                                                  .wind_down = wind_down};
    struct local_engine *local = calloc(1, sizeof *local);
    if (!local)
        return -ENOMEM;
    local->engine = (struct engine){
        &methods, .in_process = true, .knobs = WALK_KNOBS,
        .locked_knobs = options->serial ? KNOB_WORKERS | KNOB_CHUNK : 0,
        .why_locked =
            "A serial walk has one thread and no knobs. Leave out --serial to turn them."};
    local->sensors = sensors_create();
    int error = local->sensors ? create_walk(&local->engine, options) : -ENOMEM;
    if (error)
        destroy(&local->engine);
    else
        *result = &local->engine;
    return error;
}
