#include "support/made_up_run.h"

#include "advice/peer_flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/testing.h"

#define POLL_NS (100 * NS_PER_MS)
#define SET(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

enum {
    SLOTS = 16,
    TEAMS = 30,
    ENTRIES_PER_SLOT_AND_POLL = 50
};

struct run *made_up_run(void)
{
    struct run *run = run_create();
    assert_non_null(run);
    struct conditions *conditions = &run->conditions;
    SET(conditions->version, "1.2.3");
    SET(conditions->command, "walktop /mnt/projects");
    SET(conditions->host, "example");
    SET(conditions->roots[0].path, "/mnt/projects");
    SET(conditions->roots[0].fs_type, "nfs4");
    conditions->root_count = 1;
    conditions->started_at = 1000000000;
    conditions->cpus = 64;
    conditions->op = WALKTOP_OP_STAT;
    conditions->measured = MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE |
                           MEASURED_SIZES | MEASURED_CALLS | MEASURED_STORAGE_WAITS;
    return run;
}

static void poll_worker(struct snapshot *next, unsigned id, uint64_t entries)
{
    const uint64_t mille = POLL_NS / 1000;
    struct breakdown poll = {
        .entries = entries,
        .calls = entries,
        .waits = entries,
        .attribution = {POLL_NS, 900 * mille, 60 * mille, 20 * mille, 15 * mille, 2, 8, 1},
        .cpu_ns = 40 * mille,
        .park_ns = {[WALKTOP_REASON_STORAGE_METADATA] = 870 * mille,
                    [WALKTOP_REASON_PEERS] = 80 * mille,
                    [WALKTOP_REASON_MERGE_BACKPRESSURE] = 10 * mille}};
    struct thread_sample *worker = &next->workers[id];
    breakdown_add(&worker->breakdown, &poll);
    breakdown_add(&next->frame.sum, &poll);
    worker->activity = WALKTOP_ACTIVITY_WORK;
    worker->reason = WALKTOP_REASON_STORAGE_METADATA;
    SET(worker->location, "/mnt/projects/team%u/src", id);
}

static void poll_merger(struct snapshot *next)
{
    struct breakdown poll = {.attribution = {.wall_ns = POLL_NS,
                                             .work_ns = POLL_NS / 50,
                                             .starved_ns = POLL_NS / 50 * 49},
                             .cpu_ns = POLL_NS / 50,
                             .park_ns = {[WALKTOP_REASON_OPERATOR_PENDING] = POLL_NS / 50 * 49}};
    next->helper_count = 1;
    next->helpers[0].attached = true;
    SET(next->helpers[0].name, "merger");
    breakdown_add(&next->helpers[0].breakdown, &poll);
    next->frame.helper_cpu_ns += poll.cpu_ns;
}

void made_up_mounts(struct run *run)
{
    struct storage *storage = &run->now.storage;
    storage->mount_count = storage->operation_count = 2;
    storage->mounts[0] = (struct mount_storage){.point = "/mnt/fuse", .fs_type = "fuse"};
    storage->mounts[1] = (struct mount_storage){.point = "/mnt/projects",
                                                .fs_type = "nfs4",
                                                .source = "filer:/projects",
                                                .counters = COUNTERS_NFS,
                                                .sessions = true,
                                                .slot_limit = 64};
    storage->operations[0] = (struct storage_operation){.mount = 1, .name = "GETATTR"};
    storage->operations[1] = (struct storage_operation){.mount = 1, .name = "READDIR"};
}

/* Each worker has one request under way, which the server answers in 4 ms once it has a slot. */
static void poll_mount(struct snapshot *next, uint64_t workers)
{
    const uint64_t request_ns = 4 * NS_PER_MS, served = clamp_u64(workers, 1, SLOTS);
    struct mount_storage *mount = &next->storage.mounts[1];
    mount->recent = (struct storage_totals){POLL_NS, served * POLL_NS / request_ns,
                                            (workers - served) * POLL_NS, served * POLL_NS,
                                            .kinds = 1 << COUNTERS_NFS};
    fields_add(&storage_totals_table, &mount->totals, &mount->recent);
    mount->totals.kinds = mount->recent.kinds;
    struct storage_totals totals = next->frame.storage = mount->totals;
    for (unsigned i = 0; i < 2; i++) {
        struct storage_operation *operation = &next->storage.operations[i];
        uint64_t quarters = i ? 1 : 3;
        operation->requests = totals.requests * quarters / 4;
        operation->queue_ns = totals.queue_ns * quarters / 4;
        operation->service_ns = totals.service_ns * quarters / 4;
    }
    struct response *response = &next->frame.response;
    response->idle_ns = request_ns;
    response->median_ns = response->p90_ns = response->recent_ns = request_ns * workers / served;
    response_totals_add(&response->totals, response->recent_ns);
}

