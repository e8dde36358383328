/* Small helpers for making and taking apart rows. */
#ifndef TRACE_ROW_H
#define TRACE_ROW_H

#include <string.h>
#include <unistr.h>

#include <walktop/trace.h>

#include "base/common.h"

#define TRACE_MAGIC "TRACEv" /* and the version's digit */

enum {
    MAGIC_BYTES = sizeof TRACE_MAGIC,
    ROW_KIND_COUNT = WALKTOP_TRACE_TIMESTAMP_BASE + 1,
    /* A row's tag is its kind, but for these two of v1. */
    V1_MEMORY_SAMPLE_TAG = 6,
    V1_TIMESTAMP_BASE_TAG = 7
};

static inline struct walktop_trace_text row_text(const char *text)
{
    return (struct walktop_trace_text){text, strlen(text)};
}

static inline bool row_text_is(struct walktop_trace_text text, const char *expected)
{
    return text.length == strlen(expected) && memcmp(text.bytes, expected, text.length) == 0;
}

/* Most text is a short ASCII key, for which the library call costs more than the rest of a row. */
static inline bool row_text_is_utf8(struct walktop_trace_text text)
{
    uint64_t bits = 0, word;
    if (text.length < sizeof word)
        for (size_t at = 0; at < text.length; at++)
            bits |= (uint8_t)text.bytes[at];
    else
        for (size_t at = 0; at < text.length; at += sizeof word) {
            /* The last word overlaps the one before. */
            memcpy(&word, text.bytes + min_u64(at, text.length - sizeof word), sizeof word);
            bits |= word;
        }
    return !(bits & UINT64_C(0x8080808080808080)) ||
           !u8_check((const uint8_t *)text.bytes, text.length);
}

/* Its longest start of whole characters within `length` bytes. */
struct walktop_trace_text row_text_clip(struct walktop_trace_text text, size_t length);
/* Copies as much as fits into `size` bytes, with a terminator. */
void row_text_copy(char *to, size_t size, struct walktop_trace_text text);

/* The first value with this key and type, or NULL. */
const struct walktop_trace_value *row_find(const struct walktop_trace_row *row, const char *key,
                                           enum walktop_trace_type type);

bool kind_in_version(enum walktop_trace_kind kind, unsigned version);

static inline bool kind_has_thread(enum walktop_trace_kind kind)
{
    return kind == WALKTOP_TRACE_ENTER || kind == WALKTOP_TRACE_EXIT ||
           kind == WALKTOP_TRACE_ALLOCATION || kind == WALKTOP_TRACE_ALLOCATION_COUNTERS;
}

#endif
