/* Stats and reads the files of a directory.
 *
 * No clock is read per file. A run of names is timed after 16, then after four times as many each
 * time; if the rest would take long at that pace, it goes to the queue as a stock, from which
 * workers take slices. So a cached directory is never copied, and a slow one is shared soon. */
#include "walk/scanner.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#define SLICE_NS (4 * NS_PER_MS)

enum {
    YIELDED = -1,              /* in place of an errno */
    LEASE_PATIENCE_MS = 60000, /* the kernel breaks a lease after 45 s by default */
    LEASE_RETRY_MS = 5,
    READ_SIZE = 64 * 1024,
    READ_GROUP = 128, /* names that are stat'ed under one guard and then read under another */
};

struct lookup {
    int error;
    bool was_stated;
    struct stat status;
};

static bool has_turn(struct scanner *scanner, bool may_yield)
{
    if (may_yield)
        return take_turn_or_yield(scanner);
    take_turn(scanner);
    return true;
}

static int read_start(struct scanner *scanner, int descriptor, uint64_t length, bool may_yield)
{
    for (uint64_t left = min_u64(length, scanner->walk->read_limit); left > 0;) {
        if (!has_turn(scanner, may_yield))
            return YIELDED;
        call_begin(scanner, CALL_READ);
        long size =
            TEMP_FAILURE_RETRY(read(descriptor, scanner->contents.bytes, min_u64(left, READ_SIZE)));
        call_end(scanner);
        if (size <= 0)
            return size < 0 ? errno : 0;
        left -= (uint64_t)size;
    }
    return 0;
}

static int open_and_read(struct scanner *scanner, int parent, const char *name, int flags,
                         bool may_yield)
{
    if (!has_turn(scanner, may_yield))
        return YIELDED;
    /* Something else may have taken the name since the stat. */
    struct stat status = {0};
    call_begin(scanner, CALL_OPEN);
    int descriptor = descriptor_open(parent, name, flags);
    int error =
        descriptor < 0 ? -descriptor : kernel_stat(descriptor, "", FRESHNESS_USUAL, &status);
    call_end(scanner);
    if (!error && S_ISREG(status.st_mode))
        error = read_start(scanner, descriptor, (uint64_t)status.st_size, may_yield);
    if (descriptor >= 0)
        close(descriptor);
    return error;
}

/* Returns 0, YIELDED if the worker has to yield, or another positive errno. A file of no length
 * is not opened: in /proc such a one may block, or give up what is read from it. Nor is one with a
 * length but no blocks, which may have to be fetched from tape. */
static int read_file(struct scanner *scanner, int parent, const char *name,
                     const struct stat *status, bool may_yield)
{
    struct walktop_walk *walk = scanner->walk;
    if (!S_ISREG(status->st_mode) || status->st_size <= 0)
        return 0;
    if (status->st_blocks == 0) {
        scanner->outbox.counts.offline_files++;
        return 0;
    }
    if (!buffer_reserve(&scanner->contents, READ_SIZE))
        return ENOMEM;
    bool owned = walk_owns(walk, status);
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | (owned ? O_NOATIME : 0);
    int error = open_and_read(scanner, parent, name, flags, may_yield);
    /* O_NONBLOCK, there in case the name is a FIFO by now, also declines to wait for a lease. */
    for (int ms = 0; error == EWOULDBLOCK && ms < LEASE_PATIENCE_MS; ms += LEASE_RETRY_MS) {
        nanosleep(&(struct timespec){.tv_nsec = LEASE_RETRY_MS * NS_PER_MS}, NULL);
        error = open_and_read(scanner, parent, name, flags, may_yield);
    }
    const struct met_mount *mount = scanner->visit.dir->mount;
    if (!error && !walk->touched_access_times &&
        (mount->reads_leave_a_trace || (!owned && mount->keeps_access_times)))
        walk->touched_access_times = true;
    return visit_judge(scanner, error);
}

