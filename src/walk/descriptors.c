#include "walk/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/common.h"
#include "model/snapshot.h"
#include "walk/roots.h"

enum {
    RESERVED = 4, /* for the poller to read /proc, and for a screenshot */
    PER_WORKER = 2,
    MOST_KEPT = 1 << 16,
    SHORTAGE_PATIENCE_MS = 1000,
};

/* Without /proc, estimate from a recent descriptor: the kernel hands out the lowest free one. */
static uint64_t count_open(int recent)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return (uint64_t)recent + 1;
    uint64_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return minus(count, 3); /* the two dots, and the listing's own */
}

unsigned descriptors_plan(struct descriptors *descriptors, int recent)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t unused = minus(limit.rlim_cur, count_open(recent));
    uint64_t for_probes = min_u64(minus(unused, 2 * RESERVED) / 2, MAX_WORKERS + MAX_HELPERS);
    uint64_t ours = minus(unused, for_probes + RESERVED);
    descriptors->busy_limit = (unsigned)clamp_u64(ours * 2 / 3 / PER_WORKER, 1, MAX_WORKERS);
    /* Keep at least one directory open, from the reserve if need be. With none, walking a deep
     * chain of directories would take quadratic time. */
    descriptors->spare = (long)clamp_u64(minus(ours, PER_WORKER * descriptors->busy_limit),
                                         unused > PER_WORKER, MOST_KEPT);
    return (unsigned)for_probes;
}

int descriptor_open(int parent, const char *name, int flags)
{
    for (int waited_ms = 0;;) {
        int descriptor = openat(parent, name, flags | O_CLOEXEC);
        if (descriptor >= 0)
            return descriptor;
        if (errno == EPERM && flags & O_NOATIME)
            flags &= ~O_NOATIME;
        else if ((errno == EMFILE || errno == ENFILE) && waited_ms++ < SHORTAGE_PATIENCE_MS)
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
        else if (errno != EINTR)
            return -errno;
    }
}

int descriptor_open_and_stat(int parent, const char *name, int flags, enum freshness freshness,
                             struct stat *status)
{
    int descriptor = descriptor_open(parent, name, flags);
    int error = descriptor < 0 ? 0 : kernel_stat(descriptor, "", freshness, status);
    if (!error)
        return descriptor;
    close(descriptor);
    return -error;
}

bool descriptor_keep(struct descriptors *descriptors, struct dir_node *dir, int descriptor,
                     unsigned users)
{
    if (!dir->keeping_decided) {
        dir->keeping_decided = true;
        if (atomic_fetch_sub(&descriptors->spare, 1) > 0) {
            dir->descriptor = descriptor;
            users++;
        } else {
            atomic_fetch_add(&descriptors->spare, 1);
        }
    }
    if (dir->descriptor >= 0)
        atomic_fetch_add(&dir->descriptor_users, users);
    return dir->descriptor >= 0;
}

/* Opens a path of any length, in pieces that the kernel accepts. Cuts `path` up. */
static int open_long_path(int base, char *path, size_t length)
{
    int parent = base;
    for (;;) {
        char *cut = length < PATH_MAX ? NULL : memrchr(path, '/', PATH_MAX);
        if (cut)
            *cut = '\0';
        int descriptor = descriptor_open(parent, path, O_PATH | O_DIRECTORY);
        if (parent != base)
            close(parent);
        if (descriptor < 0 || !cut)
            return descriptor;
        parent = descriptor;
        length -= (size_t)(cut + 1 - path);
        path = cut + 1;
    }
}

/* Returns `descriptor` if it is of that directory. Otherwise closes it, and returns -ENOENT. */
static int checked(int descriptor, const struct dir_node *dir)
{
    if (descriptor < 0)
        return descriptor == -ENOTDIR || descriptor == -ELOOP ? -ENOENT : descriptor;
    struct stat status;
    int error = kernel_stat(descriptor, "", FRESHNESS_USUAL, &status);
    if (!error && identity_equal(identity_of(&status), dir->identity))
        return descriptor;
    close(descriptor);
    return error ? -error : -ENOENT;
}

int descriptor_find_renamed(int parent, const struct dir_node *dir)
{
    const char *root = dir->root->resolved;
    if (!dir->parent && !root)
        return -ENOENT;
    char name[PATH_MAX] = ".";
    if (!dir->parent)
        snprintf(name, sizeof name, "%.*s/", (int)(strrchr(root, '/') - root), root);
    int listed = descriptor_open(parent, name, O_RDONLY | O_DIRECTORY | O_NOATIME);
    DIR *listing = listed < 0 ? NULL : fdopendir(listed);
    if (!listing) {
        if (listed >= 0)
            close(listed);
        return -ENOENT;
    }
    const struct dirent *entry;
    while ((entry = readdir(listing)) &&
           (entry->d_ino != dir->identity.inode || is_dot(entry->d_name)))
        continue;
    int found =
        entry ? descriptor_open(listed, entry->d_name, O_PATH | O_DIRECTORY | O_NOFOLLOW) : -ENOENT;
    closedir(listing);
    return found;
}

/* Goes down from the root one name at a time, and looks for each directory that has lost its name
 * among its parent's other entries. */
static int reopen_by_inodes(int base, const struct dir_node *dir, struct buffer *scratch)
{
    if (!buffer_reserve(scratch, (dir->depth + 1) * sizeof(void *)))
        return -ENOMEM;
    const struct dir_node **steps = (void *)scratch->bytes;
    for (const struct dir_node *step = dir; step; step = step->parent)
        steps[step->depth] = step;
    int parent = base;
    for (unsigned depth = 0;; depth++) {
        const struct dir_node *step = steps[depth];
        int next = checked(descriptor_open(parent, step->name, O_PATH | O_DIRECTORY), step);
        if (next == -ENOENT)
            next = checked(descriptor_find_renamed(parent, step), step);
        if (parent != base)
            close(parent);
        if (next < 0 || step == dir)
            return next;
        parent = next;
    }
}

int descriptor_reopen(int base, const struct dir_node *dir, struct buffer *scratch)
{
    if (!buffer_reserve(scratch, dir->path_length + 1))
        return -ENOMEM;
    dir_path(dir, scratch->bytes);
    int descriptor = checked(open_long_path(base, scratch->bytes, dir->path_length), dir);
    return descriptor == -ENOENT ? reopen_by_inodes(base, dir, scratch) : descriptor;
}

void descriptor_forgo(struct descriptors *descriptors, struct dir_node *dir)
{
    if (dir->descriptor >= 0 && atomic_fetch_sub(&dir->descriptor_users, 1) == 1) {
        close(dir->descriptor);
        atomic_fetch_add(&descriptors->spare, 1);
    }
}
