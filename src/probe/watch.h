/* Reads one thread's probe from outside, without a lock. The caller holds the sampler lock. */
#ifndef PROBE_WATCH_H
#define PROBE_WATCH_H

#include "probe/probe.h"

struct poll {
    uint64_t now_ns;
    uint64_t stale_ns;   /* an interval that has been open this long is worth a look in /proc */
    unsigned looks_left; /* a look costs some microseconds, so a poll has only so many */
};

/* Brings probe->watch up to date. Its figures never go down, and its parts never exceed wall. */
void watch_update(struct probe *probe, struct poll *poll);
/* Everything but the name, as of the last update. */
void watch_describe(const struct probe *probe, uint64_t now_ns, struct thread_sample *sample);

#endif
