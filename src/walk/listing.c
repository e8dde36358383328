/* A listing never runs ahead of its stats: after each listing call, some of its names are stat'ed
 * before the next call is made, by whichever worker. NFS sends attributes with the names only while
 * it sees them used, and without them each name costs a request of its own.
 *
 * Once a visit has listed a buffer's worth, it queues the remainder of the listing beneath the
 * subdirectories that it found. So several workers list a large directory one after another, and
 * only a small part of it is ever in memory. */
#include "walk/listing.h"

#include <limits.h>
#include <stdio.h>

#include "walk/calls.h"
#include "walk/files.h"
#include "walk/spreading.h"
#include "walk/visit.h"

/* After a worker has been held for this long, the attributes that it has not used may be stale. */
#define LONG_HOLD_NS (500 * NS_PER_MS)

enum {
    LISTED_PER_VISIT = LISTING_SIZE - 8 * 1024, /* bytes */
    MOST_KEPT_SUBDIRS = 1024, /* by an opener that stays, unless most entries are files */
    /* Linux's NFS client goes on fetching attributes only if it sees more than 8 stats between
     * two listing calls. Its first call gives 17 names, unless the directory has fewer. */
    STATS_THAT_NFS_WANTS = 10,
    FIRST_NFS_NAMES = 16,
    FEWEST_REFRESHED_NAMES = 3, /* with fewer, a stat of each costs no more requests */
    MOST_FUTILE_REFRESHES = 3,  /* in a row on one mount */
};

/* What one visit has listed. */
struct listing_progress {
    size_t size;
    uint64_t names, subdirs;
    const char *leading_subdir;                    /* the directory's first name, if that is one */
    uint16_t latest_subdirs[STATS_THAT_NFS_WANTS]; /* offsets in the worker's listing */
};

static const struct dirent *entry_at(const struct worker *worker, size_t offset)
{
    return (const void *)(worker->listing + offset);
}

/* Sorts the entries of one call into subdirectories and names, and returns the last. */
static const struct dirent *sort_entries(struct worker *worker, size_t size,
                                         struct listing_progress *listed)
{
    struct visit *visit = &worker->visit;
    bool has_excludes = worker->walk->excludes.first;
    const struct dirent *entry;
    unsigned count = 0;
    size_t at = 0;
    do {
        entry = entry_at(worker, at);
        bool is_directory = entry->d_type == DT_DIR;
        if (is_dot(entry->d_name) ||
            (has_excludes && visit_excludes(worker, entry->d_name, is_directory)))
            continue;
        if (is_directory) {
            if (listed->size == 0 && count == 0 && visit->subdirs.count == 0)
                listed->leading_subdir = entry->d_name;
            listed->latest_subdirs[visit->subdirs.count % STATS_THAT_NFS_WANTS] = (uint16_t)at;
            visit_add_subdir(worker, entry);
        } else {
            worker->offsets[count++] = (uint16_t)at;
        }
    } while ((at += entry->d_reclen) < size);
    visit->names = (struct names){worker->listing, worker->offsets, count};
    listed->size += size;
    listed->names += count;
    listed->subdirs += visit->subdirs.count;
    return entry;
}

static void list_once(struct worker *worker, struct listing_progress *listed)
{
    struct visit *visit = &worker->visit;
    visit->lists_on = false;
    call_begin(worker, CALL_LIST);
    long size = TEMP_FAILURE_RETRY(kernel_list(visit->descriptor, worker->listing, LISTING_SIZE));
    call_end(worker);
    if (size < 0)
        outbox_add_failure(&worker->outbox, "", call_error(worker, errno));
    if (size <= 0)
        return;
    const struct met_mount *mount = visit->dir->mount;
    const struct dirent *last = sort_entries(worker, (size_t)size, listed);
    /* ext4 marks its last entry with this offset. On other kinds any entry could have it. */
    visit->lists_on = !mount->kind->listing.marks_last_entry || last->d_off != INT64_MAX;
    visit->listed_enough = listed->size >= LISTED_PER_VISIT;
    visit->many_subdirs = listed->subdirs > max_u64(MOST_KEPT_SUBDIRS, listed->names / 4);
}

/* Stats a listed name only for what that does to the client, and returns whether it blocked. */
static bool touch(struct worker *worker, const char *name)
{
    struct stat unused;
    if (!take_permit_in_listing(worker, CALL_STAT))
        return false;
    probe_settle();
    uint64_t waits = probe_waits();
    call_stat(worker, worker->visit.descriptor, name, &unused);
    probe_settle();
    return probe_waits() != waits;
}

/* Whether the client keeps listings that the walk may drop, to have the attributes sent again. */
static bool may_refresh(const struct worker *worker)
{
    const struct met_mount *mount = worker->visit.dir->mount;
    return mount->watches_stats && mount->futile_refreshes < MOST_FUTILE_REFRESHES &&
           worker->walk->op != WALKTOP_OP_LIST && worker->walk->freshness == FRESHNESS_USUAL;
}

