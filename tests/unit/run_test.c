#include <math.h>

#include <string.h>

#include "advice/peer_flags.h"
#include "analysis/run.h"
#include "base/common.h"
#include "base/random.h"
#include "base/statistics.h"
#include "support/made_up_run.h"
#include "support/simulation.h"
#include "support/testing.h"

static struct simulation start(double noise, uint64_t seed)
{
    return simulation_start((struct model){.latency_ms = 2, .slots = 8, .noise = noise},
                            PILOT_MANUAL, 128, seed);
}

static void run_at(struct simulation *simulation, unsigned workers, double seconds)
{
    simulation_set(simulation, (struct setting){workers, DEFAULT_CHUNK});
    simulation_run(simulation, seconds);
}

static void feed(struct simulation *simulation)
{
    run_feed(simulation->run, simulation->snapshot);
}

/* Goes on at an exact rate, which the simulated walk does not. With `cpu_ns` an entry is cached. */
static void advance(struct simulation *simulation, unsigned workers, unsigned polls,
                    uint64_t entries_per_poll, uint64_t cpu_ns)
{
    struct frame *frame = &simulation->snapshot->frame;
    uint64_t wall_ns = 100 * NS_PER_MS * workers;
    simulation_set(simulation, (struct setting){workers, DEFAULT_CHUNK});
    for (unsigned poll = 0; poll < polls; poll++) {
        frame->elapsed_ns += 100 * NS_PER_MS;
        frame->sum.entries += entries_per_poll;
        frame->sum.attribution.wall_ns = frame->sum.attribution.work_ns += wall_ns;
        frame->sum.cpu_ns += cpu_ns * entries_per_poll;
        frame->sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] += cpu_ns ? 0 : wall_ns;
        feed(simulation);
    }
}

TEST(an_empty_run_has_no_figures)
{
    struct simulation simulation = start(0, 1);
    for (int frames = 0; frames < 3; frames++, feed(&simulation)) {
        struct period period = run_period(simulation.run, WINDOW_RECENT);
        assert_true(isnan(period_rate(&period)) && isnan(period_cpus(&period)));
        assert_int_equal(simulation.run->verdict.cause, CAUSE_UNKNOWN);
    }
    assert_true(isnan(simulation.run->trials[0].entries_per_s.value));
    simulation_end(&simulation);
}

TEST(history_keeps_the_last_minute_dense_and_the_rest_even)
{
    struct simulation simulation = start(0, 1);
    struct frame *frame = &simulation.snapshot->frame;
    while (frame->elapsed_ns < 3600 * NS_PER_S) {
        frame->elapsed_ns += (frame->elapsed_ns < 200 * NS_PER_S ? 5 : 100) * NS_PER_MS;
        feed(&simulation);
    }
    const struct history *history = &simulation.run->history;
    assert_int_equal(history->frames[0].elapsed_ns, 0);
    assert_int_equal(history->frames[history->count - 1].elapsed_ns, frame->elapsed_ns);
    for (const struct frame *at = history->frames + 1; at < history->frames + history->count; at++)
        assert_in_range(at->elapsed_ns - at[-1].elapsed_ns, 1,
                        at->elapsed_ns > 3540 * NS_PER_S ? 100 * NS_PER_MS : 30 * NS_PER_S);
    simulation_end(&simulation);
}

TEST(the_recent_window_is_two_seconds_and_skips_a_stop)
{
    struct simulation simulation = start(0, 1);
    advance(&simulation, 2, 50, 100, 0);
    advance(&simulation, 4, 20, 200, 0);
    simulation.snapshot->frame.after_stop = true;
    advance(&simulation, 4, 1, 1000000, 0);
    simulation.snapshot->frame.after_stop = false;
    advance(&simulation, 4, 5, 200, 0);
    for (int paused = 0; paused < 5000; paused++)
        feed(&simulation);

    struct period recent = run_period(simulation.run, WINDOW_RECENT);
    assert_int_equal(recent.duration_ns, 2 * NS_PER_S);
    assert_between(period_rate(&recent), 1995, 2005);
    assert_between(simulation.run->trials[1].entries_per_s.value, 1995, 2005);
    assert_int_equal(run_period(simulation.run, WINDOW_WHOLE).duration_ns, 7600 * NS_PER_MS);
    simulation_end(&simulation);
}

