/* What follows from several reports. tests/e2e/compare_test.sh has the reading of files. */
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "report/comparison.h"

/* A made-up walk whose every entry costs some waits and 20 us on a CPU. */
struct made_up_walk {
    const char *title;
    double workers, waits_per_entry, wait_ns;
    double scatter; /* of the wait time, from one part of the tree to the next */
    double skew;    /* the tree's second half is this much slower still */
};

static const struct made_up_walk usual = {"", 4, 1, 2e6, 0, 0};

static double noise(uint64_t *random)
{
    return (random_below(random, 2001) - 1000.0) / 1000;
}

static struct saved_report *add_run(struct comparison *comparison, struct made_up_walk walk,
                                    uint64_t *random)
{
    struct saved_report *report = &comparison->report[comparison->report_count++];
    snprintf(report->file, sizeof report->file, "%u.json", comparison->report_count);
    snprintf(report->conditions.title, sizeof report->conditions.title, "%s", walk.title);
    report->conditions.measured =
        MEASURED_ENTRIES | MEASURED_WAITS | MEASURED_PARKS | MEASURED_TREE | MEASURED_STORAGE_WAITS;
    report->conditions.op = WALKTOP_OP_STAT;
    report->conditions.cpus = 2;
    report->conditions.root_count = 1;
    report->conditions.roots[0] = (struct root){"/srv", "nfs4", "rw,rsize=8"};
    report->complete = true;
    report->totals.entries = 20000;
    struct frame *frame = &report->end;
    for (report->frame_count = 1; report->frame_count <= 100; report->frame_count++) {
        double waits = 200 * walk.waits_per_entry,
               slowness = 1 + walk.skew * (report->frame_count > 50);
        uint64_t blocked_ns =
            (uint64_t)(waits * walk.wait_ns * slowness * (1 + walk.scatter * noise(random)));
        uint64_t cpu_ns = 200 * 20000, work_ns = blocked_ns + cpu_ns;
        breakdown_add(
            &frame->sum,
            &(struct breakdown){.entries = 200,
                                .waits = (uint64_t)waits,
                                .cpu_ns = cpu_ns,
                                .attribution = {.wall_ns = work_ns, .work_ns = work_ns},
                                .park_ns = {[WALKTOP_REASON_STORAGE_METADATA] = blocked_ns}});
        frame->elapsed_ns += (uint64_t)((double)work_ns / walk.workers);
        report->history[report->frame_count] = *frame;
    }
    return report;
}

static struct comparison *compare(const struct made_up_walk *walks, size_t count, uint64_t seed)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    assert_non_null(comparison);
    for (size_t i = 0; i < count; i++)
        add_run(comparison, walks[i], &seed);
    comparison_work_out(comparison);
    return comparison;
}

#define COMPARE(seed, ...)                        \
    compare((struct made_up_walk[]){__VA_ARGS__}, \
            COUNT_OF(((struct made_up_walk[]){__VA_ARGS__})), seed)

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in '%s'", part, text);
}

TEST(like_runs_get_no_warning)
{
    struct comparison *comparison = COMPARE(1, usual, usual);
    strcpy(comparison->report[AFTER].conditions.roots[0].path, "/srv/");
    strcpy(comparison->report[BEFORE].conditions.command, "walktop -j 4 --json --title 'a b' /srv");
    strcpy(comparison->report[AFTER].conditions.command, "walktop --report=b.json -b -j 4 /srv/");
    comparison->report[AFTER].totals.entries += 100;
    comparison_work_out(comparison);
    assert_int_equal(comparison->warnings.count, 0);
    assert_has(comparison->headline, "No difference beyond noise: \"2.json\" is about as fast as "
                                     "\"1.json\" (1,980 against 1,980 entries a second).");
    assert_has(comparison->explanation, "Nothing that makes up the speed changed");
    free(comparison);
}

TEST(noise_is_seldom_a_result_and_a_fifth_always_is_however_skewed_the_tree)
{
    const struct made_up_walk noisy = {"", 4, 1, 2e6, 0.5, 3}, slower = {"", 4, 1, 2.5e6, 0.5, 3};
    unsigned false_alarms = 0, found = 0, covered = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct comparison *like = COMPARE(seed, noisy, noisy),
                          *unlike = COMPARE(seed, noisy, slower);
        false_alarms += like->speed.real;
        found += comparison_judge(unlike, 5) == JUDGED_SLOWER;
        covered += unlike->speed.low < 0.8006 && unlike->speed.high > 0.8006;
        free(like);
        free(unlike);
    }
    assert_between(false_alarms, 0, 16);
    assert_between(found, 190, 200);
    assert_between(covered, 184, 200);
}

