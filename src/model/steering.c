#include "model/steering.h"

static const char *const pilots[] = {"manual", "auto", "tuner"};
static const char *const stages[] = {"none", "coarse", "fine", "chunk", "confirm", "done"};

static bool is_conclusive(const void *tuning)
{
    return ((const struct tuning *)tuning)->conclusive;
}

static bool knows_cost(const void *tuning)
{
    return ((const struct tuning *)tuning)->slowdown > 0;
}

static bool has_begun(const void *steering)
{
    return ((const struct steering_status *)steering)->tuning.stage != TUNING_NONE;
}

#define OWNER struct trial
static const struct field point_fields[] = {
    {FIELD_GROUP(NULL, setting, setting_table)},
    {FIELD_GROUP(NULL, entries_per_s, rate_table)},
    {FIELD_ESTIMATE("work_ns_per_entry", work_ns_per_entry)},
    {FIELD_ESTIMATE("cpu_ns_per_entry", cpu_ns_per_entry)},
    {FIELD_TIME("wait_ns", wait_ns), .zero_is_null = true, .optional = true},
    {FIELD_TIME("response_ns", response_ns), .zero_is_null = true, .optional = true},
    {FIELD_FLAG("starved", starved)},
    {FIELD_NUMBER("clients", clients, MAX_WORKERS), .zero_is_null = true, .optional = true},
};
#undef OWNER
static const struct field_table point_table = FIELD_TABLE(point_fields);

#define OWNER struct tuning
static const struct field tuning_fields[] = {
    {FIELD_FLAG("conclusive", conclusive)},
    {FIELD_NUMBER("recommended_workers", recommended.workers, MAX_WORKERS), .known = is_conclusive},
    {FIELD_NUMBER("recommended_chunk", recommended.chunk, MAX_CHUNK), .known = is_conclusive},
    {FIELD_NUMBER("range_low", range.low, MAX_WORKERS), .not_in_json = true},
    {FIELD_NUMBER("range_high", range.high, MAX_WORKERS), .not_in_json = true},
    {FIELD_NUMBER("provisional_workers", provisional_workers, MAX_WORKERS), .zero_is_null = true,
     .optional = true},
    {FIELD_FLAG("still_rising", still_rising)},
    {FIELD_REAL("slowdown", slowdown, UINT32_MAX), .known = knows_cost, .decimals = 2,
     .optional = true},
    {FIELD_NUMBER("unfelt_workers", unfelt_workers, MAX_WORKERS), .known = knows_cost,
     .optional = true},
    {FIELD_COUNTER("stalls", stalls), .optional = true},
    {FIELD_TIME("stalled_ns", stalled_ns), .optional = true},
    {FIELD_COUNTER("restarts", restarts), .optional = true},
    {FIELD_FLAG("cached", cached)},
    {FIELD_FLAG("unblocked", unblocked), .not_in_json = true},
    {FIELD_FLAG("held", held), .not_in_json = true},
    {FIELD_TIME("done_ns", done_ns), .not_in_json = true},
    {FIELD_NUMBER("tuned_mount", mount, UINT_MAX), .not_in_json = true},
    {FIELD_SENTENCE("text", text)},
    {FIELD_LIST("worker_points", point_count, "worker_point", curve, point_table), .json = "curve"},
    {FIELD_LIST("chunk_points", chunk_point_count, "chunk_point", chunk_curve, point_table),
     .json = "chunk_curve"},
    {FIELD_NUMBER("recommended_clients", recommended_clients, MAX_WORKERS), .zero_is_null = true,
     .optional = true},
    {FIELD_FLAG("more_clients_help", more_clients_help)},
    {FIELD_LIST("client_points", client_point_count, "client_point", client_curve, point_table),
     .json = "client_curve", .optional = true},
    {FIELD_CHOICE("stage", stage, stages), .not_in_json = true},
    {FIELD_REAL("progress", progress, 1), .not_in_json = true},
};
#undef OWNER
static const struct field_table tuning_table = FIELD_TABLE(tuning_fields);

#define OWNER struct decision
static const struct field decision_fields[] = {
    {FIELD_TIME("at_ns", at_ns)},
    {FIELD_NUMBER("from_workers", from_workers, MAX_WORKERS)},
    {FIELD_NUMBER("to_workers", to_workers, MAX_WORKERS)},
    {FIELD_SENTENCE("reason", reason)},
};
#undef OWNER
static const struct field_table decision_table = FIELD_TABLE(decision_fields);

#define OWNER struct steering_status
static const struct field steering_fields[] = {
    {FIELD_GROUP("tuning", tuning, tuning_table), .known = has_begun},
    {FIELD_LIST("decisions", decision_count, "decision", decisions, decision_table)},
    {FIELD_COUNTER("decisions_made", decisions_made), .not_in_json = true},
    {FIELD_NUMBER("max_workers", max_workers, MAX_WORKERS), .not_in_json = true},
    {FIELD_TIME("evidence_after_ns", tuning.start.after_ns), .not_in_json = true},
    {FIELD_FLAG("sagged", tuning.start.sagged), .not_in_json = true},
    {FIELD_CHOICE("pilot", pilot, pilots), .not_in_json = true},
};
#undef OWNER
const struct field_table steering_table = FIELD_TABLE(steering_fields);
