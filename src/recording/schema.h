/* How a recording spells a run in Turbopack's rows. docs/traces.md describes it.
 *
 * Every release must read what earlier ones wrote: add names, but never change or reuse one.
 * RECORDING_FORMAT goes up only for a change that earlier releases would misread. */
#ifndef RECORDING_SCHEMA_H
#define RECORDING_SCHEMA_H

#include "model/run.h"
#include "recording/values.h"

#define RECORDING_TARGET "walktop"
#define TICK_NAME "tick"

enum {
    RECORDING_FORMAT = 1,
    RUN_SPAN = 1,     /* the first row starts it, and the last ends it */
    SAMPLES_SPAN = 2, /* its events are the ticks and the parts of full samples */
    /* Workers and helpers go by their number in probe events. Passes have a track to themselves. */
    PASS_THREAD = MAX_WORKERS + MAX_HELPERS
};

/* A recording has a tick for every poll, and all the rest about once a second. Megabytes, of which
 * only the used parts are touched: calloc it. */
struct full_sample {
    struct steering_status steering;
    struct snapshot snapshot; /* but for the tick's fields */
    struct conditions conditions;
};

void full_sample_fill(struct full_sample *sample, const struct conditions *conditions,
                      const struct steering_status *steering, const struct snapshot *snapshot);

/* Its groups are the parts. Each is an event of its name, after one for each item of its lists. */
extern const struct field_table full_sample_table;
/* All of those but the last, the conditions, of which the latest serve a replay at any time. */
extern const struct field_table keyframe_table;

/* The format of the recording that begins with this row; 0 if it is not one of walktop's. */
uint64_t recording_format(const struct walktop_trace_row *row);
/* The name of a recording's tick or part; empty for any other row. */
struct walktop_trace_text sample_name(const struct walktop_trace_row *row);

#endif
