#include "app/live.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/complain.h"
#include "app/timer.h"
#include "probe/profiler.h"
#include "probe/timeline.h"
#include "walk/monitor.h"

/* Also the most of a SIGSTOP that can be counted as running time. */
#define LONGEST_TICK_NS (100 * NS_PER_MS)
/* How long an early end waits for a serial worker or a sink that is stuck. */
#define END_PATIENCE_NS (600 * NS_PER_MS)
#define LATE_NS (10 * NS_PER_MS)
#define LONGEST_REST_NS (500 * NS_PER_MS)

enum {
    REST_PER_DELAY = 10
};

static struct timeline *timeline_of(const struct live *live)
{
    return profiler_timeline(walktop_walk_profiler(live->current.walk));
}

static uint64_t elapsed_ns(const struct live *live)
{
    return timeline_now_ns(timeline_of(live));
}

bool live_is_running(const struct live *live)
{
    return !live->source.ended && live->ending == ENDING_NONE;
}

/* ---- Polls ---- */

static void apply(struct live *live, struct setting setting)
{
    live->setting = setting;
    if (!live_is_running(live))
        return;
    walktop_walk_set_workers(live->current.walk, setting.workers);
    walktop_walk_set_chunk(live->current.walk, setting.chunk);
}

static void take_sample(struct live *live)
{
    struct snapshot *snapshot = live->current.snapshot;
    walk_sample(live->current.walk, snapshot);
    walk_describe(live->current.walk, &live->current.run->conditions);
    snapshot->frame.repeat |= live->walked_before;
    snapshot->frame.after_stop = live->stopped;
    snapshot->paused = live->paused && live_is_running(live);
    snapshot->caveats |= live_files_caveats(&live->files);
    live->stopped = false;
}

static void feed(struct live *live)
{
    run_feed(live->current.run, live->current.snapshot);
    live_files_feed(&live->files, live->current.run, live->source.audience);
}

static void steer(struct live *live)
{
    const struct frame *frame = &live->current.snapshot->frame;
    if (live->pilot != PILOT_MANUAL) {
        apply(live, steering_step(live->current.steering, frame));
        live->pilot = live->current.run->steering.pilot;
    }
    live->steer_at_ns = saturating_add(frame->elapsed_ns, steering_wait_ns(live->current.steering));
}

/* ---- The end ---- */

static void stop_watching(struct live *live)
{
    ev_timer_stop(live->loop, &live->tick);
    ev_io_stop(live->loop, &live->over);
}

static void conclude(struct live *live)
{
    struct live_run *current = &live->current;
    stop_watching(live);
    int result = walktop_walk_wait(current->walk, 0, NULL);
    current->error = result == -ETIMEDOUT || result == -ECANCELED ? 0 : result;
    live->source.failed = current->error;
    live->source.ended = true;
    take_sample(live);
    current->snapshot->ending = result == 0 ? ENDING_FINISHED : live->ending;
    steering_finish(current->steering);
    if (live->pilot == PILOT_TUNER) {
        live->pilot = PILOT_MANUAL;
        live->setting = live->setting_before_tuning;
    }
    feed(live);
    live->source.audience->ended(live->source.audience);
}

static void on_over(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    conclude(watcher->data);
}

static void end(struct source *source, enum ending ending)
{
    struct live *live = (struct live *)source;
    if (!live_is_running(live))
        return;
    live->ending = ending;
    /* The clocks stop now, so that winding down is no part of the figures. */
    timeline_set_paused(timeline_of(live), true);
    walktop_walk_stop(live->current.walk);
    timer_arm(live->loop, &live->tick, END_PATIENCE_NS);
}

/* ---- Time ---- */

static uint64_t next_change_ns(const struct live *live)
{
    const struct options *options = live->options;
    return live->next_change < options->change_count ? options->changes[live->next_change].at_ns
                                                     : UINT64_MAX;
}

