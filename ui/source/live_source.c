/* A live run as a source: what each key does to it, and how it opens and closes. */
#include "source/live.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "output/roots.h"

/* ---- Keys ---- */

/* Keys count from the workers that run, which are fewer than were asked for if the system refused
 * threads. While the slowdown limit holds some back, they count from what the user asked for. */
static struct setting shown_setting(const struct live *live)
{
    bool limited = live->current.snapshot->frame.limits.wanted_workers > 0;
    const struct engine *engine = live->current.engine;
    return engine->methods->setting && live_is_running(live) && !limited
               ? engine->methods->setting(engine)
               : live->knobs.setting;
}

static const char *after_the_end(const struct live *live)
{
    return live->source.ended ? "The walk has ended. Press r to walk again with this setting."
                              : NULL;
}

static const char *set_workers(struct live *live, unsigned count)
{
    live_turn_by_hand(live,
                      (struct setting){.workers = (unsigned)clamp_u64(count, 1, MAX_WORKERS)});
    return after_the_end(live);
}

static const char *set_chunk(struct live *live, unsigned count)
{
    live_turn_by_hand(live, (struct setting){.chunk = (unsigned)clamp_u64(count, 1, MAX_CHUNK)});
    return after_the_end(live);
}

/* To `wanted` or, if that is 0, by `step`. */
static const char *step_clients(struct live *live, int step, unsigned wanted)
{
    const struct frame *frame = &live->current.snapshot->frame;
    if (frame->ranks == 0)
        return "The clients have yet to start.";
    unsigned count =
        live->knobs.clients ? (unsigned)min_u64(live->knobs.clients, frame->ranks) : frame->ranks;
    if (!wanted && step > 0 && count == frame->ranks)
        return "All the clients that were launched take part.";
    live->knobs.clients = wanted ? wanted : (unsigned)max_int((int)count + step, 1);
    live_turn_by_hand(live, (struct setting){0});
    return after_the_end(live);
}

static const char *toggle_tuner(struct live *live)
{
    const char *refusal = live_is_running(live) ? NULL : live_restart(live);
    if (refusal)
        return refusal;
    if (live->knobs.pilot == PILOT_TUNER) {
        knobs_stop_tuner(&live->knobs);
        live_knob_turned(live);
        return "Tuning stopped, and the setting is as it was.";
    }
    knobs_set_pilot(&live->knobs, PILOT_TUNER);
    live_knob_turned(live);
    return "Tuning. Press 5 to watch the curve, or t to stop.";
}

static const char *toggle_auto(struct live *live)
{
    knobs_set_pilot(&live->knobs, live->knobs.pilot == PILOT_AUTO ? PILOT_MANUAL : PILOT_AUTO);
    live_knob_turned(live);
    return live->knobs.pilot == PILOT_AUTO ? "Auto is on: the worker count follows the storage."
                                           : "Auto is off.";
}

static const char *set_rate(struct live *live, unsigned calls_per_s)
{
    knobs_set_limits(&live->knobs, calls_per_s, live->knobs.max_slowdown);
    live_knob_turned(live);
    snprintf(live->message, sizeof live->message, "At most %s calls a second.",
             format_exact(calls_per_s).text);
    return live->source.ended ? after_the_end(live)
           : calls_per_s      ? live->message
                              : "There is no rate cap now.";
}

static const char *toggle_gentle(struct live *live)
{
    double given = live->options->max_slowdown,
           usual = given == GENTLE_SLOWDOWN ? SLOWDOWN_UNSET : given;
    bool gentle = live->knobs.max_slowdown != GENTLE_SLOWDOWN;
    knobs_set_limits(&live->knobs, live->knobs.max_rate, gentle ? GENTLE_SLOWDOWN : usual);
    live_knob_turned(live);
    return gentle ? "Gentle is on: others wait at most 1.25 times as long." : "Gentle is off.";
}

static const char *toggle_loop(struct live *live)
{
    if (live->current.engine->why_no_loop)
        return live->current.engine->why_no_loop;
    if (live->source.ended) {
        bool looped = live->knobs.looping;
        live->knobs.looping = true;
        const char *refusal = live_restart(live);
        if (refusal) {
            live->knobs.looping = looped;
            return refusal;
        }
    } else {
        live->knobs.looping = !live->knobs.looping;
        live_apply(live);
    }
    return live->knobs.looping ? "Loop is on." : "Loop is off: the walk ends with this pass.";
}

static const char *next_detail(struct live *live)
{
    static const char *const messages[] = {
        "Detail is off: no operators or steps.", "Detail is basic: steps, scan, send and merge.",
        "Detail is full: list, stat and read for each directory too."};
    live->knobs.detail = (enum walktop_detail)((live->knobs.detail + 1) % COUNT_OF(messages));
    live_apply(live);
    return messages[live->knobs.detail];
}

