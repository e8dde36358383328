#include "link/attachment.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "analysis/run.h"
#include "base/text.h"
#include "recording/trace_file.h"

enum {
    ROWS_PER_POLL = 4096,
    MOST_FIRST_POLLS = 64 /* a first update has under 16,000 rows */
};

/* Megabytes, of which only the used parts are touched. */
struct attachment {
    struct trace_file file;
    const char *title;
    int error;
    unsigned rows_left;
    bool updated; /* since the last poll said so */
    struct run *run;
    struct run *next; /* one that has begun, until its first update is whole */
    struct link_status status;
    struct full_sample latest;
    struct run findings;
};

/* ---- Orders ---- */

/* A send that is this short is whole or nothing. */
static int order(struct attachment *attachment, enum order_kind kind, void *body, size_t size)
{
    struct order_head head = {kind, (unsigned)size};
    struct iovec parts[] = {{&head, sizeof head}, {body, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(attachment->file.fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int attachment_turn(struct attachment *attachment, struct turn turn)
{
    struct turn sent;
    memset(&sent, 0, sizeof sent); /* so that its padding holds nothing from our stack */
    sent.kind = turn.kind;
    sent.value = turn.value;
    sent.times = turn.times;
    return order(attachment, ORDER_TURN, &sent, sizeof sent);
}

void attachment_beat(struct attachment *attachment)
{
    order(attachment, ORDER_HEARTBEAT, NULL, 0);
}

/* ---- Updates ---- */

static struct run *newest_run(const struct attachment *attachment)
{
    return attachment->next ? attachment->next : attachment->run;
}

static int take_tick(struct attachment *attachment, const struct tick *tick)
{
    struct run *run = newest_run(attachment);
    if (!run || (tick->frame.elapsed_ns == 0 && run->now.frame.elapsed_ns > 0)) {
        run_destroy(attachment->next);
        if (!(run = attachment->next = run_create()))
            return -ENOMEM;
    }
    if (tick->frame.elapsed_ns < run->now.frame.elapsed_ns)
        return trace_file_refuse(&attachment->file, -EBADMSG, "a sample that goes back in time");
    tick_apply(tick, &attachment->latest.snapshot);
    run_observe(run, &attachment->latest.snapshot);
    /* The run divided its blocked time from all its frames, and only some of those come here. */
    run->now.frame = run->history.frames[run->history.count - 1] = tick->frame;
    return 0;
}

static int complete_update(struct attachment *attachment)
{
    struct run *run = newest_run(attachment);
    if (!run)
        return trace_file_refuse(&attachment->file, -EBADMSG, "an update with no sample");
    if (run != attachment->run)
        run_destroy(attachment->run);
    attachment->run = run;
    attachment->next = NULL;
    conditions_copy(&run->conditions, &attachment->latest.conditions);
    if (attachment->title)
        snprintf(run->conditions.title, sizeof run->conditions.title, "%s", attachment->title);
    run->steering = attachment->latest.steering;
    fields_copy(&findings_parts, run, &attachment->findings);
    text_escape(run->verdict.text, sizeof run->verdict.text, attachment->findings.verdict.text,
                TEXT_SHOWN);
    text_escape(run->verdict_at_keys.text, sizeof run->verdict_at_keys.text,
                attachment->findings.verdict_at_keys.text, TEXT_SHOWN);
    attachment->updated = true;
    return 0;
}

static int read_row(struct attachment *attachment, const struct walktop_trace_row *row)
{
    struct trace_file *file = &attachment->file;
    struct tick tick;
    int taken = trace_file_read_sample(file, row, &attachment->latest, &tick);
    if (taken == SAMPLE_TICK)
        return take_tick(attachment, &tick);
    if (taken == SAMPLE_NONE)
        taken = trace_file_read_part(file, row, &findings_parts, &attachment->findings);
    if (taken != SAMPLE_NONE)
        return taken < 0 ? taken : 0;
    struct link_status status = attachment->status;
    taken = trace_file_read_part(file, row, &status_parts, &status);
    if (taken != SAMPLE_PART)
        return taken;
    attachment->status = status;
    return complete_update(attachment);
}

/* Stops the reading with -EAGAIN now and then, since the other end could send for ever. */
static int take_row(void *context, const struct walktop_trace_row *row)
{
    struct attachment *attachment = context;
    int error = read_row(attachment, row);
    return error ? error : --attachment->rows_left ? 0 : -EAGAIN;
}

unsigned attachment_poll(struct attachment *attachment)
{
    struct trace_file *file = &attachment->file;
    /* Asked first, so that all that came before the end is read below. */
    bool closed = poll(&(struct pollfd){.fd = file->fd, .events = POLLRDHUP}, 1, 0) > 0;
    attachment->rows_left = ROWS_PER_POLL;
    int status =
        attachment->error ? attachment->error : trace_file_read(file, take_row, attachment);
    attachment->error = status < 0 && status != -EAGAIN ? status : 0;
    unsigned news = attachment->updated ? NEWS_UPDATE : 0;
    attachment->updated = false;
    return news | (status == -EAGAIN ? NEWS_MORE : status < 0 || closed ? NEWS_END : 0);
}

int attachment_descriptor(const struct attachment *attachment)
{
    return attachment->file.fd;
}

const char *attachment_problem(const struct attachment *attachment)
{
    /* A reset is a close with some of our orders unread. */
    return attachment->error && attachment->error != -ECONNRESET ? attachment->file.problem.text
                                                                 : NULL;
}

const struct run *attachment_run(const struct attachment *attachment)
{
    return attachment->run;
}

const struct link_status *attachment_status(const struct attachment *attachment)
{
    return &attachment->status;
}

/* ---- The start ---- */

static int await_bytes(int fd, int patience_ms, struct problem *problem)
{
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, patience_ms)) > 0)
        return 0;
    return problem_set(problem, -ETIMEDOUT, "it does not answer; has it been stopped?");
}

static int greet(struct attachment *attachment, int patience_ms, struct problem *problem)
{
    struct build_name ours = cluster_build_name(), theirs = {0};
    int error = await_bytes(attachment->file.fd, patience_ms, problem);
    if (error)
        return error;
    if (recv(attachment->file.fd, &theirs, sizeof theirs, 0) != sizeof theirs)
        return problem_set(problem, -EACCES, "it has refused the link, or has just ended");
    theirs.text[sizeof theirs.text - 1] = '\0';
    if (strcmp(theirs.text, NO_ROOM) == 0)
        return problem_set(problem, -EBUSY, "too many are attached to it already");
    if (strcmp(theirs.text, ours.text) != 0)
        return problem_set(problem, -ENOTSUP,
                           "it is walktop %s and this is %s; attach with the same version",
                           theirs.text, ours.text);
    order(attachment, ORDER_HELLO, &ours, sizeof ours);
    return 0;
}

static int await_run(struct attachment *attachment, int patience_ms, struct problem *problem)
{
    int error = 0;
    for (unsigned news = 0, full_polls = 0; !error && !attachment->run;) {
        if (attachment_problem(attachment))
            return problem_set(problem, -EBADMSG, "what it sends makes no sense: %s",
                               attachment_problem(attachment));
        if (news & NEWS_END || full_polls == MOST_FIRST_POLLS)
            return problem_set(problem, -EBADMSG, "it has not sent its run");
        if (news & NEWS_MORE)
            full_polls++;
        else
            error = await_bytes(attachment->file.fd, patience_ms, problem);
        news = error ? 0 : attachment_poll(attachment);
    }
    attachment->updated = true;
    return error;
}

int attachment_open(struct attachment **result, int fd, const char *title, int patience_ms,
                    struct problem *problem)
{
    struct attachment *attachment = calloc(1, sizeof *attachment);
    if (!attachment) {
        close(fd);
        return problem_from_errno(problem, -ENOMEM);
    }
    attachment->title = title;
    int error = trace_file_adopt(&attachment->file, fd);
    error = error ? problem_from_errno(problem, error) : greet(attachment, patience_ms, problem);
    if (!error)
        error = await_run(attachment, patience_ms, problem);
    if (error)
        attachment_close(attachment);
    else
        *result = attachment;
    return error;
}

void attachment_close(struct attachment *attachment)
{
    run_destroy(attachment->run);
    run_destroy(attachment->next);
    trace_file_close(&attachment->file);
    free(attachment);
}
