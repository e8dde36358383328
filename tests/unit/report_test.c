#include "support/made_up_run.h"
#include "support/testing.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/common.h"
#include "report/comparison.h"
#include "report/report.h"

typedef int writer(const struct run *run, FILE *stream);

/* Each second, 2 workers see 1,000 entries and spend 90% of their time blocked on metadata. */
static struct breakdown after_seconds(uint64_t seconds, uint64_t workers)
{
    uint64_t percent = seconds * workers * NS_PER_S / 100;
    return (struct breakdown){.entries = 500 * seconds * workers,
                              .attribution = {.wall_ns = 100 * percent,
                                              .work_ns = 93 * percent,
                                              .starved_ns = 4 * percent,
                                              .send_ns = 2 * percent,
                                              .claims = 7,
                                              .lock_ops = 9,
                                              .lock_contended = 1},
                              .cpu_ns = 6 * percent,
                              .park_ns = {[WALKTOP_REASON_STORAGE_METADATA] = 90 * percent,
                                          [WALKTOP_REASON_PEERS] = 4 * percent}};
}

static struct run *run_of_seconds(uint64_t length)
{
    struct run *run = run_create();
    struct snapshot *now = calloc(1, sizeof *now);
    assert_true(run && now);
    run->conditions.measured =
        MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE | MEASURED_SIZES;
    run->conditions.op = WALKTOP_OP_STAT;
    run->conditions.cpus = 0.5;
    run->conditions.started_at = 1000000000;
    run->conditions.root_count = 1;
    run->conditions.roots[0] = (struct root){"/mnt/projects", "nfs4", "rw"};
    for (uint64_t second = 0; second <= length; second++) {
        now->frame = (struct frame){.elapsed_ns = second * NS_PER_S,
                                    .sum = after_seconds(second, 2),
                                    .setting = {2, 4},
                                    .passes = second > 0 && second == length};
        now->ending = now->frame.passes ? ENDING_FINISHED : ENDING_NONE;
        now->totals = (struct walktop_totals){now->frame.sum.entries, 30, 4096, 1000, 0, 0};
        now->worker_count = 2;
        now->workers[0].breakdown = now->workers[1].breakdown = after_seconds(second, 1);
        now->workers[0].reason = now->workers[1].reason = WALKTOP_REASON_STORAGE_METADATA;
        run_feed(run, now);
    }
    free(now);
    return run;
}

/* Fills every list, so that each writer's every part runs. */
static struct run *full_run(void)
{
    struct run *run = run_of_seconds(10);
    struct snapshot *now = &run->now;
    now->caveats = CAVEAT_FEW_THREADS;
    now->totals.errors = now->totals.vanished = 1;
    now->helper_count = now->operator_count = 1;
    strcpy(now->helpers[0].name, "merger");
    now->operators[0] =
        (struct operator_sample){"scan\xff", {3, 300, 30, 100, 100, 100}, {[2] = 3}, 0, 0};
    now->steps.count = 7;
    now->workers[1].attached = true;
    now->workers[1].stalled_ns = 12 * NS_PER_S;
    strcpy(now->workers[1].location, "/mnt/projects/old");
    now->paths.subtree_count = now->paths.slowest_count = now->paths.error_count = 1;
    now->paths.subtrees[0] = now->paths.slowest[0] = (struct path_cost){5, 4096, 9000, "/mnt/a"};
    now->paths.errors[0] = (struct path_error){EACCES, "/mnt/private"};
    run->trace = (struct trace_facts){true, true, 5, 2, 1, {{"Start", 5}}};
    run->steering = (struct steering_status){
        .tuning = {.stage = TUNING_DONE,
                   .conclusive = true,
                   .recommended = {16, 4},
                   .text = "Use 16.",
                   .point_count = 2,
                   .curve = {{{16, 4}, {8000, 7900, 8100}, 2e6, 30000.4, .starved = false},
                             {{64, 4}, {8000, NAN, NAN}, NAN, NAN, .starved = true}}},
        .decisions_made = 40,
        .decision_count = 1,
        .decisions = {{NS_PER_S, 2, 8, .reason = "blocked"}}};
    return run;
}

static char *text_of(writer *write, const struct run *run)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    assert_int_equal(write(run, stream), 0);
    assert_int_equal(fclose(stream), 0);
    return text;
}

static int write_ascii_summary(const struct run *run, FILE *stream)
{
    return report_write_summary(run, stream, true);
}

