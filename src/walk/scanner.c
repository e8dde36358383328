/* Does a claim.
 *
 * A listing never runs ahead of its stats: after each listing call, some of its names are stat'ed
 * before the next call is made, by whichever worker. NFS sends attributes with the names only while
 * it sees them used, and without them each name costs a request of its own.
 *
 * Once a buffer's worth has been listed, the rest of the listing goes to the queue, beneath the
 * subdirectories found. So a large directory is walked in parts, by several workers, and little of
 * it ever waits. */
#include "walk/scanner.h"

enum {
    HAND_ON_SIZE = LISTING_SIZE - 8 * 1024,
    MOST_KEPT_SUBDIRS = 1024, /* by a worker that keeps a listing to itself */
    /* Linux's NFS client wants more than 8 stats between calls, and its first call gives 17 names
     * unless the directory has fewer. */
    STATS_THAT_NFS_WANTS = 10,
    FIRST_NFS_NAMES = 16,
};

/* What one visit has listed. */
struct listed_batch {
    size_t size;
    unsigned subdirs;
    const char *leading_subdir;                    /* the directory's first name, if that is one */
    uint16_t latest_subdirs[STATS_THAT_NFS_WANTS]; /* offsets, of the last call */
};

static const struct dirent *entry_at(const struct scanner *scanner, size_t offset)
{
    return (const void *)(scanner->listing + offset);
}

