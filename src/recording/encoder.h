/* Writes events, ticks and full samples as the rows of a recording. It knows nothing of threads or
 * clocks. The first error sticks, and encoder_flush and encoder_finish return it. */
#ifndef RECORDING_ENCODER_H
#define RECORDING_ENCODER_H

#include "base/buffer.h"
#include "recording/event_queue.h"
#include "recording/schema.h"

struct encoder;

/* Does no I/O. `name` chooses the compression, by its ending. Returns 0, -EINVAL or -ENOMEM. */
int encoder_create(struct encoder **result, int fd, const char *name, unsigned version);
/* One that adds its bytes, compressed, to `queue`. */
int encoder_create_for_link(struct encoder **result, struct byte_queue *queue);

void encoder_event(struct encoder *encoder, const struct queued_event *event);
/* Writes what differs from the last full sample. The tick of the same moment must come next. */
void encoder_sample(struct encoder *encoder, const struct full_sample *sample);
/* Likewise for another struct, whose table has only groups. It brings `written` up to date. */
void encoder_parts(struct encoder *encoder, const struct field_table *parts, const void *now,
                   void *written);
void encoder_tick(struct encoder *encoder, const struct tick *tick);
void encoder_drops(struct encoder *encoder, struct drops drops);

int encoder_flush(struct encoder *encoder);
/* Ends every span and the file, and frees the encoder. */
int encoder_finish(struct encoder *encoder);

#endif
