/* Turns samples of one mount's response time into figures, and says how often to take more. It
 * reads no clock and makes no request, so it serves real timed requests and simulated ones alike.
 */
#ifndef STORAGE_RESPONSE_METER_H
#define STORAGE_RESPONSE_METER_H

#include "model/snapshot.h"
#include "storage/idle_time.h"

enum {
    FINE_BUCKETS = 1280 /* 32 to a doubling, up to 18 minutes */
};

/* All zeroes is a new one. */
struct response_meter {
    uint64_t now_ns, waits, blocked_ns, work_ns, calls, last_waited_ns; /* at the last frame */
    bool polled;
    uint64_t active_until_ns;
    double waits_seen, waited_ns;    /* of the workers, to hold the request against */
    double all_blocked_ns, spent_ns; /* by the workers, and by the timed requests */
    uint64_t quickest_ns;
    bool distrusted; /* the request says nothing of the load, or costs too much, and is not sent */
    double waits_per_s, blocked_threads; /* of late, when not easing */
    double smoothed_ns;                  /* the time that those two are averaged over */
    struct limits limits;
    uint64_t eased_from_ns, eased_until_ns; /* requests sent between the two are of idle storage */
    bool has_eased, ended;

    struct response response;
    struct idle_time idle;
    struct samples evidence; /* since the slowdown limit last cut the load */
    uint64_t evidence_from_ns;
    bool has_news;
    uint64_t overdue_at_ns;
    struct samples recent;
    uint32_t histogram[FINE_BUCKETS];
};

/* Each poll makes these calls, in this order. The first notes what the load is. */
void response_meter_observe(struct response_meter *meter, const struct frame *frame);
/* For each request answered since the last poll: when it was sent, and how long it took. */
void response_meter_add(struct response_meter *meter, uint64_t sent_ago_ns, uint64_t took_ns);
/* `outstanding_ns` is the age of a request that is still unanswered, or 0. */
struct response response_meter_read(struct response_meter *meter, uint64_t outstanding_ns);

/* The load has ended, and for `wait_ns` the samples are of idle storage. No frame may follow. */
void response_meter_end_load(struct response_meter *meter, uint64_t wait_ns);

/* The mean time from one request to the next that the load warrants; UINT64_MAX for none. */
uint64_t response_meter_gap_ns(const struct response_meter *meter);

#endif
