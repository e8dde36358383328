/* Feeds a run with made-up frames or a simulated walk, and checks its verdict. */
#ifndef SUPPORT_VERDICT_FIXTURE_H
#define SUPPORT_VERDICT_FIXTURE_H

#include "base/common.h"
#include "support/simulation.h"
#include "support/testing.h"

/* How the workers spend their time. What the three waits leave is work. */
struct time_split {
    unsigned workers, chunk;
    double starved, lock_wait, send;
    double cpu, parks[WALKTOP_REASON_COUNT];
    unsigned entries;             /* of a poll, if not 100 */
    bool still;                   /* no entries at all */
    double response_ms;           /* where the idle time is 10 ms; 0 if it is not measured */
    struct storage_totals totals; /* of a poll */
};

enum {
    TWO_ROWS = 130 /* of an 80-column screen, beside the label */
};

#define METADATA WALKTOP_REASON_STORAGE_METADATA
#define PEERS WALKTOP_REASON_PEERS
#define SCHEDULER WALKTOP_REASON_SCHEDULER

extern const struct time_split on_storage, on_cpus;

/* By hand, on a server with 8 slots and no noise. */
struct simulation start_plain(void);
/* Feeds polls of 100 ms, in place of the simulated walk's. */
void play(struct simulation *simulation, struct time_split split, unsigned polls);
/* Runs the simulated walk with that many workers. */
void run_at(struct simulation *simulation, unsigned workers, double seconds);

void assert_says(const struct simulation *simulation, const char *words);
void assert_lacks(const struct simulation *simulation, const char *words);
void assert_verdict(const struct simulation *simulation, const char *cause, enum ceiling ceiling);
/* The finding and the advice, which are the first two sentences, must fit on a small screen. */
void assert_advice_fits(const struct simulation *simulation);
/* The count of the row that is marked; 0 if none is. */
unsigned best_row(const struct simulation *simulation);

#endif
