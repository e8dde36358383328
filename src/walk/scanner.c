#include "walk/scanner.h"

#include <errno.h>
#include <string.h>

/* A long claim settles this often, so that a poll finds little of its time pending. */
#define SETTLE_PERIOD_NS (2 * NS_PER_MS)

bool scanner_init(struct scanner *scanner, struct walktop_walk *walk, unsigned id)
{
    /* The listing stays untouched, and so takes no memory until it is needed. */
    memset(scanner, 0, offsetof(struct scanner, offsets));
    scanner->walk = walk;
    scanner->claimant.id = id;
    pthread_cond_init(&scanner->claimant.call, NULL);
    return outbox_init(&scanner->outbox, walk);
}

void scanner_destroy(struct scanner *scanner)
{
    pthread_cond_destroy(&scanner->claimant.call);
    outbox_destroy(&scanner->outbox);
    dir_spares_free(&scanner->spares);
    buffer_free(&scanner->path);
    buffer_free(&scanner->absolute_path);
    buffer_free(&scanner->contents);
}

uint64_t scanner_tick(struct scanner *scanner, struct visit *visit)
{
    struct outbox *outbox = &scanner->outbox;
    uint64_t now_ns = profiler_now_ns(scanner->walk->profiler);
    uint64_t sending_ns = outbox->sending_ns - scanner->booked_sending_ns;
    uint64_t work_ns = minus(now_ns, scanner->clock_ns + sending_ns);
    scanner->clock_ns = now_ns;
    scanner->booked_sending_ns = outbox->sending_ns;
    visit->work_ns += work_ns;
    outbox->tally.work_ns += work_ns;
    if (now_ns >= scanner->settled_ns + SETTLE_PERIOD_NS) {
        scanner->settled_ns = now_ns;
        probe_settle();
    }
    uint64_t queued_ns = probe_run_queue_ns() - scanner->run_queue_ns;
    scanner->run_queue_ns += queued_ns;
    outbox_send_if_due(outbox, now_ns);
    return minus(work_ns, queued_ns);
}

static bool prepare_paths(struct scanner *scanner, struct visit *visit)
{
    const struct dir *dir = visit->dir;
    const struct walk_root *root = dir->root;
    size_t room = dir->path_length + PATH_MAX + 2;
    if (!buffer_reserve(&scanner->path, room))
        return false;
    dir_path(dir, scanner->path.bytes);
    if (scanner->walk->excludes.need_absolute_path && root->resolved) {
        size_t length = strlen(root->resolved);
        if (!buffer_reserve(&scanner->absolute_path, length + room))
            return false;
        const char *below = scanner->path.bytes + root->length;
        below += *below == '/';
        memcpy(scanner->absolute_path.bytes, root->resolved, length);
        visit->absolute_length =
            path_append(scanner->absolute_path.bytes, length, below, strlen(below));
    }
    return visit->paths_ready = true;
}

bool scanner_excludes(struct scanner *scanner, struct visit *visit, const char *name,
                      bool is_directory)
{
    const struct excludes *excludes = &scanner->walk->excludes;
    struct candidate candidate = {.name = name, .is_directory = is_directory};
    if (excludes->need_path) {
        if (!visit->paths_ready && !prepare_paths(scanner, visit)) {
            walk_fail(scanner->walk, -ENOMEM);
            return true;
        }
        size_t length = strlen(name);
        path_append(scanner->path.bytes, visit->dir->path_length, name, length);
        candidate.path = scanner->path.bytes;
        if (visit->absolute_length) {
            path_append(scanner->absolute_path.bytes, visit->absolute_length, name, length);
            candidate.absolute_path = scanner->absolute_path.bytes;
        }
    }
    return excludes_match(excludes, &candidate);
}

void scanner_find(struct scanner *scanner, struct visit *visit, const struct dirent64 *entry,
                  struct chain *found)
{
    struct dir *child = dir_create(&scanner->spares, visit->dir, entry->d_name);
    if (!child) {
        walk_fail(scanner->walk, -ENOMEM);
        return;
    }
    child->identity.inode = entry->d_ino;
    chain_append(found, &child->task);
}

bool scanner_queue_found(struct scanner *scanner, struct visit *visit, struct chain found,
                         bool more)
{
    struct walktop_walk *walk = scanner->walk;
    struct dir *dir = visit->dir;
    if (found.count == 0 && !more)
        return false;
    more &= descriptor_share(&walk->descriptors, dir, visit->descriptor, found.count + more);
    if (more) {
        dir->parts++;
        dir->task.kind = TASK_LISTING;
        chain_append(&found, &dir->task);
    }
    dir_retain(dir, found.count);
    queue_push(&walk->queue, found);
    return more;
}

static struct visit begin_visit(struct scanner *scanner, struct dir *dir)
{
    char room[LOCATION_SIZE];
    walktop_set_location(dir_path_tail(dir, room, sizeof room));
    outbox_enter(&scanner->outbox, dir);
    return (struct visit){.dir = dir, .descriptor = dir->descriptor};
}

