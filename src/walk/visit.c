#include "walk/visit.h"

#include <string.h>

/* A worker settles its accounts at least this often, so that a poll finds little time pending. */
#define SETTLE_PERIOD_NS (2 * NS_PER_MS)

void visit_begin(struct worker *worker, struct dir_node *dir)
{
    char room[LOCATION_SIZE];
    walktop_set_location(dir_path_tail(dir, room, sizeof room));
    publish(&worker->directory, (uintptr_t)dir);
    publish(&worker->mount, dir->mount ? dir->mount->listed.key : 0);
    outbox_enter(&worker->outbox, dir);
    worker->visit = (struct visit){.dir = dir, .descriptor = dir->descriptor};
}

uint64_t visit_take_time(struct worker *worker, uint64_t now_ns)
{
    uint64_t not_work_ns = worker->outbox.not_work_ns - worker->booked_not_work_ns;
    uint64_t work_ns = minus(now_ns, worker->clock_ns + not_work_ns);
    worker->clock_ns = now_ns;
    worker->booked_not_work_ns = worker->outbox.not_work_ns;
    return work_ns;
}

void visit_settle_if_due(struct worker *worker, uint64_t now_ns)
{
    if (now_ns >= worker->settled_ns + SETTLE_PERIOD_NS) {
        worker->settled_ns = now_ns;
        probe_settle();
    }
}

uint64_t visit_book_time(struct worker *worker)
{
    struct outbox *outbox = &worker->outbox;
    uint64_t now_ns = profiler_now_ns(worker->walk->profiler);
    uint64_t work_ns = visit_take_time(worker, now_ns);
    outbox->cost.work_ns += work_ns;
    outbox->counts.work_ns += work_ns;
    visit_settle_if_due(worker, now_ns);
    uint64_t queued_ns = probe_run_queue_ns() - worker->run_queue_ns;
    worker->run_queue_ns += queued_ns;
    outbox_send_if_due(outbox, now_ns);
    return minus(work_ns, queued_ns);
}

static bool prepare_paths(struct worker *worker)
{
    struct visit *visit = &worker->visit;
    const struct dir_node *dir = visit->dir;
    if (!buffer_reserve(&worker->path, dir->path_length + PATH_MAX + 2))
        return false;
    dir_path(dir, worker->path.bytes);
    if (worker->walk->excludes.need_absolute_path && dir->root->resolved) {
        if (!roots_real_path(dir, &worker->absolute_path))
            return false;
        visit->absolute_length = strlen(worker->absolute_path.bytes);
    }
    return visit->paths_ready = true;
}

bool visit_excludes(struct worker *worker, const char *name, bool is_directory)
{
    const struct visit *visit = &worker->visit;
    const struct excludes *excludes = &worker->walk->excludes;
    struct exclude_subject subject = {.name = name, .is_directory = is_directory};
    if (excludes->need_path) {
        if (!visit->paths_ready && !prepare_paths(worker)) {
            walk_end(worker->walk, -ENOMEM);
            return true;
        }
        size_t length = strlen(name);
        path_append(worker->path.bytes, visit->dir->path_length, name, length);
        subject.path = worker->path.bytes;
        if (visit->absolute_length) {
            path_append(worker->absolute_path.bytes, visit->absolute_length, name, length);
            subject.absolute_path = worker->absolute_path.bytes;
        }
    }
    return excludes_match(excludes, &subject);
}

void visit_add_subdir(struct worker *worker, const struct dirent *entry)
{
    struct visit *visit = &worker->visit;
    struct dir_node *child = dir_create(&worker->outbox.finisher, visit->dir, entry->d_name);
    if (!child) {
        walk_end(worker->walk, -ENOMEM);
        return;
    }
    child->identity.inode = entry->d_ino;
    chain_append(&visit->subdirs, &child->task);
}

void visit_queue_subdirs(struct worker *worker, bool with_listing)
{
    struct walktop_walk *walk = worker->walk;
    struct visit *visit = &worker->visit;
    struct dir_node *dir = visit->dir;
    with_listing &= visit->lists_on;
    if (visit->subdirs.count == 0 && !with_listing)
        return;
    unsigned users = visit->subdirs.count + with_listing;
    if (descriptor_keep(&walk->descriptors, dir, visit->descriptor, users) && with_listing) {
        dir->parts++;
        dir->task.kind = TASK_LISTING;
        chain_append(&visit->subdirs, &dir->task);
        visit->lists_on = false;
    }
    dir_retain(dir, visit->subdirs.count);
    queue_push(&walk->queue, visit->subdirs);
    visit->subdirs = (struct chain){0};
}

struct backlog *visit_make_backlog(struct worker *worker, unsigned count, unsigned slice_names)
{
    struct visit *visit = &worker->visit;
    struct names last = visit->names;
    visit->names.count -= count;
    names_take(&last, visit->names.count);
    struct backlog *backlog = backlog_create(visit->dir, last, slice_names);
    if (!backlog) {
        walk_end(worker->walk, -ENOMEM);
        return NULL;
    }
    descriptor_keep(&worker->walk->descriptors, visit->dir, visit->descriptor, 1);
    visit->dir->parts++;
    dir_retain(visit->dir, 1);
    return backlog;
}

void visit_queue_names(struct worker *worker, unsigned slice_names)
{
    unsigned count = worker->visit.names.count;
    struct backlog *backlog = count > 0 ? visit_make_backlog(worker, count, slice_names) : NULL;
    if (backlog)
        queue_push_backlog(&worker->walk->queue, backlog);
}