static void heartbeat(struct live *live, uint64_t period_ns)
{
    if (!timeline_heartbeat(timeline_of(live), period_ns))
        return;
    live->stopped = true;
    live->source.audience->continued(live->source.audience);
}

static void schedule(struct live *live)
{
    if (!live_is_running(live))
        return;
    if (live->paused) {
        ev_timer_stop(live->loop, &live->tick);
        return;
    }
    uint64_t at_ns = min_u64(min_u64(live->show_at_ns, live->steer_at_ns), next_change_ns(live));
    if (live->options->duration_ns)
        at_ns = min_u64(at_ns, live->options->duration_ns);
    uint64_t delay_ns = min_u64(minus(at_ns, elapsed_ns(live)), LONGEST_TICK_NS);
    heartbeat(live, delay_ns + NS_PER_MS);
    timer_arm(live->loop, &live->tick, delay_ns);
}

/* A poll that comes late shows that this thread is short of CPU time. Polling less often then
 * leaves its share for the keys. */
static uint64_t next_show_ns(const struct live *live)
{
    uint64_t interval_ns = live->options->interval_ns, now_ns = elapsed_ns(live);
    uint64_t late_ns = minus(now_ns, live->show_at_ns);
    if (!live->options->batch && late_ns > LATE_NS)
        now_ns += min_u64(late_ns * REST_PER_DELAY, LONGEST_REST_NS);
    return (now_ns / interval_ns + 1) * interval_ns;
}

static void tick(struct live *live, uint64_t now_ns)
{
    const struct options *options = live->options;
    bool show = now_ns >= live->show_at_ns || live->stopped;
    if (show || now_ns >= live->steer_at_ns || now_ns >= next_change_ns(live)) {
        take_sample(live);
        steer(live);
        feed(live);
    }
    while (now_ns >= next_change_ns(live))
        live_turn(live, options->changes[live->next_change++].setting);
    if (show) {
        live->show_at_ns = next_show_ns(live);
        live->source.audience->changed(live->source.audience);
    }
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct live *live = timer->data;
    const struct options *options = live->options;
    if (live->ending != ENDING_NONE) {
        conclude(live);
        return;
    }
    heartbeat(live, LONGEST_TICK_NS);
    uint64_t now_ns = elapsed_ns(live);
    if (options->duration_ns && now_ns >= options->duration_ns) {
        end(&live->source, ENDING_DURATION);
        return;
    }
    tick(live, now_ns);
    /* Without a screen, there is no point in walking on for nobody. */
    if (options->batch && options->tune && live->current.run->steering.tuning.stage == TUNING_DONE)
        end(&live->source, ENDING_FINISHED);
    else if (options->batch && !options->tune && live_files_are_unwanted(&live->files))
        end(&live->source, ENDING_QUIT);
    schedule(live);
}

static void suspend(struct source *source)
{
    struct live *live = (struct live *)source;
    if (live_is_running(live))
        timeline_set_paused(timeline_of(live), true);
}

static void resume(struct source *source)
{
    struct live *live = (struct live *)source;
    if (!live_is_running(live))
        return;
    timeline_set_paused(timeline_of(live), live->paused);
    heartbeat(live, LONGEST_TICK_NS);
    schedule(live);
}

/* ---- Controls ---- */

void live_set_pilot(struct live *live, enum pilot pilot)
{
    live->pilot = pilot;
    live->setting_before_tuning = live->setting;
    if (!live_is_running(live))
        return;
    steering_set_pilot(live->current.steering, pilot, live->setting);
    live->steer_at_ns = saturating_add(elapsed_ns(live), steering_wait_ns(live->current.steering));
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
    walk_set_paused(live->current.walk, paused);
    take_sample(live);
    feed(live);
    live->steer_at_ns = 0;
    schedule(live);
}

/* ---- The start ---- */

