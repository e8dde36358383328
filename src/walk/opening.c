/* Decides whether a root or a directory is walked, opens it and counts it. */
#include "walk/scanner.h"

#include <fcntl.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"

static bool meet_mount(struct scanner *scanner, int descriptor, uint64_t device)
{
    struct dir_node *dir = scanner->visit.dir;
    struct met_mount *mount = NULL;
    if (roots_real_path(dir, &scanner->absolute_path))
        mount = met_mounts_meet(&scanner->walk->mounts, descriptor, device,
                                scanner->absolute_path.bytes, dir->mount);
    if (mount)
        dir->mount = mount;
    else
        walk_end(scanner->walk, -ENOMEM);
    return mount;
}

/* A bind mount can lead back to an ancestor, and nothing is lost by stopping there. Within one
 * mount, it is the file system that loops or gives out an inode number twice. */
static bool is_bound_to(struct scanner *scanner, int descriptor, const struct dir_node *ancestor)
{
    take_turn(scanner);
    call_begin(scanner, CALL_OPEN);
    int other = descriptor_reopen(scanner->walk->roots.base, ancestor, &scanner->path);
    call_end(scanner);
    if (other < 0)
        return false;
    int other_id = mount_id_of(other);
    close(other);
    return mount_id_of(descriptor) != other_id;
}

/* `descriptor` is -1 for a directory that could not be opened. */
static bool is_to_be_walked(struct scanner *scanner, int descriptor, const struct stat *status)
{
    struct walktop_walk *walk = scanner->walk;
    struct dir_node *dir = scanner->visit.dir;
    bool crossed = !dir->mount || status->st_dev != dir->identity.device;
    const struct dir_node *twin = dir_identify(dir, identity_of(status));
    if (twin && (descriptor < 0 || !is_bound_to(scanner, descriptor, twin)))
        outbox_add_failure(&scanner->outbox, "", ELOOP);
    if (twin || (walk->one_file_system && dir->parent && status->st_dev != dir->root->device))
        return false;
    int result = dir->parent ? roots_meet_directory(&walk->roots, dir, &scanner->absolute_path) : 1;
    if (result < 0)
        walk_end(walk, result);
    return result > 0 &&
           (!crossed || descriptor < 0 || meet_mount(scanner, descriptor, status->st_dev));
}

/* Its own blocks still count. It may also have been replaced by a file or a link. */
static void count_unopened(struct scanner *scanner, int parent, int error)
{
    const char *name = scanner->visit.dir->name;
    struct stat status = {0};
    int stat_error = error;
    if (parent != -1) {
        take_turn(scanner);
        stat_error = visit_stat(scanner, parent, name, &status);
    }
    if (stat_error == ENOENT) {
        error = ENOENT;
    } else if (stat_error) {
        outbox_add_entry(&scanner->outbox, "", DT_DIR, NULL);
    } else if (!S_ISDIR(status.st_mode)) {
        files_count_own(scanner, parent, name, &status);
        return;
    } else if (is_to_be_walked(scanner, -1, &status)) {
        files_count_own(scanner, parent, name, &status);
    } else {
        return;
    }
    outbox_add_failure(&scanner->outbox, "", error);
}

static void note_if_snapshots(struct walktop_walk *walk, const struct dir_node *dir)
{
    static const char *const names[] = {".snapshot", ".snapshots", ".zfs", "~snapshot"};
    if (!dir->parent || (*dir->name != '.' && *dir->name != '~'))
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(dir->name, names[i]) != 0 || atomic_exchange(&walk->met_snapshots, true))
            continue;
        walk->snapshots_path =
            dir_path_tail(dir, walk->snapshots_room, sizeof walk->snapshots_room);
    }
}

/* With -x, a mount point is left alone altogether, even one that only a touch would mount. */
static bool is_beyond_file_system(struct scanner *scanner, int parent)
{
    const struct dir_node *dir = scanner->visit.dir;
    call_begin(scanner, CALL_STAT);
    bool beyond = kernel_leaves_device(parent, dir->name, dir->root->device);
    call_end(scanner);
    if (!beyond)
        take_turn(scanner);
    return beyond;
}

