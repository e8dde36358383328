/* Bytes on their way to a file that may be compressed. */
#ifndef TRACE_OUTPUT_H
#define TRACE_OUTPUT_H

#include <walktop/trace.h>

#include "base/buffer.h"

enum output_push {
    OUTPUT_MORE,  /* the compressor may keep some back */
    OUTPUT_FLUSH, /* all so far can be decoded from the file */
    OUTPUT_END
};

struct output;

/* Returns NULL if memory runs out. */
struct output *output_create(int fd, enum walktop_trace_compression compression);
void output_destroy(struct output *output);

/* From now on the bytes go to `queue`, and not to the file. */
void output_divert(struct output *output, struct byte_queue *queue);

/* Time blocked in it counts as storage_write. Returns 0 or a negative errno. */
int output_write(struct output *output, const uint8_t *bytes, size_t size, enum output_push push);

#endif