TEST(repeats_that_disagree_make_a_steady_difference_noise)
{
    struct comparison *comparison = COMPARE(1, {"old", 4, 1, 2e6, 0, 0}, {"new", 4, 1, 2.3e6, 0, 0},
                                            {"old", 4, 1, 2.4e6, 0, 0}, {"new", 4, 1, 2.6e6, 0, 0});
    assert_int_equal(comparison->case_count, 2);
    assert_string_equal(comparison->cases[1].name, "new");
    assert_string_equal(comparison->cases[1].runs[1]->file, "4.json");
    assert_false(comparison->speed.real);
    assert_int_equal(comparison_judge(comparison, 5), JUDGED_UNSURE);
    free(comparison);

    comparison = COMPARE(1, {"old", 4, 1, 2e6, 0, 0}, {"new", 4, 1, 2.3e6, 0, 0},
                         {"old", 4, 1, 2.01e6, 0, 0}, {"new", 4, 1, 2.31e6, 0, 0});
    assert_int_equal(comparison_judge(comparison, 10), JUDGED_SLOWER);
    assert_int_equal(comparison_judge(comparison, 15), JUDGED_PASSING);
    free(comparison);
}

/* From one point of its history on, the run is that much later, as after a stall. */
static void delay(struct saved_report *report, unsigned from, uint64_t ns)
{
    for (unsigned i = from; i < report->frame_count; i++)
        report->history[i].elapsed_ns += ns;
    report->end.elapsed_ns += ns;
}

static struct comparison *compare_at_random(uint64_t *random)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    assert_non_null(comparison);
    unsigned frames = (unsigned[]){3, 8, 101}[random_below(random, 3)];
    bool by_run = random_below(random, 4) == 0;
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        double wait_ns = 2e6 * (1 + side * 0.3 * noise(random)), scatter = fabs(noise(random));
        for (unsigned runs = 1 + random_below(random, 4); runs > 0; runs--) {
            struct made_up_walk walk = {side_name(side), 4, 1, wait_ns * (1 + 0.1 * noise(random)),
                                        scatter,         0};
            struct saved_report *report = add_run(comparison, walk, random);
            report->frame_count = frames;
            report->end = report->history[frames - 1];
            report->conditions.measured &= by_run ? ~(unsigned)MEASURED_ENTRIES : ~0U;
        }
    }
    comparison_work_out(comparison);
    return comparison;
}

TEST(a_slower_run_in_the_last_case_never_makes_a_failure_pass)
{
    unsigned seen[JUDGED_INCOMPARABLE + 1] = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        struct comparison *comparison = compare_at_random(&random);
        double percent = random_below(&random, 30);
        for (int step = 0; step < 6; step++) {
            enum judgement before = comparison_judge(comparison, percent);
            unsigned runs = comparison_side(comparison, AFTER)->run_count;
            struct saved_report *run =
                &comparison->report[comparison->report_count - 1 - random_below(&random, runs)];
            delay(run, 1 + random_below(&random, run->frame_count - 1),
                  (uint64_t)((double)run->end.elapsed_ns * pow(10, 1.5 * noise(&random) - 0.5)));
            comparison_work_out(comparison);
            if (before != JUDGED_PASSING && comparison_judge(comparison, percent) == JUDGED_PASSING)
                fail_msg("seed %u, step %d: %s", (unsigned)seed, step, comparison->headline);
            seen[before]++;
        }
        free(comparison);
    }
    assert_true(seen[JUDGED_PASSING] > 50 && seen[JUDGED_SLOWER] > 50 && seen[JUDGED_UNSURE] > 50);
}

TEST(runs_that_all_share_a_title_are_compared_one_by_one)
{
    struct comparison *comparison =
        COMPARE(1, {"nightly", 4, 1, 2e6, 0, 0}, {"nightly", 8, 1, 2e6, 0, 0});
    assert_int_equal(comparison->case_count, 2);
    assert_has(comparison->headline,
               "Faster: \"2.json\" is 2.0 times as fast as \"1.json\" (3,960 against 1,980");
    free(comparison);
}

