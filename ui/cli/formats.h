/* The five formats of --report, for a run or for a comparison. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include <stdio.h>

#include "report/comparison.h"

enum format {
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_PNG,
    FORMAT_SVG,
    FORMAT_TEXT,
    FORMAT_UNKNOWN
};

/* What to write of: one of the two pointers is set. */
struct subject {
    const struct run *run;
    const struct comparison *comparison;
};

/* By extension, in either case. */
enum format format_of_name(const char *name);
bool format_is_picture(enum format format);

/* `ascii` applies to FORMAT_TEXT. Flushes the stream; returns 0 or a negative errno. */
int format_write(enum format format, struct subject subject, bool ascii, FILE *stream);

#endif
