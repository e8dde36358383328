/* What opening, listing and stating have in common. */
#include "walk/scanner.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"

/* A long claim settles this often, so that a poll finds little of its time pending. */
#define SETTLE_PERIOD_NS (2 * NS_PER_MS)

bool visit_await_turn(struct scanner *scanner, bool may_yield)
{
    struct walktop_walk *walk = scanner->walk;
    struct pace_waiter *waiter = &scanner->waiter;
    uint64_t deadline_ns = pace_advance(&walk->pace, waiter, true, monotonic_ns());
    if (!waiter->waiting)
        return true;
    bool left = false;
    probe_hold_begin();
    while (waiter->waiting &&
           !(left = may_yield ? scanner_must_yield(scanner) : walk->pool.ending)) {
        bell_wait(waiter->bell, deadline_ns);
        if (waiter->waiting)
            deadline_ns = pace_advance(&walk->pace, waiter, false, monotonic_ns());
    }
    if (left)
        pace_leave(&walk->pace, waiter);
    scanner->outbox.aside_ns += probe_hold_end();
    return !left;
}

void visit_resume(struct scanner *scanner)
{
    struct walktop_walk *walk = scanner->walk;
    int error = errno;
    pthread_mutex_lock(&walk->pool.rescue_lock);
    if (scanner->replaced && scanner->stuck_on)
        scanner->stuck_on->replaced_workers--;
    scanner->stuck = scanner->replaced = false;
    queue_bring_back(&walk->queue);
    pthread_mutex_unlock(&walk->pool.rescue_lock);
    bell_ring(&walk->pool.changed);
    errno = error;
}

void visit_begin(struct scanner *scanner, struct dir_node *dir)
{
    char room[LOCATION_SIZE];
    walktop_set_location(dir_path_tail(dir, room, sizeof room));
    publish(&scanner->directory, (uintptr_t)dir);
    outbox_enter(&scanner->outbox, dir);
    scanner->visit = (struct visit){.dir = dir, .descriptor = dir->descriptor};
}

uint64_t visit_tick(struct scanner *scanner)
{
    struct outbox *outbox = &scanner->outbox;
    uint64_t now_ns = profiler_now_ns(scanner->walk->profiler);
    uint64_t aside_ns = outbox->aside_ns - scanner->booked_aside_ns;
    uint64_t work_ns = minus(now_ns, scanner->clock_ns + aside_ns);
    scanner->clock_ns = now_ns;
    scanner->booked_aside_ns = outbox->aside_ns;
    outbox->cost.work_ns += work_ns;
    outbox->counts.work_ns += work_ns;
    if (now_ns >= scanner->settled_ns + SETTLE_PERIOD_NS) {
        scanner->settled_ns = now_ns;
        probe_settle();
    }
    uint64_t queued_ns = probe_run_queue_ns() - scanner->run_queue_ns;
    scanner->run_queue_ns += queued_ns;
    outbox_send_if_due(outbox, now_ns);
    return minus(work_ns, queued_ns);
}

/* NFS says ESTALE of what another client has removed. It says the same of everything once an export
 * is withdrawn, and that must not pass for a tree that has vanished. */
int visit_judge(struct scanner *scanner, int error)
{
    const struct met_mount *mount = scanner->visit.dir->mount;
    if (error != ESTALE || !mount)
        return error;
    struct stat status;
    take_turn(scanner);
    call_begin(scanner, CALL_STAT);
    int top_error = kernel_stat(scanner->walk->roots.base, mount->path, FRESHNESS_SERVER, &status);
    call_end(scanner);
    return top_error && top_error != ENOENT ? ESTALE : ENOENT;
}

int visit_borrow(struct scanner *scanner, const struct dir_node *dir)
{
    if (dir->descriptor >= 0)
        return dir->descriptor;
    take_turn(scanner);
    call_begin(scanner, CALL_OPEN);
    int descriptor = descriptor_reopen(scanner->walk->roots.base, dir, &scanner->path);
    call_end(scanner);
    return descriptor < 0 ? -visit_judge(scanner, -descriptor) : descriptor;
}

static bool prepare_paths(struct scanner *scanner)
{
    struct visit *visit = &scanner->visit;
    const struct dir_node *dir = visit->dir;
    if (!buffer_reserve(&scanner->path, dir->path_length + PATH_MAX + 2))
        return false;
    dir_path(dir, scanner->path.bytes);
    if (scanner->walk->excludes.need_absolute_path && dir->root->resolved) {
        if (!roots_real_path(dir, &scanner->absolute_path))
            return false;
        visit->absolute_length = strlen(scanner->absolute_path.bytes);
    }
    return visit->paths_ready = true;
}

bool visit_excludes(struct scanner *scanner, const char *name, bool is_directory)
{
    const struct visit *visit = &scanner->visit;
    const struct excludes *excludes = &scanner->walk->excludes;
    struct exclude_subject subject = {.name = name, .is_directory = is_directory};
    if (excludes->need_path) {
        if (!visit->paths_ready && !prepare_paths(scanner)) {
            walk_end(scanner->walk, -ENOMEM);
            return true;
        }
        size_t length = strlen(name);
        path_append(scanner->path.bytes, visit->dir->path_length, name, length);
        subject.path = scanner->path.bytes;
        if (visit->absolute_length) {
            path_append(scanner->absolute_path.bytes, visit->absolute_length, name, length);
            subject.absolute_path = scanner->absolute_path.bytes;
        }
    }
    return excludes_match(excludes, &subject);
}

void visit_find(struct scanner *scanner, const struct dirent *entry)
{
    struct visit *visit = &scanner->visit;
    struct dir_node *child = dir_create(&scanner->outbox.keeper, visit->dir, entry->d_name);
    if (!child) {
        walk_end(scanner->walk, -ENOMEM);
        return;
    }
    child->identity.inode = entry->d_ino;
    chain_append(&visit->found, &child->task);
}

void visit_queue_found(struct scanner *scanner, bool with_listing)
{
    struct walktop_walk *walk = scanner->walk;
    struct visit *visit = &scanner->visit;
    struct dir_node *dir = visit->dir;
    with_listing &= visit->more;
    if (visit->found.count == 0 && !with_listing)
        return;
    unsigned users = visit->found.count + with_listing;
    if (descriptor_share(&walk->descriptors, dir, visit->descriptor, users) && with_listing) {
        dir->parts++;
        dir->task.kind = TASK_LISTING;
        chain_append(&visit->found, &dir->task);
        visit->more = false;
    }
    dir_retain(dir, visit->found.count);
    queue_push(&walk->queue, visit->found);
    visit->found = (struct chain){0};
}
