/* A directory that is waiting or being walked, or has descendants that are. Each keeps only its own
 * name and a counted link to its parent, so memory follows the work in hand, not the tree. */
#ifndef WALK_DIR_H
#define WALK_DIR_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/published.h"
#include "model/directories.h"
#include "walk/inode_set.h"

enum task_kind {
    TASK_ROOTS,   /* inspect the roots, which begins a pass */
    TASK_OPEN,    /* open a directory and list it */
    TASK_LISTING, /* go on listing a large one */
};

struct task {
    struct task *next;
    enum task_kind kind;
};

/* A cost that several threads add to. */
struct atomic_cost {
    published entries, bytes, work_ns;
};

void atomic_cost_add(struct atomic_cost *sum, struct cost cost);

static inline struct cost atomic_cost_read(const struct atomic_cost *sum)
{
    return (struct cost){peek(&sum->entries), peek(&sum->bytes), peek(&sum->work_ns)};
}

/* Only for a cost that has a single writer just now. */
static inline void atomic_cost_set(struct atomic_cost *sum, struct cost cost)
{
    publish(&sum->entries, cost.entries);
    publish(&sum->bytes, cost.bytes);
    publish(&sum->work_ns, cost.work_ns);
}

struct dir_node {
    struct task task; /* first, so that a task converts to its directory */
    struct dir_node *parent;
    struct dir_node *top;   /* the child of a root that this is or lies under; NULL for a root */
    struct dir_node *outer; /* the nearest ancestor on the far side of a mount point */
    const struct walk_root *root;
    struct met_mount *mount;  /* until it is opened, its parent's */
    struct identity identity; /* until it is opened, the inode is as listed */
    unsigned depth;
    bool owned;  /* by this user, who may then leave access times alone */
    bool repeat; /* met before by another path, so its sizes are not counted again */

    /* Another walk has counted this directory, and it is opened only to reach the subdirectories
     * in `waiting`. Those hold no reference to it yet. See sharing.c. */
    bool in_transit;
    bool unverified; /* in transit, and it has another inode number than the other walk saw */
    struct task *waiting;

    /* It is finished when the last reference ends. See heavy_dirs.h. */
    atomic_uint references;
    struct atomic_cost total; /* of its own finished parts and its finished subdirectories */

    /* See descriptors.h. */
    bool keeping_decided;
    int descriptor;
    atomic_uint descriptor_users;

    /* A large directory is walked in parts: stretches of its listing, and backlogs. `own` sums what
     * they cost, without the subdirectories. */
    atomic_uint parts;
    struct atomic_cost own;

    struct cost subtree; /* of a child of a root; only the merger uses it */

    size_t root_length; /* of the path, up to the first name below the root */
    size_t path_length, name_length;
    char name[];
};

/* What one thread does with the directories that it finishes. */
struct dir_finisher {
    /* Is called with each finished directory whose total exceeds the threshold. */
    void (*offer)(void *context, const struct dir_node *dir, struct cost total);
    void *context;
    const struct atomic_cost *threshold;
    /* Freed nodes, for reuse. A node is often freed by another thread than the one that made
     * it. Both would then wait for malloc's lock, and that wait would be booked as storage. */
    struct dir_node *spares;
    unsigned spare_count, most_spares;
};

void dir_finisher_free(struct dir_finisher *finisher);

static inline struct identity identity_of(const struct stat *status)
{
    return (struct identity){status->st_dev, status->st_ino};
}

/* `parent` is NULL for a root. The caller holds one reference, and must have added one to the
 * parent before it lets another thread see the child. Returns NULL if memory runs out. */
struct dir_node *dir_create(struct dir_finisher *finisher, struct dir_node *parent,
                            const char *name);
/* Copies the parent's mount and owner to a node that was made before the parent was opened. */
void dir_inherit(struct dir_node *dir);
void dir_retain(struct dir_node *dir, unsigned count);
/* Adds to the total of a directory that the caller has a reference to. */
void dir_add_cost(struct dir_node *dir, struct cost cost);
/* `finisher` is NULL where the results no longer matter. */
void dir_release(struct dir_finisher *finisher, struct dir_node *dir);
/* Frees all the nodes that wait in a directory in transit. */
void dir_drop_waiting(struct dir_node *dir);

/* Writes the path as find spells it, in path_length + 1 bytes. */
void dir_path(const struct dir_node *dir, char *path);
/* Likewise, the names between the root and the directory: empty for a root. */
size_t dir_length_below_root(const struct dir_node *dir);
void dir_path_below_root(const struct dir_node *dir, char *path);
/* The whole path in at most `size` bytes and in bounded time: a longer path keeps its end, behind
 * "...". Returns where in `room` it starts. */
const char *dir_path_tail(const struct dir_node *dir, char *room, size_t size);
/* Appends a name to a directory's path of `length` bytes, and returns the new length. */
size_t path_append(char *path, size_t length, const char *name, size_t name_length);

/* Takes the identity found on opening, and returns the ancestor that has the same, if any. */
const struct dir_node *dir_identify(struct dir_node *dir, struct identity identity);

#endif