static int open_in(struct scanner *scanner, int parent)
{
    struct walktop_walk *walk = scanner->walk;
    struct dir_node *dir = scanner->visit.dir;
    if (walk->one_file_system && dir->parent && is_beyond_file_system(scanner, parent))
        return -1;
    /* Only its owner may leave a directory's access time alone: guess that it has its parent's. */
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | (dir->owned ? O_NOATIME : 0);
    struct stat status = {0};
    call_begin(scanner, CALL_OPEN);
    int descriptor = descriptor_open(parent, dir->name, flags);
    int error =
        descriptor < 0 ? -descriptor : kernel_stat(descriptor, "", walk->freshness, &status);
    call_end(scanner);
    if (!dir->parent)
        roots_note(&walk->roots, error);
    if (error || !is_to_be_walked(scanner, descriptor, &status)) {
        if (descriptor >= 0)
            close(descriptor);
        if (error)
            count_unopened(scanner, parent, visit_judge(scanner, error));
        return -1;
    }
    dir->owned = walk_owns(walk, &status);
    if (dir->owned && !(flags & O_NOATIME))
        fcntl(descriptor, F_SETFL, O_NOATIME);
    if (atomic_load_explicit(&walk->mounts.latest, memory_order_relaxed) != dir->mount)
        walk->mounts.latest = dir->mount;
    note_if_snapshots(walk, dir);
    files_count_own(scanner, parent, dir->name, &status);
    return descriptor;
}

