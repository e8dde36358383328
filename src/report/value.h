/* Builds JSON values. NULL stands for memory that ran out; whatever is given a NULL gives NULL, so
 * only value_write need check. Every function takes over the values that it is given. */
#ifndef REPORT_VALUE_H
#define REPORT_VALUE_H

#include <jansson.h>
#include <stdbool.h>

#include "base/common.h"

enum {
    REPORT_SCHEMA = 1,
    /* The digits that every double has right, so that 0.1 is not written 0.10000000000000001. */
    REAL_DIGITS = 15
};

struct json_member {
    const char *key;
    json_t *value;
};

/* OBJECT({"key", value}, ...) */
#define OBJECT(...) value_object((const struct json_member[]){__VA_ARGS__, {NULL, NULL}})
json_t *value_object(const struct json_member *members);

/* Each returns its first argument, grown. The key may be any bytes. */
json_t *value_append(json_t *array, json_t *item);
json_t *value_set(json_t *object, const char *key, json_t *item);
json_t *value_merge(json_t *object, json_t *more);

/* An integer; past 2^63, which many parsers cannot hold as one, the nearest real. */
json_t *value_count(uint64_t count);
/* Rounded to that many decimals, and an integer if it is whole; null unless finite. */
json_t *value_number(double number, int decimals);
/* Any bytes, by the rule TEXT_DATA; null for NULL or the empty string. */
json_t *value_text(const char *bytes);
/* `value` if it was measured, otherwise null. */
json_t *value_if(bool measured, json_t *value);

/* Writes ASCII and a newline, and flushes. Returns 0 or a negative errno. */
int value_write(json_t *value, FILE *stream, bool one_line);

#endif
