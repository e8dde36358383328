/* Carries bytes through a launcher's standard input and output.
 *
 * A launcher is made for text. It may print banners, hold output back until a line ends, put a
 * label before each line, and mix the ranks' lines. So the bytes travel in hexadecimal, in short
 * lines behind a mark, and all other lines are passed on as messages. */
#ifndef CLUSTER_LINES_H
#define CLUSTER_LINES_H

#include <sys/types.h>

#include "base/buffer.h"

enum {
    LINE_BYTES = 480 /* so that a line fits Slurm's buffer of 1 KiB */
};

/* Bytes that are added at the end and taken from the front. All zeroes is an empty one. */
struct byte_queue {
    struct buffer buffer;
    size_t length;
};

/* These two return false, and may have added a part, if memory runs out. */
bool byte_queue_add(struct byte_queue *queue, const void *bytes, size_t size);
bool lines_encode(struct byte_queue *text, const void *bytes, size_t size);

void byte_queue_drop(struct byte_queue *queue, size_t size);
/* Adds what one read gives. Returns that count, 0 at the end, or a negative errno. */
ssize_t byte_queue_read(struct byte_queue *queue, int fd);

/* Takes the whole lines out of `text`. Adds what ours carry to `bytes`, and the others to
 * `messages`. Returns 0, -ENOMEM, or -EBADMSG if one of ours has been broken. */
int lines_decode(struct byte_queue *text, struct byte_queue *bytes, struct byte_queue *messages);

#endif
