#include "app/live.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/complain.h"
#include "app/list.h"
#include "app/output_file.h"
#include "app/timer.h"
#include "base/clock.h"
#include "base/format.h"
#include "probe/profiler.h"
#include "probe/timeline.h"
#include "trace/recorder.h"
#include "walk/monitor.h"

/* Also the most of a SIGSTOP that can be counted as running time. */
#define LONGEST_TICK_NS (100 * NS_PER_MS)
/* How long an early end waits for a serial worker or a sink that is stuck. */
#define END_PATIENCE_NS (600 * NS_PER_MS)

enum {
    RECORDER_PATIENCE_MS = 10000
};

static struct walktop_profiler *profiler_of(const struct live *live)
{
    return walktop_walk_profiler(live->walk);
}

static bool is_running(const struct live *live)
{
    return !live->source.ended && live->ending == ENDING_NONE;
}

static void apply(struct live *live, struct setting setting)
{
    live->setting = setting;
    if (!is_running(live))
        return;
    walktop_walk_set_workers(live->walk, setting.workers);
    walktop_walk_set_chunk(live->walk, setting.chunk);
}

static void take_sample(struct live *live)
{
    struct snapshot *snapshot = live->snapshot;
    walk_sample(live->walk, snapshot);
    walk_describe(live->walk, &live->run->conditions);
    snapshot->frame.repeat |= live->walked_before;
    snapshot->frame.after_stop = live->stopped;
    snapshot->paused = live->paused && is_running(live);
    if (live->recorder)
        snapshot->caveats |= recorder_caveats(live->recorder);
    live->stopped = false;
}

static void warn_once(struct live *live, bool *warned, const char *name, int error)
{
    if (!error || *warned)
        return;
    *warned = true;
    snprintf(live->message, sizeof live->message, "Cannot write %s: %s", name, strerror(-error));
    live->source.audience->warn(live->source.audience, live->message);
}

static void feed(struct live *live)
{
    run_feed(live->run, live->snapshot);
    if (live->recorder) {
        recorder_feed(live->recorder, live->run);
        warn_once(live, &live->recorder_warned, live->options->record,
                  recorder_error(live->recorder));
    }
    if (live->list)
        warn_once(live, &live->list_warned, live->options->list, list_error(live->list));
}

static void poll_and_steer(struct live *live)
{
    take_sample(live);
    const struct frame *frame = &live->snapshot->frame;
    if (live->pilot != PILOT_MANUAL) {
        apply(live, steering_step(live->steering, frame));
        live->pilot = live->run->steering.pilot;
    }
    live->steer_at_ns = saturating_add(frame->elapsed_ns, steering_wait_ns(live->steering));
    feed(live);
}

static void conclude(struct live *live)
{
    ev_timer_stop(live->loop, &live->tick);
    ev_io_stop(live->loop, &live->over);
    int result = walktop_walk_wait(live->walk, 0, NULL);
    live->error = result == -ETIMEDOUT || result == -ECANCELED ? 0 : result;
    live->source.failed = live->error;
    live->source.ended = true;
    take_sample(live);
    live->snapshot->ending = result == 0 ? ENDING_FINISHED : live->ending;
    steering_finish(live->steering);
    feed(live);
    live->source.audience->ended(live->source.audience);
}

static void end(struct source *source, enum ending ending)
{
    struct live *live = (struct live *)source;
    if (!is_running(live))
        return;
    live->ending = ending;
    /* The clocks stop now, so that winding down is no part of the figures. */
    timeline_set_paused(profiler_timeline(profiler_of(live)), true);
    walktop_walk_stop(live->walk);
    timer_arm(live->loop, &live->tick, END_PATIENCE_NS);
}

static uint64_t next_change_ns(const struct live *live)
{
    const struct options *options = live->options;
    return live->next_change < options->change_count ? options->changes[live->next_change].at_ns
                                                     : UINT64_MAX;
}

