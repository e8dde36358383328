#ifndef BASE_WRITE_H
#define BASE_WRITE_H

#include <stdio.h>

/* Writes it all, and waits for room even if whoever handed the descriptor down left it
 * non-blocking. Returns 0 or a negative errno. */
int write_fully(int fd, const void *bytes, size_t size);

/* A stream that writes in that way, and closes `fd` with itself unless it is standard output or
 * error. Returns NULL if memory runs out. */
FILE *open_waiting_stream(int fd);

/* Flushes the stream, and returns 0 or a negative errno. A stream remembers a failed write, so its
 * writer need check only here. */
int finish_writing(FILE *stream);

#endif
