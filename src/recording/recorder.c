/* The poller fills one batch while the thread writes the other. They swap under a lock, and nobody
 * does I/O with that lock. So a dead disk costs detail, but makes nobody wait. */
#include "recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "recording/encoder.h"

#define FLUSH_GAP_NS (200 * NS_PER_MS)
#define SAMPLE_GAP_NS (950 * NS_PER_MS)    /* every tenth poll, even if that comes a little early */
#define DIRECTORIES_GAP_NS (30 * NS_PER_S) /* rare, since the table is large and keeps changing */

enum {
    BATCH_TICKS = 16384 /* 27 minutes at the default interval; after that the last is replaced */
};

struct batch {
    unsigned tick_count;
    bool has_sample;
    unsigned sample_tick;
    struct tick ticks[BATCH_TICKS];
    struct full_sample sample;
};

struct recorder {
    struct walktop_profiler *profiler;
    struct event_queue *events;
    struct encoder *encoder;
    int fd;
    char name_end[16]; /* which chooses the compression */
    unsigned version;
    pthread_t thread;
    atomic_int error;

    /* For the poller alone. */
    bool fed;
    struct tick last_tick;
    enum pilot last_pilot;
    uint64_t next_sample_ns, next_directories_ns;
    struct directories directories; /* as last recorded */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *filling;
    bool finishing, done;
    bool abandoned; /* the thread is left to free the recorder */
    struct batch batches[2];
};

static void destroy(struct recorder *recorder)
{
    walktop_profiler_destroy(recorder->profiler);
    pthread_mutex_destroy(&recorder->lock);
    pthread_cond_destroy(&recorder->changed);
    free(recorder);
}

/* The caller has the lock. Waits until the flag is set or the deadline passes. Returns the flag. */
static bool wait_for(struct recorder *recorder, const bool *flag, uint64_t deadline_ns)
{
    while (!*flag && condition_wait_until(&recorder->changed, &recorder->lock, deadline_ns))
        continue;
    return *flag;
}

/* ---- The thread ---- */

static struct batch *next_batch(struct recorder *recorder, bool *last)
{
    WALKTOP_SCOPED_GUARD(WALKTOP_REASON_OPERATOR_PENDING);
    walktop_set_activity(WALKTOP_ACTIVITY_STARVED);
    walktop_park();
    pthread_mutex_lock(&recorder->lock);
    *last = wait_for(recorder, &recorder->finishing, monotonic_ns() + FLUSH_GAP_NS);
    struct batch *full = recorder->filling;
    recorder->filling = &recorder->batches[full == &recorder->batches[0]];
    recorder->filling->tick_count = 0;
    recorder->filling->has_sample = false;
    pthread_mutex_unlock(&recorder->lock);
    walktop_unpark();
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    return full;
}

static void write_batch(struct recorder *recorder, const struct batch *batch)
{
    /* Only the events that wait now: on a slow disk, new ones could delay the samples for ever. */
    struct queued_event event;
    for (size_t left = event_queue_waiting(recorder->events);
         left && event_queue_take(recorder->events, &event); left--)
        encoder_event(recorder->encoder, &event);
    for (unsigned i = 0; i < batch->tick_count; i++) {
        if (batch->has_sample && i == batch->sample_tick)
            encoder_sample(recorder->encoder, &batch->sample);
        encoder_tick(recorder->encoder, &batch->ticks[i]);
    }
    if (batch->has_sample)
        encoder_drops(recorder->encoder, event_queue_dropped(recorder->events));
}

/* Pipes and devices cannot be synced, which is no error. */
static int sync_result(int status)
{
    return status == 0 || errno == EINVAL || errno == ESPIPE || errno == EROFS || errno == ENOSYS
               ? 0
               : -errno;
}

/* write() only fills the page cache, so the wait for the data is booked as writing here. */
static int sync_file(int fd)
{
    unsigned flags =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    walktop_blocking_begin(WALKTOP_REASON_STORAGE_WRITE);
    int error = sync_result(sync_file_range(fd, 0, 0, flags));
    walktop_blocking_end();
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_SYNC);
    return error ? error : sync_result(fdatasync(fd));
}

/* The first sync shows early whether the storage takes the file. The next is at the end, since on a
 * busy disk a sync takes seconds, and a kill would lose the rows of that time. */
static int write_file(struct recorder *recorder)
{
    int error =
        encoder_create(&recorder->encoder, recorder->fd, recorder->name_end, recorder->version);
    if (error)
        return error;
    error = encoder_flush(recorder->encoder);
    if (!error)
        error = sync_file(recorder->fd);
    for (bool last = false; !error && !last;) {
        write_batch(recorder, next_batch(recorder, &last));
        error = encoder_flush(recorder->encoder);
    }
    int last_error = encoder_finish(recorder->encoder);
    return error ? error : last_error ? last_error : sync_file(recorder->fd);
}

