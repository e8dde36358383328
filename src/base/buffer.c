#include "base/buffer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/common.h"
#include "base/memory.h"

enum {
    READ_SIZE = 64 * 1024
};

bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (size <= buffer->capacity)
        return true;
    size_t capacity = max_u64(size, 2 * buffer->capacity);
    char *bytes = memory_allocate(capacity);
    if (!bytes)
        return false;
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, buffer->capacity);
    memory_free(buffer->bytes);
    *buffer = (struct buffer){bytes, capacity};
    return true;
}

void buffer_free(struct buffer *buffer)
{
    memory_free(buffer->bytes);
    *buffer = (struct buffer){0};
}

bool byte_queue_add(struct byte_queue *queue, const void *bytes, size_t size)
{
    if (!buffer_reserve(&queue->buffer, queue->length + size + 1))
        return false;
    *(char *)mempcpy(queue->buffer.bytes + queue->length, bytes, size) = '\0';
    queue->length += size;
    return true;
}

void byte_queue_drop(struct byte_queue *queue, size_t size)
{
    queue->length -= size;
    if (size > 0)
        memmove(queue->buffer.bytes, queue->buffer.bytes + size, queue->length + 1);
}

ssize_t byte_queue_read(struct byte_queue *queue, int fd)
{
    char bytes[READ_SIZE];
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
    if (count < 0)
        return -errno;
    return byte_queue_add(queue, bytes, (size_t)count) ? count : -ENOMEM;
}
