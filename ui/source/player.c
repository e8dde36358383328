/* A trace file as a source. */
#include "source/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "recording/replay.h"

#define SHORTEST_SEEK_NS NS_PER_S
#define READER_WAIT_NS (10 * NS_PER_MS)
#define ATTACH_HINT "A recording has no knobs. To turn those of its run, use walktop --attach."
#define SLOWEST 0.125
#define FASTEST 1024.0

enum {
    SEEKS_PER_LENGTH = 20
};

struct player {
    struct source source;
    struct ev_loop *loop;
    const struct options *options;
    struct replay *replay;
    ev_timer tick;

    uint64_t position_ns, length_ns;
    uint64_t ticked_at_ns;
    double speed;
    bool paused;
    bool growing;   /* more may be written to the file */
    bool following; /* the position keeps to the end */
    enum ending ending;

    /* While this runs, the replay is the reading thread's. */
    struct job reading;
    int read_result;
    struct problem problem;
};

static void seek(struct player *player)
{
    player->position_ns =
        player->following ? player->length_ns : min_u64(player->position_ns, player->length_ns);
    const struct run *run = replay_seek(player->replay, player->position_ns);
    player->source.failed |= !run;
    player->source.run = run;
}

static void conclude(struct player *player)
{
    ev_timer_stop(player->loop, &player->tick);
    player->following = true;
    seek(player);
    player->source.ended = true;
    player->source.listener->ended(player->source.listener);
}

static bool owes_lines(const struct player *player)
{
    return player->options->stream &&
           player->position_ns + player->options->interval_ns < player->length_ns;
}

/* Without a screen there is no playing in real time, but --stream still gets a line a period. Only
 * one is written for each tick, so that the loop hears signals in between. */
static void catch_up(struct player *player)
{
    struct source_listener *listener = player->source.listener;
    if (!player->options->stream)
        player->position_ns = player->length_ns;
    else if (owes_lines(player) && !listener->is_behind(listener))
        player->position_ns += player->options->interval_ns;
    else
        return;
    seek(player);
    if (!player->source.failed)
        listener->changed(listener);
}

static void play_on(struct player *player)
{
    uint64_t now_ns = monotonic_ns();
    if (!player->paused)
        player->position_ns += (uint64_t)((double)(now_ns - player->ticked_at_ns) * player->speed);
    player->ticked_at_ns = now_ns;
    player->following = !player->paused && player->growing &&
                        (player->following || player->position_ns >= player->length_ns);
    seek(player);
    if (!player->growing && player->position_ns == player->length_ns)
        player->paused = true;
    if (!player->source.failed)
        player->source.listener->changed(player->source.listener);
}

static void advance(struct player *player)
{
    struct source_listener *listener = player->source.listener;
    if (player->options->batch)
        catch_up(player);
    else
        play_on(player);
    if (player->source.failed || player->ending != ENDING_NONE ||
        (player->options->batch && !player->growing && !owes_lines(player)))
        conclude(player);
    else if (owes_lines(player))
        timer_arm(player->loop, &player->tick, listener->is_behind(listener) ? READER_WAIT_NS : 0);
    else if (player->growing || !player->paused)
        timer_arm(player->loop, &player->tick, player->options->interval_ns);
}

static void read_more(void *context)
{
    struct player *player = context;
    player->read_result = replay_read(player->replay, &player->problem);
}

static void on_read(void *context)
{
    struct player *player = context;
    player->length_ns = replay_length_ns(player->replay);
    player->growing = player->read_result >= 0 && !replay_ended(player->replay);
    if (player->read_result < 0)
        player->source.listener->warn(player->source.listener, player->problem.text);
    advance(player);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct player *player = timer->data;
    if (player->reading.running)
        return;
    if (player->growing && player->ending == ENDING_NONE && !owes_lines(player))
        job_start(&player->reading, loop, read_more, on_read, player);
    else
        advance(player);
}

static void move_to(struct player *player, uint64_t position_ns)
{
    player->position_ns = min_u64(position_ns, player->length_ns);
    player->following = false;
}

