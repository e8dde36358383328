/* No clock is read for each file. The names are examined in runs, of 16 at first and then four
 * times as many each time, and each run is timed. If the remaining names would take long at that
 * speed, they go to the queue as a backlog, from which workers take slices. So the names of a
 * cached directory are never copied, and a slow directory is soon spread over the workers. */
#include "walk/files.h"

#include <time.h>

#include "walk/calls.h"
#include "walk/spreading.h"
#include "walk/visit.h"

#define SLICE_NS (4 * NS_PER_MS) /* how long a slice should take */

enum {
    YIELDED = -1,              /* in place of an errno */
    LEASE_PATIENCE_MS = 60000, /* the kernel breaks a lease after 45 s by default */
    LEASE_RETRY_MS = 5,
    FIRST_DAEMON_RUN = 4, /* short, since spreading.c forgives one slow run */
    READ_SIZE = 64 * 1024,
    READ_GROUP = 128, /* names that are stat'ed under one guard and then read under another */
};

struct lookup {
    int error;
    bool was_stated;
    struct stat status;
};

static int read_start(struct worker *worker, int descriptor, uint64_t length,
                      enum yielding yielding)
{
    for (uint64_t left = min_u64(length, worker->walk->read_limit); left > 0;) {
        if (!take_permit(worker, yielding))
            return YIELDED;
        call_begin(worker, CALL_READ);
        long size =
            TEMP_FAILURE_RETRY(read(descriptor, worker->contents.bytes, min_u64(left, READ_SIZE)));
        call_end(worker);
        if (size <= 0)
            return size < 0 ? errno : 0;
        left -= (uint64_t)size;
    }
    return 0;
}

static int open_and_read(struct worker *worker, int parent, const char *name, int flags,
                         enum yielding yielding)
{
    if (!take_permit(worker, yielding))
        return YIELDED;
    struct stat status;
    int descriptor = call_open(worker, parent, name, flags, FRESHNESS_USUAL, &status);
    if (descriptor < 0)
        return -descriptor;
    /* Something other than a file may have taken the name since the stat. */
    int error = S_ISREG(status.st_mode)
                    ? read_start(worker, descriptor, (uint64_t)status.st_size, yielding)
                    : 0;
    call_close(worker, descriptor);
    return error;
}

/* Returns 0, YIELDED if the worker has to yield, or a positive errno. An empty file is not opened,
 * since in /proc a read of one may block or consume data. Nor is a file that has a length but no
 * blocks, since it may have to be fetched from tape. */
static int read_file(struct worker *worker, int parent, const char *name, const struct stat *status,
                     enum yielding yielding)
{
    struct walktop_walk *walk = worker->walk;
    if (!S_ISREG(status->st_mode) || status->st_size <= 0)
        return 0;
    if (status->st_blocks == 0) {
        worker->outbox.counts.offline_files++;
        return 0;
    }
    if (!buffer_reserve(&worker->contents, READ_SIZE))
        return ENOMEM;
    bool owned = walk_owns(walk, status);
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | (owned ? O_NOATIME : 0);
    int error = open_and_read(worker, parent, name, flags, yielding);
    /* O_NONBLOCK guards against a FIFO, but it also makes the open fail while a lease is broken. */
    for (int ms = 0; error == EWOULDBLOCK && ms < LEASE_PATIENCE_MS; ms += LEASE_RETRY_MS) {
        nanosleep(&(struct timespec){.tv_nsec = LEASE_RETRY_MS * NS_PER_MS}, NULL);
        error = open_and_read(worker, parent, name, flags, yielding);
    }
    const struct met_mount *mount = worker->visit.dir->mount;
    /* A server may set the access time whatever the client asks. */
    if (!error && !walk->touched_access_times &&
        (mount->kind->shared || (!owned && mount->keeps_access_times)))
        walk->touched_access_times = true;
    return call_error(worker, error);
}

