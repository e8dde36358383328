#include "trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <walktop/trace.h>

enum {
    READ_SIZE = 64 * 1024,
    GZIP_MAGIC = 0x8b1f,
    ZERO_TAIL_BYTES = 64, /* fewer zeros at a file's end are data */
    TRAILER_BYTES = 8     /* the most zeros that a whole compressed stream can end in */
};

enum wrapper {
    WRAPPER_UNKNOWN,
    WRAPPER_NONE,
    WRAPPER_GZIP,
    WRAPPER_ZSTD
};

struct input {
    int fd;
    int error;
    struct problem *problem;
    enum wrapper wrapper;
    bool unfinished, output_pending;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    uint64_t fetched, unpacked;
    size_t at, end; /* the part of `packed` not yet used */
    size_t filled;  /* from `end` to here lie zeros, which are data only if more follows */
    bool begins_with_zero, given_up;
    uint8_t packed[WALKTOP_TRACE_MAX_ROW_BYTES + 2 * READ_SIZE]; /* a row may be all zeros */
};

int input_open(const char *name, bool follow)
{
    int fd = strcmp(name, "-") == 0
                 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                 : open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | (follow ? O_NONBLOCK : 0));
    return fd < 0 ? -errno : fd;
}

struct input *input_create(int fd, struct problem *problem)
{
    struct input *input = calloc(1, sizeof *input);
    if (input) {
        input->fd = fd;
        input->problem = problem;
    }
    return input;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    if (input->wrapper == WRAPPER_GZIP)
        inflateEnd(&input->gzip);
    ZSTD_freeDCtx(input->zstd);
    free(input);
}

bool input_unfinished(const struct input *input)
{
    return input->unfinished;
}

static void fail(struct input *input, int error)
{
    input->error = problem_from_errno(input->problem, error);
}

static uint64_t file_offset(const struct input *input)
{
    return input->fetched - (input->filled - input->at);
}

static void fail_as_damaged(struct input *input, const char *wrapper, const char *cause)
{
    input->error = problem_set(input->problem, -EBADMSG,
                               "damaged %s data near offset %" PRIu64 " of the file: %s", wrapper,
                               file_offset(input), cause);
}

/* A crash may leave a file longer than what reached the disk, with zeros for the rest. */
static size_t end_of_data(const struct input *input, bool at_file_end)
{
    size_t end = input->filled;
    while (!input->begins_with_zero && end > input->end && input->packed[end - 1] == 0)
        end--;
    return at_file_end && input->filled - end < ZERO_TAIL_BYTES ? input->filled : end;
}

/* Reads more of the file, after the bytes that are not used yet. Returns false if nothing came. */
static bool fetch(struct input *input)
{
    input->end -= input->at;
    input->filled -= input->at;
    memmove(input->packed, input->packed + input->at, input->filled);
    input->at = 0;
    size_t before = input->end;
    for (ssize_t count = 1; count > 0 && input->end == before && !input->given_up;) {
        size_t room = min_u64(sizeof input->packed - input->filled, READ_SIZE);
        count = TEMP_FAILURE_RETRY(read(input->fd, input->packed + input->filled, room));
        if (count < 0 && errno != EAGAIN)
            fail(input, -errno);
        if (count > 0) {
            input->begins_with_zero |= input->fetched == 0 && input->packed[0] == 0;
            input->filled += (size_t)count;
            input->fetched += (size_t)count;
        }
        input->end = end_of_data(input, count < READ_SIZE);
    }
    return input->end > before;
}

/* Whether the bytes so far match the bits of `mask` in a little-endian magic number. */
static bool may_begin_with(const struct input *input, uint32_t magic, uint32_t mask)
{
    for (size_t i = 0; i < min_u64(input->end, sizeof magic); i++)
        if ((input->packed[i] ^ magic >> 8 * i) & mask >> 8 * i & 0xff)
            return false;
    return true;
}

static void choose_wrapper(struct input *input)
{
    /* A zstd file may begin with a skippable frame, as those of pzstd do. */
    bool zstd = may_begin_with(input, ZSTD_MAGICNUMBER, UINT32_MAX) ||
                may_begin_with(input, ZSTD_MAGIC_SKIPPABLE_START, ZSTD_MAGIC_SKIPPABLE_MASK);
    if (may_begin_with(input, GZIP_MAGIC, UINT16_MAX)) {
        if (input->end < 2)
            return;
        if (inflateInit2(&input->gzip, MAX_WBITS + 16) == Z_OK)
            input->wrapper = WRAPPER_GZIP;
        else
            fail(input, -ENOMEM);
    } else if (zstd) {
        if (input->end < 4)
            return;
        input->zstd = ZSTD_createDCtx();
        if (input->zstd)
            input->wrapper = WRAPPER_ZSTD;
        else
            fail(input, -ENOMEM);
    } else {
        input->wrapper = WRAPPER_NONE;
    }
}

