#include "evidence/ledger.h"

#include <string.h>

#include "base/common.h"

/* How long another regime must last to become the run's. A cached stretch is soon over, as a rule,
 * and so is a visit to another mount. */
#define BRIEF_STRETCH_NS (5 * NS_PER_S)
#define COLD_STRETCH_NS (NS_PER_S / 2)

#define FIRST_EDITION_NS NS_PER_S
#define EDITION_NS (2 * NS_PER_S)
#define EDGE_S 2.0 /* next to a turn, blocks are not joined into anything longer */

enum {
    FIRST_EDITION_BLOCKS = 3,
    TELLING_STREAK = 4, /* blocks after a turn, which are worth an edition of their own */
    YOUNG_PART = 8,     /* of a young run's age, from one edition to the next */
    FRESH_BLOCKS = MAX_BLOCKS / 4, /* the latest, which are never joined */
    LEAST_ROOM = MAX_BLOCKS / 8
};

static bool are_alike(const struct block *a, const struct block *b)
{
    return same_job_setting(a->setting, b->setting) && same_regime(a->regime, b->regime) &&
           a->hindrance == b->hindrance;
}

static void join(struct block *block, const struct block *next)
{
    period_add(&block->period, &next->period);
    block->end_ns = next->end_ns;
    block->seconds += next->seconds;
    for (enum cost_unit unit = 0; unit < UNIT_COUNT; unit++)
        block->work[unit] += next->work[unit];
}

/* Settings are compared where they meet, so a long time under one needs detail only at its ends. */
static void join_old_pairs(struct ledger *ledger)
{
    struct block *blocks = ledger->blocks;
    unsigned kept = 0;
    for (unsigned i = 0; i < ledger->count; i++) {
        struct block *block = memmove(&blocks[kept++], &blocks[i], sizeof *blocks);
        if (i + FRESH_BLOCKS >= ledger->count || !are_alike(block, &blocks[i + 1]))
            continue;
        bool inside = kept > 1 && are_alike(block, block - 1) && are_alike(block, &blocks[i + 2]);
        if (inside || block->seconds + blocks[i + 1].seconds < EDGE_S)
            join(block, &blocks[++i]);
    }
    ledger->count = kept;
}

/* Those of the present regime go first, or a long loop would wipe out what its first pass showed.
 */
static void drop_oldest(struct ledger *ledger, unsigned count)
{
    unsigned present = 0, kept = 0;
    for (unsigned i = 0; i < ledger->count; i++)
        present += same_regime(ledger->blocks[i].regime, ledger->regime);
    for (unsigned i = 0; i < ledger->count; i++) {
        if (count > 0 &&
            (present < MAX_BLOCKS / 2 || same_regime(ledger->blocks[i].regime, ledger->regime)))
            count--;
        else
            ledger->blocks[kept++] = ledger->blocks[i];
    }
    ledger->count = kept;
}

static void follow_regime(struct ledger *ledger, const struct block *block)
{
    struct regime was = ledger->regime, is = block->regime;
    ledger->unlike_ns = same_regime(was, is) ? 0 : ledger->unlike_ns + block->period.duration_ns;
    uint64_t needed_ns = was.cached && !is.cached ? COLD_STRETCH_NS : BRIEF_STRETCH_NS;
    /* Nor need a new regime last longer than all that came before it. */
    if (ledger->count == 0 || was.repeat != is.repeat || was.bursty != is.bursty ||
        ledger->unlike_ns > min_u64(needed_ns, block->end_ns / 2)) {
        ledger->regime = is;
        ledger->unlike_ns = 0;
    }
}

void ledger_publish(struct ledger *ledger)
{
    ledger->published = ledger->count;
    ledger->published_ns = ledger->count ? ledger->blocks[ledger->count - 1].end_ns : 0;
    ledger->edition++;
}

void ledger_add(struct ledger *ledger, const struct block *block)
{
    if (block->hindrance == HINDRANCE_HELD)
        return;
    bool full = ledger->count == MAX_BLOCKS;
    if (full) {
        join_old_pairs(ledger);
        drop_oldest(ledger, (unsigned)minus(ledger->count, MAX_BLOCKS - LEAST_ROOM));
    }
    struct regime regime = ledger->regime;
    follow_regime(ledger, block);
    bool goes_on = ledger->count > 0 && are_alike(block, &ledger->blocks[ledger->count - 1]);
    ledger->streak = goes_on ? ledger->streak + 1 : 1;
    ledger->blocks[ledger->count++] = *block;
    /* At first the workers move in step, and fewer blocks cannot show how far off they are. */
    if (ledger->count < FIRST_EDITION_BLOCKS || block->end_ns < FIRST_EDITION_NS)
        return;
    if (full || !same_regime(regime, ledger->regime) || ledger->streak == TELLING_STREAK ||
        block->end_ns >= ledger->published_ns + min_u64(EDITION_NS, block->end_ns / YOUNG_PART))
        ledger_publish(ledger);
}

struct regime ledger_regime_at(const struct ledger *ledger, uint64_t at_ns)
{
    unsigned count = ledger->count;
    while (count > 1 && ledger->blocks[count - 1].end_ns > at_ns)
        count--;
    return count == ledger->count ? ledger->regime : ledger->blocks[count - 1].regime;
}
