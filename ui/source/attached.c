/* Another process's run as a source: --attach. */
#include "source/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/kernel_files.h"
#include "link/address.h"
#include "link/attachment.h"
#include "source/key_turns.h"

enum {
    PATIENCE_MS = UNGUIDED_NS / NS_PER_MS,
    MOST_LISTED = 256,
    MOST_OPTION_TURNS = 4,
    SETTLING_UPDATES = 5 /* for a sample after the last turn; a paused run takes none */
};

struct attached {
    struct source source;
    struct ev_loop *loop;
    const struct options *options;
    pid_t pid;
    struct attachment *attachment;
    ev_io news;
    ev_timer beat;
    ev_timer soon;      /* for news that has been read from the descriptor already */
    uint64_t silent_ns; /* by beats, so that it stands still while this process is stopped */
    struct problem problem;

    /* The options are sent one at a time, so that a refusal is the last reply. */
    struct turn option_turns[MOST_OPTION_TURNS];
    unsigned option_count, options_sent;
    uint64_t answered, answered_at_ns;
    unsigned updates_since_answer;
    uint64_t shown_ns;
    char why_locked[SENTENCE_SIZE], greeting[64];
};

static void stop_events(struct attached *attached)
{
    ev_io_stop(attached->loop, &attached->news);
    ev_timer_stop(attached->loop, &attached->beat);
    ev_timer_stop(attached->loop, &attached->soon);
}

static void end(struct source *source, enum ending ending)
{
    (void)ending;
    stop_events((struct attached *)source);
    source->ended = true;
    source->listener->ended(source->listener);
}

static void give_up(struct attached *attached, const char *why)
{
    problem_set(&attached->problem, 0, "%s", why);
    attached->source.failed = true;
    end(&attached->source, ENDING_NONE);
}

/* ---- Updates ---- */

static bool has_ended(const struct attached *attached)
{
    return attached->source.run->now.ending != ENDING_NONE;
}

static void take_reply(struct attached *attached, const struct link_status *status)
{
    attached->answered = status->answered;
    attached->answered_at_ns = attached->source.run->now.frame.elapsed_ns;
    attached->updates_since_answer = 0;
    if (*status->reply.text && !attached->options->batch)
        attached->source.listener->inform(attached->source.listener, status->reply.text);
}

/* Whether the options have been obeyed, and show in the run. */
static bool options_are_done(const struct attached *attached)
{
    return attached->option_count == 0 ||
           (attached->answered >= attached->option_count &&
            (attached->source.run->now.frame.elapsed_ns > attached->answered_at_ns ||
             attached->updates_since_answer >= SETTLING_UPDATES || has_ended(attached)));
}

static void take_update(struct attached *attached)
{
    struct source *source = &attached->source;
    const struct options *options = attached->options;
    const struct link_status *status = attachment_status(attached->attachment);
    attached->silent_ns = 0;
    attached->updates_since_answer++;
    if (status->answered != attached->answered)
        take_reply(attached, status);
    if (attached->options_sent < attached->option_count && !status->reply.refused &&
        attached->options_sent <= attached->answered)
        attached->options_sent +=
            attachment_turn(attached->attachment, attached->option_turns[attached->options_sent]) ==
            0;

    if (options->batch && status->reply.refused) {
        give_up(attached, status->reply.text);
    } else if (options->batch && options_are_done(attached) &&
               (!options->stream || has_ended(attached))) {
        end(source, ENDING_NONE);
    } else if (!options->batch && has_ended(attached) && !source->ended) {
        source->ended = true; /* but somebody may start it again */
        source->listener->ended(source->listener);
    } else if (!options->batch || source->run->now.frame.elapsed_ns != attached->shown_ns) {
        source->ended &= has_ended(attached);
        attached->shown_ns = source->run->now.frame.elapsed_ns;
        source->listener->changed(source->listener);
    }
}

