#include "recording/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/common.h"
#include "base/text.h"

#define HEX_KEY "hex"
#define LARGEST_ESTIMATE 1e18

enum {
    HISTOGRAM_TEXT_SIZE = HISTOGRAM_BUCKETS * sizeof "1000000000000:18446744073709551615"
};

/* ---- Writing ---- */

void values_clear(struct value_list *list)
{
    list->count = list->text_used = 0;
}

static struct walktop_trace_value *add(struct value_list *list, const char *key,
                                       enum walktop_trace_type type)
{
    struct walktop_trace_value *value = &list->values[list->count++];
    value->key = row_text(key);
    value->type = type;
    return value;
}

void values_add_uint(struct value_list *list, const char *key, uint64_t number)
{
    add(list, key, WALKTOP_TRACE_UINT)->as.uint = number;
}

void values_add_flag(struct value_list *list, const char *key)
{
    add(list, key, WALKTOP_TRACE_BOOL)->as.boolean = true;
}

void values_add_word(struct value_list *list, const char *key, const char *word)
{
    add(list, key, WALKTOP_TRACE_STRING)->as.string = row_text(word);
}

/* Adds the text that has just been written to the list's free room. */
static void add_written(struct value_list *list, const char *key)
{
    const char *text = list->text + list->text_used;
    values_add_word(list, key, text);
    list->text_used += strlen(text);
}

void values_add_bytes(struct value_list *list, const char *key, const char *bytes)
{
    text_escape(list->text + list->text_used, sizeof list->text - list->text_used, bytes,
                TEXT_DATA);
    add_written(list, key);
}

/* Bytes that are not UTF-8 follow in hex too, since their escaped form is ambiguous and longer. */
static void add_exact_bytes(struct value_list *list, const char *key, const char *bytes)
{
    if (row_text_is_utf8(row_text(bytes))) {
        values_add_word(list, key, bytes);
        return;
    }
    values_add_bytes(list, key, bytes);
    for (char *hex = list->text + list->text_used; *bytes; bytes++)
        hex += sprintf(hex, "%02x", (unsigned char)*bytes);
    add_written(list, HEX_KEY);
}

static void add_histogram(struct value_list *list, const char *key, const uint64_t *counts)
{
    char *text = list->text + list->text_used, *end = text;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        if (counts[bucket])
            end += sprintf(end, "%s%" PRIu64 ":%" PRIu64, end > text ? " " : "",
                           histogram_floor_ns(bucket), counts[bucket]);
    if (end > text)
        add_written(list, key);
}

static void write_field(const struct field *field, const void *member, struct value_list *list)
{
    const char *key = field->name;
    switch (field->type) {
    case TYPE_COUNTER:
    case TYPE_LEVEL:
    case TYPE_DATE:
        if (*(const uint64_t *)member)
            values_add_uint(list, key, min_u64(*(const uint64_t *)member, field->limit));
        break;
    case TYPE_NUMBER:
    case TYPE_BITS:
    case TYPE_LIST:
        if (*(const unsigned *)member)
            values_add_uint(list, key, *(const unsigned *)member);
        break;
    case TYPE_FLAG:
        if (*(const bool *)member)
            values_add_flag(list, key);
        break;
    case TYPE_CHOICE:
        if (*(const unsigned *)member)
            values_add_word(list, key, field->words[*(const unsigned *)member]);
        break;
    case TYPE_REAL:
    case TYPE_ESTIMATE:
        if (*(const double *)member != 0)
            add(list, key, WALKTOP_TRACE_FLOAT)->as.real = *(const double *)member;
        break;
    case TYPE_SENTENCE:
    case TYPE_BYTES:
        if (*(const char *)member)
            add_exact_bytes(list, key, member);
        break;
    case TYPE_HISTOGRAM:
        add_histogram(list, key, member);
        break;
    case TYPE_GROUP:
        break;
    }
}

void values_add_fields(struct value_list *list, const struct field_table *table, const void *from)
{
    FOR_EACH_FIELD (at, table)
        write_field(at.field, (const char *)from + at.offset, list);
}

/* ---- Reading ---- */

static void read_sentence(char *to, size_t size, struct walktop_trace_text text)
{
    row_text_copy(to, size, text);
    for (; *to; to++)
        if (*to < ' ' || *to > '~')
            *to = '?';
}

