#include "report/json_fields.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/format.h"
#include "base/text.h"
#include "report/document.h"

/* A tool that reformats a report may round its numbers, even to just above 2^64. */
#define LARGEST_COUNT (0x1p64 * 1.001)

static const char *key_of(const struct field *field)
{
    return field->json ? field->json : field->name;
}

/* ---- Writing ---- */

static json_t *list_json(const struct field *list, const char *owner, unsigned measured)
{
    json_t *items = json_array();
    for (unsigned i = 0; i < *(const unsigned *)(owner + list->offset); i++)
        items = value_append(
            items,
            json_of_fields(list->table, owner + list_item_offset(list, list->offset, i), measured));
    return items;
}

static json_t *field_json(const struct field *field, const char *owner, unsigned measured)
{
    const void *member = owner + field->offset;
    if ((field->needs && !(field->needs & measured)) || (field->known && !field->known(owner)))
        return json_null();
    switch (field->type) {
    case TYPE_DATE:
        return value_text(format_date(*(const int64_t *)member).text);
    case TYPE_NUMBER:
    case TYPE_BITS:
        return value_count(*(const unsigned *)member);
    case TYPE_FLAG:
        return json_boolean(*(const bool *)member);
    case TYPE_CHOICE:
        return value_text(field->words[*(const unsigned *)member]);
    case TYPE_REAL:
    case TYPE_ESTIMATE:
        return value_number(*(const double *)member, field->decimals);
    case TYPE_SENTENCE:
    case TYPE_BYTES:
        return value_text(member);
    case TYPE_GROUP:
        return json_of_fields(field->table, member, measured);
    case TYPE_LIST:
        return list_json(field, owner, measured);
    default:
        return value_count(field->derive ? field->derive(owner) : *(const uint64_t *)member);
    }
}

json_t *json_of_fields(const struct field_table *table, const void *from, unsigned measured)
{
    json_t *object = json_object();
    for (const struct field *field = table->fields; field < table->fields + table->count; field++) {
        if (field->not_in_json)
            continue;
        json_t *value = field_json(field, from, measured);
        if (field->zero_is_null && json_is_number(value))
            value = value_if(json_number_value(value) != 0, value);
        object =
            key_of(field) ? value_set(object, key_of(field), value) : value_merge(object, value);
    }
    return object;
}

/* ---- Reading ---- */

void json_refuse(struct json_reader *reader, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (!reader->failed)
        vsnprintf(reader->problem.text, sizeof reader->problem.text, format, values);
    va_end(values);
    reader->failed = true;
}

static void read_number(struct json_reader *reader, const json_t *value, const char *name,
                        const struct field *field, void *member)
{
    double number = json_number_value(value);
    bool wide = field->type == TYPE_COUNTER || field->type == TYPE_LEVEL;
    double most = wide                           ? LARGEST_COUNT
                  : field->type == TYPE_ESTIMATE ? INFINITY
                                                 : (double)field->limit;
    if (!json_is_number(value))
        json_refuse(reader, "the field %s is not a number", name);
    else if (number < 0 || number > most)
        json_refuse(reader, "the field %s is %g, which is out of range", name, number);
    else if (wide)
        *(uint64_t *)member = round(number) >= 0x1p64 ? UINT64_MAX : (uint64_t)round(number);
    else if (field->type == TYPE_REAL || field->type == TYPE_ESTIMATE)
        *(double *)member = number;
    else
        *(unsigned *)member = (unsigned)round(number);
}

