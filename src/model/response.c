#include "model/response.h"

#include <limits.h>
#include <math.h>

#define STEPS_PER_DOUBLING 1024.0

#define OWNER struct response_totals
static const struct field totals_fields[] = {
    {FIELD_COUNTER("response_requests", requests), .json = "requests"},
    {FIELD_COUNTER("response_samples", samples), .not_in_json = true},
    {FIELD_COUNTER("response_log_sum", log_sum), .not_in_json = true},
};
#undef OWNER
const struct field_table response_totals_table =
    COUNTER_TABLE(totals_fields, struct response_totals);

#define OWNER struct response
static const struct field response_fields[] = {
    {FIELD_TIME("response_idle_ns", idle_ns), .json = "idle_ns", .zero_is_null = true},
    {FIELD_TIME("response_median_ns", median_ns), .json = "median_ns", .zero_is_null = true},
    {FIELD_TIME("response_p90_ns", p90_ns), .json = "p90_ns", .zero_is_null = true},
    {FIELD_TIME("response_recent_ns", recent_ns), .not_in_json = true},
    {FIELD_TIME("response_base_ns", base_ns), .not_in_json = true},
    {FIELD_TIME("response_excess_ns", excess_ns), .not_in_json = true},
    {FIELD_FLAG("response_shared", shared), .not_in_json = true},
    {FIELD_FLAG("response_timed", timed), .not_in_json = true},
    {FIELD_NUMBER("response_mount", mount, UINT_MAX), .not_in_json = true},
    {FIELD_GROUP(NULL, totals, response_totals_table)},
};
#undef OWNER
const struct field_table response_table = FIELD_TABLE(response_fields);

void response_totals_add(struct response_totals *totals, uint64_t sample_ns)
{
    totals->samples++;
    totals->log_sum += (uint64_t)llround(log2((double)max_u64(sample_ns, 1)) * STEPS_PER_DOUBLING);
}

struct response_totals response_since(const struct response_totals *now,
                                      const struct response_totals *before)
{
    struct response_totals change = *now;
    fields_subtract(&response_totals_table, &change, before);
    return change;
}

double response_typical_ns(const struct response_totals *totals)
{
    if (totals->samples == 0)
        return NAN;
    double doublings = (double)totals->log_sum / (double)totals->samples / STEPS_PER_DOUBLING;
    return fmin(exp2(doublings), (double)LONGEST_RUN_NS);
}

double response_slowdown(const struct response *response, double response_ns)
{
    if (response->idle_ns == 0 || !(response_ns > 0))
        return NAN;
    return fmax(response_ns / (double)response->idle_ns, 1);
}
