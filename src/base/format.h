/* Figures as people read them: three significant digits and a unit, in ASCII. */
#ifndef BASE_FORMAT_H
#define BASE_FORMAT_H

#include "base/common.h"

/* Returned by value, so that format_count(n).text can be an argument of printf. It lasts only until
 * the end of that statement. A value that is not a finite number reads "N/A". */
struct figure {
    char text[32];
};

PRINTF_LIKE(1, 2) struct figure figure_of(const char *format, ...);

struct figure format_count(double count);   /* 412, 9.80 k, 1.25 M */
struct figure format_exact(uint64_t count); /* 1,234,567 */
struct figure format_bytes(uint64_t bytes); /* 512 B, 1.20 TiB */
struct figure format_duration(double ns);   /* 29.0 us, 1.50 s, 12.0 min */
struct figure format_clock(uint64_t ns);    /* 0:42, 1:02:03 */
struct figure format_share(double share);   /* 93.6% for 0.936 */
/* "2026-03-01T09:30:00Z"; empty if the time is 0, which stands for unknown. */
struct figure format_date(int64_t seconds);

/* "s", unless the count is 1. */
static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* part / whole, or NAN if the whole is 0. */
double ratio(uint64_t part, uint64_t whole);

#endif
