#include "walk/opening.h"

#include <string.h>

#include "walk/calls.h"
#include "walk/files.h"

bool opening_meet_mount(struct worker *worker, int descriptor, uint64_t device)
{
    struct dir_node *dir = worker->visit.dir;
    struct met_mount *mount = NULL;
    if (roots_real_path(dir, &worker->absolute_path))
        mount = met_mounts_meet(&worker->walk->mounts, descriptor, device,
                                worker->absolute_path.bytes, dir->mount);
    if (mount)
        dir->mount = mount;
    else
        walk_end(worker->walk, -ENOMEM);
    return mount;
}

/* Whether a directory with the identity of an ancestor is a bind mount of it, which can be skipped
 * without loss. If both are on one mount, the file system has a loop or has given out an inode
 * number twice, and that is an error. */
static bool is_bound_to(struct worker *worker, int descriptor, const struct dir_node *ancestor)
{
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_OPEN);
    int other = descriptor_reopen(worker->walk->roots.base, ancestor, &worker->path);
    call_end(worker);
    if (other < 0)
        return false;
    int other_id = mount_id_of(other);
    close(other);
    return mount_id_of(descriptor) != other_id;
}

/* `descriptor` is -1 for a directory that could not be opened. */
static bool is_to_be_walked(struct worker *worker, int descriptor, const struct stat *status)
{
    struct walktop_walk *walk = worker->walk;
    struct dir_node *dir = worker->visit.dir;
    bool crossed = !dir->mount || status->st_dev != dir->identity.device;
    const struct dir_node *same = dir_identify(dir, identity_of(status));
    if (same && (descriptor < 0 || !is_bound_to(worker, descriptor, same)))
        outbox_add_failure(&worker->outbox, "", ELOOP);
    if (same || (walk->one_file_system && dir->parent && status->st_dev != dir->root->device))
        return false;
    int result = dir->parent ? roots_meet_directory(&walk->roots, dir, &worker->absolute_path) : 1;
    if (result < 0)
        walk_end(walk, result);
    return result > 0 &&
           (!crossed || descriptor < 0 || opening_meet_mount(worker, descriptor, status->st_dev));
}

/* A directory that cannot be opened still takes up blocks, which du counts. The open may also have
 * failed because a file or a link has taken the name. `parent` is -1 if that is out of reach. */
static void count_unopened(struct worker *worker, int parent, int error)
{
    const char *name = worker->visit.dir->name;
    const struct dir_node *above = worker->visit.dir->parent;
    struct stat status = {0};
    int stat_error = error;
    if (parent != -1) {
        take_permit(worker, NO_YIELD);
        stat_error = call_stat(worker, parent, name, &status);
    }
    if (stat_error == ENOENT) {
        error = above && above->unverified ? LOST_TRACK : ENOENT;
    } else if (stat_error) {
        outbox_add_entry(&worker->outbox, "", DT_DIR, NULL);
    } else {
        bool is_directory = S_ISDIR(status.st_mode);
        if (is_directory && !is_to_be_walked(worker, -1, &status))
            return;
        files_count_own(worker, parent, name, &status);
        if (!is_directory)
            return;
    }
    outbox_add_failure(&worker->outbox, "", error);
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
            dir_path_tail(dir, walk->snapshots_text, sizeof walk->snapshots_text);
    }
}

/* With -x, a mount point is never opened, since that could mount it or hang on a dead server. */
static bool is_beyond_file_system(struct worker *worker, int parent)
{
    const struct dir_node *dir = worker->visit.dir;
    call_begin(worker, CALL_STAT);
    bool beyond = kernel_leaves_device(parent, dir->name, dir->root->device);
    call_end(worker);
    if (!beyond)
        take_permit(worker, NO_YIELD);
    return beyond;
}

/* Returns the descriptor of the directory just opened, or closes it and returns -1. */
static int keep_if_walked(struct worker *worker, int descriptor, const struct stat *status)
{
    worker->visit.dir->owned = walk_owns(worker->walk, status);
    if (is_to_be_walked(worker, descriptor, status))
        return descriptor;
    call_close(worker, descriptor);
    return -1;
}

