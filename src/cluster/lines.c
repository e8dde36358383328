#include "cluster/lines.h"

#include <string.h>

#include "base/common.h"

#define MARK "@walktop@"
#define END_MARK '.'
#define DIGITS "0123456789abcdef"

enum {
    READ_SIZE = 64 * 1024
};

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

bool lines_encode(struct byte_queue *text, const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes, *end = at + size; at < end;) {
        char line[sizeof MARK + 2 * LINE_BYTES + 2], *out = stpcpy(line, MARK);
        for (size_t left = min_u64((size_t)(end - at), LINE_BYTES); left > 0; left--, at++) {
            *out++ = DIGITS[*at >> 4];
            *out++ = DIGITS[*at & 15];
        }
        *out++ = END_MARK;
        *out++ = '\n';
        if (!byte_queue_add(text, line, (size_t)(out - line)))
            return false;
    }
    return true;
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static int decode_line(const char *digits, struct byte_queue *bytes)
{
    uint8_t decoded[LINE_BYTES];
    size_t length = strspn(digits, DIGITS);
    if (length % 2 || length > 2 * sizeof decoded || digits[length] != END_MARK)
        return -EBADMSG;
    for (size_t i = 0; i < length / 2; i++, digits += 2)
        decoded[i] = (uint8_t)(digit_value(digits[0]) << 4 | digit_value(digits[1]));
    return byte_queue_add(bytes, decoded, length / 2) ? 0 : -ENOMEM;
}

int lines_decode(struct byte_queue *text, struct byte_queue *bytes, struct byte_queue *messages)
{
    size_t used = 0;
    int error = 0;
    while (!error && used < text->length) {
        const char *line = text->buffer.bytes + used,
                   *end = memchr(line, '\n', text->length - used);
        if (!end)
            break;
        size_t length = (size_t)(end + 1 - line);
        const char *mark = memmem(line, length, MARK, strlen(MARK));
        if (mark)
            error = decode_line(mark + strlen(MARK), bytes);
        else if (!byte_queue_add(messages, line, length))
            error = -ENOMEM;
        used += length;
    }
    byte_queue_drop(text, used);
    return error;
}
