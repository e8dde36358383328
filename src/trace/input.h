/* The bytes of a file that may be compressed, and may still be growing. A tail of zeros, as a crash
 * leaves, is not part of it. */
#ifndef TRACE_INPUT_H
#define TRACE_INPUT_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/problem.h"

/* No file may unpack to more than the allowance plus so many times its size. */
enum {
    UNPACK_ALLOWANCE_MIB = 2,
    MAX_UNPACK_RATIO = 256
};

/* Opens a file, or standard input for "-". With `follow`, a named pipe is not waited for. Returns a
 * descriptor of the caller's own, or a negative errno. */
int input_open(const char *name, bool follow);

struct input;

/* Returns NULL if memory runs out. Errors will be described in `problem`. */
struct input *input_create(int fd, struct problem *problem);
void input_destroy(struct input *input);

/* Returns a count of bytes, 0 if there are no more for now, or a negative errno. The bytes that
 * come before any damage are given first. */
ssize_t input_read(struct input *input, void *bytes, size_t size);

/* Whether it has stopped inside a compressed stream. */
bool input_unfinished(const struct input *input);

#endif