static int open_and_count(struct worker *worker, int parent)
{
    struct walktop_walk *walk = worker->walk;
    struct dir_node *dir = worker->visit.dir;
    if (walk->one_file_system && dir->parent && is_beyond_file_system(worker, parent))
        return -1;
    /* Only the owner may use O_NOATIME. Guess that the directory has its parent's owner. */
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | (dir->owned ? O_NOATIME : 0);
    struct stat status;
    int descriptor = call_open(worker, parent, dir->name, flags, walk->freshness, &status);
    int error = descriptor < 0 ? call_error(worker, -descriptor) : 0;
    if (!dir->parent)
        roots_note(&walk->roots, error);
    if (error)
        count_unopened(worker, parent, error);
    if (error || keep_if_walked(worker, descriptor, &status) < 0)
        return -1;
    if (dir->owned && !(flags & O_NOATIME))
        fcntl(descriptor, F_SETFL, O_NOATIME);
    if (atomic_load_explicit(&walk->mounts.latest, memory_order_relaxed) != dir->mount)
        walk->mounts.latest = dir->mount;
    note_if_snapshots(walk, dir);
    files_count_own(worker, parent, dir->name, &status);
    return descriptor;
}

/* Opens a directory in transit by its name, or by the inode number that the other walk saw if the
 * name has gone or leads elsewhere. Returns a descriptor or a negative errno. */
static int find_in_transit(struct worker *worker, int parent, struct stat *status)
{
    struct dir_node *dir = worker->visit.dir;
    const struct met_mount *mount = dir->mount ? dir->mount : dir->root->mount;
    enum freshness freshness = worker->walk->freshness;
    int named =
        call_open(worker, parent, dir->name, O_PATH | O_DIRECTORY | O_NOFOLLOW, freshness, status);
    dir->unverified = named >= 0 && status->st_ino != dir->identity.inode;
    /* Many FUSE daemons make up inode numbers, which then differ from client to client. */
    bool elsewhere = dir->unverified && mount && !mount->kind->listing.has_daemon;
    if (!elsewhere && named != -ENOENT && named != -ENOTDIR)
        return named;
    take_permit(worker, NO_YIELD);
    call_begin(worker, CALL_LIST);
    int renamed = descriptor_find_renamed(parent, dir);
    bool found = renamed >= 0 && kernel_stat(renamed, "", freshness, status) == 0;
    if ((found ? named : renamed) >= 0)
        close(found ? named : renamed);
    call_end(worker);
    dir->unverified &= !found;
    return found ? renamed : named;
}

/* If this fails, the directories that wait in it are lost too, and one failure stands for all. */
static int open_in_transit(struct worker *worker, int parent)
{
    struct walktop_walk *walk = worker->walk;
    struct dir_node *dir = worker->visit.dir;
    struct walk_root *root = walk->roots.items[dir->root->index];
    if (!root->resolved) {
        call_begin(worker, CALL_STAT);
        bool resolved = root_resolve(&walk->roots, root, true);
        call_end(worker);
        if (!resolved)
            walk_end(walk, -ENOMEM);
    }
    struct stat status;
    int descriptor = find_in_transit(worker, parent, &status);
    if (descriptor < 0) {
        int error = call_error(worker, -descriptor);
        outbox_add_failure(&worker->outbox, "",
                           error == ENOENT || error == ENOTDIR ? LOST_TRACK : error);
        return -1;
    }
    /* No listing gave its inode, so dir_identify must allow for its being a mount point. */
    dir->identity.inode = 0;
    if (!dir->parent)
        root->device = status.st_dev;
    return keep_if_walked(worker, descriptor, &status);
}

int opening_open(struct worker *worker)
{
    struct dir_node *above = worker->visit.dir->parent;
    int parent = above ? call_reach(worker, above) : worker->walk->roots.base;
    if (above && parent < 0) {
        if (worker->visit.dir->in_transit)
            outbox_add_failure(&worker->outbox, "", -parent);
        else
            count_unopened(worker, -1, -parent);
        return -1;
    }
    worker->visit.opening = true;
    int descriptor =
        (worker->visit.dir->in_transit ? open_in_transit : open_and_count)(worker, parent);
    worker->visit.opening = false;
    if (above)
        call_return(worker, above, parent);
    return descriptor;
}
