#include "walk/ranking.h"

#include <string.h>

uint64_t ranking_threshold_ns(const struct ranking *ranking)
{
    return *ranking->count < ranking->capacity ? 0 : ranking->costs[ranking->capacity - 1].work_ns;
}

struct path_cost *ranking_offer(struct ranking *ranking, uint64_t serial, uint64_t work_ns)
{
    if (work_ns < ranking_threshold_ns(ranking))
        return NULL;
    unsigned at = 0;
    while (at < *ranking->count && ranking->serials[at] != serial)
        at++;
    struct path_cost row;
    if (at < *ranking->count) {
        path_cost_copy(&row, &ranking->costs[at]);
    } else {
        row.entries = row.bytes = 0;
        *row.path = '\0';
        at = *ranking->count < ranking->capacity ? (*ranking->count)++ : at - 1;
    }
    row.work_ns = work_ns;
    for (; at > 0 && ranking->costs[at - 1].work_ns < work_ns; at--) {
        path_cost_copy(&ranking->costs[at], &ranking->costs[at - 1]);
        ranking->serials[at] = ranking->serials[at - 1];
    }
    path_cost_copy(&ranking->costs[at], &row);
    ranking->serials[at] = serial;
    return &ranking->costs[at];
}
