/* The paths that the user named, and what keeps overlapping ones from counting twice. */
#ifndef WALK_ROOTS_H
#define WALK_ROOTS_H

#include <limits.h>

#include "base/buffer.h"
#include "model/conditions.h"
#include "walk/queue.h"

struct walk_root {
    char *path;
    unsigned index;
    /* Written by the worker that inspects it. */
    _Atomic uint64_t device;
    _Atomic(char *) resolved; /* absolute and without links; NULL if that is unknown */
    _Atomic(const struct met_mount *) mount;
};

struct roots {
    unsigned count;
    struct walk_root *items[MAX_ROOTS];
    /* Where relative roots start: AT_FDCWD, or the working directory as it was at the start. */
    int base;
    char *base_path;
    atomic_bool any_readable;
    atomic_int first_error;

    /* For the worker that inspects them. */
    unsigned inspected;
    struct chain to_walk;

    /* Used only with several roots that are not known to be disjoint. */
    bool disjoint;
    atomic_uint possible_files; /* roots that are files, or are not inspected yet */
    struct inode_set names;     /* the last name of every root; fixed at the start */
    bool serial;
    pthread_mutex_t lock;
    struct inode_set files, directories; /* that this pass has met */
};

static inline bool roots_may_overlap(const struct roots *roots)
{
    return roots->count > 1 && !roots->disjoint;
}

void roots_init(struct roots *roots, bool serial);
void roots_destroy(struct roots *roots);
/* Returns 0, -ENOMEM, or -EINVAL for an empty path or one root too many. */
int roots_add(struct roots *roots, const char *path);
/* Keeps relative roots where they are now, whatever chdir is called later. Returns 0 or -errno. */
int roots_anchor(struct roots *roots);
void roots_begin_pass(struct roots *roots);

/* The last name of a root's path, and the directory that holds it. */
const char *root_name(const struct walk_root *root);
void root_parent(const struct walk_root *root, char parent[PATH_MAX]);
/* Finds the root's real path. May block on a dead mount. Returns false if memory runs out. */
bool root_resolve(const struct roots *roots, struct walk_root *root, bool is_directory);
/* Writes the directory's path from the real path of its root, if that is known, with room for one
 * more name. Returns false if memory runs out. */
bool roots_real_path(const struct dir_node *dir, struct buffer *path);

/* Records whether a root could be read: `error` is 0 or a positive errno. */
void roots_note(struct roots *roots, int error);
/* Returns 1 if the directory is to be walked, 0 if another root covers it, or -ENOMEM. One that the
 * pass has met by another path, through a bind mount, is walked again but marked as a repeat: so
 * the list is find's, and the size du's. */
int roots_meet_directory(struct roots *roots, struct dir_node *dir, struct buffer *scratch);
/* Returns 0 for a file that is a root and has been counted, 1 for any other, or -ENOMEM. */
int roots_meet_file(struct roots *roots, struct identity directory, const char *name);

#endif
