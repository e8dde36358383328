#include "model/snapshot.h"

#include <string.h>

enum {
    LARGEST_ERRNO = 4095
};

/* In the order of their enums. */
static const char *const endings[] = {"", "finished", "duration", "quit", "signal"};
static const char *const details[] = {"off", "basic", "full"};
static const char *const stored_activities[ACTIVITY_COUNT] = {"other", "work", "starved",
                                                              "lock_wait", "send"};
static const char *const calls[CALL_KIND_COUNT] = {"", "open", "list", "stat", "read", "close"};
const char *const reason_names[WALKTOP_REASON_COUNT] = {
    "unattributed", "merge_backpressure", "peers",        "operator_pending", "scheduler",
    "storage_read", "storage_write",      "storage_sync", "storage_metadata", "network"};

const char *walktop_reason_name(enum walktop_reason reason)
{
    return (unsigned)reason < WALKTOP_REASON_COUNT ? reason_names[reason] : NULL;
}

static bool is_attached(const void *thread)
{
    return ((const struct thread_sample *)thread)->attached;
}

static bool has_counters(const void *frame)
{
    return ((const struct frame *)frame)->storage.kinds != 0;
}

static bool has_response(const void *frame)
{
    return ((const struct frame *)frame)->response.totals.requests > 0 ||
           ((const struct frame *)frame)->response.totals.samples > 0;
}

static bool is_divided(const void *frame)
{
    const struct storage_wait *wait = &((const struct frame *)frame)->storage_wait;
    return wait->served_ns > 0 || wait->queued_ns > 0;
}

static bool has_program(const void *snapshot)
{
    return ((const struct snapshot *)snapshot)->watched.pid != 0;
}

static bool has_run(const void *sample)
{
    return ((const struct operator_sample *)sample)->profile.invocations > 0;
}

#define OWNER struct setting
static const struct field setting_fields[] = {
    {FIELD_NUMBER("workers", workers, MAX_WORKERS)},
    {FIELD_NUMBER("chunk", chunk, MAX_CHUNK), .needs = MEASURED_TREE},
};
#undef OWNER
const struct field_table setting_table = FIELD_TABLE(setting_fields);

static bool has_gate(const void *frame)
{
    return ((const struct frame *)frame)->gate.present;
}

static uint64_t calls_of(const void *frame)
{
    return ((const struct frame *)frame)->sum.calls;
}

static uint64_t all_held_ns(const void *owner)
{
    const struct frame *frame = owner;
    return saturating_add(frame->sum.held_ns, frame->gate.waited_ns);
}

#define OWNER struct frame
static const struct field gate_fields[] = {
    {FIELD_FLAG("gated", gate.present), .not_in_json = true},
    {FIELD_DERIVED("calls", calls_of)},
    {FIELD_ESTIMATE("bypassed_share", gate.bypassed_share), .decimals = 3, .optional = true},
    {FIELD_FLAG("gate_open", gate.open), .json = "open"},
    {FIELD_NUMBER("gate_threads", gate.threads, UINT_MAX), .json = "threads"},
    {FIELD_COUNTER("gate_waited_ns", gate.waited_ns), .json = "waited_ns"},
};
#undef OWNER
static const struct field_table gate_table = FIELD_TABLE(gate_fields);

#define OWNER struct storage_wait
static const struct field storage_wait_fields[] = {
    {FIELD_COUNTER("served_ns", served_ns)},
    {FIELD_COUNTER("queued_ns", queued_ns)},
};
#undef OWNER
const struct field_table storage_wait_table = FIELD_TABLE(storage_wait_fields);

