#include "base/buffer.h"

#include <string.h>

#include "base/common.h"
#include "base/memory.h"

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
