#include <math.h>
#include <string.h>

#include "advice/words.h"
#include "base/common.h"
#include "support/testing.h"
#include "support/tuner_score.h"

enum {
    SEEDS = 10,
    MIXTURES = 400,
    FIRST_MIXTURE = 50000 /* the tuner was developed on seeds below 10,000 */
};

static struct simulation start(struct model model, uint64_t seed)
{
    struct simulation simulation = simulation_start(model, PILOT_TUNER, 128, seed);
    simulation.unobserved = true;
    return simulation;
}

static const struct tuning *tune(struct simulation *simulation)
{
    simulation_run(simulation, 600);
    assert_int_equal(simulation->run->steering.tuning.stage, TUNING_DONE);
    assert_int_equal(simulation->run->steering.pilot, PILOT_MANUAL);
    return &simulation->run->steering.tuning;
}

static double seconds_of(const struct simulation *simulation)
{
    return (double)simulation->snapshot->frame.elapsed_ns / NS_PER_S;
}

static void assert_says(const struct tuning *tuning, const char *words)
{
    if (!strstr(tuning->text, words))
        fail_msg("\"%s\" lacks \"%s\"", tuning->text, words);
}

/* Never wrong, and conclusive nine times in ten. */
static void assert_finds_knee(struct model model, double seconds)
{
    struct tuner_score score = {0};
    for (unsigned seed = 0; seed < SEEDS; seed++)
        score_tuner(&score, model, seed, false);
    assert_int_equal(score.wrong, 0);
    assert_in_range(score.conclusive, SEEDS - 1, SEEDS);
    assert_between(score.seconds / SEEDS, 1, seconds);
}

/* ---- The pick ---- */

TEST(is_seldom_wrong_on_mixtures_of_untidy_storage)
{
    struct tuner_score score = {0};
    for (unsigned seed = FIRST_MIXTURE; seed < FIRST_MIXTURE + MIXTURES; seed++)
        score_tuner(&score, model_mixture(seed), seed, false);
    /* At the 1.6% that the benchmark allows, 400 mixtures show over 2% in one draw of four, and
     * over 3% in one of fifty. */
    assert_between((double)score.wrong / score.conclusive, 0, 0.03);
    assert_between((double)score.conclusive / score.runs, 0.9, 1);
    assert_between((double)score.covered / score.points, 0.9, 0.99);
    assert_between((double)score.ranges_right / score.conclusive, 0.95, 1);
    assert_between((double)score.crowding / score.runs, 0, 0.09);
}

TEST(finds_the_knee_of_tidy_servers)
{
    assert_finds_knee((struct model){.latency_ms = 2, .slots = 1}, 25);
    assert_finds_knee((struct model){.latency_ms = 2, .slots = 4}, 25);
    assert_finds_knee((struct model){.latency_ms = 20, .slots = 96}, 30);
    assert_finds_knee((struct model){.latency_ms = 20, .slots = 64, .thrash = 0.04}, 30);
}

/* From 54 to 128 workers this server gains 5%, and a block's noise is twice that. About one pick in
 * 15 is just over 1.5 times those 54, with the full speed. */
TEST(tells_a_soft_knee_from_its_rivals_amid_noise)
{
    struct model soft = {
        .latency_ms = 10, .slots = 64, .soft = 0.04, .random = true, .tail = 0.01, .tail_x = 20};
    struct tuner_score score = {0};
    for (unsigned seed = 0; seed < 4 * SEEDS; seed++)
        score_tuner(&score, soft, seed, false);
    assert_between((double)score.wrong / score.runs, 0, 0.15);
    assert_between((double)score.conclusive / score.runs, 0.9, 1);
    assert_between(score.seconds / score.runs, 1, 60);
    assert_finds_knee((struct model){.latency_ms = 5, .slots = 12, .noise = 0.2}, 45);
}

/* It starts again five times, and takes 47 s as the mean of many seeds. */
TEST(does_not_take_a_drift_in_speed_for_the_gain_from_workers)
{
    assert_finds_knee((struct model){.latency_ms = 2, .slots = 24, .drift = 0.1}, 55);
}

TEST(is_not_wrong_where_the_speed_jumps_every_few_blocks)
{
    struct model model = {.latency_ms = 5, .slots = 24, .skew = 4};
    struct tuner_score score = {0};
    for (unsigned seed = 0; seed < 2 * SEEDS; seed++) {
        model.skew_s = seed < SEEDS ? 1.7 : 6;
        score_tuner(&score, model, seed, false);
    }
    assert_int_equal(score.wrong, 0);
    /* It takes the quicker jumps for noise, and then cannot tell. */
    assert_in_range(score.conclusive, SEEDS / 2, 2 * SEEDS);
}

