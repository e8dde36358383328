/* Makes text of arbitrary bytes, such as file names and captions. Independent of the locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/common.h"

enum text_rule {
    /* For JSON and traces: valid UTF-8 stays as it is, and each other byte becomes \xNN. */
    TEXT_DATA,
    /* For people: controls, direction overrides and noncharacters are escaped too, as \n, \t,
     * \x1b or \u009b. */
    TEXT_SHOWN,
    /* For terminals without UTF-8: so is everything outside ASCII. */
    TEXT_ASCII
};

/* Room that always holds the escaped form of `length` bytes and its terminator. */
#define TEXT_ESCAPED_SIZE(length) (4 * (size_t)(length) + 1)

/* Writes as many whole characters as fit in `size`, which is at least 1, and returns `text`.
 * Escaping twice is the same as escaping once. */
char *text_escape(char *text, size_t size, const char *bytes, enum text_rule rule);

/* Copies `bytes` into `size` bytes, at least 8. If they do not fit, keeps the end behind "...". */
void text_keep_tail(char *tail, size_t size, const char *bytes);

/* What follows `prefix` in `text`, or NULL if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);

/* Whether `path` is `directory` or lies under it. It goes by the text alone, so both must be
 * spelled alike: with no links, ".." or doubled slashes. Nothing lies within an empty one. */
bool path_is_within(const char *path, const char *directory);

/* Whether the first `length` bytes of `word` are an item of `list`, which has commas between. */
bool text_lists(const char *list, const char *word, size_t length);

/* The offset at which the UTF-8 character that contains byte `at` begins. */
size_t text_character_start(const char *text, size_t at);

/* Adds to the string in `text`, a buffer of `size` bytes, as much as fits. */
PRINTF_LIKE(3, 4) void text_append(char *text, size_t size, const char *format, ...);

#endif
