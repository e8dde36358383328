#include "report/value.h"

#include <math.h>

#include "base/text.h"
#include "base/write.h"
#include "model/snapshot.h"

static json_t *unless_failed(json_t *container, int failed)
{
    if (failed)
        json_decref(container);
    return failed ? NULL : container;
}

json_t *value_object(const struct json_member *members)
{
    json_t *object = json_object();
    for (; members->key; members++)
        object = unless_failed(object, json_object_set_new(object, members->key, members->value));
    return object;
}

json_t *value_append(json_t *array, json_t *item)
{
    return unless_failed(array, json_array_append_new(array, item));
}

json_t *value_set(json_t *object, const char *key, json_t *item)
{
    char text[TEXT_ESCAPED_SIZE(NAME_SIZE)];
    text_escape(text, sizeof text, key, TEXT_DATA);
    return unless_failed(object, json_object_set_new(object, text, item));
}

json_t *value_merge(json_t *object, json_t *more)
{
    return unless_failed(object, json_object_update_new(object, more));
}

json_t *value_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *value_number(double number, int decimals)
{
    double scale = pow(10, decimals), rounded = round(number * scale) / scale;
    if (!isfinite(rounded))
        return json_null();
    bool whole = rounded == trunc(rounded) && fabs(rounded) < 0x1p63;
    return whole ? json_integer((json_int_t)rounded) : json_real(rounded);
}

json_t *value_text(const char *bytes)
{
    char text[TEXT_ESCAPED_SIZE(LISTED_PATH_SIZE)];
    if (!bytes || !*bytes)
        return json_null();
    return json_string(text_escape(text, sizeof text, bytes, TEXT_DATA));
}

json_t *value_if(bool measured, json_t *value)
{
    if (!measured)
        json_decref(value);
    return measured ? value : json_null();
}

/* jansson leaves DEL as it is, and no control character should reach a terminal. */
static int write_piece(const char *piece, size_t length, void *stream)
{
    for (size_t i = 0; i < length; i++)
        if ((piece[i] == 0x7f ? fputs("\\u007F", stream) : putc_unlocked(piece[i], stream)) == EOF)
            return -1;
    return 0;
}

int value_write(json_t *value, FILE *stream, bool one_line)
{
    size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS) |
                   (one_line ? JSON_COMPACT : JSON_INDENT(2));
    flockfile(stream);
    bool whole = value && json_dump_callback(value, write_piece, stream, flags) == 0 &&
                 putc('\n', stream) != EOF;
    int error = finish_writing(stream);
    funlockfile(stream);
    json_decref(value);
    return error || whole ? error : -ENOMEM;
}
