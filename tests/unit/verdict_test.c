/* Which bottleneck the verdict names, while a run lasts and at its end. */
#include <string.h>

#include "support/verdict_fixture.h"

/* ---- While it lasts ---- */

TEST(names_each_limit_with_its_evidence_and_advice)
{
    const struct {
        double cpus;
        struct time_split split;
        const char *bound, *cause, *words;
    } cases[] = {
        {2, on_storage, "storage", "storage_metadata",
         "Try 16 workers. Workers wait for storage 98%"},
        {2, {1024, 4, .parks[METADATA] = 1}, "storage", "storage_metadata", "Run with --tune"},
        {2,
         {8, 4, .parks = {[METADATA] = 0.3, [WALKTOP_REASON_STORAGE_READ] = 0.7}},
         "storage",
         "storage_read",
         "read files 70%"},
        {2, on_cpus, "cpu", "cpu", "1.9 of 2 CPUs"},
        {8, on_cpus, "cpu", "cpu", "Try 8 workers"},
        {2, {2, 4, .cpu = 0.6, .parks[METADATA] = 0.4}, "cpu", "cpu", "Try 4 workers"},
        {2, {32, 4, .cpu = 0.06, .parks[SCHEDULER] = 0.94}, "cpu", "scheduler", "Try 2 workers"},
        {0.5, {1, 4, .cpu = 0.5, .parks[SCHEDULER] = 0.5}, "cpu", "cpu", "0.5 of 0.5 CPUs"},
        {0.5, {8, 4, .cpu = 0.06, .parks[SCHEDULER] = 0.94}, "cpu", "scheduler", "Try 1 worker,"},
        {2, {2, 4, .cpu = 0.2, .parks[SCHEDULER] = 0.8}, "cpu", "scheduler", "Other programs"},
        {2,
         {32, 4, .cpu = 0.02, .parks[SCHEDULER] = 0.98},
         "cpu",
         "scheduler",
         "On an idle machine"},
        {0, {8, 0, .cpu = 0.2, .parks[SCHEDULER] = 0.8}, "cpu", "scheduler", "Try fewer"},
        {2,
         {16, 1, .starved = 0.9, .parks = {[PEERS] = 0.9, [METADATA] = 0.1}},
         "coordination",
         "starved",
         "work for about 2"},
        {2,
         {16, 4096, .starved = 0.8, .parks = {[PEERS] = 0.8, [METADATA] = 0.2}},
         "coordination",
         "starved",
         "chunk of 4096"},
        {64,
         {16, 1, .lock_wait = 0.7, .cpu = 0.3, .parks[PEERS] = 0.7},
         "coordination",
         "lock_wait",
         "list 70% of the time. Try a chunk of 4"},
        {2,
         {1024, 4, .starved = 0.99, .parks = {[PEERS] = 0.98, [SCHEDULER] = 0.02}},
         "coordination",
         "starved",
         "work for about"},
        /* Full CPUs come before the lock, and sending before them. */
        {2,
         {16, 1, .lock_wait = 0.7, .cpu = 0.12, .parks = {[PEERS] = 0.72, [SCHEDULER] = 0.16}},
         "cpu",
         "cpu",
         "CPUs busy"},
        {2,
         {8, 4, .send = 0.75, .cpu = 0.25, .parks[WALKTOP_REASON_MERGE_BACKPRESSURE] = 0.75},
         "coordination",
         "send",
         "75%"},
        /* A program that uses the probes need not name its activities. */
        {2,
         {8, 0, .cpu = 0.1, .parks[WALKTOP_REASON_NETWORK] = 0.9},
         "coordination",
         "network",
         "the network 90%"},
        {2,
         {8, 0, .cpu = 0.1, .parks[WALKTOP_REASON_OPERATOR_PENDING] = 0.9},
         "coordination",
         "starved",
         "something to do 90%"},
        {2,
         {8, 0, .cpu = 0.05, .parks[WALKTOP_REASON_UNATTRIBUTED] = 0.95},
         "unknown",
         "unknown",
         "No single thing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct simulation simulation = start_plain();
        simulation.run->conditions.cpus = cases[i].cpus;
        simulation.snapshot->totals.dirs = 1000;
        play(&simulation, cases[i].split, 30);
        assert_says(&simulation, cases[i].words);
        assert_advice_fits(&simulation);
        assert_string_equal(bound_name(simulation.run->verdict.bound), cases[i].bound);
        assert_string_equal(cause_name(simulation.run->verdict.cause), cases[i].cause);
        simulation_end(&simulation);
    }
}

TEST(does_not_guess_at_what_was_not_measured)
{
    struct simulation simulation = start_plain();
    simulation.run->conditions.measured = 0;
    play(&simulation, (struct time_split){.workers = 4}, 30);
    assert_int_equal(simulation.run->verdict.bound, BOUND_UNKNOWN);
    assert_says(&simulation, "not measured");
    simulation_end(&simulation);
}

TEST(holds_steady_on_a_border)
{
    struct simulation simulation = start_plain();
    unsigned changes = 0;
    for (unsigned poll = 0; poll < 400; poll++) {
        enum bound before = simulation.run->verdict.bound;
        double starved = poll / 40 % 2 ? 0.38 : 0.32;
        play(&simulation,
             (struct time_split){8, 4, starved,
                                 .parks = {[PEERS] = starved, [METADATA] = 1 - starved}},
             1);
        changes += simulation.run->verdict.bound != before;
    }
    assert_int_equal(changes, 2); /* to storage, and once across the border */
    simulation_end(&simulation);
}

TEST(follows_a_change_within_three_seconds)
{
    struct simulation simulation = start_plain();
    play(&simulation, on_storage, 600);
    play(&simulation, (struct time_split){8, 4, .cpu = 0.25, .parks[SCHEDULER] = 0.75}, 30);
    assert_string_equal(cause_name(simulation.run->verdict.cause), "scheduler");
    simulation_end(&simulation);
}

TEST(time_that_the_hypervisor_steals_is_not_blamed_on_the_storage)
{
    for (unsigned stolen_percent = 0; stolen_percent <= 55; stolen_percent += 55) {
        struct simulation simulation = start_plain();
        for (int poll = 0; poll < 30; poll++) {
            simulation.snapshot->frame.stolen_ns += 2 * NS_PER_MS * stolen_percent;
            play(&simulation, (struct time_split){2, 4, .cpu = 0.35, .parks[METADATA] = 0.65}, 1);
        }
        assert_int_equal(simulation.run->verdict.bound, stolen_percent ? BOUND_CPU : BOUND_STORAGE);
        assert_says(&simulation, stolen_percent ? "virtual machine" : "storage 65%");
        simulation_end(&simulation);
    }
}

/* ---- The whole run ---- */

TEST(the_end_is_of_the_whole_run_and_not_of_its_tail)
{
    struct model model = {.latency_ms = 20, .slots = 32, .dirs = 800};
    struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, 1);
    simulation_run(&simulation, 60);
    assert_true(simulation.finished);
    simulation_finish(&simulation);
    assert_string_equal(cause_name(simulation.run->verdict.cause), "storage_metadata");
    assert_says(&simulation, "Workers waited for");
    assert_lacks(&simulation, "was limited by");
    simulation_end(&simulation);
}