TEST(no_count_has_a_fixed_place_in_its_rounds)
{
    unsigned firsts[5] = {0};
    for (unsigned seed = 0; seed < 3 * SEEDS; seed++) {
        struct simulation simulation = start((struct model){.latency_ms = 5}, seed);
        simulation_run(&simulation, 0.01);
        firsts[simulation.snapshot->frame.setting.workers]++;
        simulation_end(&simulation);
    }
    for (unsigned workers = 1; workers <= 4; workers *= 2)
        assert_in_range(firsts[workers], 3, 2 * SEEDS);
}

TEST(finds_what_a_disk_sustains_once_its_burst_credit_is_spent)
{
    assert_finds_knee((struct model){.latency_ms = 10, .slots = 32, .iops = 600, .burst = 8000},
                      45);
    assert_finds_knee((struct model){.latency_ms = 10, .slots = 32, .iops = 600, .burst = 30000},
                      45);
}

TEST(leaves_a_disk_room_as_soon_as_its_burst_credit_is_spent)
{
    struct model disk = {.latency_ms = 15, .slots = 80, .iops = 600, .burst = 5000};
    struct tuner_score score = {0};
    for (unsigned seed = 0; seed < SEEDS; seed++)
        score_tuner(&score, disk, seed, false);
    assert_int_equal(score.crowding, 0);
    assert_int_equal(score.wrong, 0);
}

/* This server has 4 slots. After a new start, the curves of its first few blocks put the knee at
 * 120. */
TEST(does_not_leap_to_a_knee_that_lies_far_beyond_all_it_has_tried)
{
    struct simulation simulation = start(model_mixture(17000020), 17000020);
    tune(&simulation);
    assert_in_range(simulation.most_workers, 5, 32);
    simulation_end(&simulation);
}

TEST(counts_in_the_storages_units_where_entries_mislead)
{
    assert_finds_knee((struct model){.latency_ms = 10, .slots = 16, .plus = true, .uneven = true},
                      30);
}

TEST(does_not_take_more_waits_for_more_work)
{
    struct model nfs = {.latency_ms = 20, .slots = 30, .queue_wakes = true};
    assert_finds_knee(nfs, 30);
    nfs.plus = nfs.uneven = true;
    assert_finds_knee(nfs, 30);
}

TEST(lengthens_its_blocks_for_slow_calls)
{
    assert_finds_knee((struct model){.latency_ms = 200, .slots = 16}, 120);
}

TEST(keeps_an_honest_estimate_of_the_time_left_on_very_slow_storage)
{
    struct simulation simulation = start((struct model){.latency_ms = 1200, .slots = 16}, 1);
    const struct tuning *tuning = &simulation.run->steering.tuning;
    double promised_s[3];
    for (size_t i = 0; i < COUNT_OF(promised_s); i++) {
        simulation_run(&simulation, i == 0 ? 15 : 100);
        assert_says(tuning, "minutes more");
        promised_s[i] = seconds_of(&simulation) + (double)tuning->reasons.left_ns / NS_PER_S;
    }
    assert_in_range(tune(&simulation)->recommended.workers, 15, 18);
    for (size_t i = 0; i < COUNT_OF(promised_s); i++)
        assert_between(promised_s[i] / seconds_of(&simulation), 0.6, 1.6);
    simulation_end(&simulation);
}

TEST(says_which_mount_its_count_is_for)
{
    static const unsigned slots[] = {4, 64};
    for (unsigned last = 0; last < 2; last++) {
        struct simulation simulation =
            start((struct model){.latency_ms = 10, .slots = slots[!last]}, 1);
        struct storage *storage = &simulation.snapshot->storage;
        storage->mount_count = 2;
        storage->mounts[0] = (struct mount_storage){.key = 1, .point = "/root/few"};
        storage->mounts[1] = (struct mount_storage){.key = 2, .point = "/root/many"};
        simulation.snapshot->frame.mount = storage->mounts[!last].key;
        simulation_run(&simulation, 8);
        simulation.snapshot->frame.mount = storage->mounts[last].key;
        simulation.model.slots = slots[last];
        const struct tuning *tuning = tune(&simulation);
        assert_between((double)tuning->recommended.workers / slots[last], 0.93, 1.15);
        assert_says(tuning, last ? "for the mount /root/many." : "for the mount /root/few.");
        simulation_end(&simulation);
    }
}

