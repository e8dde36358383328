#include "walk/inspection.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "walk/calls.h"
#include "walk/files.h"
#include "walk/opening.h"
#include "walk/visit.h"

static bool is_excluded(const struct walktop_walk *walk, const struct walk_root *root,
                        const struct stat *status)
{
    return excludes_match(&walk->excludes,
                          &(struct exclude_subject){.name = root_name(root),
                                                    .path = root->path,
                                                    .absolute_path = root->resolved,
                                                    .is_directory = S_ISDIR(status->st_mode)});
}

/* Returns the number in an extended attribute, or 0. It is a request to the server. */
static uint64_t read_count(struct worker *worker, int descriptor, const char *attribute)
{
    char path[32], digits[24] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor); /* fgetxattr refuses O_PATH */
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_STAT);
    ssize_t length = TEMP_FAILURE_RETRY(getxattr(path, attribute, digits, sizeof digits - 1));
    call_end(worker);
    return length > 0 ? strtoull(digits, NULL, 10) : 0;
}

/* A walk will see about as many entries as its tree has inodes in use. Some file systems count
 * those for each directory, and others only for the whole. */
static void count_inodes(struct worker *worker, const struct walk_root *root, int descriptor)
{
    struct walktop_walk *walk = worker->walk;
    if (walk->roots.count != 1 || walk->sharing.outbox || walk->excludes.first)
        return;
    const char *attribute = root->mount->kind->listing.entries_attribute;
    struct statfs system;
    if (attribute)
        publish(&walk->inodes_in_use, read_count(worker, descriptor, attribute));
    else if (root->mount->counts_inodes && fstatfs(descriptor, &system) == 0)
        publish(&walk->inodes_in_use, minus(system.f_files, system.f_ffree));
}

/* Finds the root's mount. Opening an automount point mounts it, and `status` is then taken again.
 * Returns false if memory runs out. */
static bool enter_root(struct worker *worker, struct walk_root *root, struct stat *status)
{
    struct walktop_walk *walk = worker->walk;
    struct stat mounted;
    int flags = O_PATH | O_NOFOLLOW | (S_ISDIR(status->st_mode) ? O_DIRECTORY : 0);
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_OPEN);
    int descriptor = descriptor_open(walk->roots.base, root->path, flags);
    if (descriptor >= 0 && kernel_stat(descriptor, "", FRESHNESS_CACHED, &mounted) == 0 &&
        mounted.st_dev != status->st_dev)
        kernel_stat(descriptor, "", walk->freshness, status);
    call_end(worker);
    bool met = opening_meet_mount(worker, descriptor, status->st_dev);
    if (met) {
        root->mount = worker->visit.dir->mount;
        count_inodes(worker, root, descriptor);
    }
    if (descriptor >= 0)
        close(descriptor);
    return met;
}

/* Returns 1 if no other root has counted the file, 0 if one has, or -ENOMEM. */
static int meet_file_root(struct worker *worker, const struct walk_root *root)
{
    struct roots *roots = &worker->walk->roots;
    if (!roots_may_overlap(roots))
        return 1;
    char parent[PATH_MAX];
    struct stat directory = {0};
    root_parent(root, parent);
    take_permit(worker, NO_YIELD);
    if (call_stat(worker, roots->base, parent, &directory))
        return 1;
    return roots_meet_file(roots, identity_of(&directory), root_name(root));
}

/* Returns 1 if the root is a directory to walk, 0 if it needs nothing more, or -ENOMEM. */
static int inspect_root(struct worker *worker, struct walk_root *root)
{
    struct walktop_walk *walk = worker->walk;
    struct roots *roots = &walk->roots;
    struct dir_node *dir = worker->visit.dir;
    struct stat status = {0};
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_STAT);
    int error = kernel_stat(roots->base, root->path, walk->freshness, &status);
    bool resolved = error || root_resolve(roots, root, S_ISDIR(status.st_mode));
    call_end(worker);
    if (!resolved)
        return -ENOMEM;
    bool is_file = !error && !S_ISDIR(status.st_mode);
    if (!is_file && roots_may_overlap(roots))
        roots->possible_files--;
    bool ours = !walk->sharing.leaves_roots;
    if (error && ours)
        outbox_add_failure(&worker->outbox, "", error);
    bool skipped = error || is_excluded(walk, root, &status);
    if (skipped || is_file || !ours)
        roots_note(roots, error);
    if (skipped)
        return 0;
    if (!enter_root(worker, root, &status))
        return -ENOMEM;
    if (!ours)
        return 0;
    if (is_file) {
        int first = meet_file_root(worker, root);
        if (first > 0)
            files_count_own(worker, roots->base, root->path, &status);
        return first < 0 ? first : 0;
    }
    root->device = status.st_dev;
    dir->identity = identity_of(&status);
    dir->owned = walk_owns(walk, &status);
    return roots_meet_directory(roots, dir, &worker->absolute_path);
}

void inspection_hand_on(struct worker *worker)
{
    struct walktop_walk *walk = worker->walk;
    struct roots *roots = &walk->roots;
    if (!worker->visit.more_roots)
        return;
    worker->visit.more_roots = false;
    struct chain next = {0};
    if (roots->inspected < roots->count) {
        chain_append(&next, &walk->inspect_roots);
        queue_push(&walk->queue, next);
    } else {
        next = roots->to_walk;
        roots->to_walk = (struct chain){0};
        roots->inspected = 0;
        walk->sharing.roots_inspected = true;
        queue_push_oldest(&walk->queue, next);
    }
}

void inspection_run(struct worker *worker)
{
    struct walktop_walk *walk = worker->walk;
    struct roots *roots = &walk->roots;
    struct visit *visit = &worker->visit;
    if (roots->inspected == 0)
        roots_begin_pass(roots);
    do {
        struct walk_root *root = roots->items[roots->inspected++];
        struct dir_node *dir = dir_create(&worker->outbox.finisher, NULL, root->path);
        if (!dir) {
            walk_end(walk, -ENOMEM);
            visit->more_roots = true;
            break;
        }
        dir->root = root;
        visit_begin(worker, dir);
        visit->more_roots = true;
        int result = inspect_root(worker, root);
        struct chain late = {0};
        if (result > 0)
            chain_append(visit->more_roots ? &roots->to_walk : &late, &dir->task);
        else
            dir_release(&worker->outbox.finisher, dir);
        queue_push(&walk->queue, late);
        if (result < 0)
            walk_end(walk, result);
    } while (visit->more_roots && roots->inspected < roots->count && !worker_must_yield(worker));
    inspection_hand_on(worker);
}