static void fill_profile(struct snapshot *next)
{
    static const char *const names[] = {"scan", "send", "merge"};
    const struct breakdown *sum = &next->frame.sum;
    uint64_t count = sum->attribution.claims,
             blocked_ns = sum->park_ns[WALKTOP_REASON_STORAGE_METADATA];
    next->detail = WALKTOP_DETAIL_BASIC;
    next->steps =
        (struct walktop_step_profile){count,       blocked_ns + sum->cpu_ns,
                                      sum->cpu_ns, count,
                                      blocked_ns,  {[WALKTOP_REASON_STORAGE_METADATA] = blocked_ns},
                                      count,       sum->attribution.starved_ns};
    next->operator_count = COUNT_OF(names);
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        struct operator_sample *sample = &next->operators[i];
        uint64_t usual_ns = 45 * NS_PER_MS >> 5 * i;
        SET(sample->name, "%s", names[i]);
        sample->profile = (struct walktop_operator_profile){
            count, count * usual_ns, count * usual_ns / 20, usual_ns, 2 * usual_ns, 3 * usual_ns};
        for (int step = -4; step <= 4; step++)
            sample->histogram[(int)histogram_bucket(usual_ns) + step] = count >> (1 + abs(step));
    }
}

static void add_directory(struct directories *tree, unsigned parent, struct cost cost,
                          const char *name, unsigned number)
{
    struct directory *row = &tree->rows[tree->count++];
    *row = (struct directory){.cost = cost, .parent = parent, .finished = number != 2};
    if (name)
        SET(row->name, "%s%u", name, number);
}

/* Teams take less time as their numbers rise, but more room. Each of the first three has builds. */
static void fill_directories(struct directories *tree, uint64_t entries, uint64_t work_ns)
{
    tree->count = 0;
    add_directory(tree, NO_DIRECTORY, (struct cost){entries, entries * 4096, work_ns}, NULL, 0);
    for (unsigned i = 0; i < TEAMS; i++) {
        uint64_t part = UINT64_C(5) * (i + 1);
        struct cost team = {entries / part, entries * 8 * (i + 1), work_ns / part};
        unsigned row = tree->count;
        add_directory(tree, 0, team, "team", i);
        for (unsigned build = 2; i < 3 && build <= 3; build++)
            add_directory(
                tree, row,
                (struct cost){team.entries / build, team.bytes / build, team.work_ns / build},
                "build", build);
    }
}

static void fill_paths(struct snapshot *next)
{
    struct paths *paths = &next->paths;
    uint64_t entries = next->frame.sum.entries, work_ns = next->frame.sum.attribution.work_ns;
    next->totals =
        (struct walktop_totals){entries, entries / 10, entries * 4096, entries * 1000, 2, 0};
    fill_directories(&next->directories, entries, work_ns);
    paths->subtree_count = TEAMS;
    for (unsigned i = 0; i < paths->subtree_count; i++) {
        uint64_t part = UINT64_C(5) * (i + 1);
        paths->subtrees[i] =
            (struct path_cost){entries / part, entries * 4096 / part, work_ns / part, ""};
        SET(paths->subtrees[i].path, "/mnt/projects/team%u", i);
    }
    paths->slowest_count = 12;
    for (unsigned i = 0; i < paths->slowest_count; i++) {
        paths->slowest[i] = (struct path_cost){90 - i, 81920, (200 - 10 * i) * NS_PER_MS, ""};
        SET(paths->slowest[i].path, "/mnt/projects/team%u/build/cache", i);
    }
    paths->error_count = 2;
    for (unsigned i = 0; i < paths->error_count; i++) {
        paths->errors[i].error = i ? EIO : EACCES;
        SET(paths->errors[i].path, "/mnt/projects/private%u", i);
    }
}

void made_up_walk(struct run *run, unsigned workers, unsigned chunk, double seconds)
{
    struct snapshot *next = calloc(1, sizeof *next);
    assert_non_null(next);
    snapshot_copy(next, &run->now);
    struct frame *frame = &next->frame;
    frame->setting = (struct setting){workers, chunk};
    frame->setting_since_ns = frame->elapsed_ns;
    frame->setting_since_entries = frame->sum.entries;
    frame->queued = 520;
    next->worker_count = (unsigned)max_u64(next->worker_count, workers);
    for (unsigned id = 0; id < next->worker_count; id++)
        next->workers[id].attached = id < workers;

    uint64_t each_poll = min_u64(workers, SLOTS) * ENTRIES_PER_SLOT_AND_POLL;
    for (int poll = 0; poll < (int)(10 * seconds); poll++) {
        frame->elapsed_ns += POLL_NS;
        uint64_t entries = each_poll + (uint64_t)poll % 7 * each_poll / 100;
        for (unsigned id = 0; id < workers; id++)
            poll_worker(next, id, (entries + id) / workers);
        poll_merger(next);
        if (next->storage.mount_count > 0)
            poll_mount(next, workers);
        fill_profile(next);
        fill_paths(next);
        run_feed(run, next);
    }
    free(next);
}

