/* A turn of one knob, as a key or an attached walktop asks for it. */
#ifndef MODEL_TURNS_H
#define MODEL_TURNS_H

#include "model/fields.h"

enum turn_kind {
    /* These three become `times` what they are, plus `value`. */
    TURN_WORKERS,
    TURN_CHUNK,
    TURN_CLIENTS,
    /* These two become `value`, as for steering_set_limits. */
    TURN_MAX_RATE,
    TURN_MAX_SLOWDOWN,
    /* These go on or off. `auto` goes only on if `value` is 1. */
    TURN_GENTLE,
    TURN_AUTO,
    TURN_TUNER,
    TURN_LOOP,
    TURN_PAUSE,
    TURN_RESUME, /* does nothing unless the run is paused */
    TURN_DETAIL, /* to the next level */
    TURN_AGAIN,
    TURN_KIND_COUNT
};

/* Sets of kinds, as bits. */
enum {
    WORKER_TURNS = 1 << TURN_WORKERS | 1 << TURN_AUTO | 1 << TURN_TUNER,
    LIMIT_TURNS = 1 << TURN_MAX_RATE | 1 << TURN_MAX_SLOWDOWN | 1 << TURN_GENTLE,
    PAUSE_TURNS = 1 << TURN_PAUSE | 1 << TURN_RESUME,
    ALL_TURNS = (1 << TURN_KIND_COUNT) - 1
};

struct turn {
    enum turn_kind kind;
    double value, times;
};

/* What to tell whoever asked for a turn; perhaps nothing. */
struct reply {
    bool refused;
    char text[256];
};

PRINTF_LIKE(1, 2) struct reply reply_done(const char *format, ...);
struct reply reply_refused(const char *why);

/* Whether a turn that came from another process is one that walktop could have sent. */
bool turn_is_valid(const struct turn *turn);
/* What the turn makes of a count: from 1 to `most`. */
unsigned turn_count(struct turn turn, unsigned count, unsigned most);

enum {
    MAX_OUTSIDE_TURNS = 64
};

struct outside_turn {
    uint64_t at_ns;
    unsigned pid; /* 0 if it is outside the run's PID namespace */
    enum turn_kind kind;
};

/* The turns that came by --attach. */
struct outside_turns {
    uint64_t total;
    unsigned count;
    struct outside_turn latest[MAX_OUTSIDE_TURNS]; /* oldest first */
};

extern const struct field_table outside_turns_table;

/* Such as "set the rate cap". */
const char *turn_deed(enum turn_kind kind);

#endif
