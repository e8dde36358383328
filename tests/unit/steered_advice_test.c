/* The advice under `auto` and the tuner, and after them. */
#include <stdlib.h>
#include <string.h>

#include "support/verdict_fixture.h"

TEST(advice_allows_for_who_steers)
{
    struct simulation simulation = start_plain();
    struct setting setting = simulation.snapshot->frame.setting;
    steering_set_pilot(simulation.steering, PILOT_AUTO, setting);
    simulation_run(&simulation, 5);
    assert_says(&simulation, "at its limit with about 8 workers");
    assert_verdict(&simulation, "storage_metadata", CEILING_STORAGE);
    steering_set_pilot(simulation.steering, PILOT_TUNER, simulation.snapshot->frame.setting);
    simulation_run(&simulation, 2);
    assert_says(&simulation, "tuner is comparing");
    assert_int_equal(best_row(&simulation), 0);
    simulation_run(&simulation, 60);
    simulation_run(&simulation, 2);
    assert_says(&simulation, "tuner recommends 8 workers");
    assert_int_equal(best_row(&simulation), 8);
    simulation.run->conditions.serial = true;
    simulation_run(&simulation, 2);
    assert_says(&simulation, "--serial");
    simulation_end(&simulation);
}

/* The header has the count in force, which under `auto` is often a challenger's. */
TEST(under_auto_the_verdict_names_no_count_but_the_best)
{
    struct model model = {.latency_ms = 15, .slots = 27, .random = true};
    struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, 1);
    const struct verdict *verdict = &simulation.run->verdict;
    unsigned named = 0;
    for (int poll = 0; poll < 300; poll++) {
        simulation_run(&simulation, 0.1);
        const char *count = strpbrk(verdict->text, "0123456789");
        count = count < verdict->text + verdict->sentence_ends[0] ? count : NULL;
        if (!count || poll < 10 || strstr(verdict->text, "the best count is") ||
            !strncmp(verdict->text, "Workers wait", 12))
            continue;
        named++;
        assert_says(&simulation, "at its limit with about");
        assert_int_equal(strtoul(count, NULL, 10), verdict->advice.workers);
    }
    assert_in_range(named, 150, 300);
    simulation_end(&simulation);
}

TEST(a_tuner_in_doubt_is_not_overruled)
{
    struct simulation simulation = start_plain();
    for (unsigned workers = 4; workers <= 16; workers *= 2)
        run_at(&simulation, workers, 3);
    simulation.run->steering.tuning =
        (struct tuning){TUNING_DONE, .done_ns = 9 * NS_PER_S, .provisional_workers = 12};
    simulation_finish(&simulation);
    assert_says(&simulation, "not sure, and its best guess is 12 workers.");
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    assert_int_equal(best_row(&simulation), 0);
    simulation_end(&simulation);
}

TEST(turns_by_hand_take_over_from_a_tuner_that_was_stopped)
{
    struct simulation simulation =
        simulation_start((struct model){.latency_ms = 10, .slots = 64}, PILOT_TUNER, 128, 1);
    simulation_run(&simulation, 2);
    simulation_set(&simulation, steering_stop_tuner(simulation.steering));
    simulation_run(&simulation, 4);
    assert_says(&simulation, "The tuner ");
    run_at(&simulation, 8, 3);
    run_at(&simulation, 16, 3);
    assert_says(&simulation, "16 workers are 2.0 times as fast as 8. Try");
    assert_lacks(&simulation, "tuner");
    simulation_end(&simulation);
}

static struct simulation tuned(struct model model, double max_rate)
{
    struct simulation simulation = simulation_start(model, PILOT_TUNER, 128, 1);
    simulation.max_rate = max_rate;
    simulation_run(&simulation, 120);
    assert_true(simulation.run->steering.tuning.conclusive);
    return simulation;
}

TEST(a_pick_under_a_limit_on_load_is_not_the_storages_limit)
{
    struct simulation simulation = tuned((struct model){.latency_ms = 10, .slots = 64}, 700);
    simulation.max_rate = 0;
    simulation_run(&simulation, 5);
    assert_says(&simulation, "tune again");
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    simulation.snapshot->frame.limits.max_slowdown = 1.25;
    simulation_run(&simulation, 1);
    assert_says(&simulation, "--max-slowdown off");
    assert_verdict(&simulation, "storage_metadata", CEILING_SETTING);
    simulation_end(&simulation);
}

