/* Carries bytes through a launcher's standard input and output.
 *
 * A launcher is made for text. It may print banners, hold output back until a line ends, echo its
 * input, and put a label wherever one of its reads began, which may be inside a line. So the bytes
 * travel in octal, in short lines, and the digits of the ranks' output are signs that no label has.
 * A reader passes over all else. Each line ends with a checksum of all bytes so far, which shows
 * whether a line was changed, lost or repeated. */
#ifndef CLUSTER_LINES_H
#define CLUSTER_LINES_H

#include <stdint.h>

#include "base/buffer.h"

enum {
    LINE_BYTES = 360, /* so that a line fits Slurm's buffer of 1 KiB */
    CHECKSUM_BYTES = 4
};

/* Each has its own signs, so an echo of the orders is like any other label. */
enum direction {
    TO_RANKS,
    FROM_RANKS
};

/* One end of one direction. All but the direction starts as zeroes. */
struct line_coder {
    enum direction direction;
    uint32_t checksum;
    /* For reading: whether the opening sign has come, and the digits since. */
    bool open;
    size_t bits;
    uint8_t bytes[LINE_BYTES + CHECKSUM_BYTES + 1];
};

/* Returns false, and may have added a part, if memory runs out. */
bool lines_encode(struct line_coder *coder, struct byte_queue *text, const void *bytes,
                  size_t size);

/* Takes the whole lines out of `text`. Adds what ours carry to `bytes`, and the others to
 * `messages`. Returns 0, -ENOMEM, or -EBADMSG if one of ours has been broken. */
int lines_decode(struct line_coder *coder, struct byte_queue *text, struct byte_queue *bytes,
                 struct byte_queue *messages);

#endif