static void heartbeat(struct live *live, uint64_t period_ns)
{
    live->stopped |= timeline_heartbeat(profiler_timeline(profiler_of(live)), period_ns);
}

static void schedule(struct live *live)
{
    if (!is_running(live))
        return;
    if (live->paused) {
        ev_timer_stop(live->loop, &live->tick);
        return;
    }
    uint64_t at_ns = min_u64(min_u64(live->show_at_ns, live->steer_at_ns), next_change_ns(live));
    if (live->options->duration_ns)
        at_ns = min_u64(at_ns, live->options->duration_ns);
    uint64_t delay_ns = min_u64(minus(at_ns, profiler_now_ns(profiler_of(live))), LONGEST_TICK_NS);
    heartbeat(live, delay_ns + NS_PER_MS);
    timer_arm(live->loop, &live->tick, delay_ns);
}

/* Without a screen, there is no point in walking on for nobody. */
static bool has_served_its_purpose(const struct live *live)
{
    const struct options *options = live->options;
    if (!options->batch)
        return false;
    if (options->tune)
        return live->run->steering.tuning.stage == TUNING_DONE;
    return live->list && list_error(live->list) == -EPIPE && !options->reports.count &&
           !options->record && !options->json && !options->stream;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct live *live = timer->data;
    if (live->ending != ENDING_NONE) {
        conclude(live);
        return;
    }
    const struct options *options = live->options;
    heartbeat(live, LONGEST_TICK_NS);
    uint64_t now_ns = profiler_now_ns(profiler_of(live));
    if (options->duration_ns && now_ns >= options->duration_ns) {
        end(&live->source, ENDING_DURATION);
        return;
    }
    bool show = now_ns >= live->show_at_ns || live->stopped;
    if (show || now_ns >= live->steer_at_ns || now_ns >= next_change_ns(live))
        poll_and_steer(live);
    while (now_ns >= next_change_ns(live))
        live_turn(live, options->changes[live->next_change++].setting);
    if (show) {
        live->show_at_ns = (now_ns / options->interval_ns + 1) * options->interval_ns;
        live->source.audience->changed(live->source.audience);
    }
    if (has_served_its_purpose(live))
        end(&live->source, options->tune ? ENDING_FINISHED : ENDING_QUIT);
    schedule(live);
}

static void on_over(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    conclude(watcher->data);
}

void live_set_pilot(struct live *live, enum pilot pilot)
{
    live->pilot = pilot;
    if (!is_running(live))
        return;
    steering_set_pilot(live->steering, pilot, live->setting);
    live->steer_at_ns =
        saturating_add(profiler_now_ns(profiler_of(live)), steering_wait_ns(live->steering));
    schedule(live);
}

void live_turn(struct live *live, struct setting setting)
{
    bool takes_over = setting.workers ? live->pilot != PILOT_MANUAL : live->pilot == PILOT_TUNER;
    apply(live, (struct setting){setting.workers ? setting.workers : live->setting.workers,
                                 setting.chunk ? setting.chunk : live->setting.chunk});
    if (takes_over)
        live_set_pilot(live, PILOT_MANUAL);
}

void live_set_paused(struct live *live, bool paused)
{
    live->paused = paused;
    walk_set_paused(live->walk, paused);
    take_sample(live);
    feed(live);
    live->steer_at_ns = 0;
    schedule(live);
}

static void hold(struct source *source, bool held)
{
    struct live *live = (struct live *)source;
    if (!is_running(live) || live->paused)
        return;
    timeline_set_paused(profiler_timeline(profiler_of(live)), held);
    schedule(live);
}

static void continued(struct source *source)
{
    struct live *live = (struct live *)source;
    heartbeat(live, LONGEST_TICK_NS);
    schedule(live);
}