static size_t unpack_gzip(struct input *input, void *bytes, size_t size)
{
    z_stream *stream = &input->gzip;
    stream->next_in = input->packed + input->at;
    stream->avail_in = (uInt)(input->end - input->at);
    stream->next_out = bytes;
    stream->avail_out = (uInt)size;
    int status = inflate(stream, Z_SYNC_FLUSH);
    input->at = input->end - stream->avail_in;
    input->unfinished = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream); /* another member may follow */
    else if (status == Z_MEM_ERROR)
        fail(input, -ENOMEM);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        fail_as_damaged(input, "gzip", stream->msg ? stream->msg : zError(status));
    return size - stream->avail_out;
}

static size_t unpack_zstd(struct input *input, void *bytes, size_t size)
{
    ZSTD_inBuffer from = {input->packed, input->end, input->at};
    ZSTD_outBuffer to = {bytes, size, 0};
    size_t status = ZSTD_decompressStream(input->zstd, &to, &from);
    input->at = from.pos;
    input->unfinished = status != 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        fail(input, -ENOMEM);
    else if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        input->error = problem_set(input->problem, -EFBIG,
                                   "a zstd window past the limit of 128 MiB near offset %" PRIu64
                                   "; decompress it first",
                                   file_offset(input));
    else if (ZSTD_isError(status))
        fail_as_damaged(input, "zstd", ZSTD_getErrorName(status));
    return to.pos;
}

static size_t unpack(struct input *input, void *bytes, size_t size)
{
    if (input->wrapper == WRAPPER_GZIP)
        return unpack_gzip(input, bytes, size);
    if (input->wrapper == WRAPPER_ZSTD)
        return unpack_zstd(input, bytes, size);
    size = min_u64(size, input->end - input->at);
    memcpy(bytes, input->packed + input->at, size);
    input->at += size;
    return size;
}

/* For a stream that stops where a tail of zeros begins. The first of those may belong to its
 * trailer. If they do not complete it, the file was cut there. */
static void finish_with_zeros(struct input *input)
{
    uint8_t invented[1];
    input->end = input->at + TRAILER_BYTES;
    bool whole = unpack(input, invented, sizeof invented) == 0 && !input->unfinished;
    input->unfinished = !whole;
    input->error = 0;
    input->end = input->at;
    input->given_up = true;
}

static void check_ratio(struct input *input)
{
    uint64_t allowance = (uint64_t)UNPACK_ALLOWANCE_MIB << 20;
    if (!input->error && input->unpacked > allowance + MAX_UNPACK_RATIO * input->fetched)
        input->error = problem_set(input->problem, -EFBIG,
                                   "unpacks to over %d times its size by offset %" PRIu64
                                   "; decompress it first",
                                   MAX_UNPACK_RATIO, file_offset(input));
}

ssize_t input_read(struct input *input, void *bytes, size_t size)
{
    while (input->wrapper == WRAPPER_UNKNOWN && !input->error && fetch(input)) {
        choose_wrapper(input);
        input->unfinished = input->wrapper != WRAPPER_NONE;
    }
    size_t count = 0;
    /* Unpack all that has been read, or tiny frames would deliver a long row byte by byte. */
    while (input->wrapper != WRAPPER_UNKNOWN && !input->error && count < size) {
        /* A full buffer may have left output behind in the library. Otherwise it needs input, and
         * zstd fails if it is called again and again with none. */
        if (input->at == input->end && !input->output_pending && (count > 0 || !fetch(input)))
            break;
        count += unpack(input, (uint8_t *)bytes + count, size - count);
        input->output_pending = count == size && input->unfinished;
    }
    if (count == 0 && input->unfinished && input->wrapper != WRAPPER_UNKNOWN && !input->error &&
        !input->given_up && input->filled - input->end >= ZERO_TAIL_BYTES)
        finish_with_zeros(input);
    input->unpacked += count;
    check_ratio(input);
    return count > 0 ? (ssize_t)count : input->error;
}
