/* Scratch memory that grows to the largest size asked of it. All zeroes is an empty one. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

struct buffer {
    char *bytes;
    size_t capacity;
};

/* Keeps the contents. Returns false, and changes nothing, if memory runs out. */
bool buffer_reserve(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#endif