#define OWNER struct frame
static const struct field frame_fields[] = {
    {FIELD_TIME("elapsed_ns", elapsed_ns)},
    {FIELD_COUNTER("passes", passes), .needs = MEASURED_TREE},
    {FIELD_COUNTER("entries_seen", sum.entries), .only_in_json = true, .needs = MEASURED_ENTRIES},
    {FIELD_NUMBER("workers", setting.workers, MAX_WORKERS), .json = "active_workers"},
    {FIELD_NUMBER("chunk", setting.chunk, MAX_CHUNK), .needs = MEASURED_TREE},
    {FIELD_LEVEL("queued", queued), .needs = MEASURED_TREE, .optional = true},
    {FIELD_FLAG("repeat", repeat)},
    {FIELD_GROUP(NULL, sum, breakdown_table)},
    {FIELD_DERIVED("held_ns", all_held_ns), .needs = MEASURED_CALLS}, /* in place of the sum's */
    {FIELD_NUMBER("clients", clients, MAX_WORKERS), .json = "active_clients", .zero_is_null = true,
     .optional = true},
    {FIELD_NUMBER("ranks", ranks, MAX_WORKERS), .not_in_json = true},
    {FIELD_LEVEL("busy_directories", busy_directories), .not_in_json = true},
    {FIELD_LEVEL("orders", orders), .not_in_json = true},
    {FIELD_GROUP("response", response, response_table), .known = has_response, .optional = true},
    {FIELD_GROUP("limits", limits, limits_table), .needs = MEASURED_CALLS, .optional = true},
    {FIELD_SECTION("gate", gate_table), .known = has_gate, .optional = true},
    {FIELD_GROUP("storage_totals", storage, storage_totals_table), .known = has_counters,
     .optional = true},
    {FIELD_GROUP("storage_wait", storage_wait, storage_wait_table), .known = is_divided,
     .optional = true},
    {FIELD_REAL("served_share", served_share, 1), .not_in_json = true},
    {FIELD_COUNTER("helper_cpu_ns", helper_cpu_ns), .not_in_json = true},
    {FIELD_COUNTER("idle_peers_ns", idle_peers_ns), .not_in_json = true},
    {FIELD_COUNTER("idle_pending_ns", idle_pending_ns), .not_in_json = true},
    {FIELD_COUNTER("stolen_ns", stolen_ns), .not_in_json = true},
    {FIELD_NUMBER("busiest_mount", mount, UINT_MAX), .not_in_json = true},
    {FIELD_TIME("setting_since_ns", setting_since_ns), .not_in_json = true},
    {FIELD_LEVEL("setting_since_entries", setting_since_entries), .not_in_json = true},
    {FIELD_FLAG("after_stop", after_stop), .not_in_json = true},
};
#undef OWNER
const struct field_table frame_table = FIELD_TABLE(frame_fields);

#define OWNER struct walktop_totals
static const struct field totals_fields[] = {
    {FIELD_COUNTER("total_entries", entries), .json = "entries"},
    {FIELD_COUNTER("dirs", dirs)},
    {FIELD_COUNTER("bytes", bytes), .needs = MEASURED_SIZES},
    {FIELD_COUNTER("apparent_bytes", apparent_bytes), .needs = MEASURED_SIZES},
    {FIELD_COUNTER("errors", errors)},
    {FIELD_COUNTER("vanished", vanished)},
};
#undef OWNER
static const struct field_table totals_table = FIELD_TABLE(totals_fields);

#define OWNER struct tick
static const struct field tick_fields[] = {
    /* A report opens with these two of the frame. */
    {FIELD_COUNTER("passes", frame.passes), .only_in_json = true, .needs = MEASURED_TREE},
    {FIELD_TIME("elapsed_ns", frame.elapsed_ns), .only_in_json = true},
    {FIELD_CHOICE("ended_by", ending, endings)},
    {FIELD_GROUP("totals", totals, totals_table), .needs = MEASURED_TREE},
    {FIELD_GROUP(NULL, frame, frame_table)},
    {FIELD_FLAG("stopped_by_tuner", stopped_by_tuner)},
    {FIELD_CHOICE("detail", detail, details), .not_in_json = true},
    {FIELD_FLAG("paused", paused), .not_in_json = true},
    {FIELD_FLAG("looping", looping), .not_in_json = true},
    {FIELD_BITS("caveats", caveats, ALL_CAVEATS), .not_in_json = true},
};
#undef OWNER
const struct field_table tick_table = FIELD_TABLE(tick_fields);