static const char *toggle_pause(struct live *live)
{
    if (!live_is_running(live))
        return "The walk has ended. Press r to walk again.";
    live_toggle_pause(live);
    return NULL;
}

static const char *act(struct source *source, enum action action, unsigned typed)
{
    struct live *live = (struct live *)source;
    struct setting now = shown_setting(live);
    switch (action) {
    case ACTION_MORE_WORKERS:
        return set_workers(live, now.workers + 1);
    case ACTION_FEWER_WORKERS:
        return set_workers(live, now.workers - 1);
    case ACTION_DOUBLE_WORKERS:
        return set_workers(live, now.workers * 2);
    case ACTION_HALVE_WORKERS:
        return set_workers(live, now.workers / 2);
    case ACTION_ASK_WORKERS:
        return set_workers(live, typed);
    case ACTION_FEWER_CLIENTS:
        return step_clients(live, -1, 0);
    case ACTION_MORE_CLIENTS:
        return step_clients(live, 1, typed);
    case ACTION_DOUBLE_CHUNK:
        return set_chunk(live, now.chunk * 2);
    case ACTION_HALVE_CHUNK:
        return set_chunk(live, now.chunk / 2);
    case ACTION_ASK_CHUNK:
        return set_chunk(live, typed);
    case ACTION_ASK_RATE:
        return set_rate(live, typed);
    case ACTION_GENTLE:
        return toggle_gentle(live);
    case ACTION_TUNE:
        return toggle_tuner(live);
    case ACTION_AUTO:
        return toggle_auto(live);
    case ACTION_PAUSE:
        return toggle_pause(live);
    case ACTION_AGAIN:
        return live_restart(live);
    case ACTION_LOOP:
        return toggle_loop(live);
    case ACTION_DETAIL:
        return next_detail(live);
    case ACTION_QUIT:
        live_stop(live, ENDING_QUIT, true);
        return NULL;
    default:
        return NULL;
    }
}

static void describe(const struct source *source, struct screen *screen)
{
    const struct live *live = (const struct live *)source;
    if (live->current.steering)
        screen->asked = shown_setting(live);
}

/* ---- The source ---- */

static void start(struct source *source)
{
    struct live *live = (struct live *)source;
    struct engine *engine = live->current.engine;
    live_start(live);
    source->quit_question = engine->quit_question;
    if (live->options->batch)
        return;
    if (engine->methods->await_first_root)
        engine->methods->await_first_root(engine);
    source->failed = engine->methods->outcome(engine).failed;
}

static void end(struct source *source, enum ending ending)
{
    live_stop((struct live *)source, ending, false);
}

static void save(struct source *source)
{
    struct live *live = (struct live *)source;
    live_files_save(&live->files, live->current.run, live->current.outcome.rootless,
                    source->failed);
}

static enum exit_status finish(struct source *source)
{
    struct live *live = (struct live *)source;
    enum exit_status status = live_run_finish(&live->current);
    /* Without a screen, the summary or the JSON names them. */
    if (!live->options->batch && measured(&source->run->conditions, MEASURED_TREE))
        live_run_name_stuck_workers(&live->current);
    if (!live_files_complain(&live->files))
        status = STATUS_TROUBLE;
    return live->current.outcome.status ? (enum exit_status)live->current.outcome.status : status;
}

static void close_live(struct source *source)
{
    struct live *live = (struct live *)source;
    live_files_close(&live->files, live->current.engine->walk);
    live_run_destroy(&live->current);
    free(live);
}

/* Returns false after complaining, with nothing to close. */
static bool open_files(struct live *live, const struct options *options)
{
    const struct engine *engine = live->current.engine;
    if (!live_files_open(&live->files, options, engine->walk))
        return false;
    if (!engine->in_process || live_files_start_recorder(&live->files, engine->profiler))
        return true;
    live_files_complain(&live->files);
    live_files_close(&live->files, NULL);
    return false;
}

struct source *live_open(struct ev_loop *loop, struct source_listener *listener,
                         const struct options *options)
{
    static const struct source_methods methods = {
        start, act, describe, live_suspend, live_resume, end, finish, close_live, save, live_hear};
    if (options->op == WALKTOP_OP_READ)
        roots_warn_of_reading(&options->roots);
    struct live *live = calloc(1, sizeof *live);
    int error = live ? live_run_create(&live->current, options) : -ENOMEM;
    if (!error && open_files(live, options)) {
        const struct engine *engine = live->current.engine;
        live->source = (struct source){&methods,
                                       listener,
                                       .knobs = engine->knobs,
                                       .locked_knobs = engine->locked_knobs,
                                       .why_locked = engine->why_locked,
                                       .owns_status = engine->owns_status};
        live_init(live, loop, options);
        return &live->source;
    }
    if (!error)
        live_run_destroy(&live->current);
    else if (error != -ECANCELED)
        complain("cannot %s: %s", options->run || options->pid ? "watch a program" : "walk",
                 strerror(-error));
    free(live);
    return NULL;
}