TEST(a_pick_for_a_cached_tree_is_not_the_storages_limit)
{
    struct simulation simulation = tuned((struct model){.cpu_us = 10}, 0);
    simulation.model = (struct model){.latency_ms = 10, .slots = 64};
    simulation_run(&simulation, 5);
    assert_says(&simulation, "for a cached tree");
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    simulation_end(&simulation);
}

TEST(the_pick_stands_on_a_repeat_pass_that_still_waits_for_storage)
{
    struct simulation simulation = tuned((struct model){.latency_ms = 10, .slots = 8}, 0);
    simulation.snapshot->frame.repeat = true;
    simulation_run(&simulation, 5);
    assert_says(&simulation, "tuner recommends 8 workers");
    simulation_end(&simulation);
}

TEST(a_turn_by_hand_can_show_that_the_pick_is_out_of_date)
{
    struct simulation simulation = tuned((struct model){.latency_ms = 10, .slots = 8}, 0);
    simulation_run(&simulation, 3);
    run_at(&simulation, 16, 3);
    assert_says(&simulation, "tuner recommends 8 workers");
    run_at(&simulation, 8, 3);
    simulation.model.slots = 64;
    simulation_run(&simulation, 3);
    run_at(&simulation, 32, 3);
    simulation_finish(&simulation);
    assert_says(&simulation, "Try 64 workers.");
    assert_says(&simulation, "the tuner's answer no longer holds.");
    assert_verdict(&simulation, "storage_metadata", CEILING_NONE);
    assert_int_not_equal(best_row(&simulation), 8);
    simulation_end(&simulation);
}

TEST(auto_sees_no_room_for_workers_that_would_have_no_work)
{
    struct simulation simulation = start_plain();
    simulation.run->steering.pilot = PILOT_AUTO;
    play(&simulation,
         (struct time_split){8, 4, .starved = 0.3, .parks = {[PEERS] = 0.3, [METADATA] = 0.7},
                             .response_ms = 10},
         30);
    assert_says(&simulation, "enough work for about 6 workers. More workers cannot help.");
    assert_verdict(&simulation, "storage_metadata", CEILING_UNKNOWN);
    simulation_end(&simulation);
}

TEST(more_workers_than_a_pick_that_was_held_down_need_no_easier_conditions)
{
    struct simulation simulation = start_plain();
    run_at(&simulation, 8, 3);
    run_at(&simulation, 4, 3);
    simulation.run->steering.tuning =
        (struct tuning){TUNING_DONE, .conclusive = true, .held = true, .done_ns = 6 * NS_PER_S,
                        .recommended = {4, DEFAULT_CHUNK}};
    simulation_finish(&simulation);
    assert_int_equal(best_row(&simulation), 4);
    assert_false(simulation.run->trials[1].easier_conditions);
    simulation_end(&simulation);
}

TEST(rows_that_beat_the_tuners_pick_on_burst_credit_say_so)
{
    struct model model = {.latency_ms = 10, .slots = 32, .iops = 600, .burst = 12000};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    run_at(&simulation, 32, 3);
    run_at(&simulation, 6, 3);
    simulation.run->steering.tuning =
        (struct tuning){TUNING_DONE, .conclusive = true, .done_ns = 6 * NS_PER_S,
                        .recommended = {6, DEFAULT_CHUNK}, .start = {3200 * NS_PER_MS, true}};
    simulation_finish(&simulation);
    const struct trial *trials = simulation.run->trials;
    assert_true(trials[0].best && !trials[0].easier_conditions);
    assert_true(trials[1].easier_conditions && !trials[1].best);
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(advice_allows_for_who_steers),
        cmocka_unit_test(under_auto_the_verdict_names_no_count_but_the_best),
        cmocka_unit_test(a_tuner_in_doubt_is_not_overruled),
        cmocka_unit_test(turns_by_hand_take_over_from_a_tuner_that_was_stopped),
        cmocka_unit_test(a_pick_under_a_limit_on_load_is_not_the_storages_limit),
        cmocka_unit_test(a_pick_for_a_cached_tree_is_not_the_storages_limit),
        cmocka_unit_test(the_pick_stands_on_a_repeat_pass_that_still_waits_for_storage),
        cmocka_unit_test(a_turn_by_hand_can_show_that_the_pick_is_out_of_date),
        cmocka_unit_test(auto_sees_no_room_for_workers_that_would_have_no_work),
        cmocka_unit_test(more_workers_than_a_pick_that_was_held_down_need_no_easier_conditions),
        cmocka_unit_test(rows_that_beat_the_tuners_pick_on_burst_credit_say_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