/* Live, threads are read with every frame; in a replay, with every tenth. */
TEST(threads_have_their_own_recent_rates)
{
    for (unsigned every = 1; every <= 10; every += 9) {
        struct simulation simulation = start(0, 1);
        struct snapshot *snapshot = simulation.snapshot;
        for (uint64_t poll = 1; poll < 100; poll++) {
            uint64_t now_ns = poll * 100 * NS_PER_MS;
            snapshot->frame.elapsed_ns = snapshot->frame.sum.attribution.wall_ns = now_ns;
            if (poll % every == 0) {
                snapshot->helper_count = snapshot->worker_count = 1;
                snapshot->workers[0].breakdown.attribution.wall_ns = now_ns;
                snapshot->workers[0].breakdown.entries = 10 * poll + 90 * minus(poll, 50);
                snapshot->helpers[0].breakdown.cpu_ns = now_ns / 4;
            }
            feed(&simulation);
            if (poll < 80)
                continue;
            struct period worker = run_worker_period(simulation.run, WINDOW_RECENT, 0);
            struct period helper = run_helper_period(simulation.run, WINDOW_RECENT, 0);
            assert_in_range(worker.duration_ns, 1700 * NS_PER_MS, 2300 * NS_PER_MS);
            assert_between(period_rate(&worker), 999.9, 1000.1);
            assert_between(period_cpus(&helper), 0.249, 0.251);
        }
        assert_int_equal(run_worker_period(simulation.run, WINDOW_WHOLE, 0).sum.entries,
                         snapshot->workers[0].breakdown.entries);
        simulation_end(&simulation);
    }
}

TEST(stretches_add_up_and_are_bounded)
{
    struct simulation simulation = start(0.1, 1);
    const struct run *run = simulation.run;
    uint64_t random = 7;
    for (unsigned change = 0; change < 300; change++) {
        unsigned workers = 1 + random_below(&random, 100);
        run_at(&simulation, workers, 0.1 * random_below(&random, 4));
        feed(&simulation);
    }
    uint64_t end_ns = 0, entries = 0;
    for (unsigned i = 0; i < run->stretch_count; i++) {
        assert_int_equal(run->stretches[i].start_ns, end_ns);
        assert_true(run->stretches[i].duration_ns > 0 || i + 1 == run->stretch_count);
        end_ns += run->stretches[i].duration_ns;
        entries += run->stretches[i].entries;
    }
    assert_int_equal(end_ns, run->now.frame.elapsed_ns);
    assert_int_equal(entries, run->now.frame.sum.entries);
    assert_in_range(run->trial_count, 2, MAX_TRIALS);

    for (unsigned change = 0; change < MAX_STRETCHES; change++)
        run_at(&simulation, 200 + change % 2, 0.1);
    assert_int_equal(run->stretch_count, MAX_STRETCHES);
    assert_int_equal(run->stretches[0].start_ns, end_ns);
    simulation_end(&simulation);
}

TEST(trials_leave_out_settling_and_keep_repeats_apart)
{
    struct simulation simulation = start(0, 1);
    advance(&simulation, 16, 20, 400, 0);
    advance(&simulation, 4, 1, 5000, 0); /* calls begun under the old setting */
    advance(&simulation, 4, 20, 200, 0);
    /* Nothing above 16 was tried, so nothing is known to be the best. */
    assert_false(simulation.run->trials[0].best || simulation.run->trials[1].best);
    simulation.snapshot->frame.repeat = true;
    advance(&simulation, 4, 20, 20000, 10000);

    const struct trial *trials = simulation.run->trials;
    assert_int_equal(simulation.run->trial_count, 3);
    assert_between(trials[0].entries_per_s.value, 1995, 2005);
    assert_between(trials[0].work_ns_per_entry, 1.99e6, 2.01e6);
    assert_between(trials[1].work_ns_per_entry, 3.99e6, 4.01e6);
    assert_true(trials[2].repeat && trials[2].current && !trials[0].current);
    assert_between(trials[2].entries_per_s.value, 1.99e5, 2.01e5);
    assert_between(trials[2].cpu_ns_per_entry, 9900, 10100);
    simulation_end(&simulation);
}

