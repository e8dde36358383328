/* Standard output or error behind a buffer, so that a reader or a terminal that stalls cannot block
 * the event loop. */
#ifndef OUTPUT_SEND_QUEUE_H
#define OUTPUT_SEND_QUEUE_H

#include <ev.h>
#include <stdatomic.h>

#include "base/buffer.h"

struct send_queue {
    int fd;
    bool reopened; /* `fd` is a terminal's, is non-blocking, and can be read too */
    int error;     /* the first, as a negative errno; nothing is sent after it */
    struct buffer text;
    size_t sent, used;
    struct ev_loop *loop;
    ev_io writable;
};

void send_queue_open(struct send_queue *queue, struct ev_loop *loop, int fd);
/* Takes one that is all zeroes too. */
void send_queue_close(struct send_queue *queue);

void send_queue_add(struct send_queue *queue, const char *bytes, size_t size);
/* Sends what the reader has room for now, and has the loop send the rest. */
void send_queue_send(struct send_queue *queue);
size_t send_queue_waiting(const struct send_queue *queue);

/* Takes the queue off the loop until the next send. Any one thread may then use it. */
void send_queue_detach(struct send_queue *queue);
/* Waits until all is sent. Once `hurried` is set, a reader that takes nothing for a second is left
 * with -ETIMEDOUT. Otherwise returns `error`. */
int send_queue_drain(struct send_queue *queue, const atomic_bool *hurried);

#endif
