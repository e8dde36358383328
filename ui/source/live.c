#include "source/live.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "probe/profiler.h"

/* At most this much of a SIGSTOP is counted as running time. */
#define LONGEST_TICK_NS (100 * NS_PER_MS)
#define FIRST_LAUNCH_NOTICE_NS (2 * NS_PER_S)
#define TIDYING_UP_NS NS_PER_S /* that a program gets before the user is told of the wait */
#define LATE_NS (10 * NS_PER_MS)
#define LONGEST_REST_NS (500 * NS_PER_MS)

enum {
    REST_PER_DELAY = 10
};

static struct walktop_profiler *profiler_of(const struct live *live)
{
    return live->current.engine->profiler;
}

static uint64_t elapsed_ns(const struct live *live)
{
    return profiler_now_ns(profiler_of(live));
}

bool live_is_running(const struct live *live)
{
    return live->phase != LIVE_ENDING;
}

static bool is_steered(const struct live *live)
{
    return live->current.steering;
}

/* ---- Polls ---- */

/* Returns whether the figures are new. */
static bool take_sample(struct live *live, enum sample_time time)
{
    struct live_run *current = &live->current;
    struct snapshot *snapshot = current->snapshot;
    snapshot->paused = live->paused && live_is_running(live);
    snapshot->frame.after_stop = live->stopped;
    if (is_steered(live))
        snapshot->frame.limits = steering_limits_in_force(current->steering);
    bool fresh = current->engine->methods->sample(current->engine, snapshot, current->run, time);
    snapshot->frame.repeat |= live->walked_before;
    snapshot->caveats |= live_files_caveats(&live->files);
    listener_mark(live->link, snapshot);
    live->stopped &= !fresh;
    return fresh;
}

static void observe(struct live *live)
{
    run_observe(live->current.run, live->current.snapshot);
}

/* For a sample that has been observed, and steered by if it is to be. */
static void publish(struct live *live)
{
    run_explain(live->current.run);
    live->has_news = true;
    const char *warning = live_files_feed(&live->files, live->current.run);
    if (warning)
        live->source.listener->warn(live->source.listener, warning);
}

static void plan_steering(struct live *live, uint64_t now_ns)
{
    live->steer_at_ns = saturating_add(now_ns, steering_wait_ns(live->current.steering));
}

static void apply_knobs(struct live *live)
{
    if (!live_is_running(live) || !is_steered(live))
        return;
    struct knob_values knobs = knobs_values(&live->knobs, live->paused || live->suspended);
    live->current.engine->methods->turn(live->current.engine, &knobs);
}

static void steer(struct live *live)
{
    knobs_steer(&live->knobs, live->current.run, clock_ns(CLOCK_REALTIME));
    apply_knobs(live);
    plan_steering(live, live->current.snapshot->frame.elapsed_ns);
}

/* ---- The end ---- */

static void listen_to_engine(struct live *live)
{
    ev_io_stop(live->loop, &live->news);
    ev_io_set(&live->news, live->current.engine->descriptor, EV_READ);
    ev_io_start(live->loop, &live->news);
}

static void stop_events(struct live *live)
{
    ev_timer_stop(live->loop, &live->tick);
    ev_io_stop(live->loop, &live->news);
}

static enum ending final_ending(const struct live *live, struct engine_outcome outcome)
{
    if (live->ending != ENDING_NONE && !outcome.finished)
        return live->ending;
    return outcome.signal && outcome.status ? ENDING_SIGNAL : ENDING_FINISHED;
}

static void conclude(struct live *live)
{
    struct live_run *current = &live->current;
    stop_events(live);
    struct engine_outcome outcome = current->outcome =
        current->engine->methods->outcome(current->engine);
    take_sample(live, AT_END);
    live->source.ended = true;
    live->source.failed = outcome.failed;
    live->source.signal = outcome.signal;
    current->snapshot->ending = final_ending(live, outcome);
    current->snapshot->stopped_by_tuner = !outcome.finished && live->ending == ENDING_FINISHED;
    observe(live);
    if (is_steered(live))
        steering_finish(current->steering, outcome.finished);
    knobs_stop_tuner(&live->knobs);
    publish(live);
    if (live->link) /* the process may be gone before the link's timer fires */
        listener_show(live->link, current->run, live->knobs.setting);
    live->source.listener->ended(live->source.listener);
}

static void conclude_after(struct live *live, uint64_t delay_ns)
{
    live->phase = LIVE_ENDING;
    live->knobs.steering = NULL;
    timer_arm(live->loop, &live->tick, delay_ns);
}

static void wind_down(struct live *live)
{
    struct engine *engine = live->current.engine;
    bool hurried = live->ending == ENDING_SIGNAL || live->ending == ENDING_QUIT;
    uint64_t wait_ns = engine->methods->wind_down ? engine->methods->wind_down(engine, hurried) : 0;
    stop_events(live);
    conclude_after(live, wait_ns);
    if (wait_ns == 0) /* a short walk should not wait for another turn of the loop */
        conclude(live);
}

