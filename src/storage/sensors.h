/* The one door to what measures the storage: the kernel's counters, the timed request, and the idle
 * response time. Each runs on a thread of its own, so a dead mount cannot hold up the poller.
 * All calls are for one thread, the poller, and only sensors_finish ever waits. */
#ifndef STORAGE_SENSORS_H
#define STORAGE_SENSORS_H

#include <sys/types.h>

#include "model/snapshot.h"
#include "storage/mounts.h"

struct sensors;

/* Returns NULL if memory runs out. */
struct sensors *sensors_create(void);
/* Takes NULL too. */
void sensors_destroy(struct sensors *sensors);

/* Starts the counters, of the mounts and the cgroup of process `pid`, or ours for 0. Requests that
 * were made before this do not count. If the system refuses a thread, there are no counters. */
void sensors_start_counters(struct sensors *sensors, pid_t pid);
/* The work has reached a mount, which is at `index` in the caller's list of them. That list may
 * only grow. An index that was given before is ignored, and so is a negative id. */
void sensors_add_mount(struct sensors *sensors, unsigned index, int mount_id);
/* The same for a mount as a watched program has it, whose work is done by process `worker`. */
void sensors_add_seen_mount(struct sensors *sensors, unsigned index, const struct mount *mount,
                            pid_t worker);

/* Fills in the snapshot's `storage`, and its frame's `storage`, `response` and `stolen_ns`. Give it
 * the same snapshot each time, with the rest already filled in: the counters stay as they are while
 * a reading is under way.
 *
 * The timed request goes to the mount of `path`, where the work is now. With NULL it stays where it
 * was, and none is sent if there has never been a path. */
void sensors_poll(struct sensors *sensors, const char *path, struct snapshot *snapshot);

/* The work is over. For a load that never let up, this is the one chance to measure the idle
 * response time. Returns how long to wait before sensors_finish: often 0, and at most 0.3 s. */
uint64_t sensors_wind_down(struct sensors *sensors);
/* sensors_poll for a run's last snapshot. It waits for fresh counters: half a second at most. */
void sensors_finish(struct sensors *sensors, const char *path, struct snapshot *snapshot);

#endif
