/* Served and queued, against the simulated server's truth. */
#include <math.h>

#include "support/verdict_fixture.h"

static double true_share(const struct model *model, unsigned workers)
{
    return 1 - model_rate(model, workers) / (workers * model_rate(model, 1));
}

static double share_in(const struct simulation *simulation, enum window window)
{
    struct period period = run_period(simulation->run, window);
    return queued_share(&period);
}

static struct simulation start_at(struct model model, unsigned workers, uint64_t seed)
{
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, seed);
    simulation.unexplained = true;
    simulation_turn(&simulation, (struct setting){workers, DEFAULT_CHUNK});
    return simulation;
}

TEST(a_fixed_count_is_divided_truly_or_not_at_all)
{
    static const struct model models[] = {{.latency_ms = 2, .slots = 16},
                                          {.latency_ms = 2, .slots = 16, .random = true},
                                          {.latency_ms = 2, .slots = 16, .thrash = 0.04},
                                          {.latency_ms = 2, .slots = 16, .queue_wakes = true},
                                          {.latency_ms = 10, .slots = 16, .plus = true}};
    static const unsigned counts[] = {4, 8, 16, 24, 32, 96};
    unsigned runs = 0, divided = 0, wrong = 0;
    for (size_t i = 0; i < COUNT_OF(models); i++)
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            for (uint64_t seed = 1; seed <= 10; seed++, runs++) {
                struct simulation simulation = start_at(models[i], counts[j], seed);
                simulation_run(&simulation, 8);
                double truth = true_share(&models[i], counts[j]);
                double whole = share_in(&simulation, WINDOW_WHOLE);
                double recent = share_in(&simulation, WINDOW_RECENT);
                divided += !isnan(whole) && !isnan(recent);
                wrong += fabs(whole - truth) > 0.1 || fabs(recent - truth) > 0.1;
                simulation_end(&simulation);
            }
    assert_in_range(divided, 9 * runs / 10, runs);
    assert_in_range(wrong, 0, runs / 100);
}

TEST(the_share_follows_a_turn_without_another_ease)
{
    struct model model = {.latency_ms = 2, .slots = 16};
    struct simulation simulation = start_at(model, 8, 1);
    simulation_run(&simulation, 4);
    uint64_t held_ns = simulation.run->now.frame.sum.held_ns;
    static const unsigned counts[] = {32, 64, 12, 24, 1};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        simulation_turn(&simulation, (struct setting){counts[i], DEFAULT_CHUNK});
        simulation_run(&simulation, 1);
        assert_true(fabs(share_in(&simulation, WINDOW_RECENT) - true_share(&model, counts[i])) <
                    0.05);
    }
    assert_int_equal(simulation.run->now.frame.sum.held_ns, held_ns);
    simulation_end(&simulation);
}

TEST(the_tuner_needs_no_ease_to_know_it)
{
    struct model model = {.latency_ms = 2, .slots = 16, .random = true};
    struct simulation simulation = simulation_start(model, PILOT_TUNER, 128, 1);
    simulation_run(&simulation, 8);
    simulation_turn(&simulation, (struct setting){48, DEFAULT_CHUNK});
    simulation_run(&simulation, 1);
    assert_true(fabs(share_in(&simulation, WINDOW_RECENT) - true_share(&model, 48)) < 0.1);
    assert_int_equal(simulation.run->now.frame.sum.held_ns, 0);
    simulation_end(&simulation);
}

/* The same longer waits are all service in the one case, and all queue in the other. */
TEST(a_slower_server_is_told_from_a_smaller_one)
{
    static const struct model afters[] = {{.latency_ms = 6, .slots = 24},
                                          {.latency_ms = 2, .slots = 4}};
    for (size_t i = 0; i < COUNT_OF(afters); i++) {
        struct simulation simulation =
            start_at((struct model){.latency_ms = 2, .slots = 24}, 12, 1);
        simulation_run(&simulation, 5);
        simulation.model = afters[i];
        simulation_run(&simulation, 1);
        for (int step = 0; step < 30; step++) {
            assert_false(fabs(share_in(&simulation, WINDOW_RECENT) - true_share(&afters[i], 12)) >
                         0.1);
            simulation_run(&simulation, 0.1);
        }
        assert_false(isnan(share_in(&simulation, WINDOW_RECENT)));
        simulation_end(&simulation);
    }
}

