#include "storage/steal.h"

#include <stdlib.h>

#include "base/common.h"
#include "base/text.h"

/* The columns of the first line, as in proc(5). */
enum {
    IDLE = 3,
    IO_WAIT = 4,
    STEAL = 7
};

enum {
    FEWEST_TICKS = 20 /* that give a ratio; a tick is 10 ms of one CPU */
};

void steal_update(struct steal *steal, const char *text)
{
    const char *next = text ? text_after(text, "cpu ") : NULL;
    uint64_t ran = 0, stolen = 0;
    for (unsigned column = 0; next && column <= STEAL; column++) {
        char *end;
        uint64_t ticks = strtoull(next, &end, 10);
        next = end;
        if (column == STEAL)
            stolen = ticks;
        else if (column != IDLE && column != IO_WAIT)
            ran += ticks;
    }
    uint64_t more_ran = minus(ran, steal->ran), more_stolen = minus(stolen, steal->stolen);
    if (more_ran + more_stolen < FEWEST_TICKS)
        return;
    steal->ratio = steal->ran > 0 ? (double)more_stolen / (double)max_u64(more_ran, 1) : 0;
    steal->ran = ran;
    steal->stolen = stolen;
}