TEST(a_change_is_explained_by_factors_that_multiply_into_it)
{
    struct comparison *comparison = COMPARE(1, usual, {"", 16, 0.5, 3e6, 0, 0});
    double product = 1;
    for (int id = 0; id < FACTOR_COUNT; id++)
        product *= isnan(comparison->factors[id].effect) ? 1 : comparison->factors[id].effect;
    assert_between(product / (comparison->speed.side[AFTER] / comparison->speed.side[BEFORE]),
                   0.9999, 1.0001);
    assert_has(comparison->explanation,
               "The number of busy workers went from 4.00 to 16.0, which alone would make the run "
               "4.0 times as fast. "
               "The number of waits per entry went from 1.00 to 0.50, which alone would make the "
               "run 98% faster. The time per wait went from 2.00 ms to 3.00 ms");

    comparison->report[BEFORE].conditions.measured &= ~MEASURED_STORAGE_WAITS;
    comparison_work_out(comparison);
    assert_has(comparison->explanation, "The storage time per entry went from 2.00 ms to 1.50 ms");
    assert_has(comparison->explanation, "A report has no count of waits");
    free(comparison);
}

TEST(without_a_history_only_a_large_change_is_a_result)
{
    struct comparison *comparison = COMPARE(1, usual, {"", 5, 1, 2e6, 0, 0}, {"", 8, 1, 2e6, 0, 0});
    comparison->report[BEFORE].frame_count = 2;
    comparison_work_out(comparison);
    assert_true(!comparison->cases[1].measures[MEASURE_SPEED].real &&
                comparison->cases[2].measures[MEASURE_SPEED].real);
    comparison->report_count = 2;
    comparison_work_out(comparison);
    assert_has(comparison->headline, "Too short to tell from noise");
    free(comparison);
}

TEST(programs_that_count_no_entries_are_compared_by_their_whole_time)
{
    struct comparison *comparison = COMPARE(1, usual, {"", 16, 1, 2e6, 0, 0});
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        comparison->report[side].conditions.measured =
            MEASURED_IDLING | MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    comparison_work_out(comparison);
    assert_has(comparison->headline, "is 4.0 times as fast as \"1.json\" (2.52 s against 10.1 s)");
    assert_has(comparison->explanation, "busy threads went from 4.00 to 16.0");
    comparison->report[AFTER].watched.exit_status = 1;
    comparison_work_out(comparison);
    assert_true(isnan(comparison->speed.side[AFTER]));
    assert_string_equal(comparison->warnings.texts[0],
                        "The program failed after, with exit status 1.");
    comparison->report[AFTER].watched.exit_status = 0;
    comparison->report[AFTER].complete = false;
    comparison_work_out(comparison);
    assert_has(comparison->headline, "Not comparable. A ");
    free(comparison);
}

TEST(a_program_that_only_sleeps_has_no_interval)
{
    struct comparison *comparison = COMPARE(1, usual, {"", 2, 1, 2e6, 0, 0});
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        comparison->report[side].conditions.measured =
            MEASURED_IDLING | MEASURED_PARKS | MEASURED_STORAGE_WAITS;
    comparison_work_out(comparison);
    assert_true(isfinite(comparison->speed.low) &&
                isnan(comparison->factors[FACTOR_WAITS].change.low));

    /* One does its little work as it starts, and the other as it ends. */
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        struct saved_report *report = &comparison->report[side];
        report->end.sum = (struct breakdown){.cpu_ns = NS_PER_MS};
        for (unsigned i = 1; i < report->frame_count; i++)
            report->history[i].sum = side == BEFORE || i + 1 == report->frame_count
                                         ? report->end.sum
                                         : (struct breakdown){0};
    }
    comparison_work_out(comparison);
    assert_string_equal(
        comparison->headline,
        "Slower: \"2.json\" is 50% slower than \"1.json\" (20.2 s against 10.1 s).");
    assert_has(comparison->explanation, "The idle time went from 10.1 s to 20.2 s");
    free(comparison);
}

static void assert_warns(struct comparison *comparison, const char *warning)
{
    comparison_work_out(comparison);
    assert_int_equal(comparison->warnings.count, 1);
    assert_string_equal(comparison->warnings.texts[0], warning);
    comparison->report[AFTER] = comparison->report[BEFORE];
}

