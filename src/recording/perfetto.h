/* Exports a trace as Chrome trace-event JSON, which Perfetto and speedscope read too. */
#ifndef RECORDING_PERFETTO_H
#define RECORDING_PERFETTO_H

#include <stdio.h>

#include "base/problem.h"

/* Reads the trace at `path` once, in bounded memory, and flushes `out`. Returns 0, or a negative
 * errno and says why in `problem`; ferror(out) tells whether the output was at fault. */
int perfetto_export(const char *path, FILE *out, struct problem *problem);

#endif