void files_count_own(struct worker *worker, int parent, const char *path, const struct stat *status)
{
    outbox_add_entry(&worker->outbox, "", IFTODT(status->st_mode), status);
    if (worker->walk->op != WALKTOP_OP_READ || !S_ISREG(status->st_mode))
        return;
    outbox_guard(&worker->outbox, WALKTOP_REASON_STORAGE_READ);
    int error = read_file(worker, parent, path, status, NO_YIELD);
    outbox_guard(&worker->outbox, WALKTOP_REASON_STORAGE_METADATA);
    if (error)
        outbox_add_failure(&worker->outbox, "", error);
}

static bool is_beyond_file_system(const struct worker *worker, const struct lookup *lookup)
{
    return worker->walk->one_file_system && lookup->was_stated &&
           lookup->status.st_dev != worker->visit.dir->root->device;
}

static void count(struct worker *worker, const struct dirent *entry, const struct lookup *lookup)
{
    struct walktop_walk *walk = worker->walk;
    const struct stat *status = lookup->was_stated ? &lookup->status : NULL;
    if (status && S_ISDIR(status->st_mode)) { /* the listing did not give its type */
        if (!visit_excludes(worker, entry->d_name, true))
            visit_add_subdir(worker, entry);
        return;
    }
    if (is_beyond_file_system(worker, lookup))
        return;
    if (walk->roots.possible_files > 0) {
        int first = roots_meet_file(&walk->roots, worker->visit.dir->identity, entry->d_name);
        if (first < 0)
            walk_end(walk, first);
        if (first <= 0)
            return;
    }
    if (lookup->error != ENOENT)
        outbox_add_entry(&worker->outbox, entry->d_name,
                         status ? IFTODT(status->st_mode) : entry->d_type, status);
    if (lookup->error)
        outbox_add_failure(&worker->outbox, entry->d_name, lookup->error);
}

/* stat_run and read_run examine the first `run` of the visit's names, and return how many they
 * finished. That is fewer only if the worker must yield, or if a rescue took its names. */
static unsigned stat_run(struct worker *worker, unsigned run)
{
    struct visit *visit = &worker->visit;
    bool sizes_wanted = worker->walk->op != WALKTOP_OP_LIST;
    bool shared = visit->dir->mount->kind->shared;
    unsigned done = 0;
    for (; done < run && visit->names.count > 0; done++) {
        const struct dirent *entry = names_at(visit->names, 0);
        bool wanted = sizes_wanted || entry->d_type == DT_UNKNOWN;
        if (wanted ? !take_permit_in_listing(worker, CALL_STAT) : worker_must_yield(worker))
            break;
        names_take(&visit->names, 1);
        struct lookup lookup;
        lookup.error =
            wanted ? call_stat(worker, visit->descriptor, entry->d_name, &lookup.status) : 0;
        lookup.was_stated = wanted && !lookup.error;
        count(worker, entry, &lookup);
        if (shared) /* the slowdown limit must hear of each slow wait as it ends */
            visit_settle_if_due(worker, profiler_now_ns(worker->walk->profiler));
    }
    return done;
}

static unsigned read_run(struct worker *worker, unsigned run)
{
    const struct walktop_walk *walk = worker->walk;
    struct visit *visit = &worker->visit;
    struct lookup lookups[READ_GROUP];
    unsigned stated = 0, done = 0;
    struct names group = names_take(&visit->names, run);
    walktop_operator_begin(walk->operators.stat);
    for (; stated < run && take_permit_in_listing(worker, CALL_STAT); stated++) {
        struct lookup *lookup = &lookups[stated];
        lookup->error =
            call_stat(worker, visit->descriptor, names_at(group, stated)->d_name, &lookup->status);
        lookup->was_stated = !lookup->error;
    }
    walktop_operator_end(walk->operators.stat);
    names_put_back(&visit->names, run);

    outbox_guard(&worker->outbox, WALKTOP_REASON_STORAGE_READ);
    walktop_operator_begin(walk->operators.read);
    for (; done < stated && visit->names.count > 0; done++) {
        const struct dirent *entry = names_at(names_take(&visit->names, 1), 0);
        struct lookup *lookup = &lookups[done];
        if (lookup->was_stated && !is_beyond_file_system(worker, lookup))
            lookup->error =
                read_file(worker, visit->descriptor, entry->d_name, &lookup->status, MAY_YIELD);
        if (lookup->error == YIELDED) {
            names_put_back(&visit->names, 1);
            break;
        }
        count(worker, entry, lookup);
    }
    walktop_operator_end(walk->operators.read);
    outbox_guard(&worker->outbox, WALKTOP_REASON_STORAGE_METADATA);
    return done;
}

