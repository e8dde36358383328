#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "recording/save_points.h"
#include "recording/schema.h"
#include "recording/seek_index.h"
#include "support/testing.h"
#include "support/traces.h"

#define UINT(key, number)                  \
    {                                      \
        row_text(key), WALKTOP_TRACE_UINT, \
        {                                  \
            .uint = (number)               \
        }                                  \
    }
#define REAL(key, number)                   \
    {                                       \
        row_text(key), WALKTOP_TRACE_FLOAT, \
        {                                   \
            .real = (number)                \
        }                                   \
    }
#define WORD(key, word)                      \
    {                                        \
        row_text(key), WALKTOP_TRACE_STRING, \
        {                                    \
            .string = row_text(word)         \
        }                                    \
    }
#define VALUES(...)                                        \
    .values = (struct walktop_trace_value[]){__VA_ARGS__}, \
    .value_count = COUNT_OF(((struct walktop_trace_value[]){__VA_ARGS__}))
#define RUN(format)                                                         \
    {                                                                       \
        WALKTOP_TRACE_START, .id = RUN_SPAN, .target = row_text("walktop"), \
                             VALUES(UINT("format", format))                 \
    }
#define SAMPLE(name, ...)                                                \
    {                                                                    \
        WALKTOP_TRACE_EVENT, .has_parent = true, .parent = SAMPLES_SPAN, \
                             VALUES(WORD("name", name), __VA_ARGS__)     \
    }

static struct bytes recording_of(struct trace_plan plot, struct run **live)
{
    struct scratch file = scratch_create();
    *live = record_plot(file.fd, plot);
    struct bytes bytes = bytes_of(file.fd);
    close(file.fd);
    return bytes;
}

TEST(the_end_is_the_live_run_in_every_version_and_compression)
{
    static const char *const names[] = {"a.trace", "a.gz", "a.zst"};
    for (unsigned i = 0; i < 2 * COUNT_OF(names); i++) {
        struct scratch file = scratch_create();
        struct run *live =
            record_plot(file.fd, (struct trace_plan){15, 4, i % 2, names[i / 2], true});
        struct replay *replay = open_replay(file.path, false);
        const struct run *run = replay_seek(replay, REPLAY_END);
        assert_same_report(run, live);
        assert_true(replay_ended(replay) && run->trace.present && !run->trace.truncated);
        assert_int_equal(replay_length_ns(replay), 15 * NS_PER_S);
        assert_int_equal(run->trace.threads, 4);
        assert_string_equal(run->conditions.roots[1].path, live->conditions.roots[1].path);
        assert_memory_equal(run->now.operators, live->now.operators, sizeof *run->now.operators);
        assert_string_equal(run->steering.decisions[0].reason, "Blocked, so more.");
        replay_close(replay);
        run_destroy(live);
        close(file.fd);
    }
}

TEST(a_moment_is_the_same_however_it_is_reached)
{
    struct scratch file = scratch_create();
    run_destroy(record_plot(file.fd, (struct trace_plan){.seconds = 40, .workers = 4}));
    struct replay *played = open_replay(file.path, false), *jumped = open_replay(file.path, false);
    uint64_t random = 7;
    for (uint64_t at_ns = 0; at_ns <= 40 * NS_PER_S; at_ns += 130 * NS_PER_MS) {
        const struct run *a = replay_seek(played, at_ns);
        assert_int_equal(a->now.frame.elapsed_ns,
                         max_u64(1, at_ns / (100 * NS_PER_MS)) * 100 * NS_PER_MS);
        if (random_below(&random, 25) != 0)
            continue;
        replay_seek(jumped, random_below(&random, 45) * NS_PER_S);
        const struct run *b = replay_seek(jumped, at_ns);
        assert_same_report(a, b);
        struct period recent = run_worker_period(b, WINDOW_RECENT, 0);
        assert_between(period_rate(&recent), 450, 550);
        assert_between(recent.duration_ns, 0, 3 * NS_PER_S);
    }
    replay_close(played);
    replay_close(jumped);
    close(file.fd);
}

