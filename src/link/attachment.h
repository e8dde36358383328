/* The other end of a link: a copy of another process's run, kept up to date, and a way to turn its
 * knobs. Nothing that arrives is trusted. It is for one thread, and only opening waits. */
#ifndef LINK_ATTACHMENT_H
#define LINK_ATTACHMENT_H

#include "base/problem.h"
#include "link/protocol.h"

#define HEARTBEAT_GAP_NS (500 * NS_PER_MS)

struct attachment;

/* Takes over a link from address_connect, and waits for the first update, with `patience_ms` for
 * each silence. The first poll tells of that update. A `title` that is not NULL replaces the run's,
 * and must last. Returns 0, or a negative errno and says why in `problem`. */
int attachment_open(struct attachment **result, int fd, const char *title, int patience_ms,
                    struct problem *problem);
void attachment_close(struct attachment *attachment);

enum attachment_news {
    NEWS_UPDATE = 1 << 0,
    NEWS_MORE = 1 << 1, /* poll again, even if the descriptor is not readable */
    NEWS_END = 1 << 2   /* nothing more will come, and attachment_problem says why */
};

/* Takes what has come, in a bounded time. Returns attachment_news. */
unsigned attachment_poll(struct attachment *attachment);
int attachment_descriptor(const struct attachment *attachment);
/* NULL if the link was only closed. */
const char *attachment_problem(const struct attachment *attachment);

/* Both last until the next poll. */
const struct run *attachment_run(const struct attachment *attachment);
const struct link_status *attachment_status(const struct attachment *attachment);

/* Returns 0, -EAGAIN if the run has long read no orders, or another error if it has gone. */
int attachment_turn(struct attachment *attachment, struct turn turn);
/* Call it every HEARTBEAT_GAP_NS, or updates cease and a pause ends. */
void attachment_beat(struct attachment *attachment);

#endif
