/* Stuck calls, stalls and slow calls, and how the verdict tells them apart. */
#include <stdio.h>
#include <string.h>

#include "support/verdict_fixture.h"

TEST(a_call_that_never_returns_is_stuck_and_not_starved)
{
    struct model model = {.latency_ms = 2, .slots = 16, .dirs = 3000, .hang_dir = 3};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    run_at(&simulation, 16, 0.1);
    for (int poll = 0; poll < 70; poll++) {
        simulation_run(&simulation, 0.1);
        assert_string_not_equal(cause_name(simulation.run->verdict.cause), "starved");
    }
    assert_verdict(&simulation, "stuck", CEILING_STORAGE);
    simulation_finish(&simulation);
    assert_verdict(&simulation, "stuck", CEILING_STORAGE);
    assert_says(&simulation, " s from /tree/3.");
    assert_string_equal(verdict_label(&simulation.run->verdict), "STUCK");
    simulation_end(&simulation);
}

TEST(a_dead_mount_gets_no_advice_on_workers)
{
    struct model model = {.latency_ms = 2, .slots = 16, .hang_root = true};
    struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, 1);
    simulation_run(&simulation, 0.8);
    assert_verdict(&simulation, "unknown", CEILING_UNKNOWN);
    simulation_run(&simulation, 2.5);
    assert_string_equal(simulation.run->verdict.text,
                        "There has been no answer for 3 s from /tree/0. Check its server.");
    simulation_end(&simulation);
}

TEST(many_dead_mounts_do_not_pass_for_slow_storage)
{
    struct simulation simulation = start_plain();
    struct snapshot *snapshot = simulation.snapshot;
    snapshot->worker_count = 60;
    for (unsigned poll = 1; poll <= 40; poll++) {
        for (unsigned id = 0; id < snapshot->worker_count; id++)
            snapshot->workers[id] = (struct thread_sample){
                .reason = METADATA, .stalled_ns = 100 * NS_PER_MS * poll, .location = "/dead"};
        play(&simulation, (struct time_split){61, 4, .parks[METADATA] = 1, .entries = 2}, 1);
    }
    simulation_finish(&simulation);
    assert_verdict(&simulation, "stuck", CEILING_STORAGE);
    assert_says(&simulation, "4 s from /dead (and 59 more calls)");
    simulation_end(&simulation);
}

TEST(work_taken_from_a_stuck_worker_is_no_answer_from_the_storage)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->worker_count = 1;
    play(&simulation, on_storage, 1);
    struct time_split one_waits = {8, 4, .starved = 0.875, .parks[PEERS] = 0.875,
                                   .parks[METADATA] = 0.125};
    for (unsigned poll = 1; poll <= 19; poll++) {
        simulation.snapshot->workers[0] = (struct thread_sample){
            .reason = METADATA, .stalled_ns = 100 * NS_PER_MS * poll, .location = "/dead"};
        one_waits.still = poll != 11;
        play(&simulation, one_waits, 1);
    }
    simulation_finish(&simulation);
    assert_verdict(&simulation, "stuck", CEILING_STORAGE);
    assert_lacks(&simulation, "stalled");
    simulation_end(&simulation);
}

TEST(late_responses_to_a_lone_worker_do_not_hide_that_the_rest_starve)
{
    for (unsigned waiting = 1; waiting <= 4; waiting += 3) {
        struct simulation simulation = start_plain();
        double share = waiting / 16.0;
        play(&simulation,
             (struct time_split){16, 4, .starved = 1 - share, .parks[PEERS] = 1 - share,
                                 .parks[METADATA] = share, .response_ms = 30},
             50);
        assert_string_equal(cause_name(simulation.run->verdict.cause),
                            waiting == 1 ? "starved" : "storage_metadata");
        simulation_end(&simulation);
    }
}

TEST(a_stuck_path_stays_text)
{
    struct simulation simulation = start_plain();
    struct thread_sample *worker = simulation.snapshot->workers;
    simulation.snapshot->worker_count = 1;
    *worker = (struct thread_sample){.reason = METADATA, .stalled_ns = 9 * NS_PER_S};
    strcpy(worker->location, "/caf\xc3\xa9/%s\n\x1b[2J\xff");
    play(&simulation, on_storage, 100);
    assert_says(&simulation, "9 s from /caf\xc3\xa9/%s\\n\\x1b[2J\\xff.");
    memset(worker->location, 0xff, sizeof worker->location - 1);
    play(&simulation, on_storage, 1);
    assert_says(&simulation, "from ...\\xff");
    assert_says(&simulation, "\\xff. Check its server");
    simulation_end(&simulation);
}

