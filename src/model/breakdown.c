#include "model/breakdown.h"

#define REASON(key, reason)                                                      \
    .name = key "_ns", .json = (key), .type = TYPE_COUNTER, .limit = UINT64_MAX, \
    .offset = (reason) * sizeof(uint64_t), .size = sizeof(uint64_t)
static const struct field reason_fields[WALKTOP_REASON_COUNT] = {
    {REASON("unattributed", WALKTOP_REASON_UNATTRIBUTED)},
    {REASON("merge_backpressure", WALKTOP_REASON_MERGE_BACKPRESSURE)},
    {REASON("peers", WALKTOP_REASON_PEERS)},
    {REASON("operator_pending", WALKTOP_REASON_OPERATOR_PENDING)},
    {REASON("scheduler", WALKTOP_REASON_SCHEDULER)},
    {REASON("storage_read", WALKTOP_REASON_STORAGE_READ)},
    {REASON("storage_write", WALKTOP_REASON_STORAGE_WRITE)},
    {REASON("storage_sync", WALKTOP_REASON_STORAGE_SYNC)},
    {REASON("storage_metadata", WALKTOP_REASON_STORAGE_METADATA)},
    {REASON("network", WALKTOP_REASON_NETWORK)},
};
const struct field_table reason_table = FIELD_TABLE(reason_fields);

static uint64_t accounted_ns(const void *attribution)
{
    return walktop_attribution_accounted_ns(attribution);
}

#define OWNER struct walktop_attribution
static const struct field attribution_fields[] = {
    {FIELD_COUNTER("wall_ns", wall_ns)},
    {FIELD_COUNTER("work_ns", work_ns)},
    {FIELD_COUNTER("starved_ns", starved_ns), .needs = MEASURED_WAITS},
    {FIELD_COUNTER("lock_wait_ns", lock_wait_ns), .needs = MEASURED_LOCKS},
    {FIELD_COUNTER("send_ns", send_ns), .needs = MEASURED_WAITS},
    {FIELD_COUNTER("claims", claims), .needs = MEASURED_LOCKS},
    {FIELD_COUNTER("lock_ops", lock_ops), .needs = MEASURED_LOCKS},
    {FIELD_COUNTER("lock_contended", lock_contended), .needs = MEASURED_LOCKS},
    {FIELD_DERIVED("accounted_ns", accounted_ns)},
};
#undef OWNER
const struct field_table attribution_table = FIELD_TABLE(attribution_fields);

#define OWNER struct breakdown
static const struct field breakdown_fields[] = {
    {FIELD_COUNTER("entries", entries), .not_in_json = true}, /* JSON has two names for it */
    {FIELD_GROUP("attribution", attribution, attribution_table)},
    {FIELD_COUNTER("cpu_ns", cpu_ns), .needs = MEASURED_PARKS},
    {FIELD_GROUP("park_ns", park_ns, reason_table), .needs = MEASURED_PARKS},
    {FIELD_COUNTER("calls", calls), .needs = MEASURED_CALLS, .optional = true},
    {FIELD_COUNTER("waits", waits), .needs = MEASURED_STORAGE_WAITS, .optional = true},
    {FIELD_COUNTER("waited_ns", waited_ns), .not_in_json = true},
    {FIELD_COUNTER("held_ns", held_ns), .needs = MEASURED_CALLS, .optional = true},
};
#undef OWNER
const struct field_table breakdown_table = COUNTER_TABLE(breakdown_fields, struct breakdown);

void breakdown_add(struct breakdown *sum, const struct breakdown *value)
{
    fields_add(&breakdown_table, sum, value);
}

struct breakdown breakdown_since(const struct breakdown *now, const struct breakdown *before)
{
    struct breakdown change = *now;
    fields_subtract(&breakdown_table, &change, before);
    return change;
}

uint64_t breakdown_settled_ns(const struct breakdown *value)
{
    uint64_t sum = value->cpu_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        sum += value->park_ns[reason];
    return sum;
}

uint64_t activity_ns(const struct walktop_attribution *value, enum walktop_activity activity)
{
    const uint64_t slices[ACTIVITY_COUNT] = {
        minus(value->wall_ns, walktop_attribution_accounted_ns(value)), value->work_ns,
        value->starved_ns, value->lock_wait_ns, value->send_ns};
    return slices[activity];
}

const char *const activity_names[ACTIVITY_COUNT] = {"other", "work", "starved", "lock-wait",
                                                    "send"};

const char *activity_name(enum walktop_activity activity)
{
    return activity_names[activity];
}
