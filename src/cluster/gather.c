#include "cluster/gather.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "recording/id_map.h"

#define LEAST_DIRECTORY_SHARE 0.0025

struct thread_sample gather_workers(struct snapshot *snapshot)
{
    struct thread_sample row = {0};
    for (unsigned id = 0; id < snapshot->worker_count; id++) {
        const struct thread_sample *worker = &snapshot->workers[id];
        bool tells_more =
            row.activity != WALKTOP_ACTIVITY_WORK || worker->stalled_ns > row.stalled_ns;
        if (worker->attached && tells_more)
            row = *worker;
    }
    row.breakdown = snapshot->frame.sum;
    snapshot->worker_count = 0;
    return row;
}

static bool host_seen(const struct snapshot *job, unsigned rank)
{
    for (unsigned other = rank; other-- > 0;)
        if (strcmp(job->workers[other].name, job->workers[rank].name) == 0)
            return true;
    return false;
}

void gather_ticks(struct snapshot *job, const struct snapshot *ranks, unsigned count)
{
    struct frame *frame = &job->frame;
    frame->sum = (struct breakdown){0};
    frame->storage = (struct storage_totals){0};
    frame->helper_cpu_ns = frame->stolen_ns = frame->queued = frame->busy_directories = 0;
    frame->passes = 1;
    job->totals = (struct walktop_totals){0};
    job->caveats = job->storage.mount_count = job->storage.unlisted_count =
        job->storage.operation_count = 0;
    for (const struct snapshot *rank = ranks; rank < ranks + count; rank++) {
        breakdown_add(&frame->sum, &rank->frame.sum);
        frame->helper_cpu_ns += rank->frame.helper_cpu_ns;
        frame->stolen_ns += rank->frame.stolen_ns;
        frame->queued += rank->frame.queued;
        frame->busy_directories += rank->frame.busy_directories;
        frame->passes = min_u64(frame->passes, rank->frame.passes);
        totals_add(&job->totals, &rank->totals);
        job->caveats |= rank->caveats;
        storage_merge(&job->storage, &frame->storage, &rank->storage, &rank->frame.storage,
                      host_seen(job, (unsigned)(rank - ranks)));
    }
}

/* ---- Threads and operators ---- */

static void add_operator(struct snapshot *job, const struct operator_sample *more)
{
    struct operator_sample *sum = job->operators, *end = sum + job->operator_count;
    while (sum < end && strcmp(sum->name, more->name) != 0)
        sum++;
    if (sum == end) { /* every rank has the same few */
        job->operators[job->operator_count++] = *more;
        return;
    }
    fields_add(&operator_table, sum, more);
    struct walktop_operator_profile *profile = &sum->profile;
    profile->max_ns = max_u64(profile->max_ns, more->profile.max_ns);
    profile->p50_ns = histogram_quantile_ns(sum->histogram, 0.5, profile->max_ns);
    profile->p99_ns = histogram_quantile_ns(sum->histogram, 0.99, profile->max_ns);
}

static void add_threads(struct snapshot *job, const struct snapshot *rank)
{
    fields_add(&steps_table, &job->steps, &rank->steps);
    for (unsigned i = 0; i < rank->operator_count; i++)
        add_operator(job, &rank->operators[i]);
    for (unsigned i = 0; i < rank->helper_count; i++) {
        if (i == job->helper_count)
            job->helpers[job->helper_count++] = rank->helpers[i];
        else
            breakdown_add(&job->helpers[i].breakdown, &rank->helpers[i].breakdown);
    }
}

/* ---- Paths: several ranks may each have a part of one, so they are summed by its hash ---- */

static uint64_t hash_of(uint64_t seed, const char *name)
{
    for (seed = random_mix(seed); *name; name++)
        seed = random_mix(seed + (unsigned char)*name);
    return seed;
}

/* The place of a key among those seen, which is `*count` for a new one; or -ENOMEM. */
static long place_of(struct id_map *places, uint64_t key, size_t *count)
{
    uintptr_t known = id_map_get(places, key).number;
    if (!known && id_map_set(places, key, (union id_value){known = ++*count}))
        return -ENOMEM;
    return (long)known - 1;
}

struct summed_path {
    const char *path;
    struct cost cost;
};

static int by_work(const void *first, const void *second)
{
    uint64_t a = ((const struct summed_path *)first)->cost.work_ns,
             b = ((const struct summed_path *)second)->cost.work_ns;
    return (a < b) - (a > b);
}