TEST(stalls_are_events_and_no_evidence_about_a_count)
{
    struct model model = {.latency_ms = 20, .slots = 16, .stall_every_s = 2, .stall_s = 0.5};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    steering_set_limits(simulation.steering, 0,
                        SLOWDOWN_OFF); /* no ease, so only stalls cut blocks */
    run_at(&simulation, 8, 4.2);
    run_at(&simulation, 16, 4);
    run_at(&simulation, 32, 4.2);
    simulation_finish(&simulation);
    assert_verdict(&simulation, "storage_metadata", CEILING_STORAGE);
    assert_in_range(simulation.run->verdict.advice.workers, 16, 24);
    assert_says(&simulation, "which should be just as fast.");
    assert_says(&simulation, "stalled 6 times, for about 3.0 s");
    simulation_end(&simulation);
}

TEST(slow_calls_are_neither_stalls_nor_stuck)
{
    for (unsigned latency_ms = 200; latency_ms <= 3200; latency_ms *= 4) {
        struct model model = {.latency_ms = latency_ms, .slots = 16};
        struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
        run_at(&simulation, 2, 0.1 * latency_ms);
        for (int poll = 0; poll < 100; poll++) {
            simulation_run(&simulation, 0.1);
            assert_string_equal(cause_name(simulation.run->verdict.cause), "storage_metadata");
            assert_lacks(&simulation, "stalled");
        }
        simulation_end(&simulation);
    }
}

TEST(a_long_listing_is_named_and_is_neither_stuck_nor_a_stall)
{
    struct simulation simulation = start_plain();
    struct thread_sample *worker = simulation.snapshot->workers;
    struct time_split one_lists = {2, 4, .starved = 0.5,
                                   .parks = {[PEERS] = 0.5, [METADATA] = 0.5}};
    simulation.snapshot->worker_count = 1;
    play(&simulation, one_lists, 1);
    one_lists.still = true;
    for (unsigned poll = 1; poll <= 57; poll++) {
        *worker = (struct thread_sample){.reason = METADATA,
                                         .call = CALL_LIST,
                                         .stalled_ns = 100 * NS_PER_MS * poll,
                                         .location = "/wide"};
        play(&simulation, one_lists, 1);
        assert_int_not_equal(simulation.run->verdict.cause, CAUSE_STUCK);
    }
    assert_says(&simulation, "Listing /wide has taken 5 s so far.");
    *worker = (struct thread_sample){0};
    simulation.snapshot->paths.slowest_count = 1;
    strcpy(simulation.snapshot->paths.slowest->path, "/wide");
    one_lists.still = false;
    play(&simulation, one_lists, 1);
    simulation_finish(&simulation);
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    assert_says(&simulation, "One call in /wide took 5.7");
    assert_lacks(&simulation, "stalled");
    simulation_end(&simulation);
}

TEST(the_tuner_and_the_verdict_count_the_same_stalls)
{
    struct model model = {.latency_ms = 20, .slots = 16, .stall_every_s = 2, .stall_s = 0.5};
    struct simulation simulation = simulation_start(model, PILOT_TUNER, 128, 1);
    simulation_run(&simulation, 120);
    simulation_finish(&simulation);
    char words[32];
    snprintf(words, sizeof words, "stalled %u times",
             (unsigned)simulation.run->steering.tuning.stalls);
    assert_says(&simulation, words);
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_never_returns_is_stuck_and_not_starved),
        cmocka_unit_test(a_dead_mount_gets_no_advice_on_workers),
        cmocka_unit_test(many_dead_mounts_do_not_pass_for_slow_storage),
        cmocka_unit_test(work_taken_from_a_stuck_worker_is_no_answer_from_the_storage),
        cmocka_unit_test(late_responses_to_a_lone_worker_do_not_hide_that_the_rest_starve),
        cmocka_unit_test(a_stuck_path_stays_text),
        cmocka_unit_test(stalls_are_events_and_no_evidence_about_a_count),
        cmocka_unit_test(slow_calls_are_neither_stalls_nor_stuck),
        cmocka_unit_test(a_long_listing_is_named_and_is_neither_stuck_nor_a_stall),
        cmocka_unit_test(the_tuner_and_the_verdict_count_the_same_stalls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