static void read_hex(char *to, size_t size, struct walktop_trace_text hex)
{
    size_t length = min_u64(hex.length / 2, size - 1);
    for (size_t i = 0; i < length; i++)
        to[i] = (char)strtoul((char[]){hex.bytes[2 * i], hex.bytes[2 * i + 1], '\0'}, NULL, 16);
    to[length] = '\0';
}

static bool read_histogram(uint64_t *counts, struct walktop_trace_text text)
{
    char copy[HISTOGRAM_TEXT_SIZE];
    row_text_copy(copy, sizeof copy, text);
    for (char *at = copy; *at;) {
        unsigned bucket = histogram_bucket(strtoull(at, &at, 10));
        if (*at != ':')
            return false;
        counts[bucket] = saturating_add(counts[bucket], strtoull(at + 1, &at, 10));
    }
    return true;
}

static unsigned read_choice(const struct field *field, struct walktop_trace_text word)
{
    for (unsigned i = 0; i < field->limit; i++)
        if (row_text_is(word, field->words[i]))
            return i;
    return field->otherwise;
}

static bool read_uint(const struct field *field, void *member, uint64_t number)
{
    enum field_type type = field->type;
    if (type == TYPE_BITS)
        *(unsigned *)member = (unsigned)(number & field->limit);
    else if ((type == TYPE_NUMBER || type == TYPE_LIST) && number <= field->limit)
        *(unsigned *)member = (unsigned)number;
    else if ((type == TYPE_COUNTER || type == TYPE_LEVEL || type == TYPE_DATE) &&
             number <= field->limit)
        *(uint64_t *)member = number;
    else
        return false;
    return true;
}

static bool read_real(const struct field *field, double *member, double real)
{
    if (field->type == TYPE_ESTIMATE)
        *member = fabs(real) <= LARGEST_ESTIMATE ? real : NAN;
    else if (field->type == TYPE_REAL && real >= 0 && real <= (double)field->limit)
        *member = real;
    else
        return false;
    return true;
}

static bool read_string(const struct field *field, void *member, struct walktop_trace_text text)
{
    if (field->type == TYPE_CHOICE)
        *(unsigned *)member = read_choice(field, text);
    else if (field->type == TYPE_SENTENCE)
        read_sentence(member, field->size, text);
    else if (field->type == TYPE_BYTES)
        row_text_copy(member, field->size, text);
    else
        return field->type == TYPE_HISTOGRAM && read_histogram(member, text);
    return true;
}

static bool read_field(const struct field *field, void *member,
                       const struct walktop_trace_value *value)
{
    switch (value->type) {
    case WALKTOP_TRACE_UINT:
        return read_uint(field, member, value->as.uint);
    case WALKTOP_TRACE_FLOAT:
        return read_real(field, member, value->as.real);
    case WALKTOP_TRACE_STRING:
        return read_string(field, member, value->as.string);
    default:
        if (field->type != TYPE_FLAG || value->type != WALKTOP_TRACE_BOOL)
            return false;
        *(bool *)member = value->as.boolean;
        return true;
    }
}

/* Values come in about the table's order, so the search goes round from `*next`. */
static const struct walktop_trace_value *find_value(const struct walktop_trace_row *row,
                                                    const char *key, size_t *next)
{
    size_t length = strlen(key);
    for (size_t tried = 0; tried < row->value_count; tried++) {
        const struct walktop_trace_value *value = &row->values[*next];
        *next = *next + 1 < row->value_count ? *next + 1 : 0;
        if (value->key.length == length && memcmp(value->key.bytes, key, length) == 0)
            return value;
    }
    return NULL;
}

const struct field *values_read_fields(const struct walktop_trace_row *row,
                                       const struct field_table *table, void *to)
{
    size_t next = 0;
    FOR_EACH_FIELD (at, table) {
        char *member = memset((char *)to + at.offset, 0, at.field->size);
        const struct walktop_trace_value *value = find_value(row, at.field->name, &next);
        if (!value)
            continue;
        if (!read_field(at.field, member, value))
            return at.field;
        if (at.field->type == TYPE_BYTES && next > 0 && value[1].type == WALKTOP_TRACE_STRING &&
            row_text_is(value[1].key, HEX_KEY))
            read_hex(member, at.field->size, value[1].as.string);
    }
    return NULL;
}
