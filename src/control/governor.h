/* Obeys the slowdown limit. It keeps a congestion window, which is how many calls may be under way,
 * and adjusts it once for each round of the workers' waits. */
#ifndef CONTROL_GOVERNOR_H
#define CONTROL_GOVERNOR_H

#include "control/loaded_mounts.h"
#include "evidence/evidence.h"

/* All zeroes is a new one, with no limit. */
struct governor {
    struct aim aim;
    double window; /* over all clients; 0 while there is no bound */
    bool opening;  /* it doubles until the storage first objects */
    unsigned rounds, cuts, cuts_in_a_row, calm_rounds;
    double slowdown;    /* of the worst mount in the last round, over idle */
    double idle_error;  /* of that mount, as a part of it */
    double most_busy;   /* workers in any round of late */
    bool beside_others; /* the walk is small, and that mount is slow without it */
    double tension;     /* of late, from 0 at idle to 1 at the aim */

    struct loaded_mounts mounts;
    struct period round;
    uint64_t settled_ns; /* waits that end before this began under another load */
    double busy, calls_per_s, waits_per_s,
        wait_ns; /* in the last round; zeroes if nothing blocked */
    /* The round over the aim that later ones are held against, to see whether the cuts helped; and
     * the window before them. */
    struct {
        double calls_per_s, wait_ns, window;
    } before_cuts;

    double work_s, calls; /* these fade, and their ratio is the time of a call */
    uint64_t timed_ns;    /* when they last did */
    double under_way;     /* calls, in the last step */

    uint64_t tick, ease_until_ns;
    unsigned eases;
    double ease_pace, ease_window; /* the first is 0 unless easing */
    double lost_ns;                /* by easing off without a limit */

    unsigned clients;       /* of the last frame; at least 1 once it has stepped */
    uint64_t elapsed_ns;    /* likewise */
    uint64_t held_until_ns; /* it counts as holding the walk for a while after it last did */
    uint64_t next_step_ns;  /* from now */
};

/* `limit` is 0 for none. One that is `given` is the user's, and is kept more strictly. */
void governor_set_limit(struct governor *governor, double limit, bool given);

/* Starts with a window of only a few workers, for a count that would otherwise come all at once. */
void governor_open_slowly(struct governor *governor);

/* A step under a limit. `holding` says that the window kept the walk back since the last step.
 * Workers beyond `settled_workers` are only being tried, and are the first to go. */
void governor_step(struct governor *governor, const struct evidence *evidence,
                   uint64_t time_of_day_ns, bool holding, unsigned settled_workers);

/* A step without one. It eases off for a moment if the evidence cannot tell served from queued. */
void governor_measure(struct governor *governor, const struct evidence *evidence, bool may_ease);

/* For each client. */
unsigned governor_most_workers(const struct governor *governor);
struct mount_bounds governor_mount_bounds(const struct governor *governor);
/* Whether a worker for each client is too many. */
bool governor_paces(const struct governor *governor);
/* In calls a second; 0 for none. */
double governor_pace(const struct governor *governor);
bool governor_holds(const struct governor *governor);

#endif
