#include "recording/schema.h"

#define OWNER struct full_sample
static const struct field sample_fields[] = {
    {FIELD_GROUP("steps", snapshot.steps, steps_table)},
    {FIELD_GROUP("counts", snapshot, snapshot_lists_table)},
    {FIELD_GROUP("steering", steering, steering_table)},
    {FIELD_GROUP("conditions", conditions, conditions_table)},
};
#undef OWNER
const struct field_table full_sample_table = FIELD_TABLE(sample_fields);
const struct field_table keyframe_table = {sample_fields, COUNT_OF(sample_fields) - 1, 0};

void full_sample_fill(struct full_sample *sample, const struct conditions *conditions,
                      const struct steering_status *steering, const struct snapshot *snapshot)
{
    conditions_copy(&sample->conditions, conditions);
    sample->steering = *steering;
    snapshot_copy(&sample->snapshot, snapshot);
}

uint64_t recording_format(const struct walktop_trace_row *row)
{
    if (row->kind != WALKTOP_TRACE_START || row->id != RUN_SPAN ||
        !row_text_is(row->target, RECORDING_TARGET))
        return 0;
    const struct walktop_trace_value *format = row_find(row, "format", WALKTOP_TRACE_UINT);
    return format ? format->as.uint : 0;
}

struct walktop_trace_text sample_name(const struct walktop_trace_row *row)
{
    const struct walktop_trace_value *name = NULL;
    if (row->kind == WALKTOP_TRACE_EVENT && row->has_parent && row->parent == SAMPLES_SPAN)
        name = row_find(row, "name", WALKTOP_TRACE_STRING);
    return name ? name->as.string : row_text("");
}
