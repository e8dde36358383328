#include "trace/output.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <walktop/probe.h>

#include "base/write.h"

/* The fastest levels: the recorder takes its CPU time from the walk that it measures. */
enum {
    GZIP_LEVEL = 1,
    GZIP_MEMORY_LEVEL = 8,
    ZSTD_LEVEL = 1
};

struct output {
    int fd;
    struct byte_queue *queue; /* in place of the file, or NULL */
    enum walktop_trace_compression compression;
    z_stream gzip;
    ZSTD_CCtx *zstd;
    uint8_t packed[64 * 1024];
};

static bool start_compressor(struct output *output)
{
    if (output->compression == WALKTOP_TRACE_GZIP)
        return deflateInit2(&output->gzip, GZIP_LEVEL, Z_DEFLATED, MAX_WBITS + 16,
                            GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    if (output->compression == WALKTOP_TRACE_ZSTD) {
        output->zstd = ZSTD_createCCtx();
        if (!output->zstd)
            return false;
        ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
        ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_checksumFlag, 1);
    }
    return true;
}

struct output *output_create(int fd, enum walktop_trace_compression compression)
{
    struct output *output = calloc(1, sizeof *output);
    if (!output)
        return NULL;
    output->fd = fd;
    output->compression = compression;
    if (start_compressor(output))
        return output;
    free(output);
    return NULL;
}

void output_destroy(struct output *output)
{
    if (output->compression == WALKTOP_TRACE_GZIP)
        deflateEnd(&output->gzip);
    ZSTD_freeCCtx(output->zstd);
    free(output);
}

void output_divert(struct output *output, struct byte_queue *queue)
{
    output->queue = queue;
}

static int write_all(struct output *output, const uint8_t *bytes, size_t size)
{
    if (output->queue)
        return byte_queue_add(output->queue, bytes, size) ? 0 : -ENOMEM;
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_WRITE);
    return write_fully(output->fd, bytes, size);
}

static int write_gzip(struct output *output, const uint8_t *bytes, size_t size,
                      enum output_push push)
{
    static const int modes[] = {Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH};
    z_stream *stream = &output->gzip;
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    int error;
    do {
        stream->next_out = output->packed;
        stream->avail_out = sizeof output->packed;
        deflate(stream, modes[push]); /* allocates nothing, so cannot fail */
        error = write_all(output, output->packed, sizeof output->packed - stream->avail_out);
    } while (!error && stream->avail_out == 0);
    return error;
}

static int write_zstd(struct output *output, const uint8_t *bytes, size_t size,
                      enum output_push push)
{
    static const ZSTD_EndDirective modes[] = {ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end};
    ZSTD_inBuffer from = {bytes, size, 0};
    for (;;) {
        ZSTD_outBuffer to = {output->packed, sizeof output->packed, 0};
        size_t left = ZSTD_compressStream2(output->zstd, &to, &from, modes[push]);
        if (ZSTD_isError(left))
            return -ENOMEM;
        int error = write_all(output, output->packed, to.pos);
        if (error || (push == OUTPUT_MORE ? from.pos == size : left == 0))
            return error;
    }
}

int output_write(struct output *output, const uint8_t *bytes, size_t size, enum output_push push)
{
    if (output->compression == WALKTOP_TRACE_GZIP)
        return write_gzip(output, bytes, size, push);
    if (output->compression == WALKTOP_TRACE_ZSTD)
        return write_zstd(output, bytes, size, push);
    return write_all(output, bytes, size);
}