TEST(slow_calls_after_a_few_quick_ones_are_no_stalls)
{
    struct simulation simulation = start((struct model){.latency_ms = 0.5, .slots = 16}, 1);
    simulation_run(&simulation, 0.02);
    simulation.model.latency_ms = 200;
    const struct tuning *tuning = tune(&simulation);
    assert_in_range(tuning->recommended.workers, 15, 18);
    assert_in_range(tuning->stalls, 0, 2);
    assert_null(strstr(tuning->text, "bursts"));
    simulation_end(&simulation);
}

TEST(stalls_are_counted_and_left_out_of_the_curve)
{
    struct model model = {.latency_ms = 20, .slots = 16, .stall_every_s = 2, .stall_s = 0.5};
    assert_finds_knee(model, 45);
    struct simulation simulation = start(model, 1);
    const struct tuning *tuning = tune(&simulation);
    assert_between((double)tuning->stalls, seconds_of(&simulation) / 2 - 3,
                   seconds_of(&simulation) / 2);
    assert_between((double)tuning->stalled_ns / (double)tuning->stalls, 0.45e9, 0.56e9);
    simulation.model.stall_s = 0;
    simulation_run(&simulation, 0);
    for (const struct trial *point = tuning->curve; point < tuning->curve + tuning->point_count;
         point++)
        assert_between(point->entries_per_s.value /
                           simulation_true_rate(&simulation, point->setting.workers),
                       0.85, 1.15);
    simulation_end(&simulation);
}

TEST(a_disk_that_is_throttled_in_bursts_needs_no_more_workers_than_its_cap_does)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 0.1, .slots = 32, .iops = 300, .debt = true}, 1);
    const struct tuning *tuning = tune(&simulation);
    assert_int_equal(tuning->recommended.workers, 1);
    assert_says(tuning, "bursts");
    simulation_end(&simulation);
}

TEST(a_plateau_is_a_range_that_starts_at_the_pick)
{
    struct simulation simulation = start((struct model){.latency_ms = 5, .slots = 16}, 1);
    const struct tuning *tuning = tune(&simulation);
    assert_int_equal(tuning->range.low, tuning->recommended.workers);
    assert_in_range(tuning->range.high, 24, simulation.most_workers);
    assert_int_equal(tuning->provisional_workers, 0);
    assert_false(tuning->still_rising);
    simulation_end(&simulation);
}

TEST(applies_its_answer_and_climbs_no_further_once_the_rate_falls)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 2, .slots = 8, .thrash = 0.04}, 1);
    const struct tuning *tuning = tune(&simulation);
    assert_int_equal(simulation.most_workers, 16);
    assert_int_equal(tuning->recommended.workers, 8);
    assert_in_range(tuning->range.high, 8, 10);
    assert_int_equal(tuning->recommended.chunk, DEFAULT_CHUNK);
    assert_int_equal(simulation.snapshot->frame.setting.workers, 8);
    assert_int_equal(tuning->chunk_point_count, 4);
    assert_false(tuning->cached);
    simulation_end(&simulation);
}

TEST(changes_the_chunk_when_that_pays)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 2, .slots = 4, .claim_cost = 4}, 1);
    assert_int_equal(tune(&simulation)->recommended.chunk, 64);
    simulation_end(&simulation);
}

TEST(a_huge_chunk_is_not_blamed_on_the_tree)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 5, .slots = 16, .dirs = 20000}, 1);
    struct setting huge = {2, MAX_CHUNK};
    simulation_set(&simulation, huge);
    const struct tuning *tuning = tune(&simulation);
    assert_in_range(tuning->recommended.workers, 15, 17);
    assert_int_equal(tuning->recommended.chunk, DEFAULT_CHUNK);
    simulation_end(&simulation);
}

/* ---- Limits other than the storage's ---- */

static void assert_stops_at(struct simulation simulation, unsigned most, const char *why)
{
    const struct tuning *tuning = tune(&simulation);
    assert_int_equal(tuning->recommended.workers, most);
    assert_int_equal(simulation.most_workers, most);
    assert_true(tuning->still_rising);
    assert_says(tuning, why);
    simulation_end(&simulation);
}

