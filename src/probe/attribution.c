#include <walktop/attribution.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"

uint64_t walktop_attribution_accounted_ns(const struct walktop_attribution *value)
{
    return value->work_ns + value->starved_ns + value->lock_wait_ns + value->send_ns;
}

void walktop_attribution_add(struct walktop_attribution *sum,
                             const struct walktop_attribution *value)
{
    sum->wall_ns += value->wall_ns;
    sum->work_ns += value->work_ns;
    sum->starved_ns += value->starved_ns;
    sum->lock_wait_ns += value->lock_wait_ns;
    sum->send_ns += value->send_ns;
    sum->claims += value->claims;
    sum->lock_ops += value->lock_ops;
    sum->lock_contended += value->lock_contended;
}

bool walktop_attribution_equal(const struct walktop_attribution *a,
                               const struct walktop_attribution *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

int walktop_attribution_format(const struct walktop_attribution *value, char *text, size_t size)
{
    uint64_t wall = value->wall_ns;
    return snprintf(text, size,
                    "wall %s: work %s, starved %s, lock-wait %s, send %s; %" PRIu64
                    " claims, %" PRIu64 " of %" PRIu64 " locks contended",
                    format_duration((double)wall).text,
                    format_share(ratio(value->work_ns, wall)).text,
                    format_share(ratio(value->starved_ns, wall)).text,
                    format_share(ratio(value->lock_wait_ns, wall)).text,
                    format_share(ratio(value->send_ns, wall)).text, value->claims,
                    value->lock_contended, value->lock_ops);
}