static int configure(const struct live *live, struct walktop_walk *walk)
{
    const struct options *options = live->options;
    int error = walktop_walk_set_op(walk, options->op, options->read_limit);
    for (unsigned i = 0; i < options->roots.count && !error; i++)
        error = walktop_walk_add_root(walk, options->roots.items[i]);
    for (unsigned i = 0; i < options->excludes.count && !error; i++)
        error = walktop_walk_exclude(walk, options->excludes.items[i]);
    if (live->list && !list_is_done(live->list) && !error)
        error = walktop_walk_set_sinks(walk, list_sink, NULL, live->list);
    walktop_profiler_set_detail(walktop_walk_profiler(walk), live->detail);
    walk_set_looping(walk, live->looping);
    return error;
}

static void drop_run(struct live *live)
{
    ev_timer_stop(live->loop, &live->tick);
    ev_io_stop(live->loop, &live->over);
    if (live->walk)
        walk_abandon(live->walk);
    if (live->steering)
        steering_destroy(live->steering);
    if (live->run)
        run_destroy(live->run);
    free(live->snapshot);
}

/* Makes all that a run needs, and only then lets go of the one before. */
static int prepare_run(struct live *live)
{
    const struct options *options = live->options;
    struct live next = *live;
    next.walk = NULL;
    next.steering = NULL;
    next.snapshot = calloc(1, sizeof *next.snapshot);
    next.run = run_create();
    int error = -ENOMEM;
    if (next.run && next.snapshot) {
        struct conditions *conditions = &next.run->conditions;
        conditions_describe_host(conditions);
        snprintf(conditions->title, sizeof conditions->title, "%s",
                 options->title ? options->title : "");
        snprintf(conditions->command, sizeof conditions->command, "%s", live->command);
        next.steering = steering_create(
            (struct steering_limits){conditions->cpus, options->max_workers, monotonic_ns()},
            &next.run->steering);
    }
    if (next.steering) {
        next.walk =
            walktop_walk_create((options->serial ? WALKTOP_WALK_SERIAL : 0) |
                                (options->one_file_system ? WALKTOP_WALK_ONE_FILE_SYSTEM : 0));
        error = next.walk ? configure(live, next.walk) : -errno;
    }
    ev_init(&next.tick, on_tick);
    ev_init(&next.over, on_over);
    drop_run(error ? &next : live);
    if (error)
        return error;
    next.tick.data = next.over.data = live;
    next.source.run = next.run;
    next.source.ended = next.paused = next.stopped = false;
    next.ending = ENDING_NONE;
    next.show_at_ns = options->interval_ns;
    *live = next;
    return 0;
}

static void start_run(struct live *live)
{
    const struct options *options = live->options;
    struct setting setting = live->setting;
    if (setting.workers == WORKERS_AUTO || live->pilot == PILOT_AUTO)
        setting.workers = (unsigned)clamp_u64((uint64_t)ceil(live->run->conditions.cpus), 1,
                                              options->max_workers);
    apply(live, setting);
    live_set_pilot(live, live->pilot);
    take_sample(live);
    feed(live);
    /* A start that fails makes the walk over, and is reported like any other failure. */
    walktop_walk_start(live->walk);
    ev_io_set(&live->over, walk_over_descriptor(live->walk), EV_READ);
    ev_io_start(live->loop, &live->over);
}

const char *live_restart(struct live *live)
{
    if (live->recorder)
        return "A recording holds one run, so this walk cannot start again.";
    if (live->list && !list_is_done(live->list))
        return "The list is still being written, so this walk cannot start again yet.";
    if (live->source.pinned)
        return "The reports are being written; try again in a moment.";
    int error = prepare_run(live);
    if (error) {
        snprintf(live->message, sizeof live->message, "Cannot walk again: %s", strerror(-error));
        return live->message;
    }
    live->walked_before = true;
    live->next_change = live->options->change_count;
    start_run(live);
    return NULL;
}

static void complain_of_entries(const struct snapshot *snapshot)
{
    const struct paths *paths = &snapshot->paths;
    for (unsigned i = 0; i < paths->error_count; i++)
        complain("cannot read %s: %s", paths->errors[i].path, strerror(paths->errors[i].error));
    if (snapshot->totals.errors > paths->error_count)
        complain("%s more entries could not be read",
                 format_exact(snapshot->totals.errors - paths->error_count).text);
}