static const char *act(struct source *source, enum action action, unsigned typed)
{
    (void)typed;
    struct player *player = (struct player *)source;
    uint64_t stride_ns = max_u64(player->length_ns / SEEKS_PER_LENGTH, SHORTEST_SEEK_NS);
    bool at_end = !player->growing && player->position_ns == player->length_ns;
    if (player->following && (action == ACTION_FASTER || action == ACTION_SLOWER))
        return ATTACH_HINT; /* at the growing end there is no speed, so they meant the workers */
    if (player->paused)
        player->ticked_at_ns = monotonic_ns();
    if (action == ACTION_REWIND || (action == ACTION_PLAY && at_end)) {
        move_to(player, 0);
        player->paused = false;
    } else if (action == ACTION_PLAY) {
        player->paused = !player->paused;
    } else if (action == ACTION_FASTER && player->speed < FASTEST) {
        player->speed *= 2;
    } else if (action == ACTION_SLOWER && player->speed > SLOWEST) {
        player->speed /= 2;
    } else if (action == ACTION_SEEK_BACK) {
        move_to(player, minus(player->position_ns, stride_ns));
    } else if (action == ACTION_SEEK_FORWARD) {
        move_to(player, player->position_ns + stride_ns);
    }
    timer_arm(player->loop, &player->tick, 0);
    return NULL;
}

static void describe(const struct source *source, struct screen *screen)
{
    const struct player *player = (const struct player *)source;
    screen->playback = (struct playback){.paused = player->paused,
                                         .following = player->following,
                                         .growing = player->growing,
                                         .speed = player->speed,
                                         .length_ns = player->length_ns};
}

/* Drops the time for which walktop was stopped, so that the replay does not jump ahead. */
static void resume(struct source *source)
{
    ((struct player *)source)->ticked_at_ns = monotonic_ns();
}

static void start(struct source *source)
{
    struct player *player = (struct player *)source;
    resume(source);
    timer_arm(player->loop, &player->tick, 0);
}

static void end(struct source *source, enum ending ending)
{
    struct player *player = (struct player *)source;
    player->ending = ending;
    timer_arm(player->loop, &player->tick, 0);
}

static enum exit_status finish(struct source *source)
{
    const struct player *player = (const struct player *)source;
    const char *trouble = player->read_result < 0 ? player->problem.text
                          : source->failed        ? strerror(ENOMEM)
                                                  : NULL;
    if (trouble)
        complain("%s: %s", player->options->replay, trouble);
    return trouble ? STATUS_TROUBLE : STATUS_OK;
}

static void close_player(struct source *source)
{
    struct player *player = (struct player *)source;
    if (player->replay)
        replay_close(player->replay);
    free(player);
}

struct source *player_open(struct ev_loop *loop, struct source_listener *listener,
                           const struct options *options)
{
    static const struct source_methods methods = {start,  act, describe, NULL,
                                                  resume, end, finish,   .close = close_player};
    struct player *player = malloc(sizeof *player);
    if (!player) {
        complain("%s: %s", options->replay, strerror(ENOMEM));
        return NULL;
    }
    *player = (struct player){.source = {.methods = &methods,
                                         .listener = listener,
                                         .knobs = KNOB_PLAYBACK,
                                         .why_locked = options->follow ? ATTACH_HINT : NULL},
                              .loop = loop,
                              .options = options,
                              .speed = 1};
    ev_init(&player->tick, on_tick);
    player->tick.data = player;
    player->read_result =
        replay_open(&player->replay, options->replay, options->follow, &player->problem);
    if (player->read_result == 0) {
        replay_set_title(player->replay, options->title);
        player->length_ns = replay_length_ns(player->replay);
        player->growing = options->follow && !replay_ended(player->replay);
        player->position_ns = options->follow && !options->batch ? player->length_ns : 0;
        seek(player);
    }
    if (player->read_result < 0 || player->source.failed) {
        finish(&player->source);
        close_player(&player->source);
        return NULL;
    }
    return &player->source;
}
