/* The mounts that a walk has met, and how each wants to be walked: see docs/file-systems.md.
 * The list only grows, and any thread may read it without a lock. */
#ifndef WALK_MET_MOUNTS_H
#define WALK_MET_MOUNTS_H

#include <pthread.h>

#include "base/published.h"
#include "model/conditions.h"
#include "storage/mounts.h"
#include "walk/queue.h"

enum {
    MAX_MET_MOUNTS = MAX_ROOTS + 256 /* any more count as the mount that they lie under */
};

enum spreading {
    SPREADING_UNTRIED,
    SPREADING_HELPS,
    SPREADING_HARMS
};

struct met_mount {
    struct mount listed;   /* in the mount table. Its id is -1 if that could not be read */
    uint64_t confirmed_ns; /* when it was last seen there; under the lock */
    uint64_t device;
    uint64_t portable_device; /* a hash of the mount point, which is the same on other clients */
    const struct fs_kind *kind;
    bool watches_stats;      /* as its kind does, unless a mount option turns that off */
    bool keeps_access_times; /* a read sets them, unless the file's owner asks it not to */
    bool counts_inodes; /* `path` is the top of a whole file system, whose count can be trusted */

    /* What the walk has measured here. */
    _Atomic(enum spreading) spreading;       /* see spreading.c */
    published trial_due_ns, trial_period_ns; /* likewise */
    atomic_bool any_worker_will_do; /* likewise: a retired opener may hand its directory back */
    atomic_uint slow_first_stats;   /* see permits.c */
    atomic_uint futile_refreshes;   /* see listing.c */
    unsigned replaced_workers;      /* see rescue.c */

    struct mount_queue queue;
    char path[]; /* where the walk first entered it; absolute if that is known */
};

struct met_mounts {
    atomic_uint count;
    _Atomic(struct met_mount *) latest; /* where a directory was last opened */
    pthread_mutex_t lock;               /* for adding */
    struct met_mount *items[MAX_MET_MOUNTS];
};

/* Finds or adds the mount of an open `descriptor`, which is at `path`. Returns `outer` if the list
 * is full and that is given, and NULL if memory runs out. */
struct met_mount *met_mounts_meet(struct met_mounts *mounts, int descriptor, uint64_t device,
                                  const char *path, struct met_mount *outer);
void met_mounts_free(struct met_mounts *mounts);

#endif
