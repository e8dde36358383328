/* What goes over a link to a run. As with a launcher, it is a recording one way and orders the
 * other.
 *
 * The run first sends a struct build_name, and that stays so in every release, so that any two can
 * tell each other apart. The other end answers with ORDER_HELLO, and then gets updates:
 *
 *     ticks of the frames that it has missed, a full sample and its tick, the findings, the status
 *
 * A tick at time 0 begins a run. A run keeps only a thinned history, from which its findings would
 * not follow as they do in a replay. So they are sent, and both screens say the same. */
#ifndef LINK_PROTOCOL_H
#define LINK_PROTOCOL_H

#include "cluster/orders.h"
#include "model/run.h"

#define NO_ROOM "full" /* in place of the build's name */

struct link_status {
    uint64_t updates;   /* so that it differs each time, and is sent */
    uint64_t answered;  /* of this link's turns */
    struct reply reply; /* to the last of those */
    unsigned turns;     /* a bit for each kind that the run takes */
    struct setting asked;
    char why_locked[SENTENCE_SIZE];
};

/* The parts of a struct link_status, and of a struct run. */
extern const struct field_table status_parts, findings_parts;

#endif
