#include "link/protocol.h"

#define OWNER struct link_status
static const struct field status_fields[] = {
    {FIELD_COUNTER("updates", updates)},     {FIELD_COUNTER("answered", answered)},
    {FIELD_FLAG("refused", reply.refused)},  {FIELD_BYTES("reply", reply.text)},
    {FIELD_BITS("turns", turns, ALL_TURNS)}, {FIELD_GROUP(NULL, asked, setting_table)},
    {FIELD_BYTES("why_locked", why_locked)},
};
#undef OWNER
static const struct field_table status_table = FIELD_TABLE(status_fields);
static const struct field status_part[] = {{FIELD_SECTION("link", status_table)}};
const struct field_table status_parts = FIELD_TABLE(status_part);

/* These add what the views show and a report lacks. */
#define OWNER struct trial
static const struct field row_fields[] = {
    {FIELD_SECTION(NULL, trial_table)},       {FIELD_ESTIMATE("waits_per_s", waits_per_s)},
    {FIELD_TIME("response_ns", response_ns)}, {FIELD_GROUP(NULL, storage, storage_totals_table)},
    {FIELD_FLAG("starved", starved)},         {FIELD_FLAG("fitted", fitted)},
    {FIELD_FLAG("current", current)},
};
#undef OWNER
static const struct field_table row_table = FIELD_TABLE(row_fields);

static const struct field end_fields[] = {
    {"end", TYPE_NUMBER, .size = sizeof(unsigned), .limit = VERDICT_SIZE - 1}};
static const struct field_table end_table = FIELD_TABLE(end_fields);

#define OWNER struct run
static const struct field findings_fields[] = {
    {FIELD_GROUP(NULL, verdict, verdict_table)},
    {FIELD_LIST("sentences", verdict.sentence_count, "sentence", verdict.sentence_ends, end_table)},
    {FIELD_BYTES("text_at_keys", verdict_at_keys.text)},
    {FIELD_LIST("sentences_at_keys", verdict_at_keys.sentence_count, "sentence_at_keys",
                verdict_at_keys.sentence_ends, end_table)},
    {FIELD_FLAG("leads_with_load_limit", verdict.leads_with_load_limit)},
    {FIELD_TIME("stuck_after_ns", stuck_after_ns)},
    {FIELD_FLAG("cgroup_used_up", cgroup_used_up)},
    {FIELD_LIST("stretches", stretch_count, "stretch", stretches, stretch_table)},
    {FIELD_LIST("trials", trial_count, "trial", trials, row_table)},
};
#undef OWNER
static const struct field_table findings_table = FIELD_TABLE(findings_fields);
static const struct field findings_part[] = {{FIELD_SECTION("findings", findings_table)}};
const struct field_table findings_parts = FIELD_TABLE(findings_part);