TEST(measuring_costs_little_even_where_the_waits_never_settle)
{
    struct model model = {.latency_ms = 2, .slots = 16, .random = true, .skew = 3, .skew_s = 2};
    struct simulation measured = start_at(model, 8, 1), unheld = start_at(model, 8, 1);
    steering_set_limits(unheld.steering, 0, SLOWDOWN_OFF);
    assert_true(simulation_run(&measured, 120) > 0.985 * simulation_run(&unheld, 120));
    assert_true(measured.run->now.frame.sum.held_ns > 0);
    assert_int_equal(unheld.run->now.frame.sum.held_ns, 0);
    assert_true(isnan(share_in(&unheld, WINDOW_WHOLE)));
    simulation_end(&measured);
    simulation_end(&unheld);
}

/* As on ceph-fuse, whose daemon answers four calls in five. Each worker's next calls are those. */
TEST(an_ease_that_sees_only_quick_calls_shows_no_queue)
{
    struct queueing queueing = {0};
    struct period loaded = {NS_PER_S,
                            .sum = {.calls = 1600, .waits = 1600, .waited_ns = 32 * NS_PER_S}};
    loaded.sum.attribution.work_ns = loaded.sum.park_ns[METADATA] = 32 * NS_PER_S;
    queueing_feed(&queueing, &loaded, &(struct frame){0}, &(struct block){.period = loaded});
    struct period quick = {10 * NS_PER_MS, .sum = {.calls = 8, .waits = 8, .waited_ns = NS_PER_MS}};
    for (int step = 0; step < 20; step++) {
        queueing_feed(&queueing, &quick, &(struct frame){.limits.easing = true}, NULL);
        assert_true(queueing.served_share == 0 && queueing.wants_ease);
    }
    queueing_feed(&queueing, &loaded, &(struct frame){0}, NULL);
    assert_true(queueing.served_share == 0);
}

TEST(a_timed_request_that_never_queues_spares_the_ease)
{
    struct queueing queueing = {0};
    struct period loaded = {NS_PER_S,
                            .sum = {.calls = 400, .waits = 400, .waited_ns = 8 * NS_PER_S}};
    loaded.sum.attribution.work_ns = loaded.sum.park_ns[METADATA] = 8 * NS_PER_S;
    struct frame frame = {4 * NS_PER_S,
                          .response = {.totals.samples = 20, .idle_ns = 20 * NS_PER_MS}};
    frame.response.p90_ns = frame.response.recent_ns = 21 * NS_PER_MS;
    queueing_feed(&queueing, &loaded, &frame, &(struct block){.period = loaded});
    assert_true(queueing.served_share == 1 && !queueing.wants_ease);
    frame.response.recent_ns = 30 * NS_PER_MS;
    queueing_feed(&queueing, &loaded, &frame, NULL);
    assert_true(queueing.served_share == 0 && queueing.wants_ease);
}

TEST(a_cached_tree_is_never_eased)
{
    struct simulation simulation = start_at((struct model){.cpu_us = 2}, 8, 1);
    simulation_run(&simulation, 10);
    assert_int_equal(simulation.run->now.frame.sum.held_ns, 0);
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fixed_count_is_divided_truly_or_not_at_all),
        cmocka_unit_test(the_share_follows_a_turn_without_another_ease),
        cmocka_unit_test(the_tuner_needs_no_ease_to_know_it),
        cmocka_unit_test(a_slower_server_is_told_from_a_smaller_one),
        cmocka_unit_test(measuring_costs_little_even_where_the_waits_never_settle),
        cmocka_unit_test(an_ease_that_sees_only_quick_calls_shows_no_queue),
        cmocka_unit_test(a_timed_request_that_never_queues_spares_the_ease),
        cmocka_unit_test(a_cached_tree_is_never_eased),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