#define OWNER struct thread_sample
static const struct field thread_fields[] = {
    {FIELD_COUNTER("entries", breakdown.entries), .only_in_json = true, .needs = MEASURED_ENTRIES},
    {FIELD_CHOICE("activity", activity, activity_names), .only_in_json = true,
     .known = is_attached},
    {FIELD_BYTES("location", location), .json = "path", .known = is_attached},
    {FIELD_TIME("stalled_ns", stalled_ns), .needs = MEASURED_PARKS},
    {FIELD_GROUP(NULL, breakdown, breakdown_table)},
    {FIELD_CHOICE("activity", activity, stored_activities), .not_in_json = true},
    {FIELD_CHOICE("reason", reason, reason_names), .not_in_json = true},
    {FIELD_CHOICE("call", call, calls), .not_in_json = true},
    {FIELD_FLAG("lost", lost), .not_in_json = true},
    {FIELD_FLAG("held", held), .not_in_json = true},
    {FIELD_FLAG("attached", attached), .not_in_json = true},
    {FIELD_LEVEL("tid", id), .zero_is_null = true},
    {FIELD_COUNTER("allocated_bytes", allocations.allocated_bytes), .not_in_json = true},
    {FIELD_COUNTER("allocation_count", allocations.allocation_count), .not_in_json = true},
    {FIELD_COUNTER("freed_bytes", allocations.freed_bytes), .not_in_json = true},
    {FIELD_COUNTER("free_count", allocations.free_count), .not_in_json = true},
};
#undef OWNER
static const struct field_table thread_table = FIELD_TABLE(thread_fields);

#define OWNER struct thread_sample
static const struct field worker_fields[] = {
    {FIELD_BYTES("thread_name", name), .json = "name"},
    {FIELD_SECTION(NULL, thread_table)},
};
#undef OWNER
static const struct field_table worker_table = FIELD_TABLE(worker_fields);

#define OWNER struct thread_sample
static const struct field helper_fields[] = {
    {FIELD_BYTES("helper", name), .json = "name"},
    {FIELD_COUNTER("wall_ns", breakdown.attribution.wall_ns), .only_in_json = true},
    {FIELD_COUNTER("cpu_ns", breakdown.cpu_ns), .only_in_json = true, .needs = MEASURED_PARKS},
    {FIELD_GROUP("park_ns", breakdown.park_ns, reason_table), .only_in_json = true,
     .needs = MEASURED_PARKS},
    {FIELD_SECTION(NULL, thread_table), .not_in_json = true},
};
#undef OWNER
static const struct field_table helper_table = FIELD_TABLE(helper_fields);

#define OWNER struct thread_sample
static const struct field rank_fields[] = {
    {FIELD_BYTES("host", name)},
    {FIELD_COUNTER("entries", breakdown.entries)},
    {FIELD_GROUP(NULL, breakdown, breakdown_table)},
    {FIELD_FLAG("lost", lost)},
};
#undef OWNER
const struct field_table rank_table = FIELD_TABLE(rank_fields);

#define OWNER struct operator_sample
static const struct field operator_fields[] = {
    {FIELD_BYTES("operator", name), .not_in_json = true},
    {FIELD_COUNTER("invocations", profile.invocations)},
    {FIELD_COUNTER("real_ns", profile.real_ns)},
    {FIELD_COUNTER("cpu_ns", profile.cpu_ns), .needs = MEASURED_PARKS},
    {FIELD_LEVEL("p50_ns", profile.p50_ns), .known = has_run},
    {FIELD_LEVEL("p99_ns", profile.p99_ns), .known = has_run},
    {FIELD_LEVEL("max_ns", profile.max_ns), .known = has_run},
    {FIELD_HISTOGRAM("histogram", histogram)},
    {FIELD_COUNTER("allocated_bytes", allocated_bytes), .needs = MEASURED_OPERATOR_ALLOCATIONS},
    {FIELD_COUNTER("allocation_count", allocation_count), .json = "allocations",
     .needs = MEASURED_OPERATOR_ALLOCATIONS},
};
#undef OWNER
const struct field_table operator_table = FIELD_TABLE(operator_fields);