static json_t *json_of(writer *write, const struct run *run)
{
    char *text = text_of(write, run);
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(json);
    free(text);
    return json;
}

/* The pieces end with NULL, and one that starts with ! must be absent. */
static void assert_pieces(writer *write, const struct run *run, const char *const *pieces)
{
    char *text = text_of(write, run);
    for (; *pieces; pieces++) {
        bool wanted = **pieces != '!';
        if ((strstr(text, *pieces + !wanted) != NULL) != wanted)
            fail_msg("%s does not hold of:\n%s", *pieces, text);
    }
    free(text);
}

#define ASSERT_WRITES(write, run, ...) \
    assert_pieces(write, run, (const char *const[]){__VA_ARGS__, NULL})

TEST(json_holds_the_figures_of_the_run)
{
    struct run *run = full_run();
    ASSERT_WRITES(
        report_write_json_line, run, "{\"schema\":1,", "\"cpus\":0.5}",
        "\"started_at\":\"2001-09-09T01:46:40Z\"",
        "\"complete\":true,\"passes\":1,\"elapsed_ns\":10000000000,\"ended_by\":\"finished\"",
        "\"wall_ns\":20000000000,\"work_ns\":18600000000,\"starved_ns\":800000000",
        "\"accounted_ns\":19800000000", "\"storage_metadata\":18000000000",
        "\"path\":\"/mnt/projects/old\",\"stalled_ns\":12000000000",
        "\"scan\\\\xff\":[{\"from_ns\":96,\"to_ns\":112,\"count\":3}]",
        "\"low\":7900,\"high\":8100,\"work_ns_per_entry\":2000000,\"cpu_ns_per_entry\":30000,",
        "\"low\":null,\"high\":null", "\"message\":\"Permission denied\"",
        "\"trace\":{\"rows\":{\"Start\":5},\"spans\":5,\"threads\":2,\"truncated\":true}",
        "\"partial\":true", "ulimit -u");
    run_destroy(run);
}

TEST(a_stream_line_is_a_part_of_the_report)
{
    struct run *run = full_run();
    json_t *whole = json_of(report_write_json, run), *line = json_of(report_write_stream_line, run);
    const char *key, *last = NULL;
    json_t *value;
    json_object_foreach (line, key, value) {
        assert_true(json_equal(value, json_object_get(whole, key)));
        last = key;
    }
    assert_string_equal(json_object_iter_key(json_object_iter(line)), "complete");
    assert_string_equal(last, "verdict");
    json_decref(whole);
    json_decref(line);
    run_destroy(run);
}

TEST(what_was_not_measured_is_null_or_not_available)
{
    struct run *run = full_run();
    run->conditions.measured = 0;
    run->steering.tuning.stage = TUNING_NONE;
    ASSERT_WRITES(report_write_json_line, run, "\"totals\":null,\"entries_seen\":null",
                  "\"starved_ns\":null", "!\"starved_ns\":8", "\"cpu_ns\":null,\"park_ns\":null",
                  "\"op\":null", "\"tuning\":null", "\"subtrees\":null");
    ASSERT_WRITES(write_ascii_summary, run, "!starved (", "!Entries", "!CPU (", "!entries/s",
                  "scan\\xff", "truncated");
    run_destroy(run);
}

TEST(an_empty_run_has_no_nan)
{
    struct run *run = run_of_seconds(0);
    ASSERT_WRITES(report_write_json_line, run, "\"ended_by\":null", "\"complete\":false", "!nan");
    ASSERT_WRITES(report_write_markdown, run, "NO VERDICT", "(partial)", "N/A", "!nan", "!inf");
    run_destroy(run);
}

TEST(sizes_past_63_bits_do_not_wrap)
{
    struct run *run = run_of_seconds(1);
    run->now.totals.bytes = INT64_MAX;
    run->now.totals.apparent_bytes = UINT64_MAX;
    ASSERT_WRITES(report_write_json_line, run, "\"bytes\":9223372036854775807,",
                  "\"apparent_bytes\":1.84467440737096e19,");
    run_destroy(run);
}

TEST(history_spans_the_run_in_a_bounded_number_of_points)
{
    struct run *run = run_of_seconds(5000);
    json_t *report = json_of(report_write_json, run), *history = json_object_get(report, "history");
    assert_in_range(json_array_size(history), 200, 241);
    json_t *first = json_array_get(history, 0);
    json_t *last = json_array_get(history, json_array_size(history) - 1);
    assert_int_equal(json_integer_value(json_object_get(first, "entries_seen")), 0);
    assert_int_equal(json_integer_value(json_object_get(last, "entries_seen")), 5000000);
    json_decref(report);
    run_destroy(run);
}

