/* The limits on a walk's load, and whether one of them holds it back. */
#ifndef MODEL_LIMITS_H
#define MODEL_LIMITS_H

#include <math.h>

#include "model/response.h"

/* What the user may ask for instead of a number above 1. */
#define SLOWDOWN_UNSET 0.0 /* DEFAULT_SLOWDOWN under `auto` on shared storage, else none */
#define SLOWDOWN_OFF INFINITY

#define DEFAULT_SLOWDOWN 2.0
#define GENTLE_SLOWDOWN 1.25
/* A limit counts from at least this idle time: nobody feels a fast server's extra millisecond. */
#define UNFELT_NS (2.0 * NS_PER_MS)
#define LEAST_SLOWDOWN 1.01
#define LARGEST_SLOWDOWN 1000.0
#define LEAST_RATE 0.001
#define LARGEST_RATE 1e9

enum holder {
    HOLDER_NONE,
    HOLDER_RATE,
    HOLDER_SLOWDOWN
};

struct limits {
    double max_rate;     /* the user's cap, in calls a second; 0 for none */
    double max_slowdown; /* in force now, given or by default; 0 for none */
    bool slowdown_given;
    double pace;             /* the walk's cap now, in calls a second, from either; 0 for none */
    enum holder holder;      /* which one holds the walk back. It does not flicker */
    unsigned wanted_workers; /* while the slowdown limit allows fewer than these; else 0 */
    double slowdown; /* the workers' latest waits over their idle time, under that limit; or 0 */
    unsigned cuts;   /* how often the slowdown limit has given way */
    bool easing;     /* the walk is slowed for a moment to measure the storage without its load */
};

extern const struct field_table limits_table;

enum {
    MAX_LOADED_MOUNTS = 8 /* the waits for any more count with the last */
};

/* How many workers the slowdown limit lets some mounts have, while it walks several at once. */
struct mount_bounds {
    unsigned count;
    struct {
        unsigned mount; /* as in struct frame */
        unsigned most_workers;
    } on[MAX_LOADED_MOUNTS];
};

/* What the library's setters take: for either, 0 is none. */
static inline bool max_rate_is_valid(double per_s)
{
    return per_s == 0 || per_s >= LEAST_RATE;
}

static inline bool max_slowdown_is_valid(double times)
{
    return times == 0 || (times >= LEAST_SLOWDOWN && times <= LARGEST_SLOWDOWN);
}

#endif
