/* The first flaw moves the end of the input to itself, so later reads give 0 and need no check. */
#include "trace/decode.h"

#include "base/common.h"
#include "trace/row.h"

struct cursor {
    const uint8_t *at, *end;
    enum flaw flaw;
};

static uint64_t stop(struct cursor *cursor, enum flaw flaw, const uint8_t *where)
{
    if (!cursor->flaw)
        *cursor = (struct cursor){where, where, flaw};
    return 0;
}

static uint8_t get_byte(struct cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at++ : (uint8_t)stop(cursor, FLAW_CUT, cursor->at);
}

static uint64_t get_uint(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;
    if (__builtin_expect(at < cursor->end && *at < 0x80, true))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; at < cursor->end; shift += 7) {
        uint8_t byte = *at++;
        if (shift == 63 && byte > 1)
            return stop(cursor, FLAW_NUMBER, cursor->at);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            cursor->at = at;
            return value;
        }
    }
    return stop(cursor, FLAW_CUT, cursor->at);
}

static int64_t get_sint(struct cursor *cursor)
{
    uint64_t zigzag = get_uint(cursor);
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static bool get_flag(struct cursor *cursor)
{
    uint8_t byte = get_byte(cursor);
    return byte <= 1 ? byte : stop(cursor, FLAW_FLAG, cursor->at - 1);
}

static double get_real(struct cursor *cursor)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 8)
        bits |= (uint64_t)get_byte(cursor) << shift;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static struct walktop_trace_text get_text(struct cursor *cursor)
{
    const uint8_t *begin = cursor->at;
    uint64_t length = get_uint(cursor);
    struct walktop_trace_text text = {(const char *)cursor->at, (size_t)length};
    if (length > WALKTOP_TRACE_MAX_ROW_BYTES)
        stop(cursor, FLAW_ROW_SIZE, begin);
    else if (length > (size_t)(cursor->end - cursor->at))
        stop(cursor, FLAW_CUT, begin);
    else if (!row_text_is_utf8(text))
        stop(cursor, FLAW_UTF8, begin);
    else
        cursor->at += length;
    return text;
}

static void get_value(struct cursor *cursor, struct walktop_trace_value *value)
{
    value->key = get_text(cursor);
    const uint8_t *begin = cursor->at;
    uint64_t tag = get_uint(cursor);
    value->type = (enum walktop_trace_type)tag;
    switch (tag) {
    case WALKTOP_TRACE_STRING:
        value->as.string = get_text(cursor);
        break;
    case WALKTOP_TRACE_BOOL:
        value->as.boolean = get_flag(cursor);
        break;
    case WALKTOP_TRACE_UINT:
        value->as.uint = get_uint(cursor);
        break;
    case WALKTOP_TRACE_INT:
        value->as.sint = get_sint(cursor);
        break;
    case WALKTOP_TRACE_FLOAT:
        value->as.real = get_real(cursor);
        break;
    default:
        stop(cursor, FLAW_VALUE_TAG, begin);
    }
}

static void get_values(struct cursor *cursor, struct decoder *decoder)
{
    const uint8_t *begin = cursor->at;
    uint64_t count = get_uint(cursor);
    if (count > WALKTOP_TRACE_MAX_VALUES)
        stop(cursor, FLAW_VALUE_COUNT, begin);
    for (size_t i = 0; i < count && !cursor->flaw; i++)
        get_value(cursor, &decoder->values[i]);
    decoder->row.values = decoder->values;
    decoder->row.value_count = (size_t)count;
}

static void get_parent(struct cursor *cursor, struct walktop_trace_row *row)
{
    row->has_parent = get_flag(cursor);
    row->parent = row->has_parent ? get_uint(cursor) : 0;
}

static void get_allocations(struct cursor *cursor, struct walktop_trace_allocations *allocations)
{
    allocations->allocated_bytes = get_uint(cursor);
    allocations->allocation_count = get_uint(cursor);
    allocations->freed_bytes = get_uint(cursor);
    allocations->free_count = get_uint(cursor);
}

static uint64_t get_time(struct cursor *cursor, const struct decoder *decoder)
{
    if (decoder->version == 0)
        return get_uint(cursor);
    const uint8_t *begin = cursor->at;
    int64_t step = get_sint(cursor);
    uint64_t time_us;
    if (!decoder->clock_set)
        return stop(cursor, FLAW_NO_BASE, begin);
    if (__builtin_add_overflow(decoder->clock_us, step, &time_us))
        return stop(cursor, FLAW_CLOCK, begin);
    return time_us;
}

/* No header says whether v0's memory samples have a pressure byte. Next.js follows each with
 * AllocationCounters of the same time, so there is none if those come next. */