TEST(names_the_option_or_the_system_that_keeps_the_count_down)
{
    for (unsigned most = 1; most <= 11; most += 5) {
        assert_stops_at(simulation_start((struct model){.latency_ms = 5}, PILOT_TUNER, most, 1),
                        most, "--max-workers");
        assert_stops_at(start((struct model){.latency_ms = 5, .most_threads = most}, 1), most,
                        "threads");
    }
    assert_stops_at(start((struct model){.latency_ms = 20, .slots = 400}, 1), 128, "--max-workers");
}

TEST(names_a_rate_cap_that_shapes_the_curve)
{
    struct simulation simulation = start((struct model){.latency_ms = 10, .slots = 64}, 1);
    simulation.snapshot->frame.limits.max_rate = simulation.max_rate = 700;
    const struct tuning *tuning = tune(&simulation);
    assert_in_range(tuning->recommended.workers, 6, 9);
    assert_says(tuning, "--max-rate");
    simulation_end(&simulation);
}

TEST(recommends_about_the_cpus_for_a_cached_tree)
{
    for (unsigned seed = 0; seed < 3; seed++) {
        struct simulation simulation = start((struct model){.cpu_us = 10, .noise = 0.1}, seed);
        const struct tuning *tuning = tune(&simulation);
        assert_in_range(tuning->recommended.workers, SIMULATED_CPUS, SIMULATED_CPUS + 1);
        assert_says(tuning, "fill the CPUs");
        assert_says(tuning, "cached");
        simulation_end(&simulation);
    }
}

/* ---- Changes on the way ---- */

static void assert_follows(struct model before, double after_s, struct model after)
{
    for (unsigned seed = 0; seed < 3; seed++) {
        struct simulation simulation = start(before, seed);
        simulation_run(&simulation, after_s);
        simulation.model = after;
        unsigned needed = model_workers_needed(&after);
        assert_between(tune(&simulation)->recommended.workers, 0.93 * needed, 1.3 * needed);
        simulation_end(&simulation);
    }
}

TEST(forgets_a_server_whose_capacity_has_changed)
{
    struct model small = {.latency_ms = 10, .slots = 8}, large = {.latency_ms = 10, .slots = 48};
    for (unsigned after_s = 3; after_s <= 15; after_s += 4) {
        assert_follows(large, after_s, small);
        assert_follows(small, after_s, large);
    }
}

TEST(a_cached_stretch_is_not_mixed_with_the_rest)
{
    struct model cold = {.latency_ms = 5, .slots = 16}, cached = {.cpu_us = 10};
    assert_follows(cached, 2, cold);

    struct simulation simulation = start(cold, 1);
    simulation_run(&simulation, 3);
    simulation.model = cached;
    simulation_run(&simulation, 2);
    simulation.model = cold;
    const struct tuning *tuning = tune(&simulation);
    assert_in_range(tuning->recommended.workers, 15, 17);
    for (unsigned i = 0; i < tuning->point_count; i++)
        assert_between(tuning->curve[i].entries_per_s.value, 100, 1.15 * model_best_rate(&cold));
    simulation_end(&simulation);
}

TEST(starts_again_on_a_repeat_pass)
{
    struct simulation simulation = start((struct model){.latency_ms = 2, .slots = 64}, 1);
    simulation_run(&simulation, 2);
    simulation.model = (struct model){.cpu_us = 10};
    simulation.snapshot->frame.repeat = true;
    const struct tuning *tuning = tune(&simulation);
    assert_true(tuning->cached);
    assert_says(tuning, "repeat pass");
    assert_between(tuning->curve[0].entries_per_s.value, 0.97e5, 1.03e5);
    simulation_end(&simulation);
}

/* ---- No firm answer ---- */

static void assert_inconclusive(struct simulation *simulation, const char *why)
{
    steering_put_into_words(simulation->run);
    const struct tuning *tuning = &simulation->run->steering.tuning;
    assert_int_equal(tuning->stage, TUNING_DONE);
    assert_false(tuning->conclusive);
    assert_int_equal(tuning->recommended.workers, 0);
    assert_int_equal(tuning->range.high, 0);
    assert_says(tuning, tuning->provisional_workers ? "not confirmed" : "has no answer");
    assert_says(tuning, why);
    simulation_end(simulation);
}

TEST(a_narrow_tree_says_nothing_about_the_storage)
{
    struct simulation simulation =
        start((struct model){.latency_ms = 2, .slots = 32, .width = 4}, 1);
    const struct tuning *tuning = tune(&simulation);
    assert_true(tuning->curve[tuning->point_count - 1].starved);
    assert_int_equal(tuning->provisional_workers, 0);
    assert_int_equal(simulation.snapshot->frame.setting.workers, SIMULATED_CPUS);
    assert_inconclusive(&simulation, "side by side");
}