static void *record(void *argument)
{
    struct recorder *recorder = argument;
    /* If it cannot attach, the recording lacks only this thread's own figures. */
    walktop_attach_helper(recorder->profiler, "recorder");
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    int error = write_file(recorder);
    event_queue_stop(recorder->events);
    if (close(recorder->fd) != 0 && !error)
        error = -errno;
    recorder->error = error;
    walktop_detach();

    pthread_mutex_lock(&recorder->lock);
    recorder->done = true;
    bool abandoned = recorder->abandoned;
    pthread_cond_broadcast(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    if (abandoned)
        destroy(recorder);
    return NULL;
}

/* ---- The poller's side ---- */

int recorder_start(struct recorder **result, struct walktop_profiler *profiler, int fd,
                   const char *name, unsigned version)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) {
        close(fd);
        return -ENOMEM;
    }
    profiler_retain(profiler);
    recorder->profiler = profiler;
    recorder->fd = fd;
    text_keep_tail(recorder->name_end, sizeof recorder->name_end, name);
    recorder->version = version;
    recorder->filling = &recorder->batches[0];
    pthread_mutex_init(&recorder->lock, NULL);
    condition_init(&recorder->changed);

    int error = event_queue_listen(&recorder->events, profiler);
    if (!error)
        error = thread_start(&recorder->thread, THREAD_SMALL_STACK, record, recorder);
    if (!error) {
        *result = recorder;
        return 0;
    }
    if (recorder->events)
        event_queue_stop(recorder->events);
    close(fd);
    destroy(recorder);
    return error;
}

static void fill_sample(struct recorder *recorder, struct full_sample *sample,
                        const struct run *run)
{
    full_sample_fill(sample, &run->conditions, &run->steering, &run->now);
    uint64_t now_ns = run->now.frame.elapsed_ns;
    if (now_ns < recorder->next_directories_ns && !run->now.paused &&
        run->now.ending == ENDING_NONE) {
        directories_copy(&sample->snapshot.directories, &recorder->directories);
        return;
    }
    directories_copy(&recorder->directories, &run->now.directories);
    recorder->next_directories_ns = now_ns + min_u64(now_ns / 4, DIRECTORIES_GAP_NS);
}

static void offer(struct recorder *recorder, const struct run *run, bool with_sample)
{
    pthread_mutex_lock(&recorder->lock);
    struct batch *batch = recorder->filling;
    if (batch->tick_count < BATCH_TICKS)
        batch->tick_count++;
    batch->ticks[batch->tick_count - 1] = tick_of(&run->now);
    if (with_sample) {
        fill_sample(recorder, &batch->sample, run);
        batch->has_sample = true;
        batch->sample_tick = batch->tick_count - 1;
    }
    if (run->now.ending != ENDING_NONE) {
        recorder->finishing = true;
        pthread_cond_broadcast(&recorder->changed);
    }
    pthread_mutex_unlock(&recorder->lock);
}

static bool is_open(const struct recorder *recorder)
{
    return !recorder->error && recorder->last_tick.ending == ENDING_NONE;
}

void recorder_feed(struct recorder *recorder, const struct run *run)
{
    struct tick tick = tick_of(&run->now), *last = &recorder->last_tick;
    if (!is_open(recorder) || (recorder->fed && fields_equal(&tick_table, &tick, last)))
        return;
    uint64_t now_ns = tick.frame.elapsed_ns;
    bool with_sample = now_ns >= recorder->next_sample_ns || tick.paused != last->paused ||
                       tick.ending != ENDING_NONE || run->steering.pilot != recorder->last_pilot;
    /* Early full samples come sooner, so that a short run has some. */
    if (with_sample)
        recorder->next_sample_ns = now_ns + min_u64(now_ns, SAMPLE_GAP_NS);
    recorder->fed = true;
    recorder->last_pilot = run->steering.pilot;
    *last = tick;
    offer(recorder, run, with_sample);
}

unsigned recorder_caveats(const struct recorder *recorder)
{
    if (recorder->error)
        return CAVEAT_TRACE_FAILED;
    struct drops drops = event_queue_dropped(recorder->events);
    return drops.steps || drops.waits || drops.errors ? CAVEAT_TRACE_DROPPED : 0;
}

int recorder_error(const struct recorder *recorder)
{
    return recorder->error;
}

int recorder_finish(struct recorder *recorder, const struct run *run, int timeout_ms)
{
    if (run && is_open(recorder))
        offer(recorder, run, true);
    pthread_t thread = recorder->thread;
    pthread_mutex_lock(&recorder->lock);
    recorder->finishing = true;
    pthread_cond_broadcast(&recorder->changed);
    bool abandoned =
        timeout_ms >= 0 &&
        !wait_for(recorder, &recorder->done, monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS);
    recorder->abandoned = abandoned;
    pthread_mutex_unlock(&recorder->lock);
    if (abandoned) {
        pthread_detach(thread);
        return -ETIMEDOUT;
    }
    pthread_join(thread, NULL);
    int error = recorder->error;
    destroy(recorder);
    return error;
}