static void start_walk(struct live *live)
{
    struct live_run *current = &live->current;
    live->source.run = current->run;
    live->source.ended = live->paused = live->stopped = false;
    live->ending = ENDING_NONE;
    live->show_at_ns = live->options->interval_ns;
    timeline_set_paused(timeline_of(live), false);
    walktop_profiler_set_detail(walktop_walk_profiler(current->walk), live->detail);
    walk_set_looping(current->walk, live->looping);

    struct setting setting =
        live->pilot == PILOT_TUNER ? live->setting_before_tuning : live->setting;
    if (setting.workers == WORKERS_AUTO || live->pilot == PILOT_AUTO)
        setting.workers = (unsigned)clamp_u64((uint64_t)ceil(current->run->conditions.cpus), 1,
                                              live->options->max_workers);
    apply(live, setting);
    live_set_pilot(live, live->pilot);
    /* The first frame is of time 0: no rate, and no limit met yet. */
    take_sample(live);
    current->snapshot->frame.elapsed_ns = 0;
    current->snapshot->caveats = 0;
    feed(live);
    /* A start that fails makes the walk over, and is reported like any other failure. */
    walktop_walk_start(current->walk);
    ev_io_set(&live->over, walk_over_descriptor(current->walk), EV_READ);
    ev_io_start(live->loop, &live->over);
}

const char *live_restart(struct live *live)
{
    const char *refusal = live->source.pinned
                              ? "The reports are being written; try again in a moment."
                              : live_files_hold_walk(&live->files);
    if (refusal)
        return refusal;
    struct live_run next;
    int error = live_run_create(&next, live->options, live->command);
    if (error) {
        snprintf(live->message, sizeof live->message, "Cannot walk again: %s", strerror(-error));
        return live->message;
    }
    stop_watching(live);
    live_run_destroy(&live->current);
    malloc_trim(0); /* or what earlier walks' workers have freed would pile up */
    live->current = next;
    live->walked_before = true;
    live->next_change = live->options->change_count;
    start_walk(live);
    return NULL;
}

static void start(struct source *source)
{
    struct live *live = (struct live *)source;
    start_walk(live);
    /* A bad root gets the moment that it takes to show, so that the screen does not flash by. */
    source->failed = !live->options->batch && !live_run_await_footing(&live->current);
}

static enum exit_status finish(struct source *source)
{
    struct live *live = (struct live *)source;
    enum exit_status status = live_run_complain(&live->current);
    /* Without a screen, the summary or the JSON names them. */
    if (!live->options->batch)
        live_run_name_stuck_workers(&live->current);
    return live_files_finish(&live->files, &live->current) ? status : STATUS_TROUBLE;
}

static void close_live(struct source *source)
{
    struct live *live = (struct live *)source;
    live_files_close(&live->files, live->current.walk);
    live_run_destroy(&live->current);
    free(live);
}

static void init(struct live *live, const struct options *options)
{
    bool automatic = options->workers == WORKERS_AUTO && !options->serial;
    live->options = options;
    live->setting = live->setting_before_tuning =
        (struct setting){options->serial ? 1 : options->workers, options->chunk};
    live->pilot = options->tune ? PILOT_TUNER : automatic ? PILOT_AUTO : PILOT_MANUAL;
    live->detail = options->detail;
    live->looping = options->loop;
    ev_init(&live->tick, on_tick);
    ev_init(&live->over, on_over);
    live->tick.data = live->over.data = live;
}

struct source *live_open(struct ev_loop *loop, struct audience *audience,
                         const struct options *options, const char *command)
{
    static const struct source_methods methods = {start,  live_act, live_describe, suspend,
                                                  resume, end,      finish,        close_live};
    struct live *live = calloc(1, sizeof *live);
    int error = live ? live_run_create(&live->current, options, command) : -ENOMEM;
    if (error) {
        complain("cannot walk: %s", strerror(-error));
    } else if (live_files_open(&live->files, options, live->current.walk)) {
        live->source = (struct source){.methods = &methods, .audience = audience};
        live->loop = loop;
        live->command = command;
        init(live, options);
        return &live->source;
    } else {
        live_run_destroy(&live->current);
    }
    free(live);
    return NULL;
}
