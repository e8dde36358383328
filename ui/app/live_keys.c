#include "app/live.h"

#include "base/common.h"
#include "walk/monitor.h"

/* What runs is less than was asked for if threads were refused. */
static struct setting shown_setting(const struct live *live)
{
    return live_is_running(live) ? walk_setting(live->current.walk) : live->setting;
}

static const char *after_the_end(const struct live *live)
{
    return live->source.ended ? "The walk has ended. Press r to walk again with this setting."
                              : NULL;
}

static const char *set_workers(struct live *live, unsigned count)
{
    live_turn(live, (struct setting){.workers = (unsigned)clamp_u64(count, 1, MAX_WORKERS)});
    return after_the_end(live);
}

static const char *set_chunk(struct live *live, unsigned count)
{
    live_turn(live, (struct setting){.chunk = (unsigned)clamp_u64(count, 1, MAX_CHUNK)});
    return after_the_end(live);
}

static const char *toggle_tuner(struct live *live)
{
    const char *refusal = live->source.ended ? live_restart(live) : NULL;
    if (refusal)
        return refusal;
    if (live->pilot == PILOT_TUNER) {
        live_turn(live, live->setting_before_tuning);
        return "Tuning stopped, and the setting is as it was.";
    }
    live_set_pilot(live, PILOT_TUNER);
    return "Tuning. Press 5 to watch the curve, or t to stop.";
}

static const char *toggle_auto(struct live *live)
{
    live_set_pilot(live, live->pilot == PILOT_AUTO ? PILOT_MANUAL : PILOT_AUTO);
    return live->pilot == PILOT_AUTO ? "Auto is on: the worker count follows the storage."
                                     : "Auto is off.";
}

static const char *toggle_loop(struct live *live)
{
    if (live->source.ended) {
        bool looped = live->looping;
        live->looping = true;
        const char *refusal = live_restart(live);
        if (refusal) {
            live->looping = looped;
            return refusal;
        }
    } else {
        live->looping = !live->looping;
        walk_set_looping(live->current.walk, live->looping);
    }
    return live->looping ? "Loop is on." : "Loop is off: the walk ends with this pass.";
}

static const char *next_detail(struct live *live)
{
    static const char *const messages[] = {
        "Detail is off: no operators or steps.", "Detail is basic: steps, scan, send and merge.",
        "Detail is full: list, stat and read for each directory too."};
    live->detail = (enum walktop_detail)((live->detail + 1) % COUNT_OF(messages));
    walktop_profiler_set_detail(walktop_walk_profiler(live->current.walk), live->detail);
    return messages[live->detail];
}

static const char *toggle_pause(struct live *live)
{
    if (!live_is_running(live))
        return "The walk has ended. Press r to walk again.";
    live_set_paused(live, !live->paused);
    return NULL;
}

const char *live_act(struct source *source, enum action action, unsigned typed)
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
    case ACTION_DOUBLE_CHUNK:
        return set_chunk(live, now.chunk * 2);
    case ACTION_HALVE_CHUNK:
        return set_chunk(live, now.chunk / 2);
    case ACTION_ASK_CHUNK:
        return set_chunk(live, typed);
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
    default:
        return NULL;
    }
}

void live_describe(const struct source *source, struct screen *screen)
{
    screen->asked = shown_setting((const struct live *)source);
}
