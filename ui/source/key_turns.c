#include "source/key_turns.h"

static const struct key_turn {
    enum action action;
    struct turn turn;
} key_turns[] = {
    {ACTION_MORE_WORKERS, {TURN_WORKERS, .value = 1, .times = 1}},
    {ACTION_FEWER_WORKERS, {TURN_WORKERS, .value = -1, .times = 1}},
    {ACTION_DOUBLE_WORKERS, {TURN_WORKERS, .times = 2}},
    {ACTION_HALVE_WORKERS, {TURN_WORKERS, .times = 0.5}},
    {ACTION_ASK_WORKERS, {.kind = TURN_WORKERS}},
    {ACTION_MORE_CLIENTS, {TURN_CLIENTS, .value = 1, .times = 1}},
    {ACTION_FEWER_CLIENTS, {TURN_CLIENTS, .value = -1, .times = 1}},
    {ACTION_DOUBLE_CHUNK, {TURN_CHUNK, .times = 2}},
    {ACTION_HALVE_CHUNK, {TURN_CHUNK, .times = 0.5}},
    {ACTION_ASK_CHUNK, {.kind = TURN_CHUNK}},
    {ACTION_ASK_RATE, {.kind = TURN_MAX_RATE}},
    {ACTION_GENTLE, {.kind = TURN_GENTLE}},
    {ACTION_TUNE, {.kind = TURN_TUNER}},
    {ACTION_AUTO, {.kind = TURN_AUTO}},
    {ACTION_PAUSE, {.kind = TURN_PAUSE}},
    {ACTION_AGAIN, {.kind = TURN_AGAIN}},
    {ACTION_LOOP, {.kind = TURN_LOOP}},
    {ACTION_DETAIL, {.kind = TURN_DETAIL}},
};

bool turn_for_action(enum action action, unsigned typed, struct turn *turn)
{
    for (const struct key_turn *key = key_turns; key < key_turns + COUNT_OF(key_turns); key++)
        if (key->action == action) {
            *turn = typed ? (struct turn){key->turn.kind, .value = typed} : key->turn;
            return true;
        }
    return false;
}

unsigned turns_of_knobs(unsigned knobs)
{
    unsigned turns = knobs & KNOB_LIMITS ? LIMIT_TURNS : 0;
    for (const struct key_turn *key = key_turns; key < key_turns + COUNT_OF(key_turns); key++)
        turns |= action_applies(key->action, knobs) ? 1U << key->turn.kind : 0;
    return turns;
}

unsigned knobs_of_turns(unsigned turns)
{
    unsigned knobs = 0;
    for (const struct key_turn *key = key_turns; key < key_turns + COUNT_OF(key_turns); key++)
        knobs |= turns & 1U << key->turn.kind ? action_binding(key->action)->knob : 0;
    return knobs;
}