static bool is_dot(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

/* Sorts the entries of one call into subdirectories and names, and returns the last. */
static const struct dirent *sort_entries(struct scanner *scanner, size_t size,
                                         struct listed_batch *listed)
{
    struct visit *visit = &scanner->visit;
    bool has_excludes = scanner->walk->excludes.first;
    const struct dirent *entry;
    unsigned count = 0;
    size_t at = 0;
    do {
        entry = entry_at(scanner, at);
        bool is_directory = entry->d_type == DT_DIR;
        if (is_dot(entry->d_name) ||
            (has_excludes && visit_excludes(scanner, entry->d_name, is_directory)))
            continue;
        if (is_directory) {
            if (listed->size == 0 && count == 0 && visit->found.count == 0)
                listed->leading_subdir = entry->d_name;
            listed->latest_subdirs[visit->found.count % STATS_THAT_NFS_WANTS] = (uint16_t)at;
            visit_find(scanner, entry);
        } else {
            scanner->offsets[count++] = (uint16_t)at;
        }
    } while ((at += entry->d_reclen) < size);
    visit->names = (struct names){scanner->listing, scanner->offsets, count};
    listed->size += size;
    listed->subdirs += visit->found.count;
    return entry;
}

static void list_once(struct scanner *scanner, struct listed_batch *listed)
{
    struct visit *visit = &scanner->visit;
    visit->more = false;
    call_begin(scanner, CALL_LIST);
    long size = TEMP_FAILURE_RETRY(kernel_list(visit->descriptor, scanner->listing, LISTING_SIZE));
    call_end(scanner);
    if (size < 0)
        outbox_add_failure(&scanner->outbox, "", visit_judge(scanner, errno));
    if (size <= 0)
        return;
    const struct met_mount *mount = visit->dir->mount;
    const struct dirent *last = sort_entries(scanner, (size_t)size, listed);
    /* ext4 gives the last entry this offset. Elsewhere it could be any entry's. */
    visit->more = !mount->marks_last_entry || last->d_off != INT64_MAX;
    visit->hand_on = listed->size >= HAND_ON_SIZE &&
                     (!mount->follows_opener || listed->subdirs > MOST_KEPT_SUBDIRS);
}

/* Subdirectories are not stat'ed, but opened later. Two clients take that for a lack of interest:
 * Lustre's fetches ahead only if the first name is the first to be stat'ed, and that of NFS counts
 * the stats between listing calls. Those are answered from the attributes that came with the names.
 */
static void show_interest(struct scanner *scanner, struct listed_batch *listed)
{
    const struct visit *visit = &scanner->visit;
    const struct met_mount *mount = visit->dir->mount;
    const char *leading = listed->leading_subdir;
    unsigned files = visit->names.count;
    struct stat unused;
    listed->leading_subdir = NULL;
    if (scanner->walk->op == WALKTOP_OP_LIST)
        return;
    if (mount->follows_opener && leading && files > 1 && take_turn_or_yield(scanner))
        visit_stat(scanner, visit->descriptor, leading, &unused);
    if (!mount->watches_stats || files + visit->found.count < FIRST_NFS_NAMES)
        return;
    for (unsigned i = 0; files + i < STATS_THAT_NFS_WANTS && take_turn_or_yield(scanner); i++)
        visit_stat(scanner, visit->descriptor, entry_at(scanner, listed->latest_subdirs[i])->d_name,
                   &unused);
}

/* Ends the `list` operator, which the caller has begun. */
static void list(struct scanner *scanner)
{
    struct visit *visit = &scanner->visit;
    int stage = scanner->walk->operators.list;
    struct listed_batch listed = {0};
    for (visit->more = true;; probe_operator_resume(stage)) {
        if (!take_turn_or_yield(scanner)) {
            visit_queue_found(scanner, true);
            /* If descriptors are short it stays here: it cannot be taken up on a new one. */
            if (visit->more)
                take_turn(scanner);
        }
        if (visit->more)
            list_once(scanner, &listed);
        walktop_operator_end(stage);
        show_interest(scanner, &listed);
        if (!visit->hand_on)
            visit_queue_found(scanner, false);
        files_examine(scanner, NULL);
        visit_queue_found(scanner, visit->hand_on);
        if (!visit->more)
            return;
    }
}

/* Returns what the visit cost, with each hard link counted. */
static struct cost end_visit(struct scanner *scanner)
{
    visit_tick(scanner);
    if (scanner_must_yield(scanner))
        outbox_add_progress(&scanner->outbox);
    return outbox_leave(&scanner->outbox);
}

/* Also ends the part's reference to the directory. */
static void finish_part(struct scanner *scanner, struct dir_node *dir, struct cost cost)
{
    /* Only a part can add another, so one that is alone stays alone, and needs no locked step. */
    bool last = dir->parts == 1;
    if (!last) {
        shared_cost_add(&dir->own, cost);
        cost = (struct cost){0};
        last = --dir->parts == 0;
    }
    cost = cost_sum(cost, shared_cost_read(&dir->own));
    if (last && cost.entries > 0 && cost.work_ns > peek(&scanner->walk->merger.slow_dir_ns))
        outbox_add_slow_dir(&scanner->outbox, dir, cost);
    dir_release(&scanner->outbox.keeper, dir);
}

static void pass_through(struct scanner *scanner)
{
    struct visit *visit = &scanner->visit;
    struct dir_node *dir = visit->dir;
    if (visit->descriptor < 0)
        dir_drop_waiting(dir);
    for (struct task *task = dir->waiting; task; task = task->next)
        dir_inherit((struct dir_node *)task);
    visit->found = chain_of(dir->waiting);
    dir->waiting = NULL;
    visit_queue_found(scanner, false);
}

static void scan_directory(struct scanner *scanner, struct dir_node *dir)
{
    struct visit *visit = &scanner->visit;
    visit_begin(scanner, dir);
    walktop_operator_begin(scanner->walk->operators.list);
    if (dir->task.kind == TASK_OPEN)
        visit->descriptor = opening_open(scanner);
    if (visit->descriptor >= 0 && !dir->passed_through)
        list(scanner);
    else
        walktop_operator_end(scanner->walk->operators.list);
    if (dir->passed_through)
        pass_through(scanner);
    descriptor_return(&scanner->walk->descriptors, dir, visit->descriptor);
    finish_part(scanner, dir, end_visit(scanner));
}

static void scan_slice(struct scanner *scanner, struct stock *stock, struct names slice)
{
    struct descriptors *descriptors = &scanner->walk->descriptors;
    struct visit *visit = &scanner->visit;
    struct dir_node *dir = stock->dir;
    visit_begin(scanner, dir);
    visit->descriptor = visit_borrow(scanner, dir);
    if (visit->descriptor >= 0) {
        visit->names = slice;
        files_examine(scanner, stock);
    } else {
        for (unsigned i = 0; i < slice.count; i++)
            outbox_add_failure(&scanner->outbox, names_at(slice, i)->d_name, -visit->descriptor);
    }
    /* A shared descriptor is the stock's to give up, not the slice's. */
    if (dir->descriptor < 0)
        descriptor_return(descriptors, dir, visit->descriptor);
    shared_cost_add(&dir->own, end_visit(scanner));
    if (--stock->references == 0) {
        memory_free(stock);
        descriptor_forgo(descriptors, dir);
        finish_part(scanner, dir, (struct cost){0});
    }
}

static void hand_back_tasks(struct scanner *scanner)
{
    queue_push(&scanner->walk->queue, chain_of(scanner->tasks));
    scanner->tasks = NULL;
}

static void scan_tasks(struct scanner *scanner)
{
    /* The chunk may have been lowered since the claim. */
    const atomic_uint *chunk = &scanner->walk->queue.chunk;
    for (unsigned done = 0; scanner->tasks && done < *chunk; done++) {
        struct task *task = scanner->tasks;
        if (task->kind == TASK_OPEN ? !take_turn_or_yield(scanner) : scanner_must_yield(scanner))
            break;
        scanner->tasks = task->next;
        if (task->kind == TASK_ROOTS)
            opening_inspect_roots(scanner);
        else
            scan_directory(scanner, (struct dir_node *)task);
    }
    hand_back_tasks(scanner);
}

void scanner_scan(struct scanner *scanner, const struct claim *claim)
{
    scanner->run_queue_ns = probe_run_queue_ns();
    scanner->clock_ns = scanner->settled_ns = probe_latest_ns();
    scanner->booked_aside_ns = scanner->outbox.aside_ns;
    scanner->tasks = claim->tasks;
    if (claim->stock)
        scan_slice(scanner, claim->stock, claim->slice);
    else
        scan_tasks(scanner);
}

void scanner_give_up(struct scanner *scanner)
{
    hand_back_tasks(scanner);
    opening_pass_on_roots(scanner);
    visit_queue_found(scanner, true);
    files_share(scanner, FEWEST_SLICE_NAMES);
}

void scanner_discard_queue(struct walktop_walk *walk)
{
    struct queue *queue = &walk->queue;
    for (int lane = 0; lane < LANES; lane++) {
        for (struct task *task = queue->lanes[lane].top, *next; task; task = next) {
            next = task->next;
            if (task->kind == TASK_ROOTS)
                continue;
            struct dir_node *dir = (struct dir_node *)task;
            struct dir_node *used = task->kind == TASK_OPEN ? dir->parent : dir;
            if (used)
                descriptor_forgo(&walk->descriptors, used);
            dir_drop_waiting(dir);
            dir_release(NULL, dir);
        }
    }
    for (struct stock *stock; (stock = queue->first_stock);) {
        queue->first_stock = stock->next;
        descriptor_forgo(&walk->descriptors, stock->dir);
        dir_release(NULL, stock->dir);
        memory_free(stock);
    }
}
