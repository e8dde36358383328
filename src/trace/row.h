/* Small helpers for making and taking apart rows. */
#ifndef TRACE_ROW_H
#define TRACE_ROW_H

#include <string.h>

#include <walktop/trace.h>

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

bool row_text_is_utf8(struct walktop_trace_text text);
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
