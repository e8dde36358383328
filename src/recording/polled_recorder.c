/* The public recorder: for a program with no event loop of walktop's, a thread does the polling. */
#include <walktop/recorder.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "poller/poller.h"
#include "probe/profiler.h"
#include "recording/recorder.h"
#include "trace/row.h"

struct walktop_recorder {
    struct walktop_profiler *profiler;
    struct recorder *recorder;
    struct poller *poller;
    char title[MAX_TITLE_BYTES + 1];
};

static bool sample(void *context, struct snapshot *now, struct conditions *conditions)
{
    struct walktop_recorder *polled = context;
    conditions->measured =
        MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    strcpy(conditions->title, polled->title);
    unsigned workers = now->frame.setting.workers;
    now->caveats = recorder_caveats(polled->recorder);
    profiler_sample(polled->profiler, now);
    /* Once all workers have detached, keep their last count, which the figures are about. */
    if (now->frame.setting.workers == 0)
        now->frame.setting.workers = workers ? workers : now->worker_count;
    if (workers > 0 && now->frame.setting.workers != workers) {
        now->frame.setting_since_ns = now->frame.elapsed_ns;
        now->frame.setting_since_entries = now->frame.sum.entries;
    }
    return true;
}

static uint64_t record(void *context, struct run *run, const struct knobs *knobs)
{
    (void)knobs;
    recorder_feed(((struct walktop_recorder *)context)->recorder, run);
    return UINT64_MAX;
}

static int start(struct walktop_recorder *polled, const char *path, unsigned version)
{
    static const struct poller_methods methods = {sample, .publish = record};
    polled->poller = poller_create(&methods, polled, (struct steering_limits){0});
    if (!polled->poller)
        return -ENOMEM;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    int error =
        fd < 0 ? -errno : recorder_start(&polled->recorder, polled->profiler, fd, path, version);
    return error ? error : poller_start(polled->poller);
}

int walktop_recorder_start(struct walktop_recorder **result, struct walktop_profiler *profiler,
                           const char *path, unsigned version, const char *title)
{
    /* Refused here, before the file is emptied. */
    if (version > 1)
        return -EINVAL;
    if (profiler_has_listener(profiler))
        return -EBUSY;
    struct walktop_recorder *polled = calloc(1, sizeof *polled);
    if (!polled)
        return -ENOMEM;
    polled->profiler = profiler;
    row_text_copy(polled->title, sizeof polled->title, row_text(title ? title : ""));
    int error = start(polled, path, version);
    if (error)
        walktop_recorder_finish(polled);
    else
        *result = polled;
    return error;
}

int walktop_recorder_finish(struct walktop_recorder *recorder)
{
    poller_destroy(recorder->poller);
    int error = recorder->recorder ? recorder_finish(recorder->recorder, NULL, -1) : 0;
    free(recorder);
    return error;
}