/* Returns what the visit cost. */
static struct cost_record end_visit(struct scanner *scanner, struct visit *visit)
{
    scanner_tick(scanner, visit);
    struct cost_record cost = scanner->outbox.cost;
    cost.work_ns = visit->work_ns;
    return cost;
}

static void add_cost(struct dir *dir, struct cost_record cost)
{
    dir->entries += cost.entries;
    dir->work_ns += cost.work_ns;
    uint64_t bytes = dir->bytes;
    while (!atomic_compare_exchange_weak(&dir->bytes, &bytes, saturating_add(bytes, cost.bytes)))
        continue;
}

/* Also ends the part's reference to the directory. */
static void finish_part(struct scanner *scanner, struct dir *dir, struct cost_record cost)
{
    /* Only a part can add another, so one that is alone stays alone, and needs no locked step. */
    bool last = dir->parts == 1;
    if (!last) {
        add_cost(dir, cost);
        cost = (struct cost_record){0};
        last = --dir->parts == 0;
    }
    cost = (struct cost_record){cost.entries + dir->entries, saturating_add(cost.bytes, dir->bytes),
                                cost.work_ns + dir->work_ns};
    if (last && cost.entries > 0 && cost.work_ns > peek(&scanner->walk->merger.slow_dir_ns))
        outbox_add_slow_dir(&scanner->outbox, dir, cost);
    dir_release(&scanner->spares, dir);
}

static void scan_directory(struct scanner *scanner, struct dir *dir)
{
    struct visit visit = begin_visit(scanner, dir);
    walktop_operator_begin(scanner->walk->operators.list);
    if (dir->task.kind == TASK_OPEN)
        visit.descriptor = opening_open(scanner, dir);
    if (visit.descriptor >= 0)
        listing_continue(scanner, &visit);
    else
        walktop_operator_end(scanner->walk->operators.list);
    descriptor_return(&scanner->walk->descriptors, dir, visit.descriptor);
    finish_part(scanner, dir, end_visit(scanner, &visit));
}

static void scan_slice(struct scanner *scanner, struct stock *stock, struct names slice)
{
    struct descriptors *descriptors = &scanner->walk->descriptors;
    struct dir *dir = stock->dir;
    struct visit visit = begin_visit(scanner, dir);
    visit.descriptor = descriptor_borrow(dir, &scanner->path);
    if (visit.descriptor >= 0) {
        examining_examine(scanner, &visit, slice, stock);
    } else {
        for (unsigned i = 0; i < slice.count; i++)
            outbox_add_failure(&scanner->outbox, names_at(slice, i)->d_name, -visit.descriptor);
    }
    /* A shared descriptor is the stock's to give up, not the slice's. */
    if (dir->descriptor < 0)
        descriptor_return(descriptors, dir, visit.descriptor);
    add_cost(dir, end_visit(scanner, &visit));
    if (--stock->references == 0) {
        memory_free(stock);
        descriptor_forgo(descriptors, dir);
        finish_part(scanner, dir, (struct cost_record){0});
    }
}

static void scan_tasks(struct scanner *scanner, struct task *tasks)
{
    /* The chunk may have been lowered since the claim. */
    const atomic_uint *chunk = &scanner->walk->queue.chunk;
    for (unsigned done = 0; tasks && done < *chunk && !scanner_must_yield(scanner); done++) {
        struct task *task = tasks;
        tasks = task->next;
        if (task->kind == TASK_ROOTS)
            opening_begin_pass(scanner);
        else
            scan_directory(scanner, (struct dir *)task);
    }
    struct chain unbegun = {0};
    for (struct task *next; tasks; tasks = next) {
        next = tasks->next;
        chain_append(&unbegun, tasks);
    }
    queue_push(&scanner->walk->queue, unbegun);
}

void scanner_scan(struct scanner *scanner, const struct claim *claim)
{
    scanner->run_queue_ns = probe_run_queue_ns();
    scanner->clock_ns = scanner->settled_ns = probe_latest_ns();
    scanner->booked_sending_ns = scanner->outbox.sending_ns;
    if (claim->stock)
        scan_slice(scanner, claim->stock, claim->slice);
    else
        scan_tasks(scanner, claim->tasks);
}

void scanner_discard_queue(struct walktop_walk *walk)
{
    struct queue *queue = &walk->queue;
    for (struct task *task; (task = queue_pop(queue));) {
        if (task->kind == TASK_ROOTS)
            continue;
        struct dir *dir = (struct dir *)task, *used = task->kind == TASK_OPEN ? dir->parent : dir;
        if (used)
            descriptor_forgo(&walk->descriptors, used);
        dir_release(NULL, dir);
    }
    for (struct stock *stock; (stock = queue->first_stock);) {
        queue->first_stock = stock->next;
        descriptor_forgo(&walk->descriptors, stock->dir);
        dir_release(NULL, stock->dir);
        memory_free(stock);
    }
}