void files_count_own(struct scanner *scanner, int parent, const char *path,
                     const struct stat *status)
{
    outbox_add_entry(&scanner->outbox, "", IFTODT(status->st_mode), status);
    if (scanner->walk->op != WALKTOP_OP_READ || !S_ISREG(status->st_mode))
        return;
    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_READ);
    int error = read_file(scanner, parent, path, status, false);
    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_METADATA);
    if (error)
        outbox_add_failure(&scanner->outbox, "", error);
}

static bool is_beyond_file_system(const struct scanner *scanner, const struct lookup *lookup)
{
    return scanner->walk->one_file_system && lookup->was_stated &&
           lookup->status.st_dev != scanner->visit.dir->root->device;
}

static void count(struct scanner *scanner, const struct dirent *entry, const struct lookup *lookup)
{
    struct walktop_walk *walk = scanner->walk;
    const struct stat *status = lookup->was_stated ? &lookup->status : NULL;
    if (status && S_ISDIR(status->st_mode)) { /* where the listing gave no types */
        if (!visit_excludes(scanner, entry->d_name, true))
            visit_find(scanner, entry);
        return;
    }
    if (is_beyond_file_system(scanner, lookup))
        return;
    if (walk->roots.possible_files > 0) {
        int first = roots_meet_file(&walk->roots, scanner->visit.dir->identity, entry->d_name);
        if (first < 0)
            walk_end(walk, first);
        if (first <= 0)
            return;
    }
    if (lookup->error != ENOENT)
        outbox_add_entry(&scanner->outbox, entry->d_name,
                         status ? IFTODT(status->st_mode) : entry->d_type, status);
    if (lookup->error)
        outbox_add_failure(&scanner->outbox, entry->d_name, lookup->error);
}

/* These two do the first `run` of the visit's names. They do fewer only if the worker must yield or
 * its names were taken from it, and return how many. */
static unsigned stat_run(struct scanner *scanner, unsigned run)
{
    struct visit *visit = &scanner->visit;
    bool sizes_wanted = scanner->walk->op != WALKTOP_OP_LIST;
    unsigned done = 0;
    for (; done < run && visit->names.count > 0; done++) {
        const struct dirent *entry = names_at(visit->names, 0);
        bool wanted = sizes_wanted || entry->d_type == DT_UNKNOWN;
        if (wanted ? !take_turn_or_yield(scanner) : scanner_must_yield(scanner))
            break;
        names_take(&visit->names, 1);
        struct lookup lookup;
        lookup.error =
            wanted ? visit_stat(scanner, visit->descriptor, entry->d_name, &lookup.status) : 0;
        lookup.was_stated = wanted && !lookup.error;
        count(scanner, entry, &lookup);
    }
    return done;
}

static unsigned read_run(struct scanner *scanner, unsigned run)
{
    const struct walktop_walk *walk = scanner->walk;
    struct visit *visit = &scanner->visit;
    struct lookup lookups[READ_GROUP];
    unsigned stated = 0, done = 0;
    struct names group = names_take(&visit->names, run);
    walktop_operator_begin(walk->operators.stat);
    for (; stated < run && take_turn_or_yield(scanner); stated++) {
        struct lookup *lookup = &lookups[stated];
        lookup->error = visit_stat(scanner, visit->descriptor, names_at(group, stated)->d_name,
                                   &lookup->status);
        lookup->was_stated = !lookup->error;
    }
    walktop_operator_end(walk->operators.stat);
    names_put_back(&visit->names, run);

    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_READ);
    walktop_operator_begin(walk->operators.read);
    for (; done < stated && visit->names.count > 0; done++) {
        const struct dirent *entry = names_at(names_take(&visit->names, 1), 0);
        struct lookup *lookup = &lookups[done];
        if (lookup->was_stated && !is_beyond_file_system(scanner, lookup))
            lookup->error =
                read_file(scanner, visit->descriptor, entry->d_name, &lookup->status, true);
        if (lookup->error == YIELDED) {
            names_put_back(&visit->names, 1);
            break;
        }
        count(scanner, entry, lookup);
    }
    walktop_operator_end(walk->operators.read);
    outbox_guard(&scanner->outbox, WALKTOP_REASON_STORAGE_METADATA);
    return done;
}

