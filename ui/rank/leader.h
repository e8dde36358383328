/* What rank 0 does besides: it takes walktop's orders, calls the roll, sends the job's snapshots,
 * and tells when the walk is done. */
#ifndef RANK_LEADER_H
#define RANK_LEADER_H

#include <walktop/walk.h>

#include "cluster/lines.h"
#include "rank/post.h"

struct leader;

/* Returns NULL if memory runs out. */
struct leader *leader_create(struct post *post);
/* Waits for the orders up to ORDER_START, and adds them to `job`. Returns false if they end
 * first, or never come. */
bool leader_await_job(struct leader *leader, struct byte_queue *job);

void leader_take_report(struct leader *leader, const struct message *message);
/* Does what is due, by its own rank's walk. Returns whether it is waiting for reports. */
bool leader_work(struct leader *leader, struct walktop_walk *walk);

#endif
