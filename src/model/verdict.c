#include "model/verdict.h"

static const char *const bounds[] = {"unknown", "storage", "cpu", "coordination"};
static const char *const causes[CAUSE_COUNT] = {
    "unknown", "storage_read", "storage_write", "storage_sync", "storage_metadata",
    "stuck",   "cpu",          "scheduler",     "starved",      "lock_wait",
    "send",    "network",      "held"};
static const char *const owners[] = {"unknown", "server", "client"};
static const char *const ceilings[] = {"unknown", "none", "storage", "client", "setting"};

static bool has_ceiling(const void *verdict)
{
    return ((const struct verdict *)verdict)->ceiling != CEILING_UNKNOWN;
}

static bool has_owner(const void *verdict)
{
    return ((const struct verdict *)verdict)->owner != OWNER_UNKNOWN;
}

static bool has_advice(const void *verdict)
{
    return ((const struct verdict *)verdict)->advice.workers > 0;
}

#define OWNER struct estimate
static const struct field rate_fields[] = {
    {FIELD_ESTIMATE("entries_per_s", value), .needs = MEASURED_ENTRIES, .decimals = 3},
    {FIELD_ESTIMATE("low", low), .needs = MEASURED_ENTRIES, .decimals = 3},
    {FIELD_ESTIMATE("high", high), .needs = MEASURED_ENTRIES, .decimals = 3},
};
#undef OWNER
const struct field_table rate_table = FIELD_TABLE(rate_fields);

#define OWNER struct trial
static const struct field trial_fields[] = {
    {FIELD_GROUP(NULL, setting, setting_table)},
    {FIELD_NUMBER("clients", clients, MAX_WORKERS), .zero_is_null = true},
    {FIELD_GROUP(NULL, entries_per_s, rate_table)},
    {FIELD_ESTIMATE("work_ns_per_entry", work_ns_per_entry)},
    {FIELD_ESTIMATE("cpu_ns_per_entry", cpu_ns_per_entry)},
    {FIELD_TIME("wait_ns", wait_ns), .zero_is_null = true},
    {FIELD_TIME("measured_ns", measured_ns)},
    {FIELD_FLAG("repeat", repeat)},
    {FIELD_FLAG("best", best)},
    {FIELD_FLAG("easier_conditions", easier_conditions)},
};
#undef OWNER
const struct field_table trial_table = FIELD_TABLE(trial_fields);

#define OWNER struct job_setting
static const struct field advice_fields[] = {
    {FIELD_NUMBER("workers", workers, MAX_WORKERS)},
    {FIELD_NUMBER("chunk", chunk, MAX_CHUNK), .zero_is_null = true, .needs = MEASURED_TREE},
    {FIELD_NUMBER("clients", clients, MAX_WORKERS), .zero_is_null = true},
};
#undef OWNER
static const struct field_table advice_table = FIELD_TABLE(advice_fields);

#define OWNER struct verdict
static const struct field verdict_fields[] = {
    {FIELD_CHOICE("bound", bound, bounds), .required = true},
    {FIELD_CHOICE("cause", cause, causes)},
    {FIELD_CHOICE("ceiling", ceiling, ceilings), .known = has_ceiling, .optional = true},
    {FIELD_CHOICE("owner", owner, owners), .known = has_owner, .optional = true},
    {FIELD_GROUP("advice", advice, advice_table), .known = has_advice, .optional = true},
    {FIELD_NUMBER("stuck_calls", stuck_calls, MAX_WORKERS), .optional = true},
    {FIELD_BYTES("text", text)},
};
#undef OWNER
const struct field_table verdict_table = FIELD_TABLE(verdict_fields);

enum bound bound_of(enum cause cause)
{
    return cause == CAUSE_UNKNOWN  ? BOUND_UNKNOWN
           : cause < CAUSE_CPU     ? BOUND_STORAGE
           : cause < CAUSE_STARVED ? BOUND_CPU
                                   : BOUND_COORDINATION;
}

const char *bound_name(enum bound bound)
{
    return bounds[bound];
}

const char *cause_name(enum cause cause)
{
    return causes[cause];
}

const char *verdict_label(const struct verdict *verdict)
{
    static const char *const by_cause[CAUSE_COUNT] = {
        [CAUSE_STUCK] = "STUCK", [CAUSE_HELD] = "HELD BACK", [CAUSE_NETWORK] = "NETWORK-BOUND"};
    static const char *const by_bound[] = {"NO VERDICT", "STORAGE-BOUND", "CPU-BOUND",
                                           "COORDINATION-BOUND"};
    return by_cause[verdict->cause] ? by_cause[verdict->cause] : by_bound[verdict->bound];
}
