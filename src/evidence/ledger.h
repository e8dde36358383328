/* The blocks of a run, oldest first, in bounded memory. */
#ifndef EVIDENCE_LEDGER_H
#define EVIDENCE_LEDGER_H

#include "evidence/cutter.h"

enum {
    MAX_BLOCKS = 512
};

/* Starts as zeroes. It keeps no block that a limit held back. */
struct ledger {
    unsigned count;
    struct regime regime; /* the one that the run is in; a brief stretch of another is no change */
    uint64_t unlike_ns;   /* of the blocks in a row that were of another */

    /* Fitting takes milliseconds, so the screen and `auto` see new blocks only now and then. When
     * they do follows from the blocks alone, so a replay fits the very same ones. */
    unsigned published;
    uint64_t edition, published_ns;

    unsigned streak; /* blocks in a row under the latest setting */
    struct block blocks[MAX_BLOCKS];
};

void ledger_add(struct ledger *ledger, const struct block *block);
void ledger_publish(struct ledger *ledger);

/* The regime that the run was in at a time that may be past. */
struct regime ledger_regime_at(const struct ledger *ledger, uint64_t at_ns);

#endif