static void read_text(const char *text, const struct field *field, void *member)
{
    struct tm date = {0};
    if (field->type == TYPE_CHOICE) {
        *(unsigned *)member = field->otherwise;
        for (unsigned i = 0; i < field->limit; i++)
            if (strcmp(text, field->words[i]) == 0)
                *(unsigned *)member = i;
    } else if (field->type != TYPE_DATE) {
        text_escape(member, field->size, text, TEXT_DATA); /* which cuts between characters */
    } else if ((text = strptime(text, "%Y-%m-%dT%H:%M:%S", &date))) {
        /* musl's strptime has no %z. */
        int hours = 0, minutes = 0;
        sscanf(text, "%*[+-]%2d:%2d", &hours, &minutes);
        *(int64_t *)member = timegm(&date) - (*text == '-' ? -60 : 60) * (60 * hours + minutes);
    }
}

static void read_list(struct json_reader *reader, const json_t *items, const char *name,
                      const struct field *list, char *owner)
{
    if (!json_is_array(items) || json_array_size(items) > list->limit)
        json_refuse(reader, "the field %s is not a list of at most %s", name,
                    format_exact(list->limit).text);
    unsigned *count = (unsigned *)(owner + list->offset);
    for (; !reader->failed && *count < json_array_size(items); ++*count)
        json_read_fields(reader, json_array_get(items, *count),
                         phrase_of("%s[%u].", name, *count).text, list->table,
                         owner + list_item_offset(list, list->offset, *count));
}

static bool is_textual(const struct field *field)
{
    return field->type == TYPE_SENTENCE || field->type == TYPE_BYTES ||
           field->type == TYPE_CHOICE || field->type == TYPE_DATE;
}

static void read_value(struct json_reader *reader, const json_t *value, const char *name,
                       const struct field *field, char *owner)
{
    void *member = owner + field->offset;
    if (field->type == TYPE_GROUP)
        json_read_fields(reader, value, phrase_of("%s.", name).text, field->table, member);
    else if (field->type == TYPE_LIST)
        read_list(reader, value, name, field, owner);
    else if (field->type == TYPE_FLAG && !json_is_boolean(value))
        json_refuse(reader, "the field %s is neither true nor false", name);
    else if (field->type == TYPE_FLAG)
        *(bool *)member = json_is_true(value);
    else if (!is_textual(field))
        read_number(reader, value, name, field, member);
    else if (!json_is_string(value))
        json_refuse(reader, "the field %s is not a string", name);
    else
        read_text(json_string_value(value), field, member);
}

static void read_field(struct json_reader *reader, const json_t *value, const char *name,
                       const struct field *field, char *owner)
{
    bool present = value && !json_is_null(value);
    /* Texts and flags are no figures, so a report may lack them. */
    bool optional =
        field->optional || ((is_textual(field) || field->type == TYPE_FLAG) && !field->required);
    bool nullable = field->known || field->zero_is_null || field->type == TYPE_ESTIMATE;
    unsigned bit = field->needs == MEASURED_WAITS ? MEASURED_IDLING : field->needs;
    if (!nullable && !(bit & reader->decided)) {
        reader->decided |= bit;
        reader->measured |= present ? bit : 0;
    }
    nullable |= field->needs && !(field->needs & reader->measured);

    /* Of a group that is missing, the message names the first figure. */
    if (present || (!value && field->type == TYPE_GROUP && !field->needs && !optional))
        read_value(reader, value, name, field, owner);
    else if (!optional && !(value && nullable))
        json_refuse(reader, "the field %s is %s", name, value ? "null" : "missing");
    else if (field->type == TYPE_ESTIMATE)
        *(double *)(owner + field->offset) = NAN;
    else if (field->type == TYPE_CHOICE)
        *(unsigned *)(owner + field->offset) = field->otherwise;
}

void json_read_fields(struct json_reader *reader, const json_t *object, const char *prefix,
                      const struct field_table *table, void *to)
{
    for (const struct field *field = table->fields; field < table->fields + table->count; field++) {
        const char *key = key_of(field);
        if (field->not_in_json || field->derive)
            continue;
        if (key)
            read_field(reader, json_object_get(object, key), phrase_of("%s%s", prefix, key).text,
                       field, to);
        else
            json_read_fields(reader, object, prefix, field->table, (char *)to + field->offset);
    }
}
