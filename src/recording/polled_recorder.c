/* The public recorder: for a program with no event loop of walktop's, a thread does the polling. */
#include <walktop/recorder.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "probe/profiler.h"
#include "recording/recorder.h"
#include "trace/row.h"

#define POLL_GAP_NS (100 * NS_PER_MS)

struct walktop_recorder {
    struct walktop_profiler *profiler;
    struct recorder *recorder;
    pthread_t poller;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool stopping;
    struct run run; /* only what a recorder reads of it: the conditions and `now` */
};

static void sample(struct walktop_recorder *polled)
{
    struct snapshot *now = &polled->run.now;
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
}

static void *poll_profiler(void *argument)
{
    struct walktop_recorder *polled = argument;
    pthread_mutex_lock(&polled->lock);
    do {
        sample(polled);
        recorder_feed(polled->recorder, &polled->run);
        if (!polled->stopping)
            condition_wait_until(&polled->stop, &polled->lock, monotonic_ns() + POLL_GAP_NS);
    } while (!polled->stopping);
    pthread_mutex_unlock(&polled->lock);
    return NULL;
}

static void describe(struct conditions *conditions, const char *title)
{
    conditions_describe_host(conditions);
    conditions->measured =
        MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    row_text_copy(conditions->title, sizeof conditions->title, row_text(title ? title : ""));
    snprintf(conditions->command, sizeof conditions->command, "%s", program_invocation_short_name);
}

static int start(struct walktop_recorder *polled, const char *path, unsigned version)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return -errno;
    int error = recorder_start(&polled->recorder, polled->profiler, fd, path, version);
    if (error)
        return error;
    error = thread_start(&polled->poller, THREAD_SMALL_STACK, poll_profiler, polled);
    if (error)
        recorder_finish(polled->recorder, NULL, -1);
    return error;
}

static void destroy(struct walktop_recorder *polled)
{
    pthread_mutex_destroy(&polled->lock);
    pthread_cond_destroy(&polled->stop);
    free(polled);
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
    pthread_mutex_init(&polled->lock, NULL);
    condition_init(&polled->stop);
    describe(&polled->run.conditions, title);
    int error = start(polled, path, version);
    if (error)
        destroy(polled);
    else
        *result = polled;
    return error;
}

int walktop_recorder_finish(struct walktop_recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->stopping = true;
    pthread_cond_signal(&recorder->stop);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->poller, NULL);
    sample(recorder);
    recorder->run.now.ending = ENDING_FINISHED;
    int error = recorder_finish(recorder->recorder, &recorder->run, -1);
    destroy(recorder);
    return error;
}
