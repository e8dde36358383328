/* Obeys the slowdown limit: keeps a congestion window, which is how many workers may run, and below
 * one worker a pace. It acts once for each round of response times. */
#ifndef CONTROL_GOVERNOR_H
#define CONTROL_GOVERNOR_H

#include "evidence/evidence.h"
#include "storage/response_meter.h"

/* All zeroes is a new one, with no limit. */
struct governor {
    double limit;
    bool given;
    double window;           /* in workers, over all clients; 0 while there is no bound */
    double pace, least_pace; /* in calls a second; 0 unless one worker is too many */
    bool opening;            /* the window doubles until the storage first objects */
    bool was_over;
    unsigned cuts, settled_workers;
    double uncut_s, patience_s; /* since it last gave way; and until a few workers may grow */
    double tension;             /* of late, from 0 at idle to 1 at the aim */
    double calm_s;              /* since the last sign of a queue */

    unsigned clients;    /* of the last frame; at least 1 once it has stepped */
    uint64_t elapsed_ns; /* likewise */
    uint64_t rounds;
    struct period round, lately; /* since the last round, and the last look at the load */
    struct period unpaced;       /* since it began to block */
    uint64_t least_base_ns;      /* the lowest guess at the idle time so far */
    double calls_per_s, waits_per_s;
    double work_s, calls, call_s; /* the first two fade; the third is their ratio */
    double under_way;             /* calls, in the last step */
    uint64_t blocked_since_ns;    /* 0 while nothing blocks */

    uint64_t held_until_ns; /* it counts as holding the walk for a while after it last did */
    uint64_t tick, ease_until_ns, wait_ns;
    uint64_t ease_on_ns; /* how much longer it may last while the idle time is unknown */
    unsigned eases, eases_in_company;
    double ease_pace; /* 0 unless easing */

    struct period unsampled;
    struct response_meter waits; /* stands in where no request can be timed */
};

/* `limit` is 0 for none. One that is `given` also applies to storage that is not shared. */
void governor_set_limit(struct governor *governor, double limit, bool given);

/* Starts with a window of only a few workers, for a count that would otherwise come all at once. */
void governor_open_slowly(struct governor *governor);

/* `holding` says that the window or the pace kept the walk back since the last step. Workers
 * beyond `settled_workers` are only being tried, and are the first to go. */
void governor_step(struct governor *governor, const struct evidence *evidence,
                   uint64_t time_of_day_ns, bool holding, unsigned settled_workers);

/* For each client. */
unsigned governor_most_workers(const struct governor *governor);
/* Whether a worker for each client is too many. */
bool governor_paces(const struct governor *governor);
/* In calls a second; 0 for none. */
double governor_pace(const struct governor *governor);
bool governor_holds(const struct governor *governor);

#endif
