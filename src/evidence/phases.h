/* The course of a run: how long each bottleneck lasted. It follows from the frames alone, so a
 * replay finds the same. */
#ifndef EVIDENCE_PHASES_H
#define EVIDENCE_PHASES_H

#include "evidence/bottleneck.h"
#include "evidence/evidence.h"

/* All the time under one bottleneck, which may have come and gone. */
struct phase {
    struct period period;
    uint64_t first_ns, last_ns;
    /* When the workers last all had work under it, and so not the walk's tail; 0 if never. */
    uint64_t fed_ns;
};

/* Starts as zeroes. */
struct phases {
    struct phase under[BOTTLENECK_COUNT];
    enum bottleneck standing; /* of the last slice */
    struct period slice;      /* not judged yet */
    uint64_t slowest_call_ns; /* that was answered after seconds in which nothing else was done */
};

/* Takes the latest frame, after the evidence has. */
void phases_feed(struct phases *phases, const struct run *run, const struct evidence *evidence);

/* The bottleneck that lasted longest, where those of the CPUs count as one. */
enum bottleneck phases_longest(const struct phases *phases);

/* Of a bottleneck's whole family. */
struct extent {
    uint64_t duration_ns, first_ns, last_ns;
    double share; /* of the judged time */
};

struct extent phases_extent(const struct phases *phases, enum bottleneck bottleneck);

#endif