/* The figures so far stand, but a screen must not go on showing them as live. */
static void lose_link(struct attached *attached)
{
    const char *nonsense = attachment_problem(attached->attachment);
    stop_events(attached);
    if (attached->source.ended)
        return;
    if (nonsense)
        problem_set(&attached->problem, 0, "what it sends makes no sense: %s", nonsense);
    else /* a run that goes on may have given our place to another, while we were stopped */
        problem_set(&attached->problem, 0, "it has %s, so these figures are not final",
                    address_exists(attached->pid) ? "closed the link" : "gone without a last word");
    attached->source.listener->needs_terminal(attached->source.listener);
}

static void take_news(struct attached *attached)
{
    if (attached->source.pinned) { /* a beat will look again */
        ev_io_stop(attached->loop, &attached->news);
        return;
    }
    unsigned news = attachment_poll(attached->attachment);
    attached->source.run = attachment_run(attached->attachment);
    if (news & NEWS_MORE)
        timer_arm(attached->loop, &attached->soon, 0);
    if (news & NEWS_UPDATE)
        take_update(attached);
    if (news & NEWS_END && ev_is_active(&attached->beat))
        lose_link(attached);
}

static void on_news(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    take_news(watcher->data);
}

static void on_soon(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    take_news(timer->data);
}

static void on_beat(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct attached *attached = timer->data;
    attachment_beat(attached->attachment);
    if (attached->source.pinned)
        return;
    ev_io_start(loop, &attached->news);
    attached->silent_ns += HEARTBEAT_GAP_NS;
    if (!attached->options->batch && attached->silent_ns > MISSING_NS)
        attached->source.listener->inform(attached->source.listener,
                                          "The run does not answer, so these figures are old.");
    else if (attached->silent_ns > UNGUIDED_NS && !options_are_done(attached))
        give_up(attached, "it has stopped answering, and may yet obey");
}

/* ---- The source ---- */

static const char *act(struct source *source, enum action action, unsigned typed)
{
    struct attached *attached = (struct attached *)source;
    struct turn turn;
    int error =
        turn_for_action(action, typed, &turn) ? attachment_turn(attached->attachment, turn) : 0;
    return !error             ? NULL
           : error == -EAGAIN ? "The run takes no keys just now."
                              : "The run has ended, and its process has gone.";
}

static void describe(const struct source *source, struct screen *screen)
{
    screen->asked = attachment_status(((const struct attached *)source)->attachment)->asked;
}

static void start(struct source *source)
{
    struct attached *attached = (struct attached *)source;
    ev_io_start(attached->loop, &attached->news);
    ev_now_update(attached->loop);
    ev_timer_start(attached->loop, &attached->beat);
    ev_timer_start(attached->loop, &attached->soon);
}

static enum exit_status finish(struct source *source)
{
    const struct attached *attached = (const struct attached *)source;
    if (!*attached->problem.text)
        return STATUS_OK;
    complain("process %d: %s", (int)attached->pid, attached->problem.text);
    return STATUS_TROUBLE;
}

static void close_attached(struct source *source)
{
    struct attached *attached = (struct attached *)source;
    if (attached->attachment)
        attachment_close(attached->attachment);
    free(attached);
}

/* ---- Opening ---- */

static void list_run(struct ucred run)
{
    struct buffer buffer = {0};
    int fd = open(proc_path(run.pid, "cmdline").text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : kernel_file_take(fd, &buffer);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!buffer.bytes[i])
            buffer.bytes[i] = ' ';
    complain("%7d  %.200s", (int)run.pid, length > 0 ? buffer.bytes : "");
    buffer_free(&buffer);
}

/* The user's only run. Returns 0 after complaining. */
static pid_t choose_run(void)
{
    struct ucred runs[MOST_LISTED];
    unsigned count = address_list(runs, MOST_LISTED), own_count = 0;
    pid_t own = 0;
    for (unsigned i = 0; i < count; i++)
        if (runs[i].uid == geteuid() && own_count++ == 0)
            own = runs[i].pid;
    if (own_count == 1)
        return own;
    complain(
        count
            ? "give --attach the PID of one of these:"
            : "there is nothing of yours to attach to: no walktop runs here, and no gate listens");
    for (unsigned i = 0; i < count; i++)
        list_run(runs[i]);
    return 0;
}