/* Of the subtrees, or else of the slowest directories. */
static int gather_costs(struct paths *job, const struct snapshot *ranks, unsigned count,
                        bool subtrees)
{
    size_t most = subtrees ? MAX_SUBTREES : MAX_SLOWEST_DIRS, found = 0;
    struct summed_path *sums = calloc(count * most, sizeof *sums);
    struct id_map places = {0};
    long place = sums ? 0 : -ENOMEM;
    for (const struct snapshot *rank = ranks; rank < ranks + count; rank++) {
        const struct path_cost *row = subtrees ? rank->paths.subtrees : rank->paths.slowest;
        const struct path_cost *end =
            row + (subtrees ? rank->paths.subtree_count : rank->paths.slowest_count);
        for (; row < end && place >= 0 &&
               (place = place_of(&places, hash_of(0, row->path), &found)) >= 0;
             row++)
            sums[place] = (struct summed_path){
                row->path,
                cost_sum(sums[place].cost, (struct cost){row->entries, row->bytes, row->work_ns})};
    }
    size_t kept = place < 0 ? 0 : min_u64(found, most);
    if (kept > 0)
        qsort(sums, found, sizeof *sums, by_work);
    for (size_t i = 0; i < kept; i++) {
        struct path_cost *row = subtrees ? &job->subtrees[i] : &job->slowest[i];
        *row =
            (struct path_cost){sums[i].cost.entries, sums[i].cost.bytes, sums[i].cost.work_ns, ""};
        strcpy(row->path, sums[i].path);
    }
    *(subtrees ? &job->subtree_count : &job->slowest_count) = (unsigned)kept;
    id_map_clear(&places);
    free(sums);
    return place < 0 ? -ENOMEM : 0;
}

struct summed_directory {
    const struct directory *first;
    long parent; /* its place, or -1 */
    struct cost cost;
    unsigned row; /* in the job's, or NO_DIRECTORY */
};

static int add_directories(struct summed_directory *sums, size_t *found, struct id_map *places,
                           const struct directories *more)
{
    long own_places[MAX_DIRECTORIES];
    for (unsigned i = 0; i < more->count; i++) {
        const struct directory *row = &more->rows[i];
        unsigned above = directories_parent(more, i);
        long parent = above == NO_DIRECTORY ? -1 : own_places[above];
        long place = own_places[i] = place_of(
            places, hash_of(parent < 0 ? ~(uint64_t)row->root : (uint64_t)parent, row->name),
            found);
        if (place < 0)
            return -ENOMEM;
        sums[place] =
            (struct summed_directory){row, parent, cost_sum(sums[place].cost, row->cost), 0};
    }
    return 0;
}

static bool holds_share(struct cost cost, struct cost whole, double share)
{
    return (double)cost.entries > share * (double)whole.entries ||
           (double)cost.bytes > share * (double)whole.bytes ||
           (double)cost.work_ns > share * (double)whole.work_ns;
}

/* Returns false if there are more than fit. A parent comes before its children. */
static bool keep_heavy(struct snapshot *job, struct summed_directory *sums, size_t found,
                       double share)
{
    struct cost whole = {job->totals.entries, job->totals.bytes,
                         job->frame.sum.attribution.work_ns};
    struct directories *kept = &job->directories;
    kept->count = 0;
    for (struct summed_directory *sum = sums; sum < sums + found; sum++) {
        unsigned parent = sum->parent < 0 ? NO_DIRECTORY : sums[sum->parent].row;
        sum->row = NO_DIRECTORY;
        if (!holds_share(sum->cost, whole, share) || (sum->parent >= 0 && parent == NO_DIRECTORY))
            continue;
        if (kept->count == MAX_DIRECTORIES)
            return false;
        struct directory *row = &kept->rows[sum->row = kept->count++];
        /* No rank knows whether another still has a part of it. */
        *row = (struct directory){sum->cost, parent, sum->first->root, job->frame.passes > 0, ""};
        strcpy(row->name, sum->first->name);
    }
    return true;
}

static int gather_directories(struct snapshot *job, const struct snapshot *ranks, unsigned count)
{
    size_t found = 0;
    struct summed_directory *sums = calloc((size_t)count * MAX_DIRECTORIES, sizeof *sums);
    struct id_map places = {0};
    int error = sums ? 0 : -ENOMEM;
    for (unsigned rank = 0; rank < count && !error; rank++)
        error = add_directories(sums, &found, &places, &ranks[rank].directories);
    double share = LEAST_DIRECTORY_SHARE;
    while (!error && !keep_heavy(job, sums, found, share))
        share *= 1.25;
    id_map_clear(&places);
    free(sums);
    return error;
}

int gather_details(struct snapshot *job, const struct snapshot *ranks, unsigned count)
{
    struct paths *paths = &job->paths;
    job->steps = (struct walktop_step_profile){0};
    job->operator_count = job->helper_count = paths->error_count = 0;
    job->offline_files = 0;
    job->expected_entries = ranks->expected_entries;
    for (const struct snapshot *rank = ranks; rank < ranks + count; rank++) {
        add_threads(job, rank);
        for (unsigned i = 0; i < rank->paths.error_count && paths->error_count < MAX_ERRORS; i++)
            paths->errors[paths->error_count++] = rank->paths.errors[i];
        job->offline_files += rank->offline_files;
        if (!*job->snapshots_path)
            strcpy(job->snapshots_path, rank->snapshots_path);
    }
    int error = gather_costs(paths, ranks, count, true);
    if (!error)
        error = gather_costs(paths, ranks, count, false);
    return error ? error : gather_directories(job, ranks, count);
}
