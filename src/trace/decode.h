/* Decodes one row from bytes in memory. */
#ifndef TRACE_DECODE_H
#define TRACE_DECODE_H

#include <walktop/trace.h>

enum flaw {
    FLAW_NONE,
    FLAW_CUT, /* the bytes end inside the row, so more of them may complete it */
    FLAW_ROW_TAG,
    FLAW_VALUE_TAG,
    FLAW_FLAG,
    FLAW_NUMBER,
    FLAW_UTF8,
    FLAW_NO_BASE,
    FLAW_CLOCK,
    FLAW_ROW_SIZE,
    FLAW_VALUE_COUNT
};

/* What earlier rows have told of the file, and the latest row. Set `version`, and zero the rest. */
struct decoder {
    unsigned version;
    bool clock_set, pressure_known, has_pressure;
    uint64_t clock_us;
    struct walktop_trace_row row; /* its text points into the bytes */
    struct walktop_trace_value values[WALKTOP_TRACE_MAX_VALUES];
};

struct decoded {
    enum flaw flaw;
    size_t size; /* of the row, or how far in the flaw is */
};

struct decoded decode_row(struct decoder *decoder, const uint8_t *bytes, size_t size);

#endif
