/* A listing never runs ahead of its stats: after each listing call, some of its names are stat'ed
 * before the next call is made, by whichever worker. NFS sends attributes with the names only while
 * it sees them used, and without them each name costs a request of its own.
 *
 * Once a visit has listed a buffer's worth, it queues the remainder of the listing beneath the
 * subdirectories that it found. So several workers list a large directory one after another, and
 * only a small part of it is ever in memory. */
#include "walk/listing.h"

#include "walk/calls.h"
#include "walk/files.h"
#include "walk/visit.h"

enum {
    LISTED_PER_VISIT = LISTING_SIZE - 8 * 1024, /* bytes */
    MOST_KEPT_SUBDIRS = 1024, /* then even a listing that should stay is handed on */
    /* Linux's NFS client goes on fetching attributes only if it sees more than 8 stats between
     * two listing calls. Its first call gives 17 names, unless the directory has fewer. */
    STATS_THAT_NFS_WANTS = 10,
    FIRST_NFS_NAMES = 16,
};

/* What one visit has listed. */
struct listed {
    size_t size;
    unsigned subdirs;
    const char *leading_subdir;                    /* the directory's first name, if that is one */
    uint16_t latest_subdirs[STATS_THAT_NFS_WANTS]; /* offsets in the worker's listing */
};

static const struct dirent *entry_at(const struct worker *worker, size_t offset)
{
    return (const void *)(worker->listing + offset);
}

static bool is_dot(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

/* Sorts the entries of one call into subdirectories and names, and returns the last. */
static const struct dirent *sort_entries(struct worker *worker, size_t size, struct listed *listed)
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
    listed->subdirs += visit->subdirs.count;
    return entry;
}

static void list_once(struct worker *worker, struct listed *listed)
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
    visit->hands_on_listing =
        listed->size >= LISTED_PER_VISIT &&
        (!mount->kind->listing.follows_opener || listed->subdirs > MOST_KEPT_SUBDIRS);
}

/* The walk does not stat subdirectories, since it opens them later. That makes two clients stop
 * fetching attributes: Lustre's fetches ahead only if the first name listed is the first to be
 * stat'ed, and NFS's counts the stats between listing calls. So stat a few subdirectories for their
 * sake. The client answers those stats from its cache. */
static void encourage_prefetch(struct worker *worker, struct listed *listed)
{
    const struct visit *visit = &worker->visit;
    const struct met_mount *mount = visit->dir->mount;
    const char *leading = listed->leading_subdir;
    unsigned files = visit->names.count;
    struct stat unused;
    listed->leading_subdir = NULL;
    if (worker->walk->op == WALKTOP_OP_LIST)
        return;
    if (mount->kind->listing.follows_opener && leading && files > 1 &&
        take_permit(worker, MAY_YIELD))
        call_stat(worker, visit->descriptor, leading, &unused);
    if (!mount->watches_stats || files + visit->subdirs.count < FIRST_NFS_NAMES)
        return;
    for (unsigned i = 0; files + i < STATS_THAT_NFS_WANTS && take_permit(worker, MAY_YIELD); i++)
        call_stat(worker, visit->descriptor, entry_at(worker, listed->latest_subdirs[i])->d_name,
                  &unused);
}

void listing_read(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    int operator_id = worker->walk->operators.list;
    struct listed listed = {0};
    for (visit->lists_on = true;; probe_operator_resume(operator_id)) {
        if (!take_permit(worker, MAY_YIELD)) {
            visit_queue_subdirs(worker, true);
            /* A listing cannot go on from a new descriptor. So if too few are free to keep this
             * one open in the queue, the worker has to finish the listing itself. */
            if (visit->lists_on)
                take_permit(worker, NO_YIELD);
        }
        if (visit->lists_on)
            list_once(worker, &listed);
        walktop_operator_end(operator_id);
        encourage_prefetch(worker, &listed);
        if (!visit->hands_on_listing)
            visit_queue_subdirs(worker, false);
        files_examine(worker, NULL);
        visit_queue_subdirs(worker, visit->hands_on_listing);
        if (!visit->lists_on)
            return;
    }
}