static void detect_pressure(struct cursor *cursor, struct decoder *decoder)
{
    struct cursor ahead = *cursor;
    bool counters_next = get_byte(&ahead) == WALKTOP_TRACE_ALLOCATION_COUNTERS &&
                         get_uint(&ahead) == decoder->row.time_us;
    if (ahead.flaw == FLAW_CUT) {
        stop(cursor, FLAW_CUT, cursor->at);
        return;
    }
    decoder->pressure_known = true;
    decoder->has_pressure = !counters_next;
}

static void get_memory(struct cursor *cursor, struct decoder *decoder)
{
    struct walktop_trace_memory *memory = &decoder->row.memory;
    bool v1 = decoder->version == 1;
    memory->heap_bytes = get_uint(cursor);
    if (!v1 && !decoder->pressure_known)
        detect_pressure(cursor, decoder);
    memory->has_pressure = v1 || decoder->has_pressure;
    memory->pressure = memory->has_pressure ? get_byte(cursor) : 0;
    memory->resident_bytes = v1 ? get_uint(cursor) : 0;
    memory->active_workers = v1 ? get_uint(cursor) : 0;
}

static enum walktop_trace_kind get_kind(struct cursor *cursor, unsigned version)
{
    const uint8_t *begin = cursor->at;
    uint64_t tag = get_uint(cursor);
    if (tag > (version == 0 ? WALKTOP_TRACE_MEMORY_SAMPLE : V1_TIMESTAMP_BASE_TAG))
        tag = stop(cursor, FLAW_ROW_TAG, begin);
    if (version == 1 && tag == V1_MEMORY_SAMPLE_TAG)
        return WALKTOP_TRACE_MEMORY_SAMPLE;
    if (version == 1 && tag == V1_TIMESTAMP_BASE_TAG)
        return WALKTOP_TRACE_TIMESTAMP_BASE;
    return (enum walktop_trace_kind)tag;
}

static void get_fields(struct cursor *cursor, struct decoder *decoder)
{
    struct walktop_trace_row *row = &decoder->row;
    switch (row->kind) {
    case WALKTOP_TRACE_START:
        row->id = get_uint(cursor);
        get_parent(cursor, row);
        row->name = get_text(cursor);
        row->target = get_text(cursor);
        get_values(cursor, decoder);
        break;
    case WALKTOP_TRACE_END:
        row->id = get_uint(cursor);
        break;
    case WALKTOP_TRACE_ENTER:
    case WALKTOP_TRACE_EXIT:
        row->id = get_uint(cursor);
        row->thread = get_uint(cursor);
        row->has_allocations = decoder->version == 1 && get_flag(cursor);
        if (row->has_allocations)
            get_allocations(cursor, &row->allocations);
        break;
    case WALKTOP_TRACE_EVENT:
        get_parent(cursor, row);
        get_values(cursor, decoder);
        break;
    case WALKTOP_TRACE_RECORD:
        row->id = get_uint(cursor);
        get_values(cursor, decoder);
        break;
    case WALKTOP_TRACE_ALLOCATION:
    case WALKTOP_TRACE_ALLOCATION_COUNTERS:
        row->thread = get_uint(cursor);
        get_allocations(cursor, &row->allocations);
        break;
    case WALKTOP_TRACE_MEMORY_SAMPLE:
        get_memory(cursor, decoder);
        break;
    case WALKTOP_TRACE_TIMESTAMP_BASE:
        break;
    }
}

/* Flattened, so that the cursor stays in registers. */
__attribute__((flatten)) struct decoded decode_row(struct decoder *decoder, const uint8_t *bytes,
                                                   size_t size)
{
    struct cursor cursor = {bytes, bytes + min_u64(size, WALKTOP_TRACE_MAX_ROW_BYTES), FLAW_NONE};
    struct walktop_trace_row *row = &decoder->row;
    row->kind = get_kind(&cursor, decoder->version);
    row->value_count = 0;
    if (row->kind == WALKTOP_TRACE_TIMESTAMP_BASE)
        row->time_us = get_uint(&cursor);
    else if (row->kind != WALKTOP_TRACE_RECORD)
        row->time_us = get_time(&cursor, decoder);
    get_fields(&cursor, decoder);

    if (cursor.flaw == FLAW_CUT && size >= WALKTOP_TRACE_MAX_ROW_BYTES)
        return (struct decoded){FLAW_ROW_SIZE, 0};
    if (!cursor.flaw && row->kind != WALKTOP_TRACE_RECORD) {
        decoder->clock_us = row->time_us;
        decoder->clock_set = true;
    }
    return (struct decoded){cursor.flaw, (size_t)(cursor.at - bytes)};
}