static void drop_cached_listing(struct worker *worker)
{
    call_begin(worker, CALL_LIST);
    posix_fadvise(worker->visit.descriptor, 0, 0, POSIX_FADV_DONTNEED);
    call_end(worker);
}

/* Two names are tried, since one may be fresh by chance. */
static bool attributes_have_expired(struct worker *worker)
{
    const struct visit *visit = &worker->visit;
    struct names names = visit->names;
    if (names.count > 1)
        return touch(worker, names_at(names, names.count - 1)->d_name) ||
               touch(worker, names_at(names, names.count / 2)->d_name);
    /* A copy, since a rescue during a call may hand the subdirectory to another worker. */
    char subdir[NAME_MAX + 1];
    snprintf(subdir, sizeof subdir, "%s", ((const struct dir_node *)visit->subdirs.first)->name);
    return touch(worker, subdir);
}

/* An NFS client keeps a listing for far longer than the attributes that came with it. Once they
 * have expired, it lists from its cache and then sends a request for each stat. So if a stat blocks
 * after the first listing call, drop the cached listing and list the first names again, which
 * brings their attributes; the later calls then bring the others.
 *
 * That is done on a second descriptor, and its names are thrown away. So the visit's own listing
 * keeps its place, and no entry is seen twice. */
static void refresh_if_expired(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    struct names names = visit->names;
    bool lists_more = names.count + visit->subdirs.count >= FIRST_NFS_NAMES - 1;
    if ((names.count < FEWEST_REFRESHED_NAMES && !lists_more) || !attributes_have_expired(worker) ||
        !buffer_reserve(&worker->contents, LISTING_SIZE) || !take_permit(worker, MAY_YIELD))
        return;
    drop_cached_listing(worker);
    call_begin(worker, CALL_LIST);
    int again = descriptor_open(visit->descriptor, ".", O_RDONLY | O_DIRECTORY | O_NOATIME);
    if (again >= 0) {
        kernel_list(again, worker->contents.bytes, LISTING_SIZE);
        close(again);
    }
    call_end(worker);
    permit_expect_local_stats(worker);
    /* The server may not send attributes with names at all, or the client may not keep them. Two
     * names that were not tried above must show that, since one stat may block by chance. */
    if (names.count < 4)
        return;
    struct met_mount *mount = visit->dir->mount;
    bool futile =
        touch(worker, names_at(names, 0)->d_name) && touch(worker, names_at(names, 1)->d_name);
    mount->futile_refreshes = futile ? mount->futile_refreshes + 1 : 0;
}

/* The walk does not stat subdirectories, since it opens them later. That makes two clients stop
 * fetching attributes: Lustre's fetches ahead only if the first name listed is the first to be
 * stat'ed, and NFS's counts the stats between listing calls. So stat a few subdirectories for their
 * sake. The client answers those stats from its cache. */
static void encourage_prefetch(struct worker *worker, struct listing_progress *listed)
{
    const struct visit *visit = &worker->visit;
    const struct met_mount *mount = visit->dir->mount;
    const char *leading = listed->leading_subdir;
    unsigned files = visit->names.count;
    listed->leading_subdir = NULL;
    if (worker->walk->op == WALKTOP_OP_LIST)
        return;
    if (mount->kind->listing.follows_opener && leading && files > 1)
        touch(worker, leading);
    if (!mount->watches_stats || files + visit->subdirs.count < FIRST_NFS_NAMES)
        return;
    for (unsigned i = 0; files + i < STATS_THAT_NFS_WANTS; i++)
        touch(worker, entry_at(worker, listed->latest_subdirs[i])->d_name);
}

/* Takes the permit for the next listing call, or else queues the remainder of the listing. */
static void await_listing(struct worker *worker, const struct listing_progress *listed)
{
    uint64_t not_work_ns = worker->outbox.not_work_ns;
    if (!take_permit_in_listing(worker, CALL_LIST)) {
        visit_queue_subdirs(worker, true);
        /* A listing cannot go on from a new descriptor. So if too few are free to keep this one
         * open in the queue, the worker has to finish the listing itself. */
        if (worker->visit.lists_on)
            take_permit(worker, NO_YIELD);
    } else if (worker->outbox.not_work_ns - not_work_ns > LONG_HOLD_NS &&
               listed->size >= LISTED_PER_VISIT && may_refresh(worker)) {
        drop_cached_listing(worker);
    }
}

void listing_read(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    int operator_id = worker->walk->operators.list;
    struct listing_progress listed = {0};
    bool first_call = visit->dir->task.kind == TASK_OPEN;
    for (visit->lists_on = true;; first_call = false, probe_operator_resume(operator_id)) {
        await_listing(worker, &listed);
        if (visit->lists_on)
            list_once(worker, &listed);
        if (first_call && may_refresh(worker))
            refresh_if_expired(worker);
        walktop_operator_end(operator_id);
        encourage_prefetch(worker, &listed);
        if (!spreading_hands_on_listing(worker))
            visit_queue_subdirs(worker, false);
        files_examine(worker, NULL);
        visit_queue_subdirs(worker, spreading_hands_on_listing(worker));
        if (!visit->lists_on)
            return;
    }
}