TEST(a_program_caught_in_part_of_a_tree_is_not_on_another)
{
    struct comparison *comparison = COMPARE(1, usual, usual);
    struct saved_report *after = &comparison->report[AFTER];
    strcpy(after->conditions.roots[0].path, "/srv/a");
    assert_warns(comparison, "The path differs: /srv before; /srv/a after.");
    comparison->report[BEFORE].watched.pid = after->watched.pid = 7;
    strcpy(after->conditions.roots[0].path, "/srv/a");
    comparison_work_out(comparison);
    assert_int_equal(comparison->warnings.count, 0);
    strcpy(after->conditions.roots[0].path, "/srv2");
    assert_warns(comparison, "The path differs: /srv before; /srv2 after.");
    free(comparison);
}

TEST(each_difference_gets_its_warning)
{
    struct comparison *comparison = COMPARE(1, usual, usual);
    struct saved_report *after = &comparison->report[AFTER];
    strcpy(after->conditions.roots[0].path, "/srv2");
    assert_warns(comparison, "The path differs: /srv before; /srv2 after.");
    after->totals.entries = 30000;
    assert_warns(comparison, "The tree's size differs: 20,000 entries before; 30,000 after.");
    strcpy(after->conditions.roots[0].fs_type, "ext4");
    assert_warns(comparison, "The file system differs: nfs4 before; ext4 after.");
    strcpy(after->conditions.roots[0].mount_options, "rw,rsize=8,noac");
    assert_warns(comparison, "The mount options differ: none before; noac after.");
    strcpy(after->conditions.command,
           "walktop --title '-j 2' '--report=a b.md' -j 8 --exclude '*.o' /srv");
    assert_warns(comparison, "The options differ: none before; --exclude '*.o' after.");
    after->conditions.op = WALKTOP_OP_LIST;
    assert_warns(comparison, "The work differs: stat before; list after.");
    strcpy(after->conditions.host, "b");
    assert_warns(comparison, "The host differs: unknown before; b after.");
    after->conditions.cpus = 0.5;
    assert_warns(comparison, "The number of CPUs differs: 2 before; 0.5 after.");
    after->repeat = true;
    assert_warns(comparison, "The cache differs: only the run after went over the tree again, and "
                             "so probably found it cached.");
    after->end.sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] = 0;
    assert_warns(comparison, "The cache probably differs: the run after hardly waited for storage, "
                             "unlike the run before.");
    after->complete = false;
    assert_warns(comparison,
                 "The run after is partial: it ended before it had seen the whole tree.");
    after->totals.errors = 3;
    assert_warns(comparison, "The run after is partial: it could not read 3 of its entries.");
    free(comparison);
}

TEST(a_run_with_nothing_measured_gives_no_figures)
{
    struct comparison *comparison = COMPARE(1, usual, usual);
    memset(&comparison->report[BEFORE], 0, sizeof comparison->report[BEFORE]);
    comparison_work_out(comparison);
    assert_true(isnan(comparison->speed.side[BEFORE]));
    assert_true(isnan(comparison->use_share[USE_ON_CPU].side[BEFORE]));
    assert_has(comparison->headline, "Not comparable. A ");
    assert_string_equal(comparison->explanation, "");
    free(comparison);
}

TEST(changes_read_well)
{
    assert_string_equal(format_ratio(1.92).text, "+92.0%");
    assert_string_equal(format_ratio(0.99999).text, "+0.0%");
    assert_string_equal(format_ratio(14.2).text, "14.2x");
    assert_string_equal(format_ratio(INFINITY).text, "N/A");
    assert_string_equal(format_change_interval((struct change){{1, 2}, 1.9, 2.1, true}).text,
                        "1.90x to 2.10x");
}

static void set_knobs(struct saved_report *report, unsigned workers, const char *command)
{
    report->end.setting = (struct setting){workers, 4};
    strcpy(report->conditions.command, command);
}

