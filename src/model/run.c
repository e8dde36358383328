#include "model/run.h"

#define OWNER struct stretch
static const struct field stretch_fields[] = {
    {FIELD_TIME("start_ns", start_ns)},
    {FIELD_TIME("duration_ns", duration_ns)},
    {FIELD_GROUP(NULL, setting, setting_table)},
    {FIELD_COUNTER("entries", entries), .needs = MEASURED_ENTRIES},
};
#undef OWNER
const struct field_table stretch_table = FIELD_TABLE(stretch_fields);

#define OWNER struct run
static const struct field run_fields[] = {
    {FIELD_LIST("settings", stretch_count, NULL, stretches, stretch_table)},
    {FIELD_GROUP(NULL, now.paths, paths_table)},
    {FIELD_LIST("settings_tried", trial_count, NULL, trials, trial_table)},
    {FIELD_GROUP(NULL, now.outside_turns, outside_turns_table)},
    {FIELD_GROUP(NULL, steering, steering_table)},
};
#undef OWNER
const struct field_table run_table = FIELD_TABLE(run_fields);
