/* A live run as a source: what each key does to it, here or from outside, and how it opens and
 * closes. */
#include "source/live.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "link/address.h"
#include "output/roots.h"
#include "report/facts.h"
#include "source/key_turns.h"

/* ---- Keys ---- */

/* Keys count from the workers that run, which are fewer than were asked for if the system refused
 * threads. While the slowdown limit holds some back, they count from what the user asked for. */
static struct setting shown_setting(const struct live *live)
{
    const struct frame *frame = &live->current.snapshot->frame;
    bool limited = frame->limits.wanted_workers > 0 && !frame->gate.open;
    const struct engine *engine = live->current.engine;
    return engine->methods->setting && live_is_running(live) && !limited
               ? engine->methods->setting(engine)
               : live->knobs.setting;
}

static struct reply turn_clients(struct live *live, struct turn turn)
{
    unsigned ranks = live->current.snapshot->frame.ranks;
    if (ranks == 0)
        return reply_refused("The clients have yet to start.");
    unsigned count = live->knobs.clients ? (unsigned)min_u64(live->knobs.clients, ranks) : ranks;
    if (count == ranks && turn_count(turn, count, ranks + 1) > ranks)
        return reply_refused("All the clients that were launched take part.");
    live->knobs.clients = turn_count(turn, count, ranks);
    knobs_turn_by_hand(&live->knobs, (struct setting){0});
    return (struct reply){0};
}

static struct reply turn_pause(struct live *live, enum turn_kind kind)
{
    if (!live_is_running(live))
        return reply_refused("The walk has ended. Press r to walk again.");
    if (kind == TURN_RESUME && !live->paused)
        return reply_refused("It is not paused.");
    live_toggle_pause(live);
    return (struct reply){0};
}

static struct reply restart(struct live *live, bool looping)
{
    bool looped = live->knobs.looping;
    live->knobs.looping = looping;
    const char *refusal = live_restart(live);
    if (!refusal)
        return reply_done("%s", looping && !looped ? "Loop is on." : "");
    live->knobs.looping = looped;
    return reply_refused(refusal);
}

static struct reply obey(struct live *live, struct turn turn)
{
    enum turn_kind kind = turn.kind;
    if (live->options->run && !live_is_running(live))
        return reply_refused("The program has ended, and walktop does not start it again.");
    if (kind == TURN_PAUSE || kind == TURN_RESUME)
        return turn_pause(live, kind);
    if (kind == TURN_LOOP && live->current.engine->why_no_loop)
        return reply_refused(live->current.engine->why_no_loop);
    if (kind == TURN_AGAIN || (kind == TURN_LOOP && live->source.ended))
        return restart(live, kind == TURN_LOOP || live->knobs.looping);
    const char *refusal = kind == TURN_TUNER && !live_is_running(live) ? live_restart(live) : NULL;
    if (refusal)
        return reply_refused(refusal);
    struct reply reply = kind == TURN_CLIENTS ? turn_clients(live, turn)
                                              : knobs_obey(&live->knobs, turn, shown_setting(live));
    live_knob_turned(live);
    return live->source.ended && !reply.refused && kind <= TURN_MAX_SLOWDOWN
               ? reply_done("The walk has ended. Press r to walk again with this setting.")
               : reply;
}

static const char *act(struct source *source, enum action action, unsigned typed)
{
    struct live *live = (struct live *)source;
    struct turn turn;
    if (action == ACTION_QUIT)
        live_stop(live, ENDING_QUIT, true);
    if (!turn_for_action(action, typed, &turn))
        return NULL;
    live->reply = obey(live, turn);
    return *live->reply.text ? live->reply.text : NULL;
}

static void describe(const struct source *source, struct screen *screen)
{
    const struct live *live = (const struct live *)source;
    if (live->current.steering)
        screen->asked = shown_setting(live);
}

/* ---- Whoever attaches ---- */

/* Nobody outside may restart a run that its own user is leaving. */
static struct reply obey_from_outside(struct live *live, struct turn turn)
{
    if (live->source.pinned)
        return reply_refused(WHY_PINNED);
    return live_is_running(live) || live->source.ended ? obey(live, turn)
                                                       : reply_refused("The run is ending.");
}

/* Returns how soon to do it again. */
static uint64_t serve_link(struct live *live)
{
    struct source *source = &live->source;
    listener_poll(live->link, monotonic_ns());
    for (struct turn turn; listener_take_turn(live->link, &turn);) {
        struct reply reply = obey_from_outside(live, turn);
        if (listener_answer(live->link, live->current.run, reply) && !live->options->batch)
            source->listener->inform(source->listener,
                                     caveat_phrase(&source->run->now, CAVEAT_OUTSIDE_TURNS).text);
    }
    return listener_show(live->link, source->run,
                         live->current.steering ? shown_setting(live) : (struct setting){0});
}

static void on_link_news(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct live *live = watcher->data;
    ev_io_stop(loop, watcher);
    serve_link(live);
    timer_arm(loop, &live->link_timer, LISTENER_REST_NS);
}

static void on_link_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct live *live = timer->data;
    uint64_t wait_ns = serve_link(live);
    ev_io_start(loop, &live->link_news);
    if (wait_ns != UINT64_MAX)
        timer_arm(loop, timer, wait_ns);
}

/* Where no socket can be made, the run goes on without. */
static void open_link(struct live *live)
{
    const struct engine *engine = live->current.engine;
    if (listener_open(&live->link, turns_of_knobs(engine->knobs & ~engine->locked_knobs),
                      live->source.why_locked))
        return;
    ev_io_init(&live->link_news, on_link_news, listener_descriptor(live->link), EV_READ);
    ev_init(&live->link_timer, on_link_timer);
    live->link_news.data = live->link_timer.data = live;
    ev_io_start(live->loop, &live->link_news);
}

static void hint_at_attaching(struct live *live, unsigned pid)
{
    snprintf(live->attach_hint, sizeof live->attach_hint,
             "For its own figures and knobs, use walktop --attach %u", pid);
    live->source.greeting = live->source.why_locked = live->attach_hint;
    complain("%s", live->attach_hint);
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
    listener_close(live->link);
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
        if (options->pid && address_exists((pid_t)options->pid))
            hint_at_attaching(live, options->pid);
        open_link(live);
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
