#include "base/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static const struct figure unknown = {"N/A"};

struct figure figure_of(const char *format, ...)
{
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

struct unit {
    const char *suffix;
    double per_next; /* 0 on the last */
};

/* The first unit, such as a byte, has no fractions, so it gets no decimals. */
static struct figure scaled(double value, const struct unit *units)
{
    if (!isfinite(value))
        return unknown;
    const struct unit *unit = units;
    for (; unit->per_next > 0 && fabs(value) >= 999.5; unit++)
        value /= unit->per_next;
    double size = fabs(value);
    int decimals = unit == units || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return figure_of("%.*f%s", decimals, value, unit->suffix);
}

struct figure format_count(double count)
{
    static const struct unit units[] = {{"", 1e3},   {" k", 1e3}, {" M", 1e3}, {" G", 1e3},
                                        {" T", 1e3}, {" P", 1e3}, {" E", 0}};
    return scaled(count, units);
}

struct figure format_exact(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {""};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

struct figure format_bytes(uint64_t bytes)
{
    static const struct unit units[] = {{" B", 1024},   {" KiB", 1024}, {" MiB", 1024},
                                        {" GiB", 1024}, {" TiB", 1024}, {" PiB", 1024},
                                        {" EiB", 0}};
    return scaled((double)bytes, units);
}

struct figure format_duration(double ns)
{
    static const struct unit units[] = {{" ns", 1e3}, {" us", 1e3}, {" ms", 1e3},
                                        {" s", 60},   {" min", 60}, {" h", 0}};
    return scaled(ns, units);
}

struct figure format_clock(uint64_t ns)
{
    uint64_t seconds = ns / NS_PER_S;
    unsigned minute = (unsigned)(seconds / 60 % 60), second = (unsigned)(seconds % 60);
    return seconds < 3600 ? figure_of("%u:%02u", minute, second)
                          : figure_of("%" PRIu64 ":%02u:%02u", seconds / 3600, minute, second);
}

struct figure format_date(int64_t seconds)
{
    struct figure date = {""};
    struct tm parts;
    if (seconds != 0 && gmtime_r(&(time_t){seconds}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return date;
}

struct figure format_share(double share)
{
    return isfinite(share) ? figure_of("%.*f%%", fabs(share) >= 0.9995 ? 0 : 1, 100 * share)
                           : unknown;
}

double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}
