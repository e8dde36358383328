/* slowfs's server, request by request, on a made-up clock; and what is true of it. */
#ifndef SUPPORT_SIMULATED_SERVER_H
#define SUPPORT_SIMULATED_SERVER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SIMULATED_CPUS = 2,
    MODEL_MOST_WORKERS = 128, /* as far as the truth is sought */
    SERVER_MOST_EVENTS = 2048
};

/* slowfs's options, with fractions for its percentages and seconds for its times, and a few things
 * that slowfs cannot do. A field left at 0 is off. */
struct model {
    double latency_ms; /* 0: the tree is cached */
    unsigned slots;
    bool random;
    double tail, tail_x; /* that part of the requests takes that many times as long */
    double soft, thrash;
    double iops, burst;
    double stall_every_s, stall_s;
    double busy_s;
    unsigned busy_slots;

    uint64_t dirs; /* 0: so many that the walk never ends */
    bool plus, uneven;
    double skew;       /* every other subtree of the root is this many times slower */
    uint64_t hang_dir; /* listing it never returns */
    bool hang_root;

    unsigned cpus;     /* of the client; 0 for SIMULATED_CPUS */
    double cpu_us;     /* for an entry */
    double noise;      /* standard deviation of the speed, drawn again every 50 ms */
    double skew_s;     /* the skew goes by time instead: every other stretch of this length */
    double drift;      /* the latency doubles every 1 / drift seconds */
    unsigned width;    /* the most workers that the tree can feed */
    double claim_cost; /* of a claim, in directories, which a larger chunk spreads */
    unsigned most_threads;
    bool debt; /* `iops` lets a second of requests through at once, as a cgroup does for metadata */
    bool queue_wakes; /* a request that had to queue costs two waits, as on an NFS client */
};

/* A request, or an alarm. Its owner keeps it until `done` is called. */
struct server_event {
    void (*done)(struct server_event *event);
    double cost; /* of a request: how many times the latency it takes */
    bool is_request, queued;
    struct server_event *next;
};

/* Starts as zeroes, with a model and a seed. */
struct simulated_server {
    const struct model *model;
    uint64_t random;
    double now_s;
    double credit_used, credit_at_s;
    double noise, noise_until_s;
    unsigned serving, waiting;
    struct server_event *first_waiting, *last_waiting;
    struct server_event wake; /* pending while it has a `done` */
    unsigned event_count;
    struct server_due {
        double at_s;
        struct server_event *event;
    } events[SERVER_MOST_EVENTS]; /* a heap */
};

void server_submit(struct simulated_server *server, struct server_event *request);
void server_set_alarm(struct simulated_server *server, struct server_event *alarm, double at_s);
bool server_is_stalled(const struct simulated_server *server);
void server_run_until(struct simulated_server *server, double end_s);
/* How many times slower than usual noise, drift and skew by time make everything just now. */
double server_slowness(struct simulated_server *server);

static inline unsigned model_cpus(const struct model *model)
{
    return model->cpus ? model->cpus : SIMULATED_CPUS;
}

/* The mixture of that seed: 4 to 96 slots, 1 to 20 ms, and each kind of untidiness in a third. */
struct model model_mixture(uint64_t seed);

/* The truth in the long run, with credit spent and stalls included, where requests cost `cost`
 * times the latency. It is in requests a second, or in entries for a cached tree. */
double model_rate_at(const struct model *model, unsigned workers, double cost);
/* The same at a cost of 1; the best of it; and the fewest workers that reach 95% of that. */
double model_rate(const struct model *model, unsigned workers);
double model_best_rate(const struct model *model);
unsigned model_workers_needed(const struct model *model);

#endif