TEST(the_whole_run_is_weighted_by_time_and_not_by_workers)
{
    struct simulation simulation = start_plain();
    play(&simulation, on_storage, 200);
    play(&simulation, (struct time_split){512, 4, .starved = 0.99, .parks[PEERS] = 0.99}, 50);
    assert_string_equal(cause_name(simulation.run->verdict.cause), "starved");
    simulation_finish(&simulation);
    assert_says(&simulation,
                "% of the run. In that part, workers waited for storage 98% of the time.");
    assert_says(&simulation, "Under the last setting, workers waited for something to do");
    assert_says(&simulation,
                "the storage from 0:00 to 0:20, and a lack of work from 0:20 to 0:25.");
    simulation_end(&simulation);
}

TEST(the_kinds_of_cpu_limit_count_as_one_phase)
{
    struct simulation simulation = start_plain();
    play(&simulation, on_cpus, 90);
    play(&simulation, on_storage, 120);
    play(&simulation, (struct time_split){32, 4, .cpu = 0.06, .parks[SCHEDULER] = 0.94}, 90);
    simulation_finish(&simulation);
    assert_int_equal(simulation.run->verdict.bound, BOUND_CPU);
    assert_says(&simulation,
                "the CPUs on and off for 60% of the time, and the storage from 0:09 to 0:21.");
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_each_limit_with_its_evidence_and_advice),
        cmocka_unit_test(does_not_guess_at_what_was_not_measured),
        cmocka_unit_test(holds_steady_on_a_border),
        cmocka_unit_test(follows_a_change_within_three_seconds),
        cmocka_unit_test(time_that_the_hypervisor_steals_is_not_blamed_on_the_storage),
        cmocka_unit_test(the_end_is_of_the_whole_run_and_not_of_its_tail),
        cmocka_unit_test(the_whole_run_is_weighted_by_time_and_not_by_workers),
        cmocka_unit_test(the_kinds_of_cpu_limit_count_as_one_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
