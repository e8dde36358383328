#include "model/watched.h"

#include <limits.h>

static bool has_exited(const void *watched)
{
    return ((const struct watched *)watched)->exited;
}

#define OWNER struct watched
static const struct field watched_fields[] = {
    {FIELD_BYTES("watched_command", command), .json = "command"},
    {FIELD_BYTES("program", program)},
    {FIELD_BYTES("bypasser", bypasser), .not_in_json = true},
    {FIELD_NUMBER("pid", pid, INT_MAX)},
    {FIELD_FLAG("exited", exited), .not_in_json = true},
    {FIELD_NUMBER("exit_status", exit_status, UCHAR_MAX), .known = has_exited, .optional = true},
    {FIELD_LEVEL("processes", processes)},
    {FIELD_LEVEL("threads", threads)},
    {FIELD_LEVEL("live_processes", live_processes)},
    {FIELD_LEVEL("live_threads", live_threads)},
};
#undef OWNER
const struct field_table watched_table = FIELD_TABLE(watched_fields);
