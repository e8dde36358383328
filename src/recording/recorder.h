/* Writes one run to a trace file, on a thread of its own that shows as the helper "recorder".
 * One thread at a time may call these. */
#ifndef RECORDING_RECORDER_H
#define RECORDING_RECORDER_H

#include "model/run.h"

struct recorder;

/* Call it before any thread attaches to `profiler`. It takes over `fd`, and closes it even if it
 * fails. `name` only chooses the compression, by its ending; `version` is 0 or 1. Does no file I/O.
 * Returns 0, -ENOMEM, -EAGAIN, or -EBUSY if the profiler has been recorded before. */
int recorder_start(struct recorder **result, struct walktop_profiler *profiler, int fd,
                   const char *name, unsigned version);

/* Call it after every run_feed. Copies what it needs, and never waits for the disk or a worker.
 * A run that has ended is the last: the thread goes on to close the file. */
void recorder_feed(struct recorder *recorder, const struct run *run);

/* The CAVEAT_TRACE_* bits, to be added to each snapshot. */
unsigned recorder_caveats(const struct recorder *recorder);
/* 0, or the negative errno that stopped the recording. */
int recorder_error(const struct recorder *recorder);

/* Writes `run` unless its end has been fed, syncs and closes the file, and frees the recorder.
 * Waits for at most `timeout_ms` unless that is negative, and then leaves the rest to the thread.
 * `run` may be NULL if the run never began. Returns 0, -ETIMEDOUT, or the error that stopped the
 * recording. */
int recorder_finish(struct recorder *recorder, const struct run *run, int timeout_ms);

#endif
