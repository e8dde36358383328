#include "model/limits.h"

#include "model/snapshot.h"

static const char *const holder_names[] = {"none", "max_rate", "max_slowdown"};

static bool has_rate(const void *limits)
{
    return ((const struct limits *)limits)->max_rate > 0;
}

static bool has_slowdown(const void *limits)
{
    return ((const struct limits *)limits)->max_slowdown > 0;
}

#define OWNER struct limits
static const struct field limits_fields[] = {
    {FIELD_REAL("max_rate", max_rate, LARGEST_RATE), .known = has_rate, .decimals = 3},
    {FIELD_REAL("max_slowdown", max_slowdown, LARGEST_SLOWDOWN), .known = has_slowdown,
     .decimals = 3},
    {FIELD_FLAG("slowdown_given", slowdown_given), .not_in_json = true},
    {FIELD_REAL("pace", pace, LARGEST_RATE), .not_in_json = true},
    {FIELD_CHOICE("held_by", holder, holder_names)},
    {FIELD_NUMBER("wanted_workers", wanted_workers, MAX_WORKERS), .not_in_json = true},
    {FIELD_REAL("slowdown", slowdown, LARGEST_RATE), .not_in_json = true},
    {FIELD_NUMBER("cuts", cuts, UINT32_MAX), .not_in_json = true},
    {FIELD_FLAG("easing", easing), .not_in_json = true},
};
#undef OWNER
const struct field_table limits_table = FIELD_TABLE(limits_fields);