#define OWNER struct walktop_step_profile
static const struct field steps_fields[] = {
    {FIELD_COUNTER("count", count)},
    {FIELD_COUNTER("real_ns", real_ns)},
    {FIELD_COUNTER("cpu_ns", cpu_ns)},
    {FIELD_COUNTER("wait_count", wait_count)},
    {FIELD_COUNTER("wait_ns", wait_ns)},
    {FIELD_GROUP("wait_by_reason", wait_by_reason, reason_table), .needs = MEASURED_PARKS},
    {FIELD_COUNTER("idle_count", idle_count)},
    {FIELD_COUNTER("idle_ns", idle_ns)},
};
#undef OWNER
const struct field_table steps_table = FIELD_TABLE(steps_fields);

#define OWNER struct path_cost
static const struct field cost_fields[] = {
    {FIELD_BYTES("path", path)},
    {FIELD_COUNTER("entries", entries)},
    {FIELD_COUNTER("bytes", bytes), .needs = MEASURED_SIZES},
    {FIELD_COUNTER("work_ns", work_ns)},
};
#undef OWNER
static const struct field_table cost_table = FIELD_TABLE(cost_fields);

#define OWNER struct path_error
static const struct field error_fields[] = {
    {FIELD_BYTES("path", path)},
    {FIELD_NUMBER("errno", error, LARGEST_ERRNO)},
};
#undef OWNER
static const struct field_table error_table = FIELD_TABLE(error_fields);

#define OWNER struct paths
static const struct field paths_fields[] = {
    {FIELD_LIST("subtrees", subtree_count, "subtree", subtrees, cost_table),
     .needs = MEASURED_TREE},
    {FIELD_LIST("slow_dirs", slowest_count, "slow_dir", slowest, cost_table),
     .json = "slowest_dirs", .needs = MEASURED_TREE},
    {FIELD_LIST("failed_paths", error_count, "failed_path", errors, error_table),
     .not_in_json = true},
};
#undef OWNER
const struct field_table paths_table = FIELD_TABLE(paths_fields);

#define OWNER struct snapshot
static const struct field snapshot_lists_fields[] = {
    {FIELD_LIST("workers", worker_count, "worker", workers, worker_table)},
    {FIELD_LIST("helpers", helper_count, "helper", helpers, helper_table)},
    {FIELD_LIST("operators", operator_count, "operator", operators, operator_table),
     .not_in_json = true},
    {FIELD_LEVEL("expected_entries", expected_entries), .zero_is_null = true},
    {FIELD_LEVEL("offline_files", offline_files), .needs = MEASURED_CALLS},
    {FIELD_BYTES("snapshots_path", snapshots_path)},
    {FIELD_GROUP("watched", watched, watched_table), .known = has_program},
    {FIELD_GROUP(NULL, paths, paths_table), .not_in_json = true},
    {FIELD_GROUP(NULL, directories, directories_table), .not_in_json = true},
    {FIELD_GROUP(NULL, storage, storage_table), .not_in_json = true},
    {FIELD_GROUP(NULL, outside_turns, outside_turns_table), .not_in_json = true},
};
#undef OWNER
const struct field_table snapshot_lists_table = FIELD_TABLE(snapshot_lists_fields);

void totals_add(struct walktop_totals *sum, const struct walktop_totals *more)
{
    *sum = (struct walktop_totals){sum->entries + more->entries,
                                   sum->dirs + more->dirs,
                                   saturating_add(sum->bytes, more->bytes),
                                   saturating_add(sum->apparent_bytes, more->apparent_bytes),
                                   sum->errors + more->errors,
                                   sum->vanished + more->vanished};
}

void path_cost_copy(struct path_cost *to, const struct path_cost *from)
{
    memcpy(to, from, offsetof(struct path_cost, path) + strlen(from->path) + 1);
}

void paths_copy(struct paths *to, const struct paths *from)
{
    fields_copy(&paths_table, to, from);
}

void snapshot_copy(struct snapshot *to, const struct snapshot *from)
{
    memcpy(to, from, offsetof(struct snapshot, workers));
    fields_copy(&snapshot_lists_table, to, from);
}

