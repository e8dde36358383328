/* Rebuilds a run, as it was at any time, from a trace file of walktop's or Turbopack's.
 * One thread at a time may call these. Only replay_open and replay_read touch the file. */
#ifndef RECORDING_REPLAY_H
#define RECORDING_REPLAY_H

#include "analysis/run.h"
#include "base/problem.h"

#define REPLAY_END UINT64_MAX

struct replay;

/* Reads all that the file, or standard input for "-", holds now. With `follow`, a file that is
 * still empty is no error, and a pipe is not waited for. Returns 0, or a negative errno and says
 * why in `problem`. */
int replay_open(struct replay **result, const char *path, bool follow, struct problem *problem);
void replay_close(struct replay *replay);

/* Reads what has been added to the file. Returns 1 if there were new rows, 0 if not, or a negative
 * errno and says why in `problem`. What was read before an error can still be shown. */
int replay_read(struct replay *replay, struct problem *problem);

/* Shows `title`, which must outlive the replay, in place of the recorded one. NULL keeps that. */
void replay_set_title(struct replay *replay, const char *title);

/* The time of the last sample so far. */
uint64_t replay_length_ns(const struct replay *replay);
/* Whether the recorder has closed the recording. Never true of Turbopack's, which have no end. */
bool replay_ended(const struct replay *replay);

/* The run at the last sample not after `at_ns`, or at the first; from the length on, with all that
 * has been read. To play, call it with rising times. The run is valid until the next replay_seek or
 * replay_close, and replay_read leaves it alone. Returns NULL if memory runs out. */
const struct run *replay_seek(struct replay *replay, uint64_t at_ns);

#endif