void live_stop(struct live *live, enum ending ending, bool by_force)
{
    if (!live_is_running(live))
        return;
    uint64_t patience_ns = live->current.engine->methods->stop(live->current.engine, by_force);
    if (ending != ENDING_NONE && (by_force || patience_ns != ENGINE_MUST_BE_AWAITED))
        live->ending = ending;
    if (patience_ns != ENGINE_MUST_BE_AWAITED) {
        listen_to_engine(live);
        conclude_after(live, patience_ns);
        return;
    }
    live->wait_notice_at_ns = monotonic_ns() + TIDYING_UP_NS;
    /* A sample while it tidies up would find its stuck threads free, as if they had an answer. */
    if (by_force)
        live->show_at_ns = elapsed_ns(live) + TIDYING_UP_NS;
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
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT)) /* the profiler takes it */
        live_hear(&live->source, SIGCONT);
    if (live->current.engine->ignores_stops || !profiler_heartbeat(profiler_of(live), period_ns))
        return;
    live->stopped = true;
    live->source.listener->continued(live->source.listener);
}

static void schedule(struct live *live)
{
    if (!live_is_running(live))
        return;
    if (live->phase == LIVE_LAUNCHING) {
        timer_arm(live->loop, &live->tick, LONGEST_TICK_NS);
        return;
    }
    if (live->paused) {
        ev_timer_stop(live->loop, &live->tick);
        return;
    }
    uint64_t at_ns = min_u64(min_u64(live->show_at_ns, live->steer_at_ns),
                             min_u64(next_change_ns(live), live->end_at_ns));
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

/* ---- Knobs ---- */

void live_knob_turned(struct live *live)
{
    apply_knobs(live);
    plan_steering(live, elapsed_ns(live));
    schedule(live);
}

void live_toggle_pause(struct live *live)
{
    live->paused = !live->paused;
    apply_knobs(live);
    take_sample(live, IN_MID_RUN);
    observe(live);
    publish(live);
    live->steer_at_ns = 0;
    schedule(live);
}

/* ---- Ticks ---- */

static void tick(struct live *live, uint64_t now_ns)
{
    const struct options *options = live->options;
    bool show = now_ns >= live->show_at_ns || live->stopped;
    if (show || now_ns >= live->steer_at_ns || now_ns >= next_change_ns(live)) {
        live->steer_at_ns = UINT64_MAX; /* if the figures are old, on_news asks again */
        if (take_sample(live, IN_MID_RUN)) {
            observe(live);
            if (is_steered(live))
                steer(live);
            publish(live);
        }
    }
    while (now_ns >= next_change_ns(live)) {
        knobs_turn_by_hand(&live->knobs, options->changes[live->next_change++].setting);
        live_knob_turned(live);
    }
    if (show)
        live->show_at_ns = next_show_ns(live);
    if (show && live->has_news) {
        live->has_news = false;
        live->source.listener->changed(live->source.listener);
    }
}

/* A launcher may be queued for hours, so a screen keeps its notice up. Any other comes once. */
static void tell_of_wait(struct live *live)
{
    bool kept_up = live->phase == LIVE_LAUNCHING && !live->options->batch;
    if (!kept_up && monotonic_ns() < live->wait_notice_at_ns)
        return;
    live->wait_notice_at_ns = UINT64_MAX;
    live->current.engine->methods->describe_wait(live->current.engine, live->message,
                                                 sizeof live->message);
    live->source.listener->inform(live->source.listener, live->message);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct live *live = timer->data;
    const struct options *options = live->options;
    if (!live_is_running(live)) {
        conclude(live);
        return;
    }
    tell_of_wait(live);
    if (live->phase == LIVE_LAUNCHING) {
        schedule(live);
        return;
    }
    heartbeat(live, LONGEST_TICK_NS);
    uint64_t now_ns = elapsed_ns(live);
    if (now_ns >= live->end_at_ns) {
        live->end_at_ns = UINT64_MAX;
        live_stop(live, ENDING_DURATION, true);
        schedule(live);
        return;
    }
    tick(live, now_ns);
    /* Without a screen, the walk ends once the tuner is done or the list's reader has gone. */
    if (options->batch && options->tune && !options->run &&
        live->current.run->steering.tuning.stage == TUNING_DONE)
        live_stop(live, ENDING_FINISHED, false);
    else if (options->batch && !options->tune && live_files_are_unwanted(&live->files))
        live_stop(live, ENDING_QUIT, false);
    schedule(live);
}

void live_hear(struct source *source, int signal)
{
    struct engine *engine = ((struct live *)source)->current.engine;
    if (engine->methods->hear)
        engine->methods->hear(engine, signal);
}

void live_suspend(struct source *source)
{
    struct live *live = (struct live *)source;
    live_hear(source, SIGTSTP);
    live->suspended = true;
    apply_knobs(live);
}

void live_resume(struct source *source)
{
    struct live *live = (struct live *)source;
    live_hear(source, SIGCONT);
    live->suspended = false;
    live->stopped |= live->current.engine->ignores_stops; /* since no heartbeat will tell */
    apply_knobs(live);
    if (live->phase == LIVE_RUNNING)
        heartbeat(live, LONGEST_TICK_NS);
    schedule(live);
}

/* ---- The start ---- */

static void start_steering(struct live *live)
{
    knobs_start(&live->knobs, live->current.steering, live->current.run);
    apply_knobs(live);
    plan_steering(live, 0);
}

/* The clients and their CPUs are known only now, so the steering starts afresh. */
static void end_launch(struct live *live)
{
    live->phase = LIVE_RUNNING;
    live->wait_notice_at_ns = UINT64_MAX;
    take_sample(live, IN_MID_RUN);
    live_run_reset_steering(&live->current, live->options);
    start_steering(live);
    if (!live->options->batch)
        live->source.listener->inform(live->source.listener, "");
}

static void on_news(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct live *live = watcher->data;
    enum engine_state state = live->current.engine->methods->poll(live->current.engine);
    if (state == ENGINE_OVER) {
        wind_down(live);
    } else if (state == ENGINE_WANTS_STOP) {
        live_stop(live, ENDING_NONE, false);
    } else if (state == ENGINE_WANTS_TERMINAL) {
        live->source.listener->needs_terminal(live->source.listener);
    } else if (state == ENGINE_HAS_FIGURES && live_is_running(live)) {
        if (live->phase == LIVE_LAUNCHING)
            end_launch(live);
        live->steer_at_ns = 0;
        schedule(live);
    }
}

/* The first frame is of time 0: no rate, and no limit met yet. */
static void feed_first_frame(struct live *live)
{
    take_sample(live, AT_START);
    live->current.snapshot->frame.elapsed_ns = 0;
    live->current.snapshot->caveats = 0;
    observe(live);
    publish(live);
    live->has_news = false;
}

static enum engine_state start_engine(struct live *live)
{
    struct engine *engine = live->current.engine;
    if (engine->in_process) {
        feed_first_frame(live);
        return engine->methods->start(engine);
    }
    enum engine_state state = engine->methods->start(engine);
    /* Only now, so that a mistyped command costs no earlier trace. */
    if (!engine->methods->outcome(engine).failed)
        live_files_start_recorder(&live->files, engine->profiler);
    feed_first_frame(live);
    return state;
}

void live_start(struct live *live)
{
    const struct options *options = live->options;
    live->source.run = live->current.run;
    live->source.ended = live->paused = live->stopped = false;
    live->phase = LIVE_RUNNING;
    live->ending = ENDING_NONE;
    live->show_at_ns = options->interval_ns;
    live->end_at_ns = options->duration_ns ? options->duration_ns : UINT64_MAX;
    live->steer_at_ns = live->wait_notice_at_ns = UINT64_MAX;
    if (is_steered(live))
        start_steering(live);
    enum engine_state state = start_engine(live);
    if (state == ENGINE_OVER) {
        conclude_after(live, 0);
        return;
    }
    if (state == ENGINE_LAUNCHING) {
        live->phase = LIVE_LAUNCHING;
        live->wait_notice_at_ns = monotonic_ns() + FIRST_LAUNCH_NOTICE_NS;
    }
    listen_to_engine(live);
    schedule(live);
}

const char *live_restart(struct live *live)
{
    const char *refusal = live->source.pinned     ? WHY_PINNED
                          : live->options->stream ? "Its --stream cannot begin again."
                                                  : live_files_why_no_restart(&live->files);
    if (refusal)
        return refusal;
    if (live->current.engine->why_no_restart && !live->source.ended)
        return live->current.engine->why_no_restart;
    struct live_run next;
    int error = live_run_create(&next, live->options);
    if (error) {
        snprintf(live->message, sizeof live->message, "Cannot walk again: %s", strerror(-error));
        return live->message;
    }
    /* What the tuner found still holds, and a cached pass could not find it again. */
    if (live->current.run->steering.tuning.stage == TUNING_DONE)
        next.run->steering.tuning = live->current.run->steering.tuning;
    next.run->steering.tuning.done_ns = next.run->steering.tuning.start.after_ns = 0;
    stop_events(live);
    live_run_destroy(&live->current);
#ifdef __GLIBC__
    malloc_trim(0); /* or what earlier walks' workers have freed would pile up */
#endif
    live->current = next;
    live->walked_before = true;
    if (live->link)
        listener_restart(live->link);
    live->next_change = live->options->change_count;
    live_start(live);
    return NULL;
}

void live_init(struct live *live, struct ev_loop *loop, const struct options *options)
{
    bool automatic = options->workers == WORKERS_AUTO && !options->serial;
    live->loop = loop;
    live->options = options;
    live->knobs =
        (struct knobs){.setting = {options->serial ? 1 : options->workers, options->chunk},
                       .pilot = automatic ? PILOT_AUTO : PILOT_MANUAL,
                       .max_rate = options->max_rate,
                       .max_slowdown = options->max_slowdown,
                       .detail = options->detail,
                       .clients = options->clients,
                       .looping = options->loop};
    if (options->tune)
        knobs_set_pilot(&live->knobs, PILOT_TUNER);
    ev_init(&live->tick, on_tick);
    ev_init(&live->news, on_news);
    live->tick.data = live->news.data = live;
}
