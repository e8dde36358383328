#include "trace/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "trace/row.h"

enum {
    WRITE_SIZE = 128 * 1024,
    LONGEST_BASE = 11
};

/* Encodes into a bounded space. The first error sticks, so the puts need no checks. */
struct byte_sink {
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

static void refuse(struct byte_sink *sink, int error)
{
    if (!sink->error)
        sink->error = error;
}

static void put_byte(struct byte_sink *sink, uint8_t byte)
{
    if (sink->at < sink->end)
        *sink->at++ = byte;
    else
        refuse(sink, -EMSGSIZE);
}

static void put_uint(struct byte_sink *sink, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(sink, (uint8_t)(value | 0x80));
    put_byte(sink, (uint8_t)value);
}

static void put_sint(struct byte_sink *sink, int64_t value)
{
    put_uint(sink, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

static void put_real(struct byte_sink *sink, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    for (unsigned shift = 0; shift < 64; shift += 8)
        put_byte(sink, (uint8_t)(bits >> shift));
}

static void put_text(struct byte_sink *sink, struct walktop_trace_text text)
{
    put_uint(sink, text.length);
    if (text.length > (size_t)(sink->end - sink->at))
        refuse(sink, -EMSGSIZE);
    else if (!row_text_is_utf8(text))
        refuse(sink, -EILSEQ);
    else if (text.length > 0)
        sink->at = mempcpy(sink->at, text.bytes, text.length);
}

static void put_value(struct byte_sink *sink, const struct walktop_trace_value *value)
{
    put_text(sink, value->key);
    put_uint(sink, value->type);
    switch (value->type) {
    case WALKTOP_TRACE_STRING:
        put_text(sink, value->as.string);
        break;
    case WALKTOP_TRACE_BOOL:
        put_byte(sink, value->as.boolean);
        break;
    case WALKTOP_TRACE_UINT:
        put_uint(sink, value->as.uint);
        break;
    case WALKTOP_TRACE_INT:
        put_sint(sink, value->as.sint);
        break;
    case WALKTOP_TRACE_FLOAT:
        put_real(sink, value->as.real);
        break;
    default:
        refuse(sink, -EINVAL);
    }
}

static void put_values(struct byte_sink *sink, const struct walktop_trace_row *row)
{
    if (row->value_count > WALKTOP_TRACE_MAX_VALUES)
        refuse(sink, -EMSGSIZE);
    put_uint(sink, row->value_count);
    for (size_t i = 0; i < row->value_count && !sink->error; i++)
        put_value(sink, &row->values[i]);
}

static void put_parent(struct byte_sink *sink, const struct walktop_trace_row *row)
{
    put_byte(sink, row->has_parent);
    if (row->has_parent)
        put_uint(sink, row->parent);
}

static void put_allocations(struct byte_sink *sink, const struct walktop_trace_row *row)
{
    put_uint(sink, row->allocations.allocated_bytes);
    put_uint(sink, row->allocations.allocation_count);
    put_uint(sink, row->allocations.freed_bytes);
    put_uint(sink, row->allocations.free_count);
}

static void put_memory(struct byte_sink *sink, const struct walktop_trace_writer *writer,
                       const struct walktop_trace_memory *memory)
{
    put_uint(sink, memory->heap_bytes);
    if (writer->version == 1 || memory->has_pressure)
        put_byte(sink, memory->pressure);
    if (writer->version == 1) {
        put_uint(sink, memory->resident_bytes);
        put_uint(sink, memory->active_workers);
    } else if (writer->pressure_known && memory->has_pressure != writer->has_pressure) {
        refuse(sink, -EINVAL);
    }
}

static void put_fields(struct byte_sink *sink, const struct walktop_trace_writer *writer,
                       const struct walktop_trace_row *row)
{
    switch (row->kind) {
    case WALKTOP_TRACE_START:
        put_uint(sink, row->id);
        put_parent(sink, row);
        put_text(sink, row->name);
        put_text(sink, row->target);
        put_values(sink, row);
        break;
    case WALKTOP_TRACE_END:
        put_uint(sink, row->id);
        break;
    case WALKTOP_TRACE_ENTER:
    case WALKTOP_TRACE_EXIT:
        put_uint(sink, row->id);
        put_uint(sink, row->thread);
        if (writer->version == 1)
            put_byte(sink, row->has_allocations);
        else if (row->has_allocations)
            refuse(sink, -EINVAL);
        if (row->has_allocations)
            put_allocations(sink, row);
        break;
    case WALKTOP_TRACE_EVENT:
        put_parent(sink, row);
        put_values(sink, row);
        break;
    case WALKTOP_TRACE_RECORD:
        put_uint(sink, row->id);
        put_values(sink, row);
        break;
    case WALKTOP_TRACE_ALLOCATION:
    case WALKTOP_TRACE_ALLOCATION_COUNTERS:
        put_uint(sink, row->thread);
        put_allocations(sink, row);
        break;
    case WALKTOP_TRACE_MEMORY_SAMPLE:
        put_memory(sink, writer, &row->memory);
        break;
    case WALKTOP_TRACE_TIMESTAMP_BASE:
        break;
    }
}

static void put_base(struct byte_sink *sink, uint64_t time_us)
{
    put_uint(sink, V1_TIMESTAMP_BASE_TAG);
    put_uint(sink, time_us);
}

/* Writes the tag and the time. In v1 that is a difference from the last row's, so a TimestampBase
 * goes first if there is no last row or the difference overflows. */
static void put_head(struct byte_sink *sink, const struct walktop_trace_writer *writer,
                     const struct walktop_trace_row *row)
{
    if (row->kind == WALKTOP_TRACE_RECORD) {
        put_uint(sink, row->kind);
    } else if (row->kind == WALKTOP_TRACE_TIMESTAMP_BASE) {
        put_base(sink, row->time_us);
    } else if (writer->version == 0) {
        put_uint(sink, row->kind);
        put_uint(sink, row->time_us);
    } else {
        int64_t step;
        if (!writer->clock_set || __builtin_sub_overflow(row->time_us, writer->clock_us, &step)) {
            put_base(sink, row->time_us);
            sink->end = sink->at + WALKTOP_TRACE_MAX_ROW_BYTES;
            step = 0;
        }
        bool memory = row->kind == WALKTOP_TRACE_MEMORY_SAMPLE;
        put_uint(sink, memory ? V1_MEMORY_SAMPLE_TAG : (unsigned)row->kind);
        put_sint(sink, step);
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
    struct byte_sink sink = {begin, begin + WALKTOP_TRACE_MAX_ROW_BYTES, 0};
    put_head(&sink, writer, row);
    put_fields(&sink, writer, row);
    if (sink.error)
        return sink.error;

    if (row->kind != WALKTOP_TRACE_RECORD) {
        writer->clock_set = true;
        writer->clock_us = row->time_us;
    }
    if (row->kind == WALKTOP_TRACE_MEMORY_SAMPLE) {
        writer->pressure_known = true;
        writer->has_pressure = row->memory.has_pressure;
    }
    writer->used = (size_t)(sink.at - writer->buffer);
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

void trace_writer_divert(struct walktop_trace_writer *writer, struct byte_queue *queue)
{
    output_divert(writer->output, queue);
}

int walktop_trace_writer_flush(struct walktop_trace_writer *writer)
{
    return drain(writer, OUTPUT_FLUSH);
}

int walktop_trace_writer_finish(struct walktop_trace_writer *writer)
{
    int error = drain(writer, OUTPUT_END);
    output_destroy(writer->output);
    free(writer);
    return error;
}