void files_share(struct scanner *scanner, unsigned slice_names)
{
    struct walktop_walk *walk = scanner->walk;
    struct visit *visit = &scanner->visit;
    if (visit->names.count == 0)
        return;
    struct stock *stock = stock_create(visit->dir, visit->names, slice_names);
    visit->names.count = 0;
    if (!stock) {
        walk_end(walk, -ENOMEM);
        return;
    }
    descriptor_share(&walk->descriptors, visit->dir, visit->descriptor, 1);
    visit->dir->parts++;
    dir_retain(visit->dir, 1);
    queue_push_stock(&walk->queue, stock);
}

/* Where a listing call brings few names, as with FUSE, a whole run of slow stats between each two
 * would leave most workers idle. One stat shows whether they are slow still. */
static bool next_stat_waits(struct scanner *scanner)
{
    probe_settle();
    uint64_t waits = probe_waits();
    stat_run(scanner, 1);
    probe_settle();
    return probe_waits() != waits;
}

static void examine_in_runs(struct scanner *scanner, struct stock *stock)
{
    struct visit *visit = &scanner->visit;
    const struct names *names = &visit->names;
    bool reads = scanner->walk->op == WALKTOP_OP_READ;
    unsigned longest_run = reads ? READ_GROUP : MOST_SLICE_NAMES, slice_names = FEWEST_SLICE_NAMES;
    /* The listing's own time would make the first few names look slow. */
    if (!stock && names->count >= 2 * FEWEST_SLICE_NAMES)
        visit_tick(scanner);
    for (unsigned run = FEWEST_SLICE_NAMES; names->count > 0;
         run = (unsigned)min_u64(4 * run, longest_run)) {
        /* A rest that is too short to share is not worth a look at the clock. */
        if (names->count < run + FEWEST_SLICE_NAMES && names->count <= longest_run)
            run = names->count;
        uint64_t waits = probe_waits();
        unsigned done = reads ? read_run(scanner, run) : stat_run(scanner, run);
        visit_queue_found(scanner, visit->hand_on);
        if (done == run && (names->count > 0 || stock)) {
            uint64_t run_ns = max_u64(visit_tick(scanner), 1);
            slice_names =
                (unsigned)clamp_u64(SLICE_NS * done / run_ns, FEWEST_SLICE_NAMES, MOST_SLICE_NAMES);
            visit->stats_wait = !reads && 4 * (probe_waits() - waits) >= 3 * (uint64_t)done;
            if (stock)
                stock->slice_names = slice_names;
        }
        bool slow = slice_names == FEWEST_SLICE_NAMES || names->count > 2 * slice_names;
        /* Fetching ahead needs a run to get going. If every stat waits after that, it has not. */
        bool stays = visit->dir->mount->follows_opener && !reads && !stock &&
                     (run == FEWEST_SLICE_NAMES || !visit->stats_wait);
        if (done < run || (slow && !stays))
            files_share(scanner, slice_names);
    }
}

void files_examine(struct scanner *scanner, struct stock *stock)
{
    const struct walktop_walk *walk = scanner->walk;
    struct visit *visit = &scanner->visit;
    if (visit->names.count == 0)
        return;
    /* A walk that reads times its stats apart, and one that lists has none to speak of. */
    WALKTOP_SCOPED_OPERATOR(walk->op == WALKTOP_OP_STAT ? walk->operators.stat : -1);
    if (visit->stats_wait && (visit->stats_wait = next_stat_waits(scanner)))
        files_share(scanner, FEWEST_SLICE_NAMES);
    else
        examine_in_runs(scanner, stock);
}
