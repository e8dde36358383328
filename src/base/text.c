#include "base/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

enum {
    LONGEST_ESCAPE = sizeof "\\U0010ffff"
};

static bool needs_escape(ucs4_t code, enum text_rule rule)
{
    if (rule == TEXT_DATA)
        return false;
    if (code < 0x80)
        return code < ' ' || code == 0x7f;
    return rule == TEXT_ASCII || uc_is_cntrl(code) || uc_is_property_bidi_control(code) ||
           uc_is_property_not_a_character(code);
}

static int spell(char *escape, ucs4_t code)
{
    if (code == '\n' || code == '\t')
        return snprintf(escape, LONGEST_ESCAPE, "\\%c", code == '\n' ? 'n' : 't');
    if (code < 0x80)
        return snprintf(escape, LONGEST_ESCAPE, "\\x%02x", code);
    return snprintf(escape, LONGEST_ESCAPE, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
}

char *text_escape(char *text, size_t size, const char *bytes, enum text_rule rule)
{
    size_t used = 0;
    for (const char *end = bytes + strlen(bytes); bytes < end;) {
        ucs4_t code;
        int taken = u8_mbtoucr(&code, (const uint8_t *)bytes, (size_t)(end - bytes));
        char escape[LONGEST_ESCAPE];
        const char *piece = escape;
        int length = taken;
        if (taken < 0) {
            length = snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*bytes);
            taken = 1;
        } else if (needs_escape(code, rule)) {
            length = spell(escape, code);
        } else {
            piece = bytes;
        }
        if (used + (size_t)length >= size)
            break;
        memcpy(text + used, piece, (size_t)length);
        used += (size_t)length;
        bytes += taken;
    }
    text[used] = '\0';
    return text;
}

void text_keep_tail(char *tail, size_t size, const char *bytes)
{
    size_t length = strlen(bytes);
    if (length < size) {
        memcpy(tail, bytes, length + 1);
        return;
    }
    const char *from = bytes + length - (size - sizeof "...");
    for (int i = 0; i < 3 && (*from & 0xc0) == 0x80; i++)
        from++;
    stpcpy(stpcpy(tail, "..."), from);
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool path_is_within(const char *path, const char *directory)
{
    const char *rest = *directory ? text_after(path, directory) : NULL;
    return rest && (!*rest || *rest == '/' || rest[-1] == '/');
}

bool text_lists(const char *list, const char *word, size_t length)
{
    while (*list) {
        size_t item_length = strcspn(list, ",");
        if (item_length == length && strncmp(list, word, length) == 0)
            return true;
        list += item_length + (list[item_length] == ',');
    }
    return false;
}

size_t text_character_start(const char *text, size_t at)
{
    while (at > 0 && (text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

void text_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}
