/* Keeps each met mount's figures over a run, from one reading of the kernel's counters to the next.
 * It has no thread and no clock: see sensors.c. */
#ifndef STORAGE_ACCOUNTS_H
#define STORAGE_ACCOUNTS_H

#include <sys/types.h>

#include "model/storage.h"
#include "storage/mounts.h"

struct storage_accounts;

/* For the mounts and the cgroup of process `pid`, or ours for 0. /proc and /sys are looked for
 * under `root`, which is "" but in tests and must outlive it. Returns NULL if memory runs out. */
struct storage_accounts *storage_accounts_create(const char *root, pid_t pid);
void storage_accounts_destroy(struct storage_accounts *accounts);

/* Counts a mount from the last reading on. An id that the mount table lacks is left out, unless
 * `seen` describes the mount, as a watched program has it. So is a mount that is already counted.
 */
void storage_accounts_add(struct storage_accounts *accounts, int mount_id,
                          const struct mount *seen);
/* The process that does the work, which may have moved to a cgroup of its own; or 0. */
void storage_accounts_set_worker(struct storage_accounts *accounts, pid_t pid);

/* Takes a reading. What has happened since the last one is added to the run only if `counts`. */
void storage_accounts_read(struct storage_accounts *accounts, uint64_t now_ns, bool counts);

/* `totals` is over all mounts, with shared counters taken once. Leaves unlisted_count alone. */
void storage_accounts_get(const struct storage_accounts *accounts, struct storage *storage,
                          struct storage_totals *totals);

#endif