TEST(wild_noise_is_inconclusive)
{
    struct simulation simulation = start(
        (struct model){.latency_ms = 5, .slots = 8, .skew = 10, .skew_s = 0.37, .noise = 1.2}, 1);
    tune(&simulation);
    assert_inconclusive(&simulation, "Tune at a quieter time");
}

TEST(a_dead_mount_gives_no_curve_and_is_named)
{
    struct model dead = {.latency_ms = 2, .hang_root = true};
    struct simulation waited = start(dead, 1), ended = start(dead, 1);
    assert_int_equal(tune(&waited)->point_count, 0);
    assert_between(seconds_of(&waited), 20, 23);
    assert_inconclusive(&waited, "no call has come back");

    simulation_run(&ended, 3);
    steering_finish(ended.steering, true);
    assert_int_equal(ended.run->steering.tuning.provisional_workers, 0);
    assert_inconclusive(&ended, "no call has come back");
}

TEST(an_end_or_a_key_before_any_evidence_gives_no_guess)
{
    struct model model = {.latency_ms = 2, .slots = 16};
    struct simulation ended = start(model, 1);
    steering_finish(ended.steering, true);
    assert_int_equal(ended.run->steering.tuning.provisional_workers, 0);
    assert_inconclusive(&ended, "--loop");

    struct simulation stopped = start(model, 1);
    steering_finish(stopped.steering, false);
    assert_inconclusive(&stopped, "the run was stopped first");

    struct simulation cut = start(model, 1);
    simulation_run(&cut, 1);
    steering_set_pilot(cut.steering, PILOT_MANUAL, cut.snapshot->frame.setting);
    assert_int_equal(cut.run->steering.tuning.provisional_workers, 0);
    assert_inconclusive(&cut, "interrupted");
}

TEST(a_walk_of_15_seconds_ends_with_a_provisional_answer)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation =
            start((struct model){.latency_ms = 20, .slots = 32, .random = true}, seed);
        const struct tuning *tuning = &simulation.run->steering.tuning;
        while (seconds_of(&simulation) < 15) {
            double progress = tuning->progress;
            simulation_run(&simulation, 0.5);
            assert_between(tuning->progress, progress, 0.99);
        }
        steering_finish(simulation.steering, true);
        assert_in_range(tuning->provisional_workers, 29, 46);
        assert_inconclusive(&simulation, "the walk ended first");
    }
}

/* ---- The cost to others ---- */

/* A bystander waits as long as a worker does. */
static const struct tuning *tune_with_bystander(struct simulation *simulation, uint64_t idle_ms)
{
    struct frame *frame = &simulation->snapshot->frame;
    const struct tuning *tuning = &simulation->run->steering.tuning;
    frame->response.idle_ns = idle_ms * NS_PER_MS;
    while (tuning->stage != TUNING_DONE) {
        unsigned workers = frame->setting.workers;
        response_totals_add(&frame->response.totals,
                            (uint64_t)(1e9 * workers / model_rate(&simulation->model, workers)));
        simulation_run(simulation, 0.02);
    }
    return tuning;
}

TEST(says_what_the_pick_costs_others_and_what_they_would_not_feel)
{
    char text[SENTENCE_SIZE];
    struct simulation soft = start((struct model){.latency_ms = 10, .slots = 32, .soft = 0.04}, 1);
    const struct tuning *tuning = tune_with_bystander(&soft, 10);
    assert_between(tuning->slowdown / (1 + 0.04 * (tuning->recommended.workers - 1)), 0.95, 1.05);
    assert_in_range(tuning->unfelt_workers, 6, 7);
    assert_true(tuning_explain_cost(tuning, text, sizeof text));
    assert_non_null(strstr(text, "should not notice"));
    simulation_end(&soft);

    struct simulation sharp = start((struct model){.latency_ms = 10, .slots = 16}, 1);
    tuning = tune_with_bystander(&sharp, 10);
    assert_between(tuning->slowdown, 1, 1.1);
    assert_in_range(tuning->unfelt_workers, 19, 20);
    simulation_end(&sharp);
}

