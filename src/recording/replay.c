/* Reading fills an index. Seeking feeds a run from it: onwards, or from a save point or the start,
 * since a run cannot go back. No tick is skipped, so the result does not depend on earlier seeks.
 */
#include "recording/replay.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "evidence/history.h"
#include "recording/foreign.h"
#include "recording/save_points.h"

/* The bytes packed into keyframes are limited to this plus PACKING_PER_BYTE for each byte read. */
#define FREE_PACKING_BYTES (UINT64_C(256) << 20)

enum {
    PACKING_PER_BYTE = 16,
    MAX_TICKS_WITH_SAMPLES = 4096 /* in one seek; earlier ticks are fed with no sample */
};

struct replay {
    struct trace_file file;
    bool follow;
    const char *title;
    int error;
    struct foreign *foreign;
    struct seek_index index;
    struct full_sample latest;
    bool latest_is_new;     /* it has changed since the last tick */
    uint64_t latest_serial; /* of the tick that it belongs to */

    struct run *run;
    bool run_is_stale;
    uint64_t fed_serial;
    struct save_points saved;
    struct full_sample shown;
    uint64_t shown_serial; /* 0 while it is empty */
};

static bool is_long(const struct replay *replay)
{
    return replay->index.tick_count > TICKS_PER_SAVE_POINT && !replay->foreign;
}

/* ---- Reading ---- */

static int take_tick(struct replay *replay, const struct tick *tick)
{
    struct trace_file *file = &replay->file;
    if (tick->frame.elapsed_ns < replay_length_ns(replay))
        return trace_file_refuse(file, -EBADMSG, "damaged: a sample that goes back in time");
    int error = seek_index_add_tick(&replay->index, tick);
    if (error || !replay->latest_is_new)
        return error;
    replay->latest_is_new = false;
    replay->latest_serial = replay->index.ticks[replay->index.tick_count - 1].serial;
    return seek_index_offer_sample(&replay->index, &replay->latest,
                                   FREE_PACKING_BYTES + PACKING_PER_BYTE * file->row_offset);
}

static int take_sample(struct replay *replay, const struct walktop_trace_row *row)
{
    struct tick tick;
    int taken = trace_file_read_sample(&replay->file, row, &replay->latest, &tick);
    replay->latest_is_new |= taken == SAMPLE_PART;
    return taken == SAMPLE_TICK ? take_tick(replay, &tick) : taken < 0 ? taken : 0;
}

static int take_row(void *context, const struct walktop_trace_row *row)
{
    struct replay *replay = context;
    if (replay->file.origin != ORIGIN_FOREIGN)
        return row->kind == WALKTOP_TRACE_EVENT ? take_sample(replay, row) : 0;
    if (!replay->foreign)
        replay->foreign = foreign_create(&replay->file);
    return replay->foreign ? foreign_add(replay->foreign, row) : -ENOMEM;
}

static int render_foreign(struct replay *replay)
{
    bool finished = !replay->follow && !trace_file_facts(&replay->file).truncated;
    seek_index_clear(&replay->index);
    replay->run_is_stale = true;
    replay->latest_serial = UINT64_MAX;
    int error = foreign_render(replay->foreign, &replay->index, &replay->latest, finished);
    return error ? problem_from_errno(&replay->file.problem, error) : 0;
}

int replay_read(struct replay *replay, struct problem *problem)
{
    int status = replay->error ? replay->error : trace_file_read(&replay->file, take_row, replay);
    if (status > 0 && replay->foreign)
        replay->error = render_foreign(replay);
    else if (status < 0)
        replay->error = status;
    if (!replay->error)
        return status;
    *problem = replay->file.problem;
    return replay->error;
}

int replay_open(struct replay **result, const char *path, bool follow, struct problem *problem)
{
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return problem_from_errno(problem, -ENOMEM);
    replay->follow = follow;
    int status = trace_file_open(&replay->file, path, follow);
    if (status == 0)
        status = replay_read(replay, problem);
    if (status >= 0)
        status = follow ? 0 : trace_file_expect_magic(&replay->file);
    if (status < 0) {
        *problem = replay->file.problem;
        replay_close(replay);
        return status;
    }
    if (is_long(replay)) /* to leave save points all along it */
        replay_seek(replay, REPLAY_END);
    *result = replay;
    return 0;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    run_destroy(replay->run);
    save_points_clear(&replay->saved);
    foreign_destroy(replay->foreign);
    seek_index_clear(&replay->index);
    trace_file_close(&replay->file);
    free(replay);
}

void replay_set_title(struct replay *replay, const char *title)
{
    replay->title = title;
}

uint64_t replay_length_ns(const struct replay *replay)
{
    const struct seek_index *index = &replay->index;
    return index->tick_count ? index->ticks[index->tick_count - 1].tick.frame.elapsed_ns : 0;
}

