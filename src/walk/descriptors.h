/* Keeps the walk within the descriptor limit.
 *
 * A directory is kept open while its subdirectories and slices wait, so that each name is opened
 * relative to its parent: the kernel resolves one name, and no symbolic link can lead outside the
 * tree. Kept descriptors come out of a budget. When that is used up, a directory is closed, found
 * again by its path when it is needed, and checked to be the same directory. */
#ifndef WALK_DESCRIPTORS_H
#define WALK_DESCRIPTORS_H

#include "base/buffer.h"
#include "walk/dir.h"
#include "walk/kernel.h"

struct descriptors {
    _Alignas(CACHE_LINE) atomic_long spare; /* how many more directories may be kept open */
    unsigned busy_limit; /* workers that may be at work at once, with two descriptors each */
};

/* Divides up the descriptors that the process has free, and returns how many the probes may have.
 * `recent` is a descriptor that was opened lately. */
unsigned descriptors_plan(struct descriptors *descriptors, int recent);

/* openat that retries after EINTR or a brief shortage of descriptors, and drops O_NOATIME where
 * that is not allowed. Both return a descriptor or a negative errno. */
int descriptor_open(int parent, const char *name, int flags);
int descriptor_open_and_stat(int parent, const char *name, int flags, enum freshness freshness,
                             struct stat *status);

/* Asks to keep the directory open for `users` more users, who each end with descriptor_forgo. The
 * first call decides, and must come before any other thread knows the directory; `descriptor` is
 * the caller's own. Returns whether the directory is kept open. */
bool descriptor_keep(struct descriptors *descriptors, struct dir_node *dir, int descriptor,
                     unsigned users);
/* Looks in `parent` for the entry with the directory's inode number; for a root, in the directory
 * that held it. Returns a descriptor for openat and fstatat, or a negative errno. */
int descriptor_find_renamed(int parent, const struct dir_node *dir);
/* Finds a directory again by its path from `base`, even if it or an ancestor has been renamed.
 * Returns as above: -ENOENT means that one of them has been removed, or moved to another parent. */
int descriptor_reopen(int base, const struct dir_node *dir, struct buffer *scratch);
/* Ends one user's use of a directory, if it is kept open. The last user closes it. */
void descriptor_forgo(struct descriptors *descriptors, struct dir_node *dir);

#endif
