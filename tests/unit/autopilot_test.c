#include <math.h>
#include <string.h>

#include "base/common.h"
#include "base/statistics.h"
#include "support/simulation.h"
#include "support/testing.h"

enum {
    SEEDS = 8
};

static struct simulation start(struct model model, uint64_t seed)
{
    return simulation_start(model, PILOT_AUTO, 128, seed);
}

static unsigned workers(const struct simulation *simulation)
{
    return simulation->snapshot->frame.setting.workers;
}

static const struct decision *last_decision(const struct simulation *simulation)
{
    const struct steering_status *status = &simulation->run->steering;
    assert_in_range(status->decision_count, 1, MAX_DECISIONS);
    return &status->decisions[status->decision_count - 1];
}

/* Over 10 s, at most 1.2 times as slow as the best count, on at most twice the workers needed. */
static void assert_follows(struct model model)
{
    unsigned needed = model_workers_needed(&model);
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation fixed = simulation_start(model, PILOT_MANUAL, 128, seed);
        simulation_set(&fixed, (struct setting){model.slots, DEFAULT_CHUNK});
        struct simulation steered = start(model, seed);
        assert_between(simulation_run(&fixed, 10) / simulation_run(&steered, 10), 0.95, 1.2);
        assert_in_range(last_decision(&steered)->to_workers, 1, 2 * needed);
        simulation_end(&fixed);
        simulation_end(&steered);
    }
}

TEST(follows_flat_kneed_and_thrashing_storage)
{
    assert_follows((struct model){.latency_ms = 2, .slots = 1, .noise = 0.01});
    assert_follows((struct model){.latency_ms = 0.5, .slots = 4, .noise = 0.02});
    assert_follows((struct model){.latency_ms = 20, .slots = 96, .noise = 0.02});
    assert_follows((struct model){.latency_ms = 2, .slots = 12, .thrash = 0.04, .noise = 0.02});
    assert_follows((struct model){.latency_ms = 10, .slots = 48, .thrash = 0.04, .noise = 0.02});
}

TEST(follows_noisy_drifting_and_skewed_storage)
{
    assert_follows((struct model){.latency_ms = 2, .slots = 32, .noise = 0.05});
    assert_follows((struct model){.latency_ms = 2, .slots = 24, .drift = 0.1, .noise = 0.02});
    assert_follows((struct model){.latency_ms = 2, .slots = 24, .skew = 4, .skew_s = 1.7});
}

TEST(opens_wide_on_a_quick_disk_however_uneven_the_tree)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct model disk = {
            .latency_ms = 0.03, .slots = 64, .cpu_us = 5, .noise = 0.3, .skew = 4, .skew_s = 0.004};
        struct simulation simulation = start(disk, seed);
        simulation_run(&simulation, 0.03);
        assert_in_range(workers(&simulation), 4 * SIMULATED_CPUS, 8 * SIMULATED_CPUS);
        simulation_end(&simulation);
    }
}

TEST(quotes_no_more_gain_than_the_added_workers_could_give)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation =
            start((struct model){.latency_ms = 50, .slots = 200, .random = true}, seed);
        simulation_run(&simulation, 5);
        const struct steering_status *status = &simulation.run->steering;
        for (unsigned i = 0; i < status->decision_count; i++) {
            const struct decision *decision = &status->decisions[i];
            if (decision->code == DECIDED_MORE_PAID && !isnan(decision->gain))
                assert_between(decision->gain, 1,
                               1.01 * decision->to_workers / decision->from_workers);
        }
        simulation_end(&simulation);
    }
}

TEST(climbs_within_tens_of_milliseconds)
{
    struct simulation simulation = start((struct model){.latency_ms = 2, .slots = 32}, 1);
    simulation_run(&simulation, 0.05);
    assert_in_range(workers(&simulation), 32, 64);
    assert_true(last_decision(&simulation)->to_workers > last_decision(&simulation)->from_workers);
    assert_non_null(strstr(last_decision(&simulation)->reason, "mostly waiting"));
    simulation_end(&simulation);
}

/* With a settled check for each step, the climb takes over 6 s. */
TEST(climbs_without_waiting_for_whole_checks_where_listings_are_slow)
{
    struct model far = {.latency_ms = 200, .slots = 200, .plus = true};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation = start(far, seed);
        simulation_run(&simulation, 5);
        assert_int_equal(simulation.most_workers, 128);
        simulation_end(&simulation);
    }
}

TEST(an_early_win_does_not_carry_the_count_past_the_knee)
{
    struct model far = {.latency_ms = 200, .slots = 16, .plus = true};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation = start(far, seed);
        simulation_run(&simulation, 10);
        assert_in_range(simulation.most_workers, 16, 32);
        simulation_end(&simulation);
    }
}

