/* Watches a program that has no probes, and makes snapshots of it. It samples /proc on a thread of
 * its own, needs no privilege, and never signals, stops or traces the program.
 *
 * All calls are for one thread, the poller. Once it has started, none of them waits for the
 * sampling thread, which a dead mount can hold up. */
#ifndef WATCH_WATCHER_H
#define WATCH_WATCHER_H

#include "gate/gate.h"
#include "model/conditions.h"
#include "storage/mounts.h"

/* What it always measures. It counts waits too, unless the threads are too brief for that. */
#define WATCHER_MEASURES (MEASURED_IDLING | MEASURED_PARKS)

struct watcher;

/* Whether process `*pid` can be watched. A thread's id is changed to that of its process. Returns
 * 0, -ESRCH if there is none or it has ended, -EACCES if /proc hides it, -ENOENT without /proc,
 * -EXDEV if that is another pid namespace's, -ENOTSUP if the kernel keeps no schedstat, or another
 * negative errno. */
int watcher_check(pid_t *pid);

/* Time is that of `clock`, whose zero is the start. A child of ours was made since then, and its
 * whole life counts, with its orphans, but for the time for which all of it is stopped. With a
 * `gate`, it also finds the waits that bypass that. Returns 0 or a negative errno. */
int watcher_start(struct watcher **result, pid_t pid, bool is_our_child,
                  struct walktop_profiler *clock, struct gate *gate);
/* The program's time, which is that of the next sample. */
uint64_t watcher_elapsed_ns(const struct watcher *watcher);
/* Counts time that the clock has left out, but in which the program ran. */
void watcher_add_time(struct watcher *watcher, uint64_t ns);
/* Takes NULL too. */
void watcher_destroy(struct watcher *watcher);

/* Asks for one last look. A child of ours should be reaped only after it. */
void watcher_stop(struct watcher *watcher);
/* Becomes readable, and stays so, after the last look: when asked, or when the process has ended.
 */
int watcher_over_descriptor(const struct watcher *watcher);

/* What there is beside the figures. */
struct watcher_news {
    bool process_ended;
    const struct mount *loaded_mount; /* of `mounts`, the one whose waits matter most; or NULL */
    unsigned mount_count;
    const struct mount *mounts[16]; /* those that it has waited on, until watcher_destroy */
    const char *our_path;           /* which leads us to the file system of the root; or NULL */
    pid_t chief; /* a process that does the work, and the CPUs that it may use; or 0 */
    double cpus;

    /* As in /proc/PID/cmdline, until watcher_destroy. NULL for a child of ours, and until it has
     * been read. */
    char *arguments;
    size_t arguments_size;
};

/* Fills in the threads, the frame's times and counts, `watched` but for its command and exit, the
 * caveats, the CPUs, and the root where it waits. If there is nothing new, it returns false and
 * changes nothing. */
bool watcher_sample(struct watcher *watcher, struct snapshot *snapshot,
                    struct conditions *conditions, struct watcher_news *news);

#endif
