/* What walktop itself does with a walk, beyond the public header. All of it is for one thread, the
 * poller, and none of it takes a lock that a worker takes or touches the tree. */
#ifndef WALK_MONITOR_H
#define WALK_MONITOR_H

#include "model/conditions.h"

/* Before the start. The walk then need not open the working directory, which could hang. */
void walk_promise_no_chdir(struct walktop_walk *walk);

/* The mounts met so far, in order. An id is mnt_id, or -1 if /proc could not be read. It comes
 * again if the kernel has given it to another mount. */
unsigned walk_mount_count(const struct walktop_walk *walk);
int walk_mount_id(const struct walktop_walk *walk, unsigned index);
/* A path on the mount where a directory was last opened, or NULL before any. It is the same pointer
 * for the same mount, and lives as long as the walk. */
const char *walk_current_mount(const struct walktop_walk *walk);

/* Whether another pass follows the one under way. */
void walk_set_looping(struct walktop_walk *walk, bool looping);
/* Stops the workers after their present system call, and all clocks at once. */
void walk_set_paused(struct walktop_walk *walk, bool paused);
/* Whether the workers spread over shared mounts, and how many each mount may have. */
void walk_bound_mounts(struct walktop_walk *walk, const struct knob_values *knobs);
/* The setting in force, which has fewer workers than were asked for if threads were refused. */
struct setting walk_setting(const struct walktop_walk *walk);

/* A descriptor that becomes readable, and stays so, when the figures are final. */
int walk_over_descriptor(const struct walktop_walk *walk);
bool walk_is_over(const struct walktop_walk *walk);
/* Whether a root has proved readable, so that the walk will not fail for want of one. */
bool walk_has_footing(const struct walktop_walk *walk);

/* As excludes_each_unmet_path. It tells something only once a pass is complete. */
void walk_each_unmet_exclude(const struct walktop_walk *walk, void (*callback)(const char *glob));

/* walktop_walk_destroy without the wait for a sink, so a sink's context must outlive the walk. */
void walk_abandon(struct walktop_walk *walk);

/* Fills in everything but the ending and the frame's after_stop. */
void walk_sample(struct walktop_walk *walk, struct snapshot *snapshot);
/* Fills in what was walked and how. File system types come a moment after the start. */
void walk_describe(const struct walktop_walk *walk, struct conditions *conditions);

#endif