TEST(the_summary_tells_all_that_matters)
{
    made_up_tool("rclone");
    struct run *run = full_run();
    ASSERT_WRITES(
        write_ascii_summary, run, "STORAGE-BOUND", "/mnt/projects (nfs4)",
        "10,000, of which 30 are directories (partial)", "1 entry could not be read",
        "10.0 s, 1.00 k entries/s, 0.12 CPUs busy",
        "  work (running, or waiting in a call)          18.6 s   93.0%\n",
        "    waiting for storage                         18.0 s   90.0%  ##############\n",
        "!storage_metadata", "!lock-wait", "!served", "worker 1, for 12.0 s, in /mnt/projects/old",
        "the last 1 of 40", "2 to 8  blocked", "7.90 k to 8.10 k", "recommended", "--checkers 16",
        "ulimit -u", "! \n", "!network");
    char line[80];
    report_progress_line(run, line, sizeof line);
    assert_string_equal(line, "0:10  10.0 k entries  1.00 k/s  2 workers  1 error  STORAGE-BOUND");
    run_destroy(run);
}

TEST(the_wait_for_storage_is_divided_where_that_is_known)
{
    struct run *run = full_run();
    run->now.frame.storage_wait = (struct storage_wait){6 * NS_PER_S, 12 * NS_PER_S};
    ASSERT_WRITES(write_ascii_summary, run, "18.0 s   90.0%\n      served (",
                  "6.00 s   30.0%  #####\n      queued (", "12.0 s   60.0%");
    ASSERT_WRITES(report_write_markdown, run, "| &ensp;&ensp;&ensp;&ensp;queued (",
                  "| storage_metadata ");
    run->now.frame.storage_wait = (struct storage_wait){18 * NS_PER_S, 0};
    ASSERT_WRITES(write_ascii_summary, run, "queued (", "0 ns    0.0%");
    run_destroy(run);
}

TEST(a_worker_is_stuck_after_a_second_or_half_of_a_brief_run_unless_all_calls_are_slow)
{
    struct run *run = run_of_seconds(3);
    run->now.ending = ENDING_NONE;
    run->now.workers[1].stalled_ns = NS_PER_S;
    run_explain(run);
    ASSERT_WRITES(write_ascii_summary, run, "worker 1, for 1.00 s");
    run->now.workers[1].stalled_ns = 500 * NS_PER_MS;
    ASSERT_WRITES(write_ascii_summary, run, "!Stuck");
    run->now.frame.sum.waits = 9; /* of 400 ms each, besides the one that is out */
    run->now.workers[1].stalled_ns = 1800 * NS_PER_MS;
    run_explain(run);
    ASSERT_WRITES(write_ascii_summary, run, "!Stuck");
    run_destroy(run);

    run = run_of_seconds(1);
    run->now.ending = ENDING_QUIT;
    run->now.workers[1].stalled_ns = 500 * NS_PER_MS;
    run_explain(run);
    ASSERT_WRITES(write_ascii_summary, run, "worker 1, for 500 ms", "!worker 0");
    run_destroy(run);
}

TEST(names_stay_text)
{
    struct run *run = full_run();
    strcpy(run->conditions.title, "<b>&|`*\x1b[2J\x7f\xff\n日 a_b _c_ @x");
    ASSERT_WRITES(report_write_json_line, run,
                  "\"<b>&|`*\\u001B[2J\\u007F\\\\xff\\n\\u65E5 a_b _c_ @x\"");
    ASSERT_WRITES(write_ascii_summary, run, "<b>&|`*\\x1b[2J\\x7f\\xff\\n\\u65e5 a_b");
    ASSERT_WRITES(
        report_write_markdown, run,
        "&lt;b&gt;&amp;\\|\\`\\*\\\\x1b\\[2J\\\\x7f\\\\xff\\\\n日 a_b \\_c\\_ @<!-- -->x");
    run_destroy(run);
}

TEST(a_failed_write_is_reported)
{
    writer *const writers[] = {report_write_json, report_write_json_line, report_write_stream_line,
                               report_write_markdown, write_ascii_summary};
    struct run *run = full_run();
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        FILE *full = fopen("/dev/full", "w");
        assert_non_null(full);
        assert_int_equal(writers[i](run, full), -ENOSPC);
        fclose(full);
    }
    run_destroy(run);
}

