#include "cli/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/text.h"
#include "model/snapshot.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct suffix {
    const char *name;
    double worth;
};

/* A script that was saved on Windows leaves a carriage return behind the last value of a line. */
static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool at_end(const char *text)
{
    return *skip_blanks(text) == '\0';
}

/* The readers below move `text` past what they take, and return NAN if it is not there. */
static double read_number(const char **text)
{
    const char *start = skip_blanks(*text);
    char *end;
    double value = strtod(start, &end);
    size_t length = (size_t)(end - start);
    /* strtod also takes hexadecimal, "inf" and "nan". */
    if (length == 0 || strspn(start, DIGITS ".eE+-") < length)
        return NAN;
    *text = end;
    return value;
}

static double read_unit(const char **text, const struct suffix *units, size_t count)
{
    const char *start = skip_blanks(*text);
    size_t length = strspn(start, LETTERS);
    for (size_t i = 0; i < count; i++) {
        if (strlen(units[i].name) == length && strncasecmp(start, units[i].name, length) == 0) {
            *text = start + length;
            return units[i].worth;
        }
    }
    return NAN;
}

static bool store(double value, const char *rest, uint64_t low, uint64_t high, uint64_t *result)
{
    if (!at_end(rest) || !(value >= (double)low && value <= (double)high))
        return false;
    *result = (uint64_t)round(value);
    return true;
}

static double read_grouped_digits(const char **text)
{
    const char *digit = skip_blanks(*text);
    digit += *digit == '+';
    if (strspn(digit, DIGITS) == 0)
        return NAN;
    double count = 0;
    for (; strspn(digit, DIGITS) > 0; digit++) {
        count = 10 * count + (*digit - '0');
        if (digit[1] == ',' && strspn(digit + 2, DIGITS) == 3)
            digit++;
    }
    *text = digit;
    return count;
}

bool parse_count(const char *text, unsigned low, unsigned high, unsigned *value)
{
    double count = read_grouped_digits(&text);
    uint64_t result;
    if (!store(count, text, low, high, &result))
        return false;
    *value = (unsigned)result;
    return true;
}

bool parse_bytes(const char *text, uint64_t low, uint64_t high, uint64_t *bytes)
{
    static const struct suffix units[] = {
        {"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10}, {"KB", 1e3},
        {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
        {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12}};
    double size = read_number(&text);
    size *= read_unit(&text, units, COUNT_OF(units));
    return store(size, text, low, high, bytes);
}

static bool store_real(double value, const char *rest, double low, double high, double *result)
{
    if (!at_end(rest) || !(value >= low && value <= high))
        return false;
    *result = value;
    return true;
}

static const char *skip_suffix(const char *text, const char *suffix)
{
    text = skip_blanks(text);
    return strncasecmp(text, suffix, strlen(suffix)) == 0 ? text + strlen(suffix) : text;
}

bool parse_decimal(const char *text, const char *suffix, double low, double high, double *value)
{
    double number = read_number(&text);
    return store_real(number, skip_suffix(text, suffix), low, high, value);
}

bool parse_rate(const char *text, double low, double high, double *value)
{
    static const struct suffix units[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}};
    double rate = strchr(text, ',') ? read_grouped_digits(&text) : read_number(&text);
    rate *= read_unit(&text, units, COUNT_OF(units));
    return store_real(rate, skip_suffix(text, "/s"), low, high, value);
}

/* 1:30 or 1:02:03, as the screen shows times. */
static double read_clock_ns(const char **text)
{
    double seconds = read_number(text);
    for (int part = 0; part < 2 && **text == ':'; part++) {
        ++*text;
        double next = read_number(text);
        seconds = next >= 0 && next < 60 ? 60 * seconds + next : NAN;
    }
    return seconds * 1e9;
}

/* 10s or 1h30m. */
static double read_units_ns(const char **text)
{
    static const struct suffix units[] = {{"ms", 1e6},   {"s", 1e9},    {"sec", 1e9},  {"m", 60e9},
                                          {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
    double ns = 0;
    do {
        double number = read_number(text);
        ns += number < 0 ? NAN : number * read_unit(text, units, COUNT_OF(units));
    } while (!isnan(ns) && !at_end(*text));
    return ns;
}

bool parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t low, uint64_t high,
                    uint64_t *ns)
{
    const char *rest = text;
    double value = read_number(&rest) * (double)bare_unit_ns;
    if (!at_end(rest)) {
        rest = text;
        value = strchr(text, ':') ? read_clock_ns(&rest) : read_units_ns(&rest);
    }
    return store(value, rest, low, high, ns);
}

/* ---- A command as it would be typed ---- */

static void append_word(char *text, size_t size, const char *word)
{
    if (*word && word[strspn(word, LETTERS DIGITS "%+,-./:=@_")] == '\0') {
        text_append(text, size, "%s", word);
        return;
    }
    /* Inside $'...' the shell reads the escapes of base/text.h, so the command works as shown. */
    char shown[TEXT_ESCAPED_SIZE(LISTED_PATH_SIZE)];
    bool dollar = strcmp(text_escape(shown, sizeof shown, word, TEXT_SHOWN), word) != 0;
    text_append(text, size, dollar ? "$'" : "'");
    for (const char *byte = word; *byte && strlen(text) + 1 < size; byte++) {
        if (*byte == '\'')
            text_append(text, size, dollar ? "\\'" : "'\\''");
        else
            text_append(text, size, *byte == '\\' && dollar ? "\\%c" : "%c", *byte);
    }
    text_append(text, size, "'");
}

void quote_command(char *text, size_t size, int argc, char *const *argv)
{
    const char *slash = argc > 0 ? strrchr(argv[0], '/') : NULL;
    *text = '\0';
    for (int i = 0; i < argc && strlen(text) + 1 < size; i++) {
        /* Where the program is installed says nothing about the run. */
        append_word(text, size, i == 0 && slash ? slash + 1 : argv[i]);
        text_append(text, size, "%s", i + 1 < argc ? " " : "");
    }
    if (strlen(text) + 1 == size && size > sizeof "...")
        strcpy(text + text_character_start(text, size - sizeof "..."), "...");
}
