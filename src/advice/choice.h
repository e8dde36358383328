/* What the curve and the tuner say about the count: the one answer to "which setting?". */
#ifndef ADVICE_CHOICE_H
#define ADVICE_CHOICE_H

#include "evidence/evidence.h"
#include "model/run.h"

enum scaling {
    SCALING_UNKNOWN, /* too few counts have been compared */
    SCALING_UNCLEAR, /* some have, and they leave it in doubt */
    SCALING_RISING,  /* more than the count in force would be faster */
    SCALING_FULL     /* they would not */
};

struct choice {
    struct regime regime; /* that it is for */
    bool of_clients;      /* the scaling is with the clients, and not with the workers */
    enum scaling scaling;
    struct job_setting pick; /* zeroes unless it is firm */
    bool pick_was_tried;
    /* Without one, a setting that is better than the one in force, or worth trying; else zeroes. */
    struct job_setting next;
    struct worker_range likely; /* where the best count lies, unless that is open upwards */
    /* Of the pick, over the count in force. Without a pick, of that count over `compared`. NAN if
     * it is not known. */
    double gain;
    unsigned compared;
    unsigned most_ever; /* workers that were measured, even before the storage changed */

    bool by_tuner;          /* it is running, or its answer stands, firm or not */
    bool overrules_tuner;   /* later turns have shown its pick to be wrong by now */
    bool clients_level_off; /* more clients than were needed gained little */
    struct period crowded;  /* under the most workers that were tried */
};

/* For the setting and the regime of a frame, which may be past. */
struct choice choice_of(const struct run *run, struct evidence *evidence,
                        const struct frame *frame);

#endif
