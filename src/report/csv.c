#include "report/csv.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/write.h"
#include "model/snapshot.h"
#include "report/document.h"

static json_t *flatten(json_t *flat, json_t *object, const char *prefix)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (json_is_object(value))
            flat = flatten(flat, value, phrase_of("%s%s.", prefix, key).text);
        else if (!json_is_array(value))
            flat = value_set(flat, phrase_of("%s%s", prefix, key).text, json_incref(value));
    }
    return flat;
}

/* A spreadsheet takes a cell that begins like a formula for one, even in quotes, unless an
 * apostrophe comes first. It would also guess the encoding, so the text is ASCII. */
static void put_text(FILE *stream, const char *bytes)
{
    char text[TEXT_ESCAPED_SIZE(LISTED_PATH_SIZE)];
    text_escape(text, sizeof text, bytes, TEXT_ASCII);
    fputs(strchr("=+-@", text[strspn(text, " ")]) ? "\"'" : "\"", stream);
    for (const char *byte = text; *byte; byte++)
        fprintf(stream, *byte == '"' ? "%c\"" : "%c", *byte);
    putc('"', stream);
}

static void put_cell(FILE *stream, const json_t *value)
{
    if (json_is_string(value))
        put_text(stream, json_string_value(value));
    else if (value && !json_is_null(value))
        json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
}

/* With no row, writes the header. */
static void put_line(FILE *stream, json_t *columns, const json_t *row)
{
    const char *key, *separator = "";
    json_t *unused;
    json_object_foreach (columns, key, unused) {
        fputs(separator, stream);
        separator = ",";
        if (row)
            put_cell(stream, json_object_get(row, key));
        else
            fputs(key, stream);
    }
    fputs("\r\n", stream);
}

int csv_write(json_t *rows, FILE *stream)
{
    /* The last row has the most: a group that was not measured yet is null in the early ones. */
    json_t *columns =
        rows ? flatten(json_object(), json_array_get(rows, json_array_size(rows) - 1), "") : NULL;
    bool whole = columns != NULL;
    if (whole)
        put_line(stream, columns, NULL);
    for (size_t i = 0; whole && i < json_array_size(rows); i++) {
        json_t *row = flatten(json_object(), json_array_get(rows, i), "");
        whole = row != NULL;
        if (whole)
            put_line(stream, columns, row);
        json_decref(row);
    }
    json_decref(columns);
    json_decref(rows);
    return whole ? finish_writing(stream) : -ENOMEM;
}
