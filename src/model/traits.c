#include "model/traits.h"

#include "base/format.h"

#define WORKERS                        \
    {                                  \
        "worker", "workers", "Workers" \
    }
#define THREADS                        \
    {                                  \
        "thread", "threads", "Threads" \
    }
#define ROWS_OF_THREADS .row_name = "thread", .row_id = "id", .row_absent = "ended"

static const struct source_traits pool = {
    .sets_workers = true, .thread = WORKERS, .row = WORKERS, ROWS_OF_THREADS};
static const struct source_traits trace = {
    .sets_workers = true, .thread = WORKERS, .row = THREADS, ROWS_OF_THREADS};
static const struct source_traits program = {
    .has_program = true, .sampled = true, .thread = THREADS, .row = THREADS, ROWS_OF_THREADS};
#define PLACES \
    .gated = true, .sets_workers = true, .thread = WORKERS, .row = WORKERS, ROWS_OF_THREADS
static const struct source_traits gated_pool = {.mixes_waits = true, PLACES};
static const struct source_traits gated_program = {.has_program = true, PLACES};
static const struct source_traits clients = {.sets_workers = true,
                                             .has_clients = true,
                                             .thread = WORKERS,
                                             .row = {"client", "clients", "Clients"},
                                             .row_name = "host",
                                             .row_id = "rank",
                                             .row_absent = "sits out"};

const struct source_traits *traits_of(const struct run *run)
{
    if (run->now.frame.gate.present)
        return run->now.watched.pid ? &gated_program : &gated_pool;
    if (run->now.watched.pid)
        return &program;
    if (run->now.frame.ranks)
        return &clients;
    return measured(&run->conditions, MEASURED_ENTRIES) ? &pool : &trace;
}

double wait_rate_of(const struct period *period)
{
    return ratio(period->sum.waits, period->duration_ns) * NS_PER_S;
}

const struct work_unit *work_unit_of(const struct run *run)
{
    static const struct work_unit entries = {"entries", "entries/s", "Entries a second",
                                             period_rate};
    static const struct work_unit waits = {"waits", "waits/s", "Storage waits a second",
                                           wait_rate_of};
    static const struct work_unit calls = {"calls", "calls/s", "Calls a second", period_rate};
    const struct conditions *conditions = &run->conditions;
    return traits_of(run) == &gated_program               ? &calls
           : measured(conditions, MEASURED_ENTRIES)       ? &entries
           : measured(conditions, MEASURED_STORAGE_WAITS) ? &waits
                                                          : NULL;
}
