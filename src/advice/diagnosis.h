/* What limits a run, whose limit it is, and what to do: all decided, and none of it in words. */
#ifndef ADVICE_DIAGNOSIS_H
#define ADVICE_DIAGNOSIS_H

#include "advice/choice.h"
#include "advice/focus.h"
#include "evidence/client_limit.h"
#include "evidence/stuck.h"

/* Why the ceiling and the advice are what they are. */
enum basis {
    BASIS_NONE,
    BASIS_BYPASSED, /* the gate sees too little of the program to judge it */
    /* A limit on this side. */
    BASIS_LOAD_LIMIT,
    BASIS_CLIENT_LIMIT,
    BASIS_THREADS_REFUSED,
    BASIS_FEW_THREADS, /* of the program behind a gate */
    BASIS_DESCRIPTORS,
    BASIS_MAX_WORKERS,
    BASIS_SERIAL,
    BASIS_ONE_DIRECTORY, /* in which the kernel sends one request at a time */
    /* The tuner, whose own answer is said besides. */
    BASIS_TUNED_ON_CACHE,
    BASIS_TUNED_UNDER_LIMIT,
    BASIS_EACH_CLIENT,
    /* The curve. */
    BASIS_KNEE,
    BASIS_STILL_RISING,
    BASIS_LEVELS_OFF,
    BASIS_UNCLEAR,
    BASIS_MEASURING,
    /* The response time, or nothing at all. */
    BASIS_LONG_QUEUE,
    BASIS_SOME_QUEUE,
    BASIS_UNTRIED,
    BASIS_SLOW_CALL,
    /* The CPUs. */
    BASIS_CPUS_FULL,
    BASIS_CPUS_TAKEN,
    BASIS_CPUS_STOLEN,
    BASIS_CPUS_SPARE,
    /* Coordination. */
    BASIS_LITTLE_WORK,
    BASIS_LARGE_CHUNK,
    BASIS_LATE_CHUNK,
    BASIS_SMALL_CHUNK,
    BASIS_SLOW_READER,
    BASIS_NETWORK,
    BASIS_COUNT
};

struct diagnosis {
    const struct run *run;
    struct focus focus;
    struct choice choice;
    bool at_keys; /* the words are to name keys, and not options */

    enum cause cause;
    enum ceiling ceiling;
    enum owner owner;
    enum basis basis;
    struct job_setting advice; /* zeroes for none */
    bool firm;                 /* the advice is the best setting, and not only the next to try */
    double enough;             /* threads, where the basis has such a figure */
    struct client_limit client_limit;

    /* For the remarks. */
    struct stuck_calls stuck;
    const struct thread_sample *long_listing; /* one that is slow, but not yet stuck */
    bool requests_queue;                      /* already, under a slowdown limit */
    bool others_requests;                     /* most of those that the counters show */
    bool small_chunk; /* the queue's lock is not the bottleneck, but takes much time */
    const struct phases *phases;
    const struct stalls *stalls; /* NULL unless they are worth a remark */
    uint64_t silent_ns;
};

struct diagnosis diagnose(const struct run *run, struct evidence *evidence,
                          const struct phases *phases, const struct focus *focus);

#endif
