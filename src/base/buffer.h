/* Scratch memory that grows to the largest size asked of it. All zeroes is an empty one. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct buffer {
    char *bytes;
    size_t capacity;
};

/* Keeps the contents. Returns false, and changes nothing, if memory runs out. */
bool buffer_reserve(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

/* Bytes that are added at the end and taken from the front. All zeroes is an empty one. */
struct byte_queue {
    struct buffer buffer;
    size_t length;
};

/* Returns false if memory runs out. */
bool byte_queue_add(struct byte_queue *queue, const void *bytes, size_t size);
void byte_queue_drop(struct byte_queue *queue, size_t size);
/* Adds what one read gives. Returns that count, 0 at the end, or a negative errno. */
ssize_t byte_queue_read(struct byte_queue *queue, int fd);

#endif
