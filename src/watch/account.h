/* Turns the sightings of one thread into time. It is arithmetic alone, and reads nothing. */
#ifndef WATCH_ACCOUNT_H
#define WATCH_ACCOUNT_H

#include "model/breakdown.h"
#include "watch/sighting.h"

struct account {
    struct sighting last;
    uint64_t ran_at_ns; /* the last sighting by which it had run */

    /* The rest is private. */
    uint64_t origin_ns, earliest_ns; /* when its time began: the estimate, and the bound */
    uint64_t cpu_before_ns, run_queue_before_ns;
    uint64_t cpu_ns, run_queue_ns, sleep_ns; /* booked */
    uint64_t booked_timeslices;
    struct switches switches;
    double voluntary_share, part_of_a_wait;
};

/* For a thread that was there before the watching: its time counts from this sighting. */
struct account account_open_running(const struct sighting *first);
/* For one that began after `absent_ns`. Give the sighting to account_add too. */
struct account account_open_new(const struct sighting *first, uint64_t absent_ns);

/* Each returns what is to be added to the thread's figures. `period_ns` is the usual time between
 * sightings. The second is for a thread that was found gone at `now_ns`. */
struct breakdown account_add(struct account *account, const struct sighting *sighting,
                             uint64_t period_ns);
struct breakdown account_close(const struct account *account, uint64_t now_ns, uint64_t period_ns);

void account_note_switches(struct account *account, struct switches switches);

#endif