static enum exit_status complain_of_walk(const struct live *live)
{
    const struct snapshot *snapshot = &live->run->now;
    bool rootless = snapshot->frame.passes > 0 && !walk_has_footing(live->walk);
    if (live->error && !rootless) {
        complain("cannot walk: %s", live->error == -EAGAIN
                                        ? "the system refused to start threads (see ulimit -u)"
                                        : strerror(-live->error));
        return STATUS_TROUBLE;
    }
    complain_of_entries(snapshot);
    return rootless ? STATUS_TROUBLE : snapshot->totals.errors ? STATUS_UNREAD_ENTRIES : STATUS_OK;
}

static bool was_written(const char *name, int error)
{
    if (error)
        complain("cannot write %s: %s", name, strerror(-error));
    return !error;
}

static enum exit_status close_live(struct source *source)
{
    struct live *live = (struct live *)source;
    enum exit_status status = source->ended ? complain_of_walk(live) : STATUS_TROUBLE;
    if (live->recorder &&
        !was_written(live->options->record,
                     recorder_finish(live->recorder, source->ended ? live->run : NULL,
                                     RECORDER_PATIENCE_MS)))
        status = STATUS_TROUBLE;
    if (live->list && !was_written(live->options->list, list_error(live->list)))
        status = STATUS_TROUBLE;
    /* A sink that is stuck in a write keeps its list until the process ends. */
    if (!source->ended || walk_is_over(live->walk))
        list_close(live->list);
    drop_run(live);
    free(live);
    return status;
}

static int start_recorder(struct live *live)
{
    const struct options *options = live->options;
    struct output_file file;
    int error = output_file_open(&file, options->record);
    if (error)
        return error;
    error = output_file_empty(&file);
    if (error) {
        output_file_abandon(&file);
        return error;
    }
    return recorder_start(&live->recorder, profiler_of(live), file.descriptor, options->record,
                          options->trace_version);
}

static bool prepare(struct live *live)
{
    const struct options *options = live->options;
    if (options->list && !(live->list = list_open(options->list)))
        return was_written(options->list, -errno);
    int error = prepare_run(live);
    if (error) {
        complain("cannot walk: %s", strerror(-error));
        return false;
    }
    return !options->record || was_written(options->record, start_recorder(live));
}

/* Gives a bad root the moment that it takes to show, so that the screen does not flash by. */
static void await_footing(struct live *live)
{
    for (int waited_ms = 0; waited_ms < 100 && !walk_has_footing(live->walk); waited_ms++) {
        int result = walktop_walk_wait(live->walk, 1, NULL);
        live->source.failed = result < 0 && result != -ETIMEDOUT;
        if (live->source.failed)
            return;
    }
}

struct source *live_open(struct ev_loop *loop, struct audience *audience,
                         const struct options *options, const char *command)
{
    static const struct source_methods methods = {live_act,  live_describe, hold,
                                                  continued, end,           close_live};
    struct live *live = malloc(sizeof *live);
    if (!live) {
        complain("cannot walk: %s", strerror(ENOMEM));
        return NULL;
    }
    bool automatic = options->workers == WORKERS_AUTO && !options->serial;
    *live = (struct live){
        .source = {.methods = &methods, .audience = audience},
        .loop = loop,
        .options = options,
        .command = command,
        .setting = {options->serial ? 1 : options->workers, options->chunk},
        .pilot = options->tune ? PILOT_TUNER
                 : automatic   ? PILOT_AUTO
                               : PILOT_MANUAL,
        .detail = options->detail,
        .looping = options->loop,
    };
    if (!prepare(live)) {
        close_live(&live->source);
        return NULL;
    }
    start_run(live);
    if (!options->batch)
        await_footing(live);
    return &live->source;
}