TEST(a_moment_is_the_same_from_a_save_point)
{
    struct scratch file = scratch_create();
    struct run *live = record_plot(file.fd, (struct trace_plan){.seconds = 900, .workers = 2});
    struct replay *played = open_replay(file.path, false), *jumped = open_replay(file.path, false);
    /* On either side of the second point, and where the recent window spans it. */
    for (uint64_t tick = TICKS_PER_SAVE_POINT - 1; tick < TICKS_PER_SAVE_POINT + 50; tick += 12) {
        uint64_t at_ns = tick * 100 * NS_PER_MS;
        if (tick < TICKS_PER_SAVE_POINT)
            replay_seek(played, 0);
        assert_same_report(replay_seek(jumped, REPLAY_END), live);
        const struct run *a = replay_seek(played, at_ns), *b = replay_seek(jumped, at_ns);
        assert_same_report(a, b);
        assert_int_equal(run_worker_period(a, WINDOW_RECENT, 0).sum.entries,
                         run_worker_period(b, WINDOW_RECENT, 0).sum.entries);
    }
    replay_close(played);
    replay_close(jumped);
    run_destroy(live);
    close(file.fd);
}

TEST(save_points_are_thinned_evenly)
{
    struct save_points saved = {0};
    struct run *run = run_create();
    for (uint64_t point = 0; point < MAX_SAVE_POINTS + 3; point++) {
        run->stuck_after_ns = point;
        save_points_offer(&saved, run, point * TICKS_PER_SAVE_POINT);
    }
    assert_int_equal(saved.count, MAX_SAVE_POINTS / 2 + 2);
    assert_true(
        save_point_restore(save_points_find(&saved, UINT64_C(7) * TICKS_PER_SAVE_POINT), run));
    assert_int_equal(run->stuck_after_ns, 6);
    save_points_clear(&saved);
    run_destroy(run);
}

TEST(a_growing_file_is_followed_from_empty_to_its_end)
{
    static const char *const names[] = {"a.trace", "a.gz", "a.zst"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        struct run *live;
        struct bytes bytes = recording_of((struct trace_plan){5, 2, i % 2, names[i], true}, &live);
        struct scratch file = scratch_create();
        struct replay *replay = open_replay(file.path, true);
        struct problem problem;
        uint64_t random = i, lengths = 0;
        for (size_t at = 0, size; at < bytes.size; at += size) {
            uint64_t before_ns = replay_length_ns(replay);
            assert_true(replay_seek(replay, REPLAY_END)->trace.truncated);
            size = min_u64(bytes.size - at, 1 + random_below(&random, at < 20 ? 3 : 300));
            scratch_append(file, bytes.data + at, size);
            assert_true(replay_read(replay, &problem) >= 0);
            lengths += replay_length_ns(replay) > before_ns;
        }
        assert_true(lengths >= 20 && replay_ended(replay));
        assert_int_equal(replay_read(replay, &problem), 0);
        assert_same_report(replay_seek(replay, REPLAY_END), live);
        replay_close(replay);
        run_destroy(live);
        free(bytes.data);
        close(file.fd);
    }
}

TEST(a_recording_cut_anywhere_opens_and_says_so)
{
    struct run *live;
    struct bytes bytes = recording_of((struct trace_plan){1, 2, .spans = true}, &live);
    struct scratch file = scratch_of(bytes.data, bytes.size);
    for (size_t size = bytes.size - 1; size >= MAGIC_BYTES;
         size -= size < 100 || size > bytes.size - 100 ? 1 : 97) {
        assert_int_equal(ftruncate(file.fd, (off_t)size), 0);
        struct replay *replay = open_replay(file.path, false);
        assert_true(replay_seek(replay, REPLAY_END)->trace.truncated && !replay_ended(replay));
        replay_close(replay);
    }
    run_destroy(live);
    free(bytes.data);
    close(file.fd);
}

static struct trace_facts facts_of(const uint8_t *bytes, size_t size, size_t zeros)
{
    struct scratch file = scratch_of(bytes, size);
    assert_int_equal(ftruncate(file.fd, (off_t)(size + zeros)), 0);
    struct replay *replay = open_replay(file.path, false);
    struct trace_facts facts = replay_seek(replay, REPLAY_END)->trace;
    replay_close(replay);
    close(file.fd);
    return facts;
}

