/* A gate for a pool of threads. Each thread enters before a unit of work and leaves after it, and
 * the gate lets in as many at once as make the work fastest. A thread of the library steers it.
 *
 * All functions are safe from any thread. A forked child gets an empty gate of its own, with the
 * same settings, which does not listen. */
#ifndef WALKTOP_GATE_H
#define WALKTOP_GATE_H

#include <stdint.h>

#include <walktop/api.h>

struct walktop_gate;

/* Starts under auto, with at most `most` threads inside at once, which is 1 to 1,024. `name` is a
 * caption, or NULL. Returns NULL and sets errno to EINVAL, ENOMEM or EAGAIN. */
WALKTOP_API struct walktop_gate *walktop_gate_create(const char *name, unsigned most);
/* No other call on the gate may be under way or follow. Takes NULL too. */
WALKTOP_API void walktop_gate_destroy(struct walktop_gate *gate);

/* Waits until there is room. Each call takes a place, and needs one walktop_gate_leave however long
 * the work takes. Neither changes errno or is a cancellation point. */
WALKTOP_API void walktop_gate_enter(struct walktop_gate *gate);
/* `done` is how much the unit achieved, and is reported as entries. Give 0 only if it failed or was
 * refused, since auto seeks the most units that succeed. The call may come from another thread than
 * the one that entered, and does nothing if nobody is inside. */
WALKTOP_API void walktop_gate_leave(struct walktop_gate *gate, uint64_t done);

/* How many may be inside just now, for a pool that resizes itself. */
WALKTOP_API unsigned walktop_gate_workers(const struct walktop_gate *gate);

/* ---- Each of these acts at once, and returns 0 or -EINVAL. ---- */

/* 1 to `most`, or 0 for auto. Threads that are inside already finish their work. */
WALKTOP_API int walktop_gate_set_workers(struct walktop_gate *gate, unsigned count);
/* Spaces the units evenly. 0 is no cap, the default; the lowest cap is 0.001. */
WALKTOP_API int walktop_gate_set_max_rate(struct walktop_gate *gate, double per_s);
/* Lets fewer in while units wait more than `times` as long as they do under little load: 1.01 to
 * 1,000, or 0 for no limit, the default. */
WALKTOP_API int walktop_gate_set_max_slowdown(struct walktop_gate *gate, double times);

/* Lets the same user, and root, see and turn the gate with `walktop --attach PID`. Returns 0,
 * -EADDRINUSE if another gate of this process listens, or the error of making the socket. */
WALKTOP_API int walktop_gate_listen(struct walktop_gate *gate);

#endif
