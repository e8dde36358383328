/* The walk's system calls, in a form that every C library allows. */
#ifndef WALK_KERNEL_H
#define WALK_KERNEL_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/common.h"

#define UNTOUCHED (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)

/* getdents64, whose entries are laid out as struct dirent is. */
ssize_t kernel_list(int descriptor, void *buffer, size_t size);

/* Whether the name is "." or "..". */
static inline bool is_dot(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

enum freshness {
    FRESHNESS_USUAL,
    FRESHNESS_CACHED, /* whatever the client holds will do */
    FRESHNESS_SERVER, /* ask the server */
};

/* kernel_stat, where the freshness is not the usual one. */
int kernel_stat_synced(int parent, const char *name, enum freshness freshness, struct stat *status);

/* Stats without following a link or mounting; an empty name is `parent` itself. Only the type,
 * owner, identity, links and sizes are sure to be filled in. Returns 0 or a positive errno.
 *
 * It is inline because every return that follows a system call is mispredicted. */
static inline int kernel_stat(int parent, const char *name, enum freshness freshness,
                              struct stat *status)
{
    if (freshness != FRESHNESS_USUAL)
        return kernel_stat_synced(parent, name, freshness, status);
    return TEMP_FAILURE_RETRY(*name ? fstatat(parent, name, status, UNTOUCHED)
                                    : fstat(parent, status))
               ? errno
               : 0;
}

/* Whether the name is on another device, or is an automount point. */
bool kernel_leaves_device(int parent, const char *name, uint64_t device);
/* Acts as a full memory barrier in every thread of the process. False if the kernel will not. */
bool kernel_barrier(void);

/* Wakes one thread, now or at its next wait. Unlike a semaphore's, its deadlines are on the
 * monotonic clock in every C library. All zeroes is a bell that has not been rung. */
struct bell {
    atomic_uint rung;
};

#define NO_DEADLINE UINT64_MAX

/* Never blocks. */
void bell_ring(struct bell *bell);
/* Returns whether it rang before the deadline. */
bool bell_wait(struct bell *bell, uint64_t deadline_ns);

#endif
