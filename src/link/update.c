#include "link/update.h"

#include <stdlib.h>

#include "analysis/run.h"
#include "evidence/history.h"
#include "recording/encoder.h"

/* Megabytes, of which only the used parts are touched. */
struct updater {
    struct encoder *encoder;
    uint64_t sent_ns; /* the time of the last tick */
    struct link_status sent_status;
    struct run sent_findings;
    struct full_sample sample;
};

struct updater *updater_create(struct byte_queue *queue)
{
    struct updater *updater = calloc(1, sizeof *updater);
    if (updater && encoder_create_for_link(&updater->encoder, queue) == 0)
        return updater;
    free(updater);
    return NULL;
}

void updater_destroy(struct updater *updater)
{
    if (updater)
        encoder_finish(updater->encoder);
    free(updater);
}

static void write_frame(struct updater *updater, const struct run *run, const struct frame *frame)
{
    struct tick tick = tick_of(&run->now);
    tick.frame = *frame;
    encoder_tick(updater->encoder, &tick);
    updater->sent_ns = frame->elapsed_ns;
}

static void write_history(struct updater *updater, const struct run *run, uint64_t before_ns)
{
    const struct history *history = &run->history;
    for (const struct frame *frame = history->frames; frame < history->frames + history->count;
         frame++)
        if (frame->elapsed_ns > updater->sent_ns && frame->elapsed_ns < before_ns)
            write_frame(updater, run, frame);
}

/* A thread's recent figures are the difference of two samples. So a newcomer also gets the threads
 * as they were when the recent window began. */
static void write_window_start(struct updater *updater, const struct run *run)
{
    struct snapshot *past = &updater->sample.snapshot;
    uint64_t start_ns =
        minus(past->frame.elapsed_ns, run_worker_period(run, WINDOW_RECENT, 0).duration_ns);
    if (start_ns == 0)
        return;
    for (unsigned i = 0; i < past->worker_count; i++) {
        struct period recent = run_worker_period(run, WINDOW_RECENT, i);
        past->workers[i].breakdown = breakdown_since(&past->workers[i].breakdown, &recent.sum);
    }
    for (unsigned i = 0; i < past->helper_count; i++) {
        struct period recent = run_helper_period(run, WINDOW_RECENT, i);
        past->helpers[i].breakdown = breakdown_since(&past->helpers[i].breakdown, &recent.sum);
    }
    write_history(updater, run, start_ns);
    encoder_sample(updater->encoder, &updater->sample);
    write_frame(updater, run, history_at(&run->history, start_ns));
    snapshot_copy(past, &run->now);
}

int updater_write(struct updater *updater, const struct run *run, const struct link_status *status,
                  bool afresh)
{
    full_sample_fill(&updater->sample, &run->conditions, &run->steering, &run->now);
    if (afresh) {
        write_frame(updater, run, &run->history.frames[0]);
        write_window_start(updater, run);
    }
    write_history(updater, run, run->now.frame.elapsed_ns);
    encoder_sample(updater->encoder, &updater->sample);
    write_frame(updater, run, &run->now.frame);
    encoder_parts(updater->encoder, &findings_parts, run, &updater->sent_findings);
    encoder_parts(updater->encoder, &status_parts, status, &updater->sent_status);
    return encoder_flush(updater->encoder);
}