/* What waits in a directory that cannot be passed through is lost with it, under its one error. */
static int open_to_pass(struct scanner *scanner, int parent)
{
    struct walktop_walk *walk = scanner->walk;
    struct dir_node *dir = scanner->visit.dir;
    struct walk_root *root = walk->roots.items[dir->root->index];
    struct stat status = {0};
    call_begin(scanner, CALL_OPEN);
    bool resolved = root_resolve(&walk->roots, root, true);
    int descriptor = descriptor_open(parent, dir->name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    int error =
        descriptor < 0 ? -descriptor : kernel_stat(descriptor, "", walk->freshness, &status);
    call_end(scanner);
    if (!resolved)
        walk_end(walk, -ENOMEM);
    if (error || !is_to_be_walked(scanner, descriptor, &status)) {
        if (descriptor >= 0)
            close(descriptor);
        if (error)
            outbox_add_failure(&scanner->outbox, "",
                               error == ENOTDIR ? ENOENT : visit_judge(scanner, error));
        return -1;
    }
    if (!dir->parent)
        root->device = status.st_dev;
    dir->owned = walk_owns(walk, &status);
    return descriptor;
}

int opening_open(struct scanner *scanner)
{
    struct dir_node *above = scanner->visit.dir->parent;
    int parent = above ? visit_borrow(scanner, above) : scanner->walk->roots.base;
    if (above && parent < 0) {
        if (scanner->visit.dir->passed_through)
            outbox_add_failure(&scanner->outbox, "", -parent);
        else
            count_unopened(scanner, -1, -parent);
        return -1;
    }
    scanner->visit.opening = true;
    int descriptor = (scanner->visit.dir->passed_through ? open_to_pass : open_in)(scanner, parent);
    scanner->visit.opening = false;
    if (above)
        descriptor_return(&scanner->walk->descriptors, above, parent);
    return descriptor;
}

static bool is_excluded(const struct walktop_walk *walk, const struct walk_root *root,
                        const struct stat *status)
{
    return excludes_match(&walk->excludes,
                          &(struct exclude_subject){.name = root_name(root),
                                                    .path = root->path,
                                                    .absolute_path = root->resolved,
                                                    .is_directory = S_ISDIR(status->st_mode)});
}

/* A walk of one whole file system will see about as many entries as that has inodes in use. */
static void count_inodes(struct walktop_walk *walk, const struct walk_root *root, int descriptor)
{
    struct statfs system;
    if (walk->roots.count == 1 && !walk->sharing.outbox && !walk->excludes.first &&
        root->mount->counts_inodes && fstatfs(descriptor, &system) == 0)
        publish(&walk->inodes_in_use, minus(system.f_files, system.f_ffree));
}

/* Finds the root's mount. Opening a directory mounts what is to be mounted there, so its status is
 * taken again. */
static bool enter_root(struct scanner *scanner, struct walk_root *root, struct stat *status)
{
    struct walktop_walk *walk = scanner->walk;
    struct stat mounted;
    int flags = O_PATH | O_NOFOLLOW | (S_ISDIR(status->st_mode) ? O_DIRECTORY : 0);
    take_turn(scanner);
    call_begin(scanner, CALL_OPEN);
    int descriptor = descriptor_open(walk->roots.base, root->path, flags);
    if (descriptor >= 0 && kernel_stat(descriptor, "", FRESHNESS_CACHED, &mounted) == 0 &&
        mounted.st_dev != status->st_dev)
        kernel_stat(descriptor, "", walk->freshness, status);
    call_end(scanner);
    bool met = meet_mount(scanner, descriptor, status->st_dev);
    if (met) {
        root->mount = scanner->visit.dir->mount;
        count_inodes(walk, root, descriptor);
    }
    if (descriptor >= 0)
        close(descriptor);
    return met;
}

/* Returns 1 if no other root has counted the file, 0 if one has, or -ENOMEM. */
static int meet_file_root(struct scanner *scanner, const struct walk_root *root)
{
    struct roots *roots = &scanner->walk->roots;
    if (!roots_may_overlap(roots))
        return 1;
    char parent[PATH_MAX];
    struct stat directory = {0};
    root_parent(root, parent);
    take_turn(scanner);
    if (visit_stat(scanner, roots->base, parent, &directory))
        return 1;
    return roots_meet_file(roots, identity_of(&directory), root_name(root));
}

/* Returns 1 if the root is a directory to walk, 0 if it is dealt with, or -ENOMEM. */
static int inspect_root(struct scanner *scanner, struct walk_root *root)
{
    struct walktop_walk *walk = scanner->walk;
    struct roots *roots = &walk->roots;
    struct dir_node *dir = scanner->visit.dir;
    struct stat status = {0};
    take_turn(scanner);
    call_begin(scanner, CALL_STAT);
    int error = kernel_stat(roots->base, root->path, walk->freshness, &status);
    bool resolved = error || root_resolve(roots, root, S_ISDIR(status.st_mode));
    call_end(scanner);
    if (!resolved)
        return -ENOMEM;
    bool is_file = !error && !S_ISDIR(status.st_mode);
    if (!is_file && roots_may_overlap(roots))
        roots->possible_files--;
    bool ours = !walk->sharing.leaves_roots;
    if (error && ours)
        outbox_add_failure(&scanner->outbox, "", error);
    bool skipped = error || is_excluded(walk, root, &status);
    if (skipped || is_file || !ours)
        roots_note(roots, error);
    if (skipped)
        return 0;
    if (!enter_root(scanner, root, &status))
        return -ENOMEM;
    if (!ours)
        return 0;
    if (is_file) {
        int first = meet_file_root(scanner, root);
        if (first > 0)
            files_count_own(scanner, roots->base, root->path, &status);
        return first < 0 ? first : 0;
    }
    root->device = status.st_dev;
    dir->identity = identity_of(&status);
    dir->owned = walk_owns(walk, &status);
    return roots_meet_directory(roots, dir, &scanner->absolute_path);
}

void opening_pass_on_roots(struct scanner *scanner)
{
    struct walktop_walk *walk = scanner->walk;
    struct roots *roots = &walk->roots;
    if (!scanner->visit.more_roots)
        return;
    scanner->visit.more_roots = false;
    struct chain next = {0};
    if (roots->inspected < roots->count) {
        chain_append(&next, &walk->inspect_roots);
    } else {
        next = roots->to_walk;
        roots->to_walk = (struct chain){0};
        roots->inspected = 0;
        walk->sharing.roots_inspected = true;
    }
    queue_push(&walk->queue, next);
}

/* All roots are inspected in order before any is walked, so that of two that overlap, each keeps
 * its own spelling. One that hangs is left behind, and is queued by itself if it ever answers. */
void opening_inspect_roots(struct scanner *scanner)
{
    struct walktop_walk *walk = scanner->walk;
    struct roots *roots = &walk->roots;
    struct visit *visit = &scanner->visit;
    if (roots->inspected == 0)
        roots_begin_pass(roots);
    do {
        struct walk_root *root = roots->items[roots->inspected++];
        struct dir_node *dir = dir_create(&scanner->outbox.keeper, NULL, root->path);
        if (!dir) {
            walk_end(walk, -ENOMEM);
            visit->more_roots = true;
            break;
        }
        dir->root = root;
        visit_begin(scanner, dir);
        visit->more_roots = true;
        int result = inspect_root(scanner, root);
        struct chain late = {0};
        if (result > 0)
            chain_append(visit->more_roots ? &roots->to_walk : &late, &dir->task);
        else
            dir_release(&scanner->outbox.keeper, dir);
        queue_push(&walk->queue, late);
        if (result < 0)
            walk_end(walk, result);
    } while (visit->more_roots && roots->inspected < roots->count && !scanner_must_yield(scanner));
    opening_pass_on_roots(scanner);
}