TEST(zeros_that_a_crash_leaves_at_the_end_are_neither_rows_nor_damage)
{
    static const char *const names[] = {"a.trace", "a.gz", "a.zst"};
    static const size_t tails[] = {100, 8192, 3 << 20};
    for (unsigned i = 0; i < 2 * COUNT_OF(names); i++) {
        struct run *live;
        struct bytes bytes =
            recording_of((struct trace_plan){3, 2, i % 2, names[i / 2], true}, &live);
        for (size_t size = bytes.size, turn = 0; size > bytes.size / 2;
             size -= turn < 12 ? 1 : bytes.size / 17, turn++) {
            size_t kept = size;
            while (size < bytes.size && bytes.data[kept - 1] == 0)
                kept--;
            struct trace_facts clean = facts_of(bytes.data, kept, 0),
                               padded = facts_of(bytes.data, size, tails[turn % COUNT_OF(tails)]);
            assert_int_equal(padded.spans, clean.spans);
            bool lost_only_zeros = true;
            for (size_t at = size; at < bytes.size; at++)
                lost_only_zeros &= bytes.data[at] == 0;
            assert_int_equal(padded.truncated, !lost_only_zeros);
        }
        run_destroy(live);
        free(bytes.data);
    }
}

TEST(a_followed_file_that_is_overwritten_is_not_read_on)
{
    struct run *live, *other;
    struct bytes first = recording_of((struct trace_plan){2, 2, .spans = true}, &live);
    struct bytes second = recording_of((struct trace_plan){3, 3, .spans = true}, &other);
    const size_t new_sizes[] = {first.size / 4, first.size / 2, second.size};
    for (size_t i = 0; i < COUNT_OF(new_sizes); i++) {
        struct scratch file = scratch_of(first.data, first.size / 2);
        struct replay *replay = open_replay(file.path, true);
        uint64_t length_ns = replay_length_ns(replay);
        assert_int_equal(ftruncate(file.fd, 0), 0);
        assert_int_equal(pwrite(file.fd, second.data, new_sizes[i], 0), new_sizes[i]);
        struct problem problem;
        assert_int_equal(replay_read(replay, &problem), -ESTALE);
        assert_non_null(strstr(problem.text, "replaced"));
        assert_int_equal(replay_length_ns(replay), length_ns);
        replay_close(replay);
        close(file.fd);
    }
    run_destroy(live);
    run_destroy(other);
    free(first.data);
    free(second.data);
}

static void assert_refused(struct scratch file, const char *text)
{
    struct replay *replay;
    struct problem problem = {""};
    if (replay_open(&replay, file.path, false, &problem) >= 0 || !strstr(problem.text, text))
        fail_msg("expected '%s', got '%s'", text, problem.text);
    close(file.fd);
}

TEST(impossible_samples_are_damage)
{
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("tick", UINT("workers", 1025))),
                   "damaged: an impossible \"workers\" in the sample at offset 30");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("tick", WORD("entries", "many"))), "\"entries\"");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("tick", UINT("elapsed_ns", UINT64_MAX))),
                   "elapsed");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("counts", UINT("helpers", 17))), "\"helpers\"");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("helper", UINT("index", 16))), "\"index\"");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("worker", UINT("entries", 1))), "\"index\"");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("conditions", REAL("cpus", NAN))), "\"cpus\"");
    assert_refused(
        SCRATCH_OF(0, RUN(1), SAMPLE("operator", UINT("index", 0), WORD("histogram", "5 6"))),
        "\"histogram\"");
    assert_refused(SCRATCH_OF(0, RUN(1), SAMPLE("tick", UINT("elapsed_ns", 2)),
                              SAMPLE("tick", UINT("elapsed_ns", 1))),
                   "back in time at offset");
    assert_refused(SCRATCH_OF(1, RUN(2)), "later walktop, in format 2");
    assert_refused(scratch_create(), "empty");
    assert_refused((struct scratch){-1, "/"}, "Is a directory");
    assert_refused((struct scratch){-1, "/no/such/file"}, "No such file");
}