TEST(chance_makes_no_larger_count_best_and_intervals_hold_the_truth)
{
    unsigned bests = 0, right = 0;
    for (unsigned seed = 0; seed < 100; seed++) {
        struct simulation simulation = start(0.1, seed);
        run_at(&simulation, 8, 2);
        run_at(&simulation, 16, 10);
        /* Log-normal noise raises the mean a little. */
        double truth = simulation_true_rate(&simulation, 8) * exp(0.1 * 0.1 / 2);
        for (const struct trial *trial = simulation.run->trials; trial->setting.workers; trial++) {
            bests += trial->best && trial->setting.workers == 16;
            right += trial->entries_per_s.low <= truth && truth <= trial->entries_per_s.high;
        }
        simulation_end(&simulation);
    }
    assert_in_range(bests, 0, 2);
    assert_in_range(right, 176, 199);
}

TEST(student_t_matches_the_tables)
{
    assert_between(student_t(2) / 4.303, 0.99, 1.01);
    assert_between(student_t(5) / 2.571, 0.99, 1.01);
    assert_between(student_t(30) / 2.042, 0.99, 1.01);
}

TEST(other_tools_get_their_own_flags)
{
    assert_string_equal(peer_flag("dua", 16).flag, "-t 16");
    assert_string_equal(peer_flag("ncdu", 400).flag, "-t 255");
    assert_string_equal(peer_flag("gdu", 15).flag, "GOMAXPROCS=8");
    assert_string_equal(peer_option("fdfind"), "-j ");
    assert_string_equal(peer_option("rsync"), "");
    assert_null(peer_option("tar"));
    assert_string_equal(peer_flag("du", 16).flag, "");
}

TEST(only_the_tools_that_are_installed_are_listed)
{
    struct peer_flag flags[PEER_COUNT];
    peers_look_in("/nonexistent::");
    assert_int_equal(installed_peer_flags(8, flags), 0);
    made_up_tool("dust");
    assert_int_equal(installed_peer_flags(8, flags), 1);
    assert_string_equal(flags[0].flag, "-T 8");
}

/* bfs 4 had 139 requests at a server under -j17, and Debian 12's ncdu has no -t. */
TEST(no_flag_is_advised_that_may_do_something_else)
{
    assert_null(peer_option("bfs"));
    assert_null(peer_option("ncdu"));
    assert_string_equal(peer_flag("bfs", 16).flag, "");
    assert_non_null(strstr(peer_flag("ncdu", 16).note, "version 2.5"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_run_has_no_figures),
        cmocka_unit_test(history_keeps_the_last_minute_dense_and_the_rest_even),
        cmocka_unit_test(the_recent_window_is_two_seconds_and_skips_a_stop),
        cmocka_unit_test(threads_have_their_own_recent_rates),
        cmocka_unit_test(stretches_add_up_and_are_bounded),
        cmocka_unit_test(trials_leave_out_settling_and_keep_repeats_apart),
        cmocka_unit_test(chance_makes_no_larger_count_best_and_intervals_hold_the_truth),
        cmocka_unit_test(student_t_matches_the_tables),
        cmocka_unit_test(other_tools_get_their_own_flags),
        cmocka_unit_test(only_the_tools_that_are_installed_are_listed),
        cmocka_unit_test(no_flag_is_advised_that_may_do_something_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