static struct trial point(unsigned workers, unsigned chunk)
{
    double rate = 10.0 * ENTRIES_PER_SLOT_AND_POLL * (double)min_u64(workers, SLOTS);
    return (struct trial){{workers, chunk},
                          {rate, 0.955 * rate, 1.045 * rate},
                          0.9e9 * workers / rate,
                          4e7 * workers / rate,
                          .wait_ns = (uint64_t)(0.87e9 * workers / rate),
                          .starved = workers > 32};
}

void made_up_tool(const char *name)
{
    char directory[] = "/tmp/walktop-tool-XXXXXX", path[PATH_MAX], search_path[PATH_MAX];
    if (!mkdtemp(directory))
        abort();
    snprintf(path, sizeof path, "%s/%s", directory, name);
    snprintf(search_path, sizeof search_path, "/nonexistent:%s", directory);
    if (symlink("/bin/sh", path) == 0)
        peers_look_in(search_path);
    unlink(path);
    rmdir(directory);
}

void made_up_steering(struct run *run)
{
    made_up_tool("rclone");
    static const unsigned counts[] = {1, 2, 4, 8, 12, 16, 24, 32, 64};
    struct steering_status *steering = &run->steering;
    struct tuning *tuning = &steering->tuning;
    *tuning = (struct tuning){.stage = TUNING_DONE,
                              .progress = 1,
                              .conclusive = true,
                              .recommended = {16, 4},
                              .range = {16, 32},
                              .text = "16 workers are as fast as any."};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        tuning->curve[tuning->point_count++] = point(counts[i], 4);
    for (unsigned chunk = 1; chunk <= 16; chunk *= 4)
        tuning->chunk_curve[tuning->chunk_point_count++] = point(16, chunk);
    steering->decisions_made = steering->decision_count = 3;
    for (unsigned i = 0; i < steering->decision_count; i++)
        steering->decisions[i] = (struct decision){
            i * NS_PER_S, 2U << i, 4U << i, .reason = "workers are blocked, and the rate followed"};
}

void made_up_names(struct run *run, const char *bytes)
{
    struct conditions *conditions = &run->conditions;
    struct snapshot *now = &run->now;
    char *const short_names[] = {conditions->version,
                                 conditions->host,
                                 conditions->roots[0].fs_type,
                                 now->helpers[0].name,
                                 now->operators[0].name,
                                 now->directories.rows[1].name,
                                 now->storage.mounts[1].fs_type,
                                 now->storage.mounts[1].source};
    char *const long_names[] = {conditions->title,
                                conditions->command,
                                conditions->roots[0].path,
                                now->workers[0].location,
                                now->paths.subtrees[0].path,
                                now->paths.slowest[0].path,
                                now->storage.mounts[0].point,
                                now->storage.mounts[1].point,
                                now->paths.errors[0].path,
                                run->verdict.text,
                                run->steering.tuning.text};
    for (size_t i = 0; i < COUNT_OF(short_names); i++)
        snprintf(short_names[i], NAME_SIZE, "%s", bytes);
    for (size_t i = 0; i < COUNT_OF(long_names); i++)
        snprintf(long_names[i], SENTENCE_SIZE, "%s", bytes);
}

void made_up_watching(struct run *run)
{
    struct snapshot *now = &run->now;
    run->conditions.measured = MEASURED_IDLING | MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    now->watched = (struct watched){.command = "scan /mnt/projects",
                                    .pid = 4000,
                                    .live_processes = 1,
                                    .live_threads = now->worker_count};
    now->totals = (struct walktop_totals){0};
    now->helper_count = now->operator_count = now->directories.count = 0;
    now->paths.subtree_count = now->paths.slowest_count = now->paths.error_count = 0;
    now->steps = (struct walktop_step_profile){0};
    now->caveats = CAVEAT_SAMPLED;
    for (unsigned id = 0; id < now->worker_count; id++) {
        now->workers[id].id = 4000 + id;
        SET(now->workers[id].name, "%s", id ? "scan-pool" : "scan");
    }
}