/* The limits come first, so that more workers never run without them. */
static unsigned turns_of_options(const struct options *options, struct turn *turns)
{
    unsigned count = 0;
    if (options->max_rate_given)
        turns[count++] = (struct turn){TURN_MAX_RATE, .value = options->max_rate};
    if (options->max_slowdown != SLOWDOWN_UNSET)
        turns[count++] = (struct turn){TURN_MAX_SLOWDOWN, .value = options->max_slowdown};
    if (options->chunk_given)
        turns[count++] = (struct turn){TURN_CHUNK, .value = options->chunk};
    if (options->workers_given)
        turns[count++] = options->workers == WORKERS_AUTO
                             ? (struct turn){TURN_AUTO, .value = 1}
                             : (struct turn){TURN_WORKERS, .value = options->workers};
    return count;
}

/* Fails before any option is applied, if the run lacks the knob of one. */
static int attach(struct attached *attached)
{
    struct problem *problem = &attached->problem;
    int fd = address_connect(attached->pid, problem);
    int error = fd < 0 ? fd
                       : attachment_open(&attached->attachment, fd, attached->options->title,
                                         PATIENCE_MS, problem);
    if (error)
        return error;
    const struct link_status *status = attachment_status(attached->attachment);
    static const char *const option_names[] = {[TURN_WORKERS] = "--workers",
                                               [TURN_AUTO] = "--workers",
                                               [TURN_CHUNK] = "--chunk",
                                               [TURN_MAX_RATE] = "--max-rate",
                                               [TURN_MAX_SLOWDOWN] = "a slowdown limit"};
    for (unsigned i = 0; i < attached->option_count; i++) {
        enum turn_kind kind = attached->option_turns[i].kind;
        if (!(status->turns & 1U << kind))
            return problem_set(problem, -ENOTSUP, "it has no knob for %s, so nothing was turned",
                               option_names[kind]);
    }
    *problem->text = '\0';
    return 0;
}

struct source *attached_open(struct ev_loop *loop, struct source_listener *listener,
                             const struct options *options)
{
    static const struct source_methods methods = {start, act, describe, NULL,
                                                  NULL,  end, finish,   .close = close_attached};
    pid_t pid = options->attach_pid ? (pid_t)options->attach_pid : choose_run();
    struct attached *attached = pid ? malloc(sizeof *attached) : NULL;
    if (!attached) {
        if (pid)
            complain("cannot attach: %s", strerror(ENOMEM));
        return NULL;
    }
    *attached = (struct attached){.loop = loop, .options = options, .pid = pid};
    attached->option_count = turns_of_options(options, attached->option_turns);
    if (attach(attached)) {
        finish(&attached->source);
        close_attached(&attached->source);
        return NULL;
    }
    const struct link_status *status = attachment_status(attached->attachment);
    unsigned knobs = knobs_of_turns(status->turns);
    memcpy(attached->why_locked, status->why_locked, sizeof attached->why_locked);
    snprintf(attached->greeting, sizeof attached->greeting,
             "Attached to process %d; q leaves it running.", (int)pid);
    attached->source = (struct source){&methods,
                                       listener,
                                       attachment_run(attached->attachment),
                                       .knobs = WALK_KNOBS | knobs,
                                       .locked_knobs = WALK_KNOBS & ~knobs,
                                       .why_locked = attached->why_locked,
                                       .greeting = attached->greeting};
    ev_io_init(&attached->news, on_news, attachment_descriptor(attached->attachment), EV_READ);
    ev_timer_init(&attached->beat, on_beat, 0, (double)HEARTBEAT_GAP_NS / NS_PER_S);
    ev_timer_init(&attached->soon, on_soon, 0, 0);
    attached->news.data = attached->beat.data = attached->soon.data = attached;
    return &attached->source;
}
