/* The probes that say why a thread is not running. Each settles the time so far before it changes
 * the reason in force. */
#include "probe/probe.h"

static uint32_t attachment_of(uint64_t guards)
{
    return (uint32_t)(guards >> 32);
}

static enum walktop_reason checked(enum walktop_reason reason)
{
    return (unsigned)reason < WALKTOP_REASON_COUNT ? reason : WALKTOP_REASON_UNATTRIBUTED;
}

enum walktop_reason probe_reason(const struct probe *probe)
{
    static const enum walktop_reason by_rank[] = {WALKTOP_REASON_STORAGE_READ,
                                                  WALKTOP_REASON_STORAGE_WRITE,
                                                  WALKTOP_REASON_STORAGE_SYNC,
                                                  WALKTOP_REASON_STORAGE_METADATA,
                                                  WALKTOP_REASON_MERGE_BACKPRESSURE,
                                                  WALKTOP_REASON_NETWORK,
                                                  WALKTOP_REASON_PEERS,
                                                  WALKTOP_REASON_OPERATOR_PENDING,
                                                  WALKTOP_REASON_SCHEDULER};
    uint64_t latched = peek(&probe->latched), blocking = peek(&probe->blocking);
    if (latched != NO_REASON)
        return (enum walktop_reason)latched;
    if (blocking != NO_REASON)
        return (enum walktop_reason)blocking;
    for (size_t i = 0; i < COUNT_OF(by_rank); i++)
        if ((int32_t)peek(&probe->guards[by_rank[i]]) > 0 || probe->lingering >> by_rank[i] & 1)
            return by_rank[i];
    return WALKTOP_REASON_UNATTRIBUTED;
}

enum walktop_reason walktop_current_reason(void)
{
    struct probe *probe = current_probe;
    if (!probe)
        return WALKTOP_REASON_UNATTRIBUTED;
    if (probe->lingering)
        ledger_settle(probe);
    return probe_reason(probe);
}

/* The next thread to take this probe must not inherit guards, nor their late releases. */
void probe_forget_guards(struct probe *probe)
{
    uint64_t next = (uint64_t)(attachment_of(peek(&probe->guards[0])) + 1) << 32;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        publish(&probe->guards[reason], next);
    publish(&probe->latched, NO_REASON);
    publish(&probe->blocking, NO_REASON);
    probe->blocking_depth = 0;
    probe->lingering = 0;
}

struct walktop_guard walktop_guard_declare(enum walktop_reason reason)
{
    struct probe *probe = current_probe;
    struct walktop_guard guard = {.owner = probe, .reason = checked(reason)};
    if (probe) {
        ledger_settle(probe);
        profiler_retain(probe->profiler);
        guard.attachment = attachment_of(atomic_fetch_add(&probe->guards[guard.reason], 1));
    }
    return guard;
}

void walktop_guard_release(struct walktop_guard *guard)
{
    struct probe *probe = guard->owner;
    if (!probe)
        return;
    guard->owner = NULL;
    _Atomic uint64_t *count = &probe->guards[guard->reason];
    uint64_t seen = atomic_load(count);
    if (probe == current_probe)
        ledger_settle(probe);
    else if (attachment_of(seen) == guard->attachment)
        probe->lingering |= 1U << guard->reason;
    while (attachment_of(seen) == guard->attachment &&
           !atomic_compare_exchange_weak(count, &seen, seen - 1))
        continue;
    walktop_profiler_destroy(probe->profiler);
}

unsigned probe_latch(struct probe *probe, unsigned reason)
{
    unsigned before = (unsigned)peek(&probe->latched);
    ledger_settle(probe);
    publish(&probe->latched, reason);
    return before;
}

void walktop_park(void)
{
    if (current_probe)
        probe_latch(current_probe, walktop_current_reason());
}

void walktop_unpark(void)
{
    if (current_probe && peek(&current_probe->latched) != NO_REASON)
        probe_latch(current_probe, NO_REASON);
}

void walktop_blocking_begin(enum walktop_reason reason)
{
    struct probe *probe = current_probe;
    if (!probe || probe->blocking_depth++ > 0)
        return;
    ledger_settle(probe);
    publish(&probe->blocking, checked(reason));
}

void walktop_blocking_end(void)
{
    struct probe *probe = current_probe;
    if (!probe || probe->blocking_depth == 0 || --probe->blocking_depth > 0)
        return;
    ledger_settle(probe);
    publish(&probe->blocking, NO_REASON);
}
