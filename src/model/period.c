#include "model/period.h"

#include "base/common.h"
#include "base/format.h"

#define OWNER struct period
static const struct field period_fields[] = {
    {FIELD_COUNTER("duration_ns", duration_ns)},
    {FIELD_GROUP(NULL, sum, breakdown_table)},
    {FIELD_COUNTER("helper_cpu_ns", helper_cpu_ns)},
    {FIELD_COUNTER("idle_peers_ns", idle_peers_ns)},
    {FIELD_COUNTER("idle_pending_ns", idle_pending_ns)},
    {FIELD_COUNTER("stolen_ns", stolen_ns)},
    {FIELD_GROUP(NULL, storage, storage_totals_table)},
    {FIELD_GROUP(NULL, response, response_totals_table)},
    {FIELD_GROUP(NULL, storage_wait, storage_wait_table)},
};
#undef OWNER
static const struct field_table period_table = FIELD_TABLE(period_fields);

struct period period_until(const struct frame *frame)
{
    return (struct period){frame->elapsed_ns,   frame->sum,           frame->helper_cpu_ns,
                           frame->stolen_ns,    frame->storage,       frame->response.totals,
                           frame->storage_wait, frame->idle_peers_ns, frame->idle_pending_ns};
}

struct period period_between(const struct frame *before, const struct frame *after)
{
    struct period period = period_until(after), earlier = period_until(before);
    period_subtract(&period, &earlier);
    return period;
}

void period_add(struct period *sum, const struct period *period)
{
    fields_add(&period_table, sum, period);
    sum->storage.kinds |= period->storage.kinds;
}

void period_subtract(struct period *whole, const struct period *part)
{
    fields_subtract(&period_table, whole, part);
}

struct period period_without_idle_helpers(struct period period)
{
    uint64_t idle_ns = saturating_add(period.idle_peers_ns, period.idle_pending_ns);
    struct breakdown idle = {
        .attribution = {.wall_ns = idle_ns, .starved_ns = idle_ns},
        .park_ns = {[WALKTOP_REASON_PEERS] = period.idle_peers_ns,
                    [WALKTOP_REASON_OPERATOR_PENDING] = period.idle_pending_ns}};
    period_subtract(&period, &(struct period){.sum = idle,
                                              .idle_peers_ns = period.idle_peers_ns,
                                              .idle_pending_ns = period.idle_pending_ns});
    return period;
}

uint64_t period_storage_ns(const struct period *period)
{
    const uint64_t *park_ns = period->sum.park_ns;
    return park_ns[WALKTOP_REASON_STORAGE_READ] + park_ns[WALKTOP_REASON_STORAGE_WRITE] +
           park_ns[WALKTOP_REASON_STORAGE_SYNC] + park_ns[WALKTOP_REASON_STORAGE_METADATA];
}

double queued_share(const struct period *period)
{
    /* Between a frame that is divided and one that is not, the parts do not make the whole. */
    double whole_ns =
        (double)period->storage_wait.served_ns + (double)period->storage_wait.queued_ns;
    return fabs(whole_ns / (double)period_storage_ns(period) - 1) < 0.01
               ? (double)period->storage_wait.queued_ns / whole_ns
               : NAN;
}

double period_waiting_threads(const struct period *period)
{
    return ratio(period_storage_ns(period), period->duration_ns);
}

double period_working_threads(const struct period *period)
{
    return ratio(period->sum.attribution.work_ns, period->duration_ns);
}

double period_blocked_share(const struct period *period)
{
    uint64_t blocked_ns = period_storage_ns(period);
    return ratio(blocked_ns, blocked_ns + period->sum.cpu_ns);
}

double period_rate(const struct period *period)
{
    return ratio(period->sum.entries, period->duration_ns) * NS_PER_S;
}

double period_cpus(const struct period *period)
{
    return ratio(period->sum.cpu_ns + period->helper_cpu_ns, period->duration_ns);
}

double period_cpu_per_entry_ns(const struct period *period)
{
    return ratio(period->sum.cpu_ns + period->helper_cpu_ns, period->sum.entries);
}
