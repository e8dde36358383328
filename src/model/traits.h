/* What the source of a run says of itself, beside the figures that its conditions list as measured:
 * which knobs it has, and what its rows and its unit of work are called. Views, reports and advice
 * ask these questions, and never which source it is.
 *
 * The answers are derived from what every release has stored, so a replay gives the same ones. */
#ifndef MODEL_TRAITS_H
#define MODEL_TRAITS_H

#include "model/run.h"

struct noun {
    const char *one, *many, *title;
};

struct source_traits {
    bool has_program; /* the snapshot's `watched` describes a program */
    bool sampled;     /* its threads are seen from outside, so their park reasons are estimates */
    bool gated;       /* its workers are the places of a gate, which the frame's `gate` describes */
    /* It cannot tell what its threads sleep on. All of that is under `storage_metadata`, though it
     * may be reads, writes or a server on the network. */
    bool mixes_waits;

    /* Its knobs. A source with MEASURED_TREE has a chunk as well. */
    bool sets_workers; /* if not, a setting's `workers` only counts the threads that are alive */
    bool has_clients;  /* each row is then a client with all its workers, and so is the setting */

    struct noun thread;            /* one of the threads that do the work */
    struct noun row;               /* one of the snapshot's `workers` */
    const char *row_name, *row_id; /* what a row's `name` and number are */
    const char *row_absent;        /* the state of a named row that is not attached */
};

/* What a source's progress is counted in. */
struct work_unit {
    const char *many, *per_second, *title;
    double (*rate)(const struct period *period);
};

const struct source_traits *traits_of(const struct run *run);
/* NULL if it measures no progress. */
const struct work_unit *work_unit_of(const struct run *run);

/* Waits on storage, a second. */
double wait_rate_of(const struct period *period);

static inline const char *noun_for(struct noun noun, uint64_t count)
{
    return count == 1 ? noun.one : noun.many;
}

#endif
