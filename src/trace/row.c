#include "trace/row.h"

#include "base/text.h"

const char *walktop_trace_kind_name(enum walktop_trace_kind kind)
{
    static const char *const names[ROW_KIND_COUNT] = {
        "Start",        "End",          "Enter",      "Exit",
        "Event",        "Record",       "Allocation", "AllocationCounters",
        "MemorySample", "TimestampBase"};
    return (unsigned)kind < ROW_KIND_COUNT ? names[kind] : NULL;
}

bool kind_in_version(enum walktop_trace_kind kind, unsigned version)
{
    if (kind == WALKTOP_TRACE_ALLOCATION || kind == WALKTOP_TRACE_ALLOCATION_COUNTERS)
        return version == 0;
    return kind == WALKTOP_TRACE_TIMESTAMP_BASE ? version == 1 : (unsigned)kind < ROW_KIND_COUNT;
}

struct walktop_trace_text row_text_clip(struct walktop_trace_text text, size_t length)
{
    if (text.length > length)
        text.length = text_character_start(text.bytes, length);
    return text;
}

void row_text_copy(char *to, size_t size, struct walktop_trace_text text)
{
    text = row_text_clip(text, size - 1);
    *(char *)mempcpy(to, text.bytes, text.length) = '\0';
}

const struct walktop_trace_value *row_find(const struct walktop_trace_row *row, const char *key,
                                           enum walktop_trace_type type)
{
    for (size_t i = 0; i < row->value_count; i++)
        if (row->values[i].type == type && row_text_is(row->values[i].key, key))
            return &row->values[i];
    return NULL;
}