/* A listing call on FUSE may bring only a few names. Timing a whole run of slow stats after each
 * call would leave most workers idle, so a single stat checks whether stats still block. */
static bool next_stat_waits(struct worker *worker)
{
    probe_settle();
    uint64_t waits = probe_waits();
    stat_run(worker, 1);
    probe_settle();
    return probe_waits() != waits;
}

/* What a run of names began with. */
struct run_start {
    uint64_t waits, blocked_ns;
};

/* Returns how many names a slice should have, at the speed of the run that has just ended. */
static unsigned time_run(struct worker *worker, struct backlog *backlog, struct run_start start,
                         unsigned run)
{
    struct visit *visit = &worker->visit;
    uint64_t run_ns = max_u64(visit_book_time(worker), 1);
    if (visit->dir->mount->kind->shared)
        probe_settle();
    visit->stats_wait = worker->walk->op != WALKTOP_OP_READ &&
                        4 * (probe_waits() - start.waits) >= 3 * (uint64_t)run;
    spreading_note_run(worker, backlog, (probe_blocked_ns() - start.blocked_ns) / run);
    unsigned slice_names =
        (unsigned)clamp_u64(SLICE_NS * run / run_ns, FEWEST_SLICE_NAMES, MOST_SLICE_NAMES);
    if (backlog)
        backlog->slice_names = slice_names;
    return slice_names;
}

static void examine_in_runs(struct worker *worker, struct backlog *backlog)
{
    struct visit *visit = &worker->visit;
    const struct names *names = &visit->names;
    const struct fs_kind *kind = visit->dir->mount->kind;
    bool reads = worker->walk->op == WALKTOP_OP_READ;
    unsigned longest_run = reads ? READ_GROUP : MOST_SLICE_NAMES, slice_names = FEWEST_SLICE_NAMES;
    unsigned run = visit->stays && kind->listing.has_daemon ? FIRST_DAEMON_RUN : FEWEST_SLICE_NAMES;
    /* The listing's own time would make the first few names look slow. */
    if (!backlog && (names->count >= 2 * FEWEST_SLICE_NAMES || visit->stays))
        visit_book_time(worker);
    if (kind->shared)
        probe_settle();
    for (; names->count > 0; run = (unsigned)min_u64(4 * run, longest_run)) {
        /* Take in a remainder that is too short to queue, and so save a reading of the clock. */
        if (names->count < run + FEWEST_SLICE_NAMES && names->count <= longest_run)
            run = names->count;
        struct run_start start = {probe_waits(), probe_blocked_ns()};
        unsigned done = reads ? read_run(worker, run) : stat_run(worker, run);
        if (done == run && (names->count > 0 || backlog || visit->stays))
            slice_names = time_run(worker, backlog, start, run);
        visit_queue_subdirs(worker, spreading_hands_on_listing(worker));
        bool slow = slice_names == FEWEST_SLICE_NAMES || names->count > 2 * slice_names;
        if (done < run || (slow && !spreading_is_barred(worker)))
            visit_queue_names(worker, slice_names);
    }
}

void files_examine(struct worker *worker, struct backlog *backlog)
{
    const struct walktop_walk *walk = worker->walk;
    struct visit *visit = &worker->visit;
    if (visit->names.count == 0)
        return;
    /* With --op read, read_run times the stats itself. With --op list there are hardly any. */
    WALKTOP_SCOPED_OPERATOR(walk->op == WALKTOP_OP_STAT ? walk->operators.stat : -1);
    if (visit->stats_wait && !spreading_is_barred(worker) &&
        (visit->stats_wait = next_stat_waits(worker)))
        visit_queue_names(worker, FEWEST_SLICE_NAMES);
    else
        examine_in_runs(worker, backlog);
}
