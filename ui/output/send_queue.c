/* O_NONBLOCK on the descriptor that we were given would be shared with the shell. So each write
 * follows a poll, and is no longer than what a pipe with any room is bound to take. A terminal
 * makes no such promise, so it is opened again, with an O_NONBLOCK of our own. */
#include "output/send_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"

enum {
    PATIENCE_MS = 1000
};

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    send_queue_send(watcher->data);
}

static int reopen_terminal(int fd)
{
    if (!isatty(fd))
        return -1;
    /* After su the terminal still belongs to the first user, but /dev/tty is everybody's. */
    char path[32] = "/dev/tty";
    if (tcgetpgrp(fd) <= 0)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void send_queue_open(struct send_queue *queue, struct ev_loop *loop, int fd)
{
    int own = reopen_terminal(fd);
    *queue = (struct send_queue){.fd = own >= 0 ? own : fd, .reopened = own >= 0, .loop = loop};
    ev_io_init(&queue->writable, on_writable, queue->fd, EV_WRITE);
    queue->writable.data = queue;
}

void send_queue_close(struct send_queue *queue)
{
    send_queue_detach(queue);
    if (queue->reopened)
        close(queue->fd);
    buffer_free(&queue->text);
}

void send_queue_add(struct send_queue *queue, const char *bytes, size_t size)
{
    if (queue->error || size == 0)
        return;
    if (queue->sent > 0) {
        queue->used -= queue->sent;
        memmove(queue->text.bytes, queue->text.bytes + queue->sent, queue->used);
        queue->sent = 0;
    }
    if (!buffer_reserve(&queue->text, queue->used + size)) {
        queue->error = -ENOMEM;
        return;
    }
    memcpy(queue->text.bytes + queue->used, bytes, size);
    queue->used += size;
}

size_t send_queue_waiting(const struct send_queue *queue)
{
    return queue->error ? 0 : queue->used - queue->sent;
}

/* Stops when the reader has made no room for `timeout_ms`. */
static void write_while_taken(struct send_queue *queue, int timeout_ms)
{
    struct pollfd output = {.fd = queue->fd, .events = POLLOUT};
    for (size_t size; (size = send_queue_waiting(queue)) > 0;) {
        int ready = poll(&output, 1, timeout_ms);
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready == 0)
            return;
        ssize_t written = write(queue->fd, queue->text.bytes + queue->sent,
                                queue->reopened ? size : min_u64(size, PIPE_BUF));
        if (written >= 0)
            queue->sent += (size_t)written;
        else if (errno != EINTR && errno != EAGAIN)
            queue->error = -errno;
        else if (timeout_ms == 0)
            return;
    }
}

void send_queue_send(struct send_queue *queue)
{
    write_while_taken(queue, 0);
    if (send_queue_waiting(queue))
        ev_io_start(queue->loop, &queue->writable);
    else
        send_queue_detach(queue);
}

void send_queue_detach(struct send_queue *queue)
{
    if (ev_is_active(&queue->writable))
        ev_io_stop(queue->loop, &queue->writable);
}

int send_queue_drain(struct send_queue *queue, const atomic_bool *hurried)
{
    while (send_queue_waiting(queue)) {
        write_while_taken(queue, PATIENCE_MS);
        if (send_queue_waiting(queue) && *hurried)
            return -ETIMEDOUT;
    }
    return queue->error;
}