bool replay_ended(const struct replay *replay)
{
    return replay->file.ended;
}

/* ---- Seeking ---- */

static void show_nothing(struct replay *replay)
{
    struct full_sample *shown = &replay->shown;
    memset(shown, 0, offsetof(struct full_sample, snapshot.workers));
    FOR_EACH_FIELD (at, &snapshot_lists_table)
        memset((char *)&shown->snapshot + at.offset, 0, at.field->size);
    shown->snapshot.watched = replay->latest.snapshot.watched; /* the source's traits follow it */
    replay->shown_serial = 0;
}

static void show_sample_of(struct replay *replay, uint64_t serial)
{
    struct seek_index *index = &replay->index;
    if (replay->latest_serial && serial >= replay->latest_serial) {
        if (replay->shown_serial != replay->latest_serial) {
            replay->shown.steering = replay->latest.steering;
            snapshot_copy(&replay->shown.snapshot, &replay->latest.snapshot);
        }
        replay->shown_serial = replay->latest_serial;
        return;
    }
    size_t count = seek_index_keyframes_through(index, serial);
    if (count > 0 && index->keyframes[count - 1].serial > replay->shown_serial) {
        seek_index_unpack(index, &index->keyframes[count - 1], &replay->shown);
        replay->shown_serial = index->keyframes[count - 1].serial;
    }
}

/* The threads' recent figures need the last keyframes before tick number `end`, and no others. */
static size_t first_tick_with_sample(const struct seek_index *index, size_t end)
{
    size_t count = seek_index_keyframes_through(index, index->ticks[end - 1].serial);
    size_t first = 0;
    if (count > 0) {
        const struct keyframe *last = &index->keyframes[count - 1], *keyframe = last;
        while (keyframe > index->keyframes && keyframe->elapsed_ns + RECENT_NS > last->elapsed_ns)
            keyframe--;
        first = seek_index_ticks_through(index, keyframe->serial - 1);
    }
    return max_u64(first, minus(end, MAX_TICKS_WITH_SAMPLES));
}

static void feed_until(struct replay *replay, size_t end)
{
    const struct seek_index *index = &replay->index;
    size_t next = seek_index_ticks_through(index, replay->fed_serial);
    if (next >= end)
        return;
    size_t first_with_sample = first_tick_with_sample(index, end);
    if (next < first_with_sample)
        show_nothing(replay);
    for (; next < end; next++) {
        const struct numbered_tick *tick = &index->ticks[next];
        if (is_long(replay))
            save_points_offer(&replay->saved, replay->run, replay->fed_serial);
        if (next >= first_with_sample) {
            show_sample_of(replay, tick->serial);
            replay->run->steering = replay->shown.steering; /* the verdict mentions it */
        }
        tick_apply(&tick->tick, &replay->shown.snapshot);
        (next + 1 < end ? run_observe : run_feed)(replay->run, &replay->shown.snapshot);
        replay->fed_serial = tick->serial;
    }
}

static bool start_over(struct replay *replay)
{
    run_destroy(replay->run);
    save_points_clear(&replay->saved);
    replay->run = run_create();
    replay->run_is_stale = false;
    replay->fed_serial = 0;
    show_nothing(replay);
    return replay->run != NULL;
}

/* Readies the run to be fed up to tick number `end`. Returns false if memory runs out. */
static bool go_near(struct replay *replay, size_t end)
{
    const struct seek_index *index = &replay->index;
    if (!replay->run || replay->run_is_stale)
        return start_over(replay);
    if (end == 0)
        return true;
    bool back = index->ticks[end - 1].serial < replay->fed_serial;
    size_t first = min_u64(first_tick_with_sample(index, end), end - 1);
    const struct save_point *point =
        save_points_find(&replay->saved, index->ticks[first].serial - 1);
    if (!back && (!point || point->serial <= replay->fed_serial))
        return true;
    if (!point || !save_point_restore(point, replay->run))
        return start_over(replay);
    replay->fed_serial = point->serial;
    show_nothing(replay);
    return true;
}

const struct run *replay_seek(struct replay *replay, uint64_t at_ns)
{
    const struct seek_index *index = &replay->index;
    /* The first tick stands for the moments before it too. */
    size_t end = max_u64(seek_index_ticks_until(index, at_ns), index->tick_count > 0);
    if (!go_near(replay, end))
        return NULL;
    struct conditions *conditions = &replay->run->conditions;
    conditions_copy(conditions, &replay->latest.conditions);
    if (replay->title)
        snprintf(conditions->title, sizeof conditions->title, "%s", replay->title);
    replay->run->trace = trace_file_facts(&replay->file);
    feed_until(replay, end);
    return replay->run;
}
