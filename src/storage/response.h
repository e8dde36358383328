/* Measures the response time of shared storage, by repeating one cheap request on a thread of its
 * own. It knows nothing of a walk: it takes a path, and signs that something is busy there.
 *
 * It is used through sensors.h. All calls are for one thread, the poller. None blocks, or waits for
 * the measuring thread. */
#ifndef STORAGE_RESPONSE_H
#define STORAGE_RESPONSE_H

#include "model/snapshot.h"

struct response_timer;

/* No thread is started until something blocks. Returns NULL if memory runs out. */
struct response_timer *response_timer_create(void);
/* A request that is stuck is left behind. Takes NULL too. */
void response_timer_destroy(struct response_timer *timer);

/* Fills in frame->response. The signs of activity are the frame's elapsed_ns, its sum's waits and
 * time blocked on storage, and its limits; requests cease within moments of the last call that
 * shows any. `path` is somewhere on the mount where the work is now, or NULL if that is unknown.
 * The timer follows it to another mount once it has stayed there for a while. */
void response_timer_poll(struct response_timer *timer, const char *path, struct frame *frame);

/* As sensors_wind_down. */
uint64_t response_timer_finish(struct response_timer *timer);

#endif