TEST(a_difference_in_the_knobs_is_the_experiment_and_names_the_cases)
{
    struct comparison *comparison = COMPARE(1, usual, {"", 16, 1, 2e6, 0, 0});
    struct saved_report *before = &comparison->report[BEFORE], *after = &comparison->report[AFTER];
    set_knobs(before, 4, "walktop -j4 /srv");
    set_knobs(after, 16, "walktop --workers 16 /srv");
    comparison_work_out(comparison);
    assert_has(comparison->headline, "\"16 workers\" is 4.0 times as fast as \"4 workers\"");
    assert_int_equal(comparison->warnings.count + strlen(comparison->experiment), 0);

    /* A title must not hide it. */
    strcpy(after->conditions.title, "new server");
    comparison_work_out(comparison);
    assert_has(comparison->headline, "\"new server\" is 4.0 times as fast as \"4 workers\"");
    assert_string_equal(comparison->experiment,
                        "The setting was changed: 4 workers before; 16 workers after.");

    *after->conditions.title = '\0';
    set_knobs(after, 4, "walktop -j4 --max-rate=500 /srv");
    after->end.limits.max_rate = 500;
    comparison_work_out(comparison);
    assert_string_equal(comparison->cases[BEFORE].label.text, "no limit");
    assert_string_equal(comparison->cases[AFTER].label.text, "up to 500 calls/s");

    /* Where auto happened to end is no setting. */
    set_knobs(before, 12, "walktop /srv");
    set_knobs(after, 16, "walktop --max-workers 32 /srv");
    before->automatic = after->automatic = true;
    after->end.limits.max_rate = 0;
    comparison_work_out(comparison);
    assert_string_equal(comparison->cases[AFTER].label.text, "2.json");
    assert_string_equal(comparison->experiment,
                        "The setting was changed: none before; --max-workers 32 after.");
    free(comparison);
}

TEST(repeats_with_other_knobs_are_warned_of)
{
    const struct made_up_walk old = {"old", 4, 1, 2e6, 0, 0};
    struct comparison *comparison = COMPARE(1, old, old, usual);
    set_knobs(&comparison->report[1], 8, "walktop -j 8 /srv");
    comparison_work_out(comparison);
    assert_int_equal(comparison->warnings.count, 1);
    assert_string_equal(comparison->warnings.texts[0],
                        "The options differ: none in 1.json; -j 8 in 2.json.");
    free(comparison);
}

TEST(a_faster_case_between_the_first_and_the_last_is_named)
{
    struct comparison *comparison =
        COMPARE(1, usual, {"", 16, 1, 2e6, 0, 0}, {"", 8, 1, 2e6, 0, 0});
    assert_has(comparison->headline, "The fastest is \"2.json\".");
    comparison->report[1].totals.errors = 1;
    comparison_work_out(comparison);
    assert_null(strstr(comparison->headline, "fastest"));
    free(comparison);
}

TEST(long_commands_are_quoted_where_they_differ)
{
#define TREE "/mnt/projects/a-rather-long-name/and-another-one-below-it/2026/results"
    struct comparison *comparison = COMPARE(1, usual, usual);
    strcpy(comparison->report[BEFORE].conditions.command, "walktop --run rclone size " TREE);
    strcpy(comparison->report[AFTER].conditions.command,
           "walktop --run rclone size --checkers 43 " TREE);
#undef TREE
    comparison_work_out(comparison);
    assert_int_equal(comparison->warnings.count, 0);
    assert_string_equal(comparison->experiment,
                        "The setting was changed: --run rclone size "
                        "/mnt/projects/a-rather-long-name/and-an... before; "
                        "--run rclone size --checkers 43 /mnt/projects/a-rather-lo... after.");
    free(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_runs_get_no_warning),
        cmocka_unit_test(noise_is_seldom_a_result_and_a_fifth_always_is_however_skewed_the_tree),
        cmocka_unit_test(repeats_that_disagree_make_a_steady_difference_noise),
        cmocka_unit_test(a_slower_run_in_the_last_case_never_makes_a_failure_pass),
        cmocka_unit_test(runs_that_all_share_a_title_are_compared_one_by_one),
        cmocka_unit_test(a_change_is_explained_by_factors_that_multiply_into_it),
        cmocka_unit_test(without_a_history_only_a_large_change_is_a_result),
        cmocka_unit_test(programs_that_count_no_entries_are_compared_by_their_whole_time),
        cmocka_unit_test(a_program_that_only_sleeps_has_no_interval),
        cmocka_unit_test(a_program_caught_in_part_of_a_tree_is_not_on_another),
        cmocka_unit_test(each_difference_gets_its_warning),
        cmocka_unit_test(a_run_with_nothing_measured_gives_no_figures),
        cmocka_unit_test(changes_read_well),
        cmocka_unit_test(a_difference_in_the_knobs_is_the_experiment_and_names_the_cases),
        cmocka_unit_test(repeats_with_other_knobs_are_warned_of),
        cmocka_unit_test(a_faster_case_between_the_first_and_the_last_is_named),
        cmocka_unit_test(long_commands_are_quoted_where_they_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