TEST(an_idle_time_that_is_measured_at_the_end_still_counts)
{
    struct simulation simulation = start((struct model){.latency_ms = 10, .slots = 1}, 1);
    struct frame *frame = &simulation.snapshot->frame;
    const struct tuning *tuning = tune_with_bystander(&simulation, 0);
    assert_true(tuning->slowdown == 0);
    frame->response.idle_ns = 5 * NS_PER_MS;
    evidence_feed(run_evidence(simulation.run), frame);
    steering_finish(simulation.steering, true);
    assert_between(tuning->slowdown, 1.9, 2.2);
    assert_int_equal(tuning->unfelt_workers, 0);
    simulation_end(&simulation);
}

TEST(without_timed_requests_the_cost_follows_from_the_workers_calls)
{
    struct model noisy = {.latency_ms = 10, .slots = 32, .soft = 0.04, .random = true};
    for (unsigned seed = 0; seed < 3; seed++) {
        struct simulation simulation = start(noisy, seed);
        const struct tuning *tuning = tune(&simulation);
        unsigned pick = tuning->recommended.workers;
        double truth = pick * model_rate(&noisy, 1) / model_rate(&noisy, pick);
        assert_between(tuning->slowdown / truth, 0.75, 1.25);
        assert_in_range(tuning->unfelt_workers, 4, 13); /* 7 in truth */
        simulation_end(&simulation);
    }

    /* One worker fills this server, so its calls never show idle storage. */
    char text[SENTENCE_SIZE];
    struct simulation single = start((struct model){.latency_ms = 10, .slots = 1}, 1);
    assert_false(tuning_explain_cost(tune(&single), text, sizeof text));
    simulation_end(&single);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_seldom_wrong_on_mixtures_of_untidy_storage),
        cmocka_unit_test(finds_the_knee_of_tidy_servers),
        cmocka_unit_test(tells_a_soft_knee_from_its_rivals_amid_noise),
        cmocka_unit_test(does_not_take_a_drift_in_speed_for_the_gain_from_workers),
        cmocka_unit_test(is_not_wrong_where_the_speed_jumps_every_few_blocks),
        cmocka_unit_test(no_count_has_a_fixed_place_in_its_rounds),
        cmocka_unit_test(finds_what_a_disk_sustains_once_its_burst_credit_is_spent),
        cmocka_unit_test(leaves_a_disk_room_as_soon_as_its_burst_credit_is_spent),
        cmocka_unit_test(does_not_leap_to_a_knee_that_lies_far_beyond_all_it_has_tried),
        cmocka_unit_test(counts_in_the_storages_units_where_entries_mislead),
        cmocka_unit_test(does_not_take_more_waits_for_more_work),
        cmocka_unit_test(lengthens_its_blocks_for_slow_calls),
        cmocka_unit_test(keeps_an_honest_estimate_of_the_time_left_on_very_slow_storage),
        cmocka_unit_test(says_which_mount_its_count_is_for),
        cmocka_unit_test(slow_calls_after_a_few_quick_ones_are_no_stalls),
        cmocka_unit_test(stalls_are_counted_and_left_out_of_the_curve),
        cmocka_unit_test(
            a_disk_that_is_throttled_in_bursts_needs_no_more_workers_than_its_cap_does),
        cmocka_unit_test(a_plateau_is_a_range_that_starts_at_the_pick),
        cmocka_unit_test(applies_its_answer_and_climbs_no_further_once_the_rate_falls),
        cmocka_unit_test(changes_the_chunk_when_that_pays),
        cmocka_unit_test(a_huge_chunk_is_not_blamed_on_the_tree),
        cmocka_unit_test(names_the_option_or_the_system_that_keeps_the_count_down),
        cmocka_unit_test(names_a_rate_cap_that_shapes_the_curve),
        cmocka_unit_test(recommends_about_the_cpus_for_a_cached_tree),
        cmocka_unit_test(forgets_a_server_whose_capacity_has_changed),
        cmocka_unit_test(a_cached_stretch_is_not_mixed_with_the_rest),
        cmocka_unit_test(starts_again_on_a_repeat_pass),
        cmocka_unit_test(a_narrow_tree_says_nothing_about_the_storage),
        cmocka_unit_test(wild_noise_is_inconclusive),
        cmocka_unit_test(a_dead_mount_gives_no_curve_and_is_named),
        cmocka_unit_test(an_end_or_a_key_before_any_evidence_gives_no_guess),
        cmocka_unit_test(a_walk_of_15_seconds_ends_with_a_provisional_answer),
        cmocka_unit_test(says_what_the_pick_costs_others_and_what_they_would_not_feel),
        cmocka_unit_test(an_idle_time_that_is_measured_at_the_end_still_counts),
        cmocka_unit_test(without_timed_requests_the_cost_follows_from_the_workers_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