struct tick tick_of(const struct snapshot *snapshot)
{
    return (struct tick){.frame = snapshot->frame,
                         .totals = snapshot->totals,
                         .ending = snapshot->ending,
                         .detail = snapshot->detail,
                         .paused = snapshot->paused,
                         .looping = snapshot->looping,
                         .stopped_by_tuner = snapshot->stopped_by_tuner,
                         .caveats = snapshot->caveats};
}

void tick_apply(const struct tick *tick, struct snapshot *snapshot)
{
    snapshot->frame = tick->frame;
    snapshot->totals = tick->totals;
    snapshot->ending = tick->ending;
    snapshot->detail = tick->detail;
    snapshot->paused = tick->paused;
    snapshot->looping = tick->looping;
    snapshot->stopped_by_tuner = tick->stopped_by_tuner;
    snapshot->caveats = tick->caveats;
}

const char *detail_name(enum walktop_detail detail)
{
    return details[detail];
}

const char *caveat_text(enum caveat caveat)
{
    switch (caveat) {
    case CAVEAT_NO_RUN_QUEUE:
        return "The kernel does not tell how long threads wait for a CPU, so some of that may "
               "count as waiting for storage.";
    case CAVEAT_FEW_THREADS:
        return "The system refused more threads (ulimit -u), so there are fewer workers than you "
               "asked for.";
    case CAVEAT_FEW_DESCRIPTORS:
        return "The limit on open files (ulimit -n) keeps some workers idle, which shows as "
               "starved.";
    case CAVEAT_SIZE_SATURATED:
        return "The total size passed 16 EiB, the most that walktop can count.";
    case CAVEAT_TRACE_DROPPED:
        return "The recording could not keep up and lacks some spans, but its figures are "
               "complete.";
    case CAVEAT_TRACE_FAILED:
        return "The recording could not be written and has stopped.";
    case CAVEAT_SNAPSHOTS:
        return "The walk entered a directory of snapshots, which holds the same files again.";
    case CAVEAT_OFFLINE_FILES:
        return "Files that seem to be offline (they have a length but no blocks) were not read.";
    case CAVEAT_ACCESS_TIMES:
        return "Reading may have changed the access times of files on a network mount, or of other "
               "users' files.";
    case CAVEAT_MANY_STUCK:
        return "More than 64 workers are stuck, and no more are replaced, so other work may have "
               "to wait.";
    case CAVEAT_CACHED_SIZES:
        return "Sizes come from this machine's cache (--cached-sizes), and may be out of date.";
    case CAVEAT_SAMPLED:
        return "The time on a CPU and waiting for one is exact. Other waits are sampled, so they "
               "are estimates.";
    case CAVEAT_CALLS_HIDDEN:
        return "The program's system calls are hidden (by kernel.yama.ptrace_scope, or as it is "
               "32-bit), so paths are missing and the reasons for waits are rough.";
    case CAVEAT_SLEEP_HIDDEN:
        return "Part of the program runs as another user or is protected, so walktop sees its use "
               "of the CPUs, but not what else it waits for.";
    case CAVEAT_IO_URING:
        return "The program uses io_uring. walktop cannot see that work, and shows its waits as "
               "having no known reason.";
    case CAVEAT_NOT_ALL_FOLLOWED:
        return "Some of the program's threads or processes could not be watched.";
    case CAVEAT_OUTSIDE_TURNS:
        return "Somebody changed this run's settings with --attach.";
    case CAVEAT_LOST_TRACK:
        return "A directory was moved away or removed before all below it was walked, so the "
               "totals may be too low.";
    case CAVEAT_OWN_PATHS:
        return "The program has its own root or mounts, as in a container, so its paths may lead "
               "elsewhere on this machine.";
    case CAVEAT_BYPASSED:
        return "Some of the program's waits for storage bypass the gate, so no limit holds for "
               "them.";
    case CAVEAT_RANK_LOST:
        return "The clients ended before the walk did, so the totals are partial.";
    case CAVEAT_RANKS_BOUND:
        return "The launcher gives a client fewer CPUs than it could use. Try mpirun --bind-to "
               "none, or srun --cpus-per-task.";
    }
    return NULL;
}
