#include "model/turns.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/limits.h"

#define LARGEST_STEP 1e6

static const char *const kinds[TURN_KIND_COUNT] = {
    "workers", "chunk", "clients", "max_rate", "max_slowdown", "gentle", "auto",
    "tuner",   "loop",  "pause",   "resume",   "detail",       "again"};

#define OWNER struct outside_turn
static const struct field turn_fields[] = {
    {FIELD_TIME("at_ns", at_ns)},
    {FIELD_NUMBER("pid", pid, INT_MAX), .zero_is_null = true},
    {FIELD_CHOICE("knob", kind, kinds)},
};
#undef OWNER
static const struct field_table turn_table = FIELD_TABLE(turn_fields);

#define OWNER struct outside_turns
static const struct field outside_fields[] = {
    {FIELD_LIST("outside_turns", count, "outside_turn", latest, turn_table), .optional = true},
    {FIELD_COUNTER("outside_turns_made", total), .not_in_json = true},
};
#undef OWNER
const struct field_table outside_turns_table = FIELD_TABLE(outside_fields);

struct reply reply_done(const char *format, ...)
{
    struct reply reply = {0};
    va_list values;
    va_start(values, format);
    vsnprintf(reply.text, sizeof reply.text, format, values);
    va_end(values);
    return reply;
}

struct reply reply_refused(const char *why)
{
    struct reply reply = reply_done("%s", why);
    reply.refused = true;
    return reply;
}

bool turn_is_valid(const struct turn *turn)
{
    double value = turn->value;
    if (turn->kind == TURN_MAX_RATE)
        return value == 0 || (value >= 1 && value <= LARGEST_RATE);
    if (turn->kind == TURN_MAX_SLOWDOWN)
        return value == SLOWDOWN_OFF || (value > 1 && value <= LARGEST_SLOWDOWN);
    return (unsigned)turn->kind < TURN_KIND_COUNT && fabs(value) <= LARGEST_STEP &&
           fabs(turn->times) <= LARGEST_STEP;
}

unsigned turn_count(struct turn turn, unsigned count, unsigned most)
{
    return (unsigned)fmin(fmax(turn.times * count + turn.value, 1), most);
}

const char *turn_deed(enum turn_kind kind)
{
    static const char *const deeds[TURN_KIND_COUNT] = {
        [TURN_WORKERS] = "set the workers",
        [TURN_CHUNK] = "set the chunk",
        [TURN_CLIENTS] = "set the clients",
        [TURN_MAX_RATE] = "set the rate cap",
        [TURN_MAX_SLOWDOWN] = "set the slowdown limit",
        [TURN_GENTLE] = "switched gentle",
        [TURN_AUTO] = "switched auto",
        [TURN_TUNER] = "started or stopped the tuner",
        [TURN_LOOP] = "switched the loop",
        [TURN_PAUSE] = "paused the run",
        [TURN_RESUME] = "let the run go on",
        [TURN_DETAIL] = "set the detail",
        [TURN_AGAIN] = "started the walk again"};
    return deeds[kind];
}
