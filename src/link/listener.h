/* A run's end of the links to whoever has attached to it. It is for the thread that feeds the run,
 * has no thread of its own, and never waits. Only the same user and root are let in.
 *
 *     listener_poll(listener, monotonic_ns());
 *     for (struct turn turn; listener_take_turn(listener, &turn);)
 *         listener_answer(listener, run, obey(turn));
 *     wait_ns = listener_show(listener, run, setting);
 *
 * Do that after the wait, when the descriptor is readable, and when the run has ended. Anybody can
 * keep the descriptor readable, so leave LISTENER_REST_NS between two looks at it. */
#ifndef LINK_LISTENER_H
#define LINK_LISTENER_H

#include "model/run.h"

#define LISTENER_REST_NS (20 * NS_PER_MS)

struct listener;

/* `turns` has a bit for each kind that the run takes. Any other is refused with `why_locked`, which
 * is copied and may be NULL. A process may have several listeners. Returns 0 or a negative errno.
 */
int listener_open(struct listener **result, unsigned turns, const char *why_locked);
/* Takes NULL too. In a forked child it closes only the child's descriptors. */
void listener_close(struct listener *listener);

/* Readable when somebody wants to attach. */
int listener_descriptor(const struct listener *listener);

/* Lets newcomers in and reads orders, in a bounded time. */
void listener_poll(struct listener *listener, uint64_t now_ns);
/* The next turn that has been ordered, which is valid and of a kind that the run takes. It is
 * TURN_RESUME when whoever paused the run has gone or fallen silent. Answer each before the next.
 */
bool listener_take_turn(struct listener *listener, struct turn *turn);
/* Unless it was refused, notes the turn in `run->now` and returns true. A pause, or
 * its end, must show in the run by now. */
bool listener_answer(struct listener *listener, struct run *run, struct reply reply);
/* Sends the run to those who are due for it, and its end at once. `asked` is the setting that keys
 * count from. Returns how soon to come back, or UINT64_MAX
 * while nobody is attached. */
uint64_t listener_show(struct listener *listener, const struct run *run, struct setting asked);

/* Adds the notes of turns, and their caveat, to a snapshot that is about to be fed. Takes NULL for
 * a listener that could not be opened. */
void listener_mark(const struct listener *listener, struct snapshot *snapshot);
/* The next run that is shown is a new one. */
void listener_restart(struct listener *listener);

#endif