static long allocations_left, allocations_live;

static void *failing_malloc(size_t size)
{
    if (allocations_left-- == 0)
        return NULL;
    allocations_live++;
    return malloc(size);
}

static void counting_free(void *block)
{
    allocations_live -= block != NULL;
    free(block);
}

TEST(no_failed_allocation_spoils_the_report_or_leaks)
{
    struct run *run = full_run();
    run->history.count = 1;
    char *expected = text_of(report_write_json, run);
    json_set_alloc_funcs(failing_malloc, counting_free);
    long failing = 0, unnoticed = 0;
    do {
        char *text;
        size_t length;
        FILE *stream = open_memstream(&text, &length);
        allocations_left = failing++;
        int error = report_write_json(run, stream);
        fclose(stream);
        unnoticed += error != -ENOMEM && (error || strcmp(text, expected) != 0);
        free(text);
    } while (allocations_left < 0 && allocations_live == 0);
    json_set_alloc_funcs(malloc, free);
    assert_int_equal(allocations_live, 0);
    assert_true(failing > 500);
    assert_int_equal(unnoticed, 0);
    free(expected);
    run_destroy(run);
}

TEST(a_saved_report_gives_back_its_run)
{
    struct run *run = full_run();
    run->now.totals.apparent_bytes = UINT64_MAX;
    run->conditions.op = WALKTOP_OP_READ;
    run->conditions.read_limit = 4096;
    FILE *file = fdopen(memfd_create("report", 0), "w");
    assert_non_null(file);
    assert_int_equal(report_write_json(run, file), 0);

    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", fileno(file));
    struct saved_report *saved = calloc(1, sizeof *saved);
    assert_int_equal(saved_report_load(saved, name, &(struct problem){""}), 0);
    assert_memory_equal(&saved->end.sum, &run->now.frame.sum, sizeof saved->end.sum);
    assert_memory_equal(&saved->totals, &run->now.totals, sizeof saved->totals);
    assert_memory_equal(saved->conditions.roots, run->conditions.roots, sizeof(struct root));
    assert_string_equal(saved->verdict.text, run->verdict.text);
    assert_int_equal(saved->verdict.bound, BOUND_STORAGE);
    assert_int_equal(saved->conditions.measured, run->conditions.measured);
    assert_int_equal(saved->conditions.started_at, run->conditions.started_at);
    assert_int_equal(saved->conditions.op, WALKTOP_OP_READ);
    assert_int_equal(saved->conditions.read_limit, 4096);
    assert_true(saved->complete && saved->totals.errors > 0 && !saved->repeat);
    free(saved);
    fclose(file);
    run_destroy(run);
}

TEST(of_many_mounts_the_busiest_are_listed)
{
    struct run *run = run_of_seconds(10);
    struct storage *storage = &run->now.storage;
    run->now.frame.sum.waits = 1000;
    for (; storage->mount_count < 10; storage->mount_count++) {
        struct mount_storage *mount = &storage->mounts[storage->mount_count];
        snprintf(mount->point, sizeof mount->point, "/home/user%u", storage->mount_count);
        mount->counters = COUNTERS_NFS;
        mount->totals.requests = 1 + storage->mount_count;
    }
    ASSERT_WRITES(write_ascii_summary, run, "/home/user9", "/home/user2", "!/home/user1",
                  "the busiest 8 of 10 mounts");
    run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_holds_the_figures_of_the_run),
        cmocka_unit_test(a_stream_line_is_a_part_of_the_report),
        cmocka_unit_test(what_was_not_measured_is_null_or_not_available),
        cmocka_unit_test(an_empty_run_has_no_nan),
        cmocka_unit_test(sizes_past_63_bits_do_not_wrap),
        cmocka_unit_test(history_spans_the_run_in_a_bounded_number_of_points),
        cmocka_unit_test(the_summary_tells_all_that_matters),
        cmocka_unit_test(the_wait_for_storage_is_divided_where_that_is_known),
        cmocka_unit_test(
            a_worker_is_stuck_after_a_second_or_half_of_a_brief_run_unless_all_calls_are_slow),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test(no_failed_allocation_spoils_the_report_or_leaks),
        cmocka_unit_test(a_saved_report_gives_back_its_run),
        cmocka_unit_test(of_many_mounts_the_busiest_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
