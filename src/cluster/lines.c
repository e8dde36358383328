#include "cluster/lines.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

#include "base/common.h"

#define MARK "@walktop@" /* keeps a line out of the messages */

enum {
    DIGIT_BITS = 3,
    OPENING = 8, /* the places of the two signs that follow the digits */
    CLOSING
};

static const char *const signs[] = {[TO_RANKS] = "01234567()", [FROM_RANKS] = "!$%*?^`~{}"};

bool lines_encode(struct line_coder *coder, struct byte_queue *text, const void *bytes, size_t size)
{
    const char *sign = signs[coder->direction];
    for (size_t done = 0, count; done < size; done += count) {
        count = min_u64(size - done, LINE_BYTES);
        uint8_t plain[sizeof coder->bytes] = {0};
        memcpy(plain, (const char *)bytes + done, count);
        coder->checksum = (uint32_t)crc32(coder->checksum, plain, (unsigned)count);
        memcpy(plain + count, &(uint32_t){htole32(coder->checksum)}, CHECKSUM_BYTES);

        char line[sizeof MARK + 3 * sizeof plain], *out = stpcpy(line, MARK);
        *out++ = sign[OPENING];
        for (size_t bit = 0; bit < 8 * (count + CHECKSUM_BYTES); bit += DIGIT_BITS)
            *out++ = sign[(plain[bit / 8] | plain[bit / 8 + 1] << 8) >> bit % 8 & 7];
        *out++ = sign[CLOSING];
        *out++ = '\n';
        if (!byte_queue_add(text, line, (size_t)(out - line)))
            return false;
    }
    return true;
}

/* At the closing sign. Returns 0, -ENOMEM or -EBADMSG. */
static int take_bytes(struct line_coder *coder, struct byte_queue *bytes)
{
    size_t count = minus(coder->bits / 8, CHECKSUM_BYTES);
    uint32_t checksum = (uint32_t)crc32(coder->checksum, coder->bytes, (unsigned)count);
    if (!coder->open || count == 0 ||
        memcmp(coder->bytes + count, &(uint32_t){htole32(checksum)}, CHECKSUM_BYTES) != 0)
        return -EBADMSG;
    coder->checksum = checksum;
    return byte_queue_add(bytes, coder->bytes, count) ? 0 : -ENOMEM;
}

static int decode_line(struct line_coder *coder, const char *line, size_t length,
                       struct byte_queue *bytes, struct byte_queue *messages)
{
    const char *sign = signs[coder->direction];
    bool ours = memmem(line, length, MARK, strlen(MARK));
    for (const char *at = line; at < line + length; at++) {
        size_t value = (size_t)(strchrnul(sign, *at) - sign), bit = coder->bits;
        if (value == OPENING) {
            *coder = (struct line_coder){coder->direction, coder->checksum, .open = true};
        } else if (value < OPENING && bit / 8 + 1 < sizeof coder->bytes) {
            coder->bytes[bit / 8] |= (uint8_t)(value << bit % 8);
            coder->bytes[bit / 8 + 1] = (uint8_t)(value << bit % 8 >> 8);
            coder->bits += DIGIT_BITS;
        } else if (value == CLOSING) {
            /* Without a mark, it may be a banner's. If it was ours, the next line will fail. */
            int error = take_bytes(coder, bytes);
            if (error && ((ours && coder->open) || error != -EBADMSG))
                return error;
            coder->open = false;
            ours |= !error;
        }
    }
    return ours || byte_queue_add(messages, line, length) ? 0 : -ENOMEM;
}

int lines_decode(struct line_coder *coder, struct byte_queue *text, struct byte_queue *bytes,
                 struct byte_queue *messages)
{
    size_t used = 0;
    int error = 0;
    while (!error && used < text->length) {
        const char *line = text->buffer.bytes + used,
                   *end = memchr(line, '\n', text->length - used);
        if (!end)
            break;
        error = decode_line(coder, line, (size_t)(end + 1 - line), bytes, messages);
        used += (size_t)(end + 1 - line);
    }
    byte_queue_drop(text, used);
    return error;
}
