/* Writes a struct as JSON and reads it back, by its table. */
#ifndef REPORT_JSON_FIELDS_H
#define REPORT_JSON_FIELDS_H

#include "base/problem.h"
#include "model/fields.h"
#include "report/value.h"

/* An object, as report/value.h builds it. `measured` has the bits of what is not null. */
json_t *json_of_fields(const struct field_table *table, const void *from, unsigned measured);

/* Keeps the first fault, so that reading can go on unchecked. Starts as zeroes. */
struct json_reader {
    struct problem problem;
    bool failed;
    /* Bits of enum measured. A report does not list them, so each is decided by whether the first
     * figure that needs it is null. */
    unsigned measured, decided;
};

PRINTF_LIKE(2, 3) void json_refuse(struct json_reader *reader, const char *format, ...);

/* Fills a zeroed struct, and ignores keys that it does not know. Messages put `prefix`, such as
 * "verdict.", before a key. */
void json_read_fields(struct json_reader *reader, const json_t *object, const char *prefix,
                      const struct field_table *table, void *to);

#endif