static void assert_recovers(unsigned slots, unsigned slots_after)
{
    struct model model = {.latency_ms = 5, .slots = slots, .thrash = 0.04, .noise = 0.02};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation = start(model, seed);
        simulation_run(&simulation, 5 + 0.3 * seed);
        simulation.model.slots = slots_after;
        simulation_run(&simulation, 4);
        double best = model_best_rate(&simulation.model);
        assert_between(model_rate(&simulation.model, last_decision(&simulation)->to_workers) / best,
                       0.85, 1);
        /* And it stays there, though what it measured before the change is still in the ledger. */
        assert_between(simulation_run(&simulation, 6) / best, 0.8, 1.05);
        simulation_end(&simulation);
    }
}

TEST(recovers_within_five_seconds_when_the_slots_change)
{
    assert_recovers(8, 48);
    assert_recovers(48, 8);
}

TEST(never_probes_while_the_cpus_are_full)
{
    struct simulation simulation = start((struct model){.cpu_us = 2, .noise = 0.2}, 1);
    simulation_run(&simulation, 10);
    assert_int_equal(simulation.run->stretch_count, 1);
    assert_int_equal(simulation.run->steering.decisions_made, 1);
    assert_non_null(strstr(last_decision(&simulation)->reason, "CPUs are full"));
    assert_in_range(simulation.polls, 100, 140);
    simulation_end(&simulation);
}

TEST(follows_the_cache_warming_and_cooling)
{
    struct model cold = {.latency_ms = 2, .slots = 32};
    struct simulation simulation = start(cold, 1);
    for (int round = 0; round < 8; round++) {
        simulation.model = cold;
        simulation_run(&simulation, 2.5);
        assert_in_range(last_decision(&simulation)->to_workers, 29, 64);
        simulation.model = (struct model){.cpu_us = 2};
        simulation_run(&simulation, 1);
        assert_int_equal(workers(&simulation), SIMULATED_CPUS);
    }
    assert_true(simulation.run->steering.decisions_made > MAX_DECISIONS);
    simulation_end(&simulation);
}

TEST(takes_spare_cpus)
{
    struct simulation simulation = start((struct model){.cpu_us = 2}, 1);
    struct setting one = {1, DEFAULT_CHUNK};
    simulation_set(&simulation, one);
    steering_set_pilot(simulation.steering, PILOT_AUTO, one);
    simulation_run(&simulation, 0.1);
    assert_int_equal(workers(&simulation), SIMULATED_CPUS);
    simulation_end(&simulation);
}

TEST(adds_no_workers_that_the_tree_cannot_feed)
{
    struct simulation simulation = start((struct model){.latency_ms = 2, .width = 1}, 1);
    simulation_run(&simulation, 5);
    assert_int_equal(simulation.most_workers, SIMULATED_CPUS);
    simulation.model.width = 0;
    simulation_run(&simulation, 1.5);
    assert_int_equal(simulation.most_workers, 128);
    simulation_end(&simulation);
}

TEST(keeps_to_the_most_workers_allowed_or_possible)
{
    struct simulation allowed =
        simulation_start((struct model){.latency_ms = 2}, PILOT_AUTO, 11, 1);
    simulation_run(&allowed, 5);
    assert_int_equal(allowed.most_workers, 11);
    assert_int_equal(last_decision(&allowed)->to_workers, 11);
    simulation_end(&allowed);

    struct simulation possible = start((struct model){.latency_ms = 2, .most_threads = 11}, 1);
    simulation_run(&possible, 5);
    assert_int_equal(last_decision(&possible)->to_workers, 11);
    for (unsigned i = 0; i < possible.run->steering.decision_count; i++)
        assert_null(strstr(possible.run->steering.decisions[i].reason, "--max-workers"));
    assert_non_null(strstr(last_decision(&possible)->reason, "threads"));
    simulation_end(&possible);
}

TEST(asks_for_few_frames_from_a_dead_mount_and_none_in_a_pause)
{
    struct simulation simulation = start((struct model){.latency_ms = 1e9}, 1);
    simulation_run(&simulation, 100);
    assert_in_range(simulation.polls, 1000, 1100);
    assert_int_equal(simulation.most_workers, SIMULATED_CPUS);
    steering_step(simulation.steering);
    assert_true(steering_wait_ns(simulation.steering) == UINT64_MAX);
    simulation_end(&simulation);
}

