/* Records a profiler to a trace file, which `walktop --replay` shows, also while it grows. */
#ifndef WALKTOP_RECORDER_H
#define WALKTOP_RECORDER_H

#include <walktop/probe.h>

struct walktop_recorder;

/* Creates or empties the file, and samples the profiler ten times a second on background threads.
 * The file is compressed if its name ends in .gz or .zst. `version` is 0 for TRACEv0 or 1 for
 * TRACEv1; `title` is a caption, or NULL. A profiler can be recorded once in its life.
 * Returns 0, -EINVAL, -ENOMEM, -EAGAIN, -EBUSY, or the error of opening the file. */
WALKTOP_API int walktop_recorder_start(struct walktop_recorder **result,
                                       struct walktop_profiler *profiler, const char *path,
                                       unsigned version, const char *title);

/* Takes a last sample, waits until the file is synced and closed, and frees the recorder.
 * Returns 0, or the error that stopped the recording, such as -ENOSPC. */
WALKTOP_API int walktop_recorder_finish(struct walktop_recorder *recorder);

#endif