TEST(what_a_later_release_adds_is_skipped_and_odd_values_are_tamed)
{
    struct scratch file = SCRATCH_OF(
        1, RUN(1), SAMPLE("weather", UINT("rain", 1)), SAMPLE("conditions", WORD("op", "checksum")),
        SAMPLE("worker_point", UINT("index", 0), REAL("low", -INFINITY)),
        SAMPLE("steering", WORD("text", "\x1b[2J"), WORD("pilot", "oracle"),
               UINT("worker_points", 1)),
        SAMPLE("tick", UINT("queued", 3), UINT("novel", 1), UINT("caveats", 1 << 30 | 1),
               UINT("elapsed_ns", 9)));
    struct replay *replay = open_replay(file.path, false);
    const struct run *run = replay_seek(replay, REPLAY_END);
    assert_true(run->now.frame.queued == 3 && run->now.frame.elapsed_ns == 9);
    assert_int_equal(run->now.caveats, 1);
    assert_string_equal(op_name(run->conditions.op), "unknown");
    assert_int_equal(run->steering.pilot, PILOT_MANUAL);
    assert_string_equal(run->steering.tuning.text, "?[2J");
    assert_true(isnan(run->steering.tuning.curve[0].entries_per_s.low));
    replay_close(replay);
    close(file.fd);
}

TEST(old_ticks_are_thinned_but_not_those_around_a_change)
{
    struct seek_index index = {0};
    const uint64_t count = 2 * MAX_INDEXED_TICKS, change = 12345;
    for (uint64_t i = 1; i <= count; i++) {
        struct tick tick = {
            .frame = {.elapsed_ns = i * NS_PER_MS, .setting = {i < change ? 1 : 2, 4}}};
        assert_int_equal(seek_index_add_tick(&index, &tick), 0);
    }
    assert_between(index.tick_count, MAX_INDEXED_TICKS / 4.0, MAX_INDEXED_TICKS);
    const struct numbered_tick *changed =
        &index.ticks[seek_index_ticks_through(&index, change) - 1];
    assert_true(changed->serial == change && changed[-1].serial == change - 1);
    assert_int_equal(index.ticks[index.tick_count - 1].serial, count);
    for (size_t i = 1; i < index.tick_count; i++)
        assert_between(index.ticks[i].serial - index.ticks[i - 1].serial, 1, 32);
    seek_index_clear(&index);
}

TEST(keyframes_are_thinned_evenly_and_stop_at_their_budget)
{
    struct seek_index index = {0};
    struct full_sample *sample = calloc(1, sizeof *sample), *back = calloc(1, sizeof *back);
    sample->snapshot.worker_count = MAX_WORKERS;
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof sample->snapshot.workers; i++)
        ((uint8_t *)sample->snapshot.workers)[i] = (uint8_t)random_next(&random);
    for (unsigned i = 0; i < 130; i++) {
        sample->steering.decisions_made = i + 1;
        assert_int_equal(seek_index_add_tick(&index, &(struct tick){0}), 0);
        assert_int_equal(seek_index_offer_sample(&index, sample, i < 120 ? UINT64_MAX : 0), 0);
    }
    assert_int_equal(index.keyframe_count, 60);
    seek_index_unpack(&index, &index.keyframes[59], back);
    assert_int_equal(back->steering.decisions_made, 119);
    assert_memory_equal(back->snapshot.workers, sample->snapshot.workers,
                        sizeof back->snapshot.workers);
    seek_index_clear(&index);
    free(sample);
    free(back);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_end_is_the_live_run_in_every_version_and_compression),
        cmocka_unit_test(a_moment_is_the_same_however_it_is_reached),
        cmocka_unit_test(a_moment_is_the_same_from_a_save_point),
        cmocka_unit_test(save_points_are_thinned_evenly),
        cmocka_unit_test(a_growing_file_is_followed_from_empty_to_its_end),
        cmocka_unit_test(a_recording_cut_anywhere_opens_and_says_so),
        cmocka_unit_test(zeros_that_a_crash_leaves_at_the_end_are_neither_rows_nor_damage),
        cmocka_unit_test(a_followed_file_that_is_overwritten_is_not_read_on),
        cmocka_unit_test(impossible_samples_are_damage),
        cmocka_unit_test(what_a_later_release_adds_is_skipped_and_odd_values_are_tamed),
        cmocka_unit_test(old_ticks_are_thinned_but_not_those_around_a_change),
        cmocka_unit_test(keyframes_are_thinned_evenly_and_stop_at_their_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