/* Against the best fixed count on the same tree, and on the count of the last 10 s. */
static bool does_well(struct model model, uint64_t seed)
{
    struct simulation fixed = simulation_start(model, PILOT_MANUAL, 128, seed);
    struct simulation steered = start(model, seed);
    fixed.unobserved = steered.unobserved = true;
    unsigned needed = model_workers_needed(&model), too_many = 0;
    simulation_set(&fixed, (struct setting){needed + needed / 16, DEFAULT_CHUNK});
    simulation_run(&fixed, 25);
    simulation_run(&steered, 15);
    for (int i = 0; i < 40; i++) {
        simulation_run(&steered, 0.25);
        too_many += workers(&steered) > 2 * needed;
    }
    bool quick = 1.25 * (double)steered.snapshot->frame.sum.entries >=
                 (double)fixed.snapshot->frame.sum.entries;
    simulation_end(&fixed);
    simulation_end(&steered);
    return quick && too_many <= 20;
}

static void assert_does_well(struct model model)
{
    for (unsigned seed = 0; seed < SEEDS; seed++)
        assert_true(does_well(model, seed));
}

TEST(leaves_a_count_that_only_makes_slow_calls_slower)
{
    struct model model = {.latency_ms = 1000, .slots = 16, .thrash = 0.02};
    struct simulation simulation = start(model, 1);
    simulation_run(&simulation, 30);
    assert_between(simulation_run(&simulation, 60) / simulation_true_rate(&simulation, 16), 0.8,
                   1.1);
    simulation_end(&simulation);
}

TEST(takes_no_stall_for_the_effect_of_a_count)
{
    struct model model = {.latency_ms = 20, .slots = 16, .stall_every_s = 2, .stall_s = 0.5};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation = start(model, seed);
        simulation_run(&simulation, 20);
        assert_between(simulation_run(&simulation, 20) / simulation_true_rate(&simulation, 16),
                       0.93, 1.05);
        simulation_end(&simulation);
    }
    assert_does_well(
        (struct model){.latency_ms = 12, .slots = 50, .stall_every_s = 1.7, .stall_s = 0.4});
}

TEST(comes_down_when_the_burst_credit_is_spent)
{
    assert_does_well((struct model){.latency_ms = 10, .slots = 32, .iops = 600, .burst = 8000});
}

TEST(is_not_misled_by_the_size_of_directories_whose_listings_bring_attributes)
{
    assert_does_well((struct model){.latency_ms = 10, .slots = 40, .plus = true, .uneven = true});
}

/* The count that it rests at, as the median over the last 10 s of 30. */
static double resting_count(struct model model, uint64_t seed)
{
    struct simulation simulation = start(model, seed);
    double counts[40];
    simulation.unobserved = true;
    simulation_run(&simulation, 20);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        simulation_run(&simulation, 0.25);
        counts[i] = last_decision(&simulation)->to_workers;
    }
    simulation_end(&simulation);
    return median_of(counts, COUNT_OF(counts));
}

TEST(ends_near_the_workers_needed_where_directories_are_uneven)
{
    struct model model = {.latency_ms = 15, .slots = 20, .plus = true, .uneven = true};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        model.random = seed % 2;
        assert_between(resting_count(model, seed) / model_workers_needed(&model), 0.85, 1.5);
    }
}

TEST(climbs_at_once_where_a_directory_takes_most_of_a_second)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 800, .slots = 64, .plus = true}, 1);
    simulation_run(&simulation, 2.5);
    assert_in_range(workers(&simulation), 8, 64);
    simulation_run(&simulation, 12);
    assert_in_range(workers(&simulation), 32, 128);
    simulation_end(&simulation);
}

TEST(takes_one_directory_at_a_time_while_slow_workers_starve)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 60, .slots = 64, .dirs = 9}, 1);
    simulation_run(&simulation, 60);
    assert_true(simulation.finished);
    assert_int_equal(simulation.snapshot->frame.setting.chunk, 1);
    assert_in_range(simulation.snapshot->frame.elapsed_ns, 0, 2500 * NS_PER_MS);
    simulation_end(&simulation);
}

TEST(does_well_on_nine_in_ten_untidy_mixtures)
{
    unsigned good = 0;
    for (uint64_t seed = 5000; seed < 5060; seed++) {
        struct model model = model_mixture(seed);
        model.skew = 0; /* two walks would be in different subtrees */
        good += does_well(model, seed);
    }
    assert_in_range(good, 54, 60);
}

