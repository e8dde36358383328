/* O_NONBLOCK would be shared with the shell. Instead each write follows a poll, and is no longer
 * than what a pipe with any room is bound to take. */
#include "app/spool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"

enum {
    FULL_BYTES = 1024 * 1024,
    PATIENCE_MS = 1000
};

static bool is_waiting(const struct spool *spool)
{
    return spool->sent < spool->used && !spool->error;
}

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct spool *spool = cookie;
    if (spool->sent > 0) {
        spool->used -= spool->sent;
        memmove(spool->text.bytes, spool->text.bytes + spool->sent, spool->used);
        spool->sent = 0;
    }
    if (!buffer_reserve(&spool->text, spool->used + size)) {
        errno = ENOMEM;
        return 0;
    }
    memcpy(spool->text.bytes + spool->used, bytes, size);
    spool->used += size;
    return (ssize_t)size;
}

/* Stops when the reader has made no room for `timeout_ms`. */
static void write_while_taken(struct spool *spool, int timeout_ms)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    while (is_waiting(spool) && TEMP_FAILURE_RETRY(poll(&output, 1, timeout_ms)) != 0) {
        ssize_t written = write(STDOUT_FILENO, spool->text.bytes + spool->sent,
                                min_u64(spool->used - spool->sent, PIPE_BUF));
        if (written >= 0)
            spool->sent += (size_t)written;
        else if (errno != EINTR && errno != EAGAIN)
            spool->error = -errno;
    }
}

void spool_send(struct spool *spool)
{
    write_while_taken(spool, 0);
    if (is_waiting(spool))
        ev_io_start(spool->loop, &spool->writable);
    else
        spool_detach(spool);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    spool_send(watcher->data);
}

bool spool_is_full(const struct spool *spool)
{
    return is_waiting(spool) && spool->used - spool->sent >= FULL_BYTES;
}

void spool_detach(struct spool *spool)
{
    ev_io_stop(spool->loop, &spool->writable);
}

int spool_drain(struct spool *spool, const atomic_bool *hurried)
{
    while (is_waiting(spool)) {
        write_while_taken(spool, PATIENCE_MS);
        if (is_waiting(spool) && *hurried)
            spool->error = -ETIMEDOUT;
    }
    return spool->error;
}

int spool_open(struct spool *spool, struct ev_loop *loop)
{
    *spool = (struct spool){.loop = loop};
    ev_io_init(&spool->writable, on_writable, STDOUT_FILENO, EV_WRITE);
    spool->writable.data = spool;
    spool->stream = fopencookie(spool, "w", (cookie_io_functions_t){.write = append});
    return spool->stream ? 0 : -ENOMEM;
}

void spool_close(struct spool *spool)
{
    if (spool->stream)
        fclose(spool->stream);
    buffer_free(&spool->text);
}
