#include "trace/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "trace/output.h"
#include "trace/row.h"

enum {
    WRITE_SIZE = 128 * 1024,
    LONGEST_BASE = 11
};

/* Encodes into a bounded space. The first error sticks, so the puts need no checks. */
struct encoder {
    uint8_t *at, *end;
    int error;
};

struct walktop_trace_writer {
    struct output *output;
    unsigned version;
    int error;
    bool clock_set, pressure_known, has_pressure;
    uint64_t clock_us;
    size_t used;
    uint8_t buffer[WRITE_SIZE + LONGEST_BASE + WALKTOP_TRACE_MAX_ROW_BYTES];
};

static void refuse(struct encoder *encoder, int error)
{
    if (!encoder->error)
        encoder->error = error;
}

static void put_byte(struct encoder *encoder, uint8_t byte)
{
    if (encoder->at < encoder->end)
        *encoder->at++ = byte;
    else
        refuse(encoder, -EMSGSIZE);
}

static void put_uint(struct encoder *encoder, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(encoder, (uint8_t)(value | 0x80));
    put_byte(encoder, (uint8_t)value);
}

static void put_sint(struct encoder *encoder, int64_t value)
{
    put_uint(encoder, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

static void put_real(struct encoder *encoder, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    for (unsigned shift = 0; shift < 64; shift += 8)
        put_byte(encoder, (uint8_t)(bits >> shift));
}

static void put_text(struct encoder *encoder, struct walktop_trace_text text)
{
    put_uint(encoder, text.length);
    if (text.length > (size_t)(encoder->end - encoder->at))
        refuse(encoder, -EMSGSIZE);
    else if (!row_text_is_utf8(text))
        refuse(encoder, -EILSEQ);
    else if (text.length > 0)
        encoder->at = mempcpy(encoder->at, text.bytes, text.length);
}

static void put_value(struct encoder *encoder, const struct walktop_trace_value *value)
{
    put_text(encoder, value->key);
    put_uint(encoder, value->type);
    switch (value->type) {
    case WALKTOP_TRACE_STRING:
        put_text(encoder, value->as.string);
        break;
    case WALKTOP_TRACE_BOOL:
        put_byte(encoder, value->as.boolean);
        break;
    case WALKTOP_TRACE_UINT:
        put_uint(encoder, value->as.uint);
        break;
    case WALKTOP_TRACE_INT:
        put_sint(encoder, value->as.sint);
        break;
    case WALKTOP_TRACE_FLOAT:
        put_real(encoder, value->as.real);
        break;
    default:
        refuse(encoder, -EINVAL);
    }
}

static void put_values(struct encoder *encoder, const struct walktop_trace_row *row)
{
    if (row->value_count > WALKTOP_TRACE_MAX_VALUES)
        refuse(encoder, -EMSGSIZE);
    put_uint(encoder, row->value_count);
    for (size_t i = 0; i < row->value_count && !encoder->error; i++)
        put_value(encoder, &row->values[i]);
}

static void put_parent(struct encoder *encoder, const struct walktop_trace_row *row)
{
    put_byte(encoder, row->has_parent);
    if (row->has_parent)
        put_uint(encoder, row->parent);
}

static void put_allocations(struct encoder *encoder, const struct walktop_trace_row *row)
{
    put_uint(encoder, row->allocations.allocated_bytes);
    put_uint(encoder, row->allocations.allocation_count);
    put_uint(encoder, row->allocations.freed_bytes);
    put_uint(encoder, row->allocations.free_count);
}

static void put_memory(struct encoder *encoder, const struct walktop_trace_writer *writer,
                       const struct walktop_trace_memory *memory)
{
    put_uint(encoder, memory->heap_bytes);
    if (writer->version == 1 || memory->has_pressure)
        put_byte(encoder, memory->pressure);
    if (writer->version == 1) {
        put_uint(encoder, memory->resident_bytes);
        put_uint(encoder, memory->active_workers);
    } else if (writer->pressure_known && memory->has_pressure != writer->has_pressure) {
        refuse(encoder, -EINVAL);
    }
}

static void put_fields(struct encoder *encoder, const struct walktop_trace_writer *writer,
                       const struct walktop_trace_row *row)
{
    switch (row->kind) {
    case WALKTOP_TRACE_START:
        put_uint(encoder, row->id);
        put_parent(encoder, row);
        put_text(encoder, row->name);
        put_text(encoder, row->target);
        put_values(encoder, row);
        break;
    case WALKTOP_TRACE_END:
        put_uint(encoder, row->id);
        break;
    case WALKTOP_TRACE_ENTER:
    case WALKTOP_TRACE_EXIT:
        put_uint(encoder, row->id);
        put_uint(encoder, row->thread);
        if (writer->version == 1)
            put_byte(encoder, row->has_allocations);
        else if (row->has_allocations)
            refuse(encoder, -EINVAL);
        if (row->has_allocations)
            put_allocations(encoder, row);
        break;
    case WALKTOP_TRACE_EVENT:
        put_parent(encoder, row);
        put_values(encoder, row);
        break;
    case WALKTOP_TRACE_RECORD:
        put_uint(encoder, row->id);
        put_values(encoder, row);
        break;
    case WALKTOP_TRACE_ALLOCATION:
    case WALKTOP_TRACE_ALLOCATION_COUNTERS:
        put_uint(encoder, row->thread);
        put_allocations(encoder, row);
        break;
    case WALKTOP_TRACE_MEMORY_SAMPLE:
        put_memory(encoder, writer, &row->memory);
        break;
    case WALKTOP_TRACE_TIMESTAMP_BASE:
        break;
    }
}

static void put_base(struct encoder *encoder, uint64_t time_us)
{
    put_uint(encoder, V1_TIMESTAMP_BASE_TAG);
    put_uint(encoder, time_us);
}

/* The tag and the time, behind a TimestampBase if v1 cannot step there. */
static void put_head(struct encoder *encoder, const struct walktop_trace_writer *writer,
                     const struct walktop_trace_row *row)
{
    if (row->kind == WALKTOP_TRACE_RECORD) {
        put_uint(encoder, row->kind);
    } else if (row->kind == WALKTOP_TRACE_TIMESTAMP_BASE) {
        put_base(encoder, row->time_us);
    } else if (writer->version == 0) {
        put_uint(encoder, row->kind);
        put_uint(encoder, row->time_us);
    } else {
        int64_t step;
        if (!writer->clock_set || __builtin_sub_overflow(row->time_us, writer->clock_us, &step)) {
            put_base(encoder, row->time_us);
            encoder->end = encoder->at + WALKTOP_TRACE_MAX_ROW_BYTES;
            step = 0;
        }
        bool memory = row->kind == WALKTOP_TRACE_MEMORY_SAMPLE;
        put_uint(encoder, memory ? V1_MEMORY_SAMPLE_TAG : (unsigned)row->kind);
        put_sint(encoder, step);
    }
}

static int drain(struct walktop_trace_writer *writer, enum output_push push)
{
    if (!writer->error)
        writer->error = output_write(writer->output, writer->buffer, writer->used, push);
    writer->used = 0;
    return writer->error;
}

int walktop_trace_write(struct walktop_trace_writer *writer, const struct walktop_trace_row *row)
{
    if (writer->error)
        return writer->error;
    if (!kind_in_version(row->kind, writer->version))
        return -EINVAL;
    uint8_t *begin = writer->buffer + writer->used;
    struct encoder encoder = {begin, begin + WALKTOP_TRACE_MAX_ROW_BYTES, 0};
    put_head(&encoder, writer, row);
    put_fields(&encoder, writer, row);
    if (encoder.error)
        return encoder.error;

    if (row->kind != WALKTOP_TRACE_RECORD) {
        writer->clock_set = true;
        writer->clock_us = row->time_us;
    }
    if (row->kind == WALKTOP_TRACE_MEMORY_SAMPLE) {
        writer->pressure_known = true;
        writer->has_pressure = row->memory.has_pressure;
    }
    writer->used = (size_t)(encoder.at - writer->buffer);
    return writer->used < WRITE_SIZE ? 0 : drain(writer, OUTPUT_MORE);
}

int walktop_trace_writer_create(struct walktop_trace_writer **result, int fd, unsigned version,
                                enum walktop_trace_compression compression)
{
    if (version > 1 || (unsigned)compression > WALKTOP_TRACE_ZSTD)
        return -EINVAL;
    struct walktop_trace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return -ENOMEM;
    writer->output = output_create(fd, compression);
    if (!writer->output) {
        free(writer);
        return -ENOMEM;
    }
    writer->version = version;
    memcpy(writer->buffer, version ? TRACE_MAGIC "1" : TRACE_MAGIC "0", MAGIC_BYTES);
    writer->used = MAGIC_BYTES;
    *result = writer;
    return 0;
}

int walktop_trace_writer_flush(struct walktop_trace_writer *writer)
{
    return drain(writer, OUTPUT_FLUSH);
}

void writer_abandon(struct walktop_trace_writer *writer)
{
    output_destroy(writer->output);
    free(writer);
}

int walktop_trace_writer_finish(struct walktop_trace_writer *writer)
{
    int error = drain(writer, OUTPUT_END);
    writer_abandon(writer);
    return error;
}