/* A frame from a disk under a cgroup's limit, which serves a burst each second. */
static void add_throttled_step(struct frame *frame, uint64_t step_ns)
{
    bool burst = (frame->elapsed_ns + step_ns) / NS_PER_S > frame->elapsed_ns / NS_PER_S;
    uint64_t reads = burst ? 300 : 0, workers_ns = frame->setting.workers * step_ns;
    frame->elapsed_ns += step_ns;
    frame->sum.entries += 3 * reads;
    frame->sum.waits += reads;
    frame->sum.attribution.wall_ns += workers_ns;
    frame->sum.attribution.work_ns += workers_ns;
    frame->sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] += workers_ns;
    frame->storage.span_ns += step_ns;
    frame->storage.requests += reads;
    frame->storage.service_ns += reads * 200 * NS_PER_US;
    frame->storage.allowance_ns += burst ? NS_PER_S : 0;
}

TEST(needs_one_worker_on_a_disk_whose_allowance_is_used_up)
{
    static struct evidence evidence;
    struct steering_status status = {0};
    struct steering *steering = steering_create(
        (struct steering_limits){.cpus = 2, .max_workers = 128}, &evidence, &status);
    struct frame frame = {.setting = {16, DEFAULT_CHUNK}, .queued = 100};
    steering_set_pilot(steering, PILOT_AUTO, frame.setting);
    while (frame.elapsed_ns < 20 * NS_PER_S) {
        evidence_feed(&evidence, &frame);
        frame.setting = steering_step(steering);
        assert_true(frame.elapsed_ns < 4 * NS_PER_S || frame.setting.workers == 1);
        add_throttled_step(&frame, 50 * NS_PER_MS);
    }
    assert_int_equal(status.decisions[status.decision_count - 1].code, DECIDED_CGROUP);
    steering_destroy(steering);
}

TEST(adds_a_few_workers_when_all_are_stuck_and_work_is_waiting)
{
    struct simulation simulation = start((struct model){.cpu_us = 2}, 1);
    simulation_run(&simulation, 0.5);
    simulation.model.latency_ms = 1e9;
    simulation_run(&simulation, 2);
    assert_in_range(workers(&simulation), 8, 16);
    simulation_run(&simulation, 60);
    assert_int_equal(simulation.most_workers, 16);
    simulation_end(&simulation);
}

TEST(takes_the_knobs_back_from_a_tuner_that_is_stopped)
{
    struct simulation simulation = start((struct model){.latency_ms = 5, .slots = 24}, 1);
    simulation_run(&simulation, 2);
    struct setting before = simulation.snapshot->frame.setting;
    steering_set_pilot(simulation.steering, PILOT_TUNER, before);
    simulation_run(&simulation, 0.5);
    assert_true(same_setting(steering_stop_tuner(simulation.steering), before));
    assert_int_equal(simulation.run->steering.pilot, PILOT_AUTO);
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_flat_kneed_and_thrashing_storage),
        cmocka_unit_test(follows_noisy_drifting_and_skewed_storage),
        cmocka_unit_test(opens_wide_on_a_quick_disk_however_uneven_the_tree),
        cmocka_unit_test(quotes_no_more_gain_than_the_added_workers_could_give),
        cmocka_unit_test(climbs_within_tens_of_milliseconds),
        cmocka_unit_test(climbs_without_waiting_for_whole_checks_where_listings_are_slow),
        cmocka_unit_test(an_early_win_does_not_carry_the_count_past_the_knee),
        cmocka_unit_test(recovers_within_five_seconds_when_the_slots_change),
        cmocka_unit_test(never_probes_while_the_cpus_are_full),
        cmocka_unit_test(follows_the_cache_warming_and_cooling),
        cmocka_unit_test(takes_spare_cpus),
        cmocka_unit_test(adds_no_workers_that_the_tree_cannot_feed),
        cmocka_unit_test(keeps_to_the_most_workers_allowed_or_possible),
        cmocka_unit_test(asks_for_few_frames_from_a_dead_mount_and_none_in_a_pause),
        cmocka_unit_test(leaves_a_count_that_only_makes_slow_calls_slower),
        cmocka_unit_test(takes_no_stall_for_the_effect_of_a_count),
        cmocka_unit_test(comes_down_when_the_burst_credit_is_spent),
        cmocka_unit_test(is_not_misled_by_the_size_of_directories_whose_listings_bring_attributes),
        cmocka_unit_test(ends_near_the_workers_needed_where_directories_are_uneven),
        cmocka_unit_test(climbs_at_once_where_a_directory_takes_most_of_a_second),
        cmocka_unit_test(takes_one_directory_at_a_time_while_slow_workers_starve),
        cmocka_unit_test(does_well_on_nine_in_ten_untidy_mixtures),
        cmocka_unit_test(needs_one_worker_on_a_disk_whose_allowance_is_used_up),
        cmocka_unit_test(adds_a_few_workers_when_all_are_stuck_and_work_is_waiting),
        cmocka_unit_test(takes_the_knobs_back_from_a_tuner_that_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
