#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "trace/decode.h"
#include "trace/input.h"
#include "trace/row.h"

enum {
    READ_SIZE = 128 * 1024
};

struct walktop_trace_reader {
    struct input *input;
    int error;
    struct problem problem;
    bool has_magic;
    uint64_t offset; /* of buffer[at] */
    size_t at, end;
    struct decoder decoder;
    uint8_t buffer[WALKTOP_TRACE_MAX_ROW_BYTES + READ_SIZE];
};

struct walktop_trace_reader *walktop_trace_reader_create(int fd)
{
    struct walktop_trace_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->input = input_create(fd, &reader->problem);
    if (reader->input)
        return reader;
    free(reader);
    return NULL;
}

void walktop_trace_reader_destroy(struct walktop_trace_reader *reader)
{
    if (reader)
        input_destroy(reader->input);
    free(reader);
}

static int report_flaw(struct walktop_trace_reader *reader, struct decoded decoded)
{
    static const char *const causes[] = {
        [FLAW_ROW_TAG] = "damaged: an unknown kind of row",
        [FLAW_VALUE_TAG] = "damaged: an unknown type of value",
        [FLAW_FLAG] = "damaged: a flag that is neither 0 nor 1",
        [FLAW_NUMBER] = "damaged: a number of over 64 bits",
        [FLAW_UTF8] = "damaged: text that is not UTF-8",
        [FLAW_NO_BASE] = "damaged: a time before the first TimestampBase",
        [FLAW_CLOCK] = "damaged: a time out of range",
        [FLAW_ROW_SIZE] = "a row past the limit of 1 MiB",
        [FLAW_VALUE_COUNT] = "a row past the limit of 1,024 values",
    };
    bool limit = decoded.flaw == FLAW_ROW_SIZE || decoded.flaw == FLAW_VALUE_COUNT;
    return problem_set(&reader->problem, limit ? -EFBIG : -EBADMSG, "%s at offset %" PRIu64,
                       causes[decoded.flaw], reader->offset + decoded.size);
}

static const char *why_no_magic(const uint8_t *bytes)
{
    if (bytes[0] == 0xfd)
        return "if it is xz, decompress it first";
    if (bytes[0] == '[' || bytes[0] == '{')
        return "it looks like JSON";
    return "traces of Next.js before 14.2 have none, and cannot be read";
}

static int take_magic(struct walktop_trace_reader *reader)
{
    const uint8_t *bytes = reader->buffer;
    if (memcmp(bytes, TRACE_MAGIC, min_u64(reader->end, MAGIC_BYTES - 1)) != 0)
        return problem_set(&reader->problem, -EBADMSG,
                           "not a trace: no magic TRACEv0 or TRACEv1 at offset 0 (%s)",
                           why_no_magic(bytes));
    if (reader->end < MAGIC_BYTES)
        return 0;
    uint8_t digit = bytes[MAGIC_BYTES - 1];
    if (digit != '0' && digit != '1')
        return problem_set(&reader->problem, -EBADMSG,
                           "a version other than TRACEv0 or TRACEv1 at offset %d", MAGIC_BYTES - 1);
    reader->decoder.version = digit - '0';
    reader->has_magic = true;
    reader->offset = reader->at = MAGIC_BYTES;
    return 0;
}

/* Returns false if nothing came. */
static bool refill(struct walktop_trace_reader *reader)
{
    if (reader->at > 0) {
        reader->end -= reader->at;
        memmove(reader->buffer, reader->buffer + reader->at, reader->end);
        reader->at = 0;
    }
    ssize_t count = input_read(reader->input, reader->buffer + reader->end, READ_SIZE);
    if (count < 0)
        reader->error = (int)count;
    else
        reader->end += (size_t)count;
    return count > 0;
}

int walktop_trace_read(struct walktop_trace_reader *reader, const struct walktop_trace_row **row)
{
    while (!reader->error) {
        if (reader->has_magic) {
            struct decoded decoded =
                decode_row(&reader->decoder, reader->buffer + reader->at, reader->end - reader->at);
            if (decoded.flaw == FLAW_NONE) {
                reader->at += decoded.size;
                reader->offset += decoded.size;
                *row = &reader->decoder.row;
                return 1;
            }
            if (decoded.flaw != FLAW_CUT)
                return reader->error = report_flaw(reader, decoded);
        }
        if (!refill(reader))
            break;
        if (!reader->has_magic)
            reader->error = take_magic(reader);
    }
    return reader->error;
}

int walktop_trace_reader_version(const struct walktop_trace_reader *reader)
{
    return reader->has_magic ? (int)reader->decoder.version : -1;
}

uint64_t walktop_trace_reader_offset(const struct walktop_trace_reader *reader)
{
    return reader->offset;
}

bool walktop_trace_reader_truncated(const struct walktop_trace_reader *reader)
{
    return !reader->has_magic || reader->at < reader->end || input_unfinished(reader->input);
}

const char *walktop_trace_reader_error(const struct walktop_trace_reader *reader)
{
    return reader->problem.text;
}
