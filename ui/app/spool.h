/* Standard output behind a buffer, so that a reader that stalls cannot hold up the event loop. */
#ifndef APP_SPOOL_H
#define APP_SPOOL_H

#include <ev.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/buffer.h"

struct spool {
    FILE *stream; /* what is written here and flushed waits to be sent */
    int error;    /* the first from standard output, as a negative errno */
    struct ev_loop *loop;
    ev_io writable;
    struct buffer text;
    size_t sent, used;
};

/* Returns 0 or -ENOMEM. */
int spool_open(struct spool *spool, struct ev_loop *loop);
void spool_close(struct spool *spool);

/* Sends what the reader takes now, and has the loop send the rest. */
void spool_send(struct spool *spool);
/* Whether so much is waiting that no more should be added. */
bool spool_is_full(const struct spool *spool);

/* Takes the spool off the loop. From then on any one thread may use it. */
void spool_detach(struct spool *spool);
/* Sends everything. Once `hurried` is set, a reader that takes nothing for a second is given up
 * with -ETIMEDOUT. Returns `error`. */
int spool_drain(struct spool *spool, const atomic_bool *hurried);

#endif
