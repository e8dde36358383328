/* The mount table. These calls read only /proc and touch no mounted path, so a dead mount cannot
 * hang them. Safe from any thread. */
#ifndef STORAGE_MOUNTS_H
#define STORAGE_MOUNTS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "storage/fs_kinds.h"

/* Strings are raw bytes, and are cut if they do not fit. */
struct mount {
    int id;       /* mnt_id in /proc/PID/fdinfo */
    unsigned key; /* a hash of its point, type and source; never 0 */
    dev_t device;
    bool whole; /* it shows its file system from the root, and is no bind mount of a part */
    unsigned twins_before; /* earlier mounts with the same point and type, which it may cover */
    char point[PATH_MAX], fs_type[64], source[256], options[512];
    const struct fs_kind *kind;
};

/* The mnt_id of an open descriptor, or -1 without /proc. */
int mount_id_of(int descriptor);

/* Looks in the table of process `pid`, or ours for 0. Returns 0, or -ENOENT if there is no such
 * mount or no table. */
int mount_describe(pid_t pid, int id, struct mount *mount);
/* Likewise, in a file that is laid out as /proc/self/mountinfo. */
int mount_describe_from(const char *mountinfo_file, int id, struct mount *mount);

/* The mount of ours that a path reaches, by the table alone: the path must be absolute and free of
 * links. Returns as mount_describe does. */
int mount_containing(const char *path, struct mount *mount);

/* A mount of that file system which can be reached by its point. Returns as mount_describe does. */
int mount_of_device(const char *mountinfo_file, dev_t device, struct mount *mount);

/* A table that is kept for many lookups, by one thread. Reading gives NULL if it fails, and the
 * others take that too. */
struct mount_table *mount_table_read(const char *mountinfo_file);
bool mount_table_find_id(const struct mount_table *table, int id, struct mount *mount);
bool mount_table_find_path(const struct mount_table *table, const char *path, struct mount *mount);
void mount_table_free(struct mount_table *table);

/* The kernel gives the id and the device of a mount that has gone to the next one, so neither of
 * them tells two mounts apart. */
bool mount_is_same(const struct mount *a, const struct mount *b);

/* Whether `option`, such as "noatime", is among the mount's. NULL is not. */
bool mount_has_option(const struct mount *mount, const char *option);

#endif
