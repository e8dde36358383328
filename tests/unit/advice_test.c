/* The advice and "Settings tried", when the knobs are turned by hand. */
#include <math.h>
#include <string.h>

#include "support/advice_score.h"
#include "support/verdict_fixture.h"

/* ---- Workers and chunks ---- */

TEST(advises_from_the_settings_tried)
{
    static const struct {
        unsigned workers, best;
        enum ceiling ceiling;
        const char *words;
    } steps[] = {
        {4, 0, CEILING_UNKNOWN, "Try 8 workers"},
        {8, 0, CEILING_NONE, "8 workers are 2.0 times as fast as 4. Try 16"},
        /* The rate may peak between the two. */
        {16, 0, CEILING_STORAGE, ", which should be just as fast."},
        {9, 8, CEILING_STORAGE, "Use 8, which should be just as fast."},
        {2, 8, CEILING_NONE, "room for about 8 workers. Use 8, which should be 4.0 times as fast."},
        {8, 8, CEILING_STORAGE, "about 8 workers. Keep that count"}};
    struct simulation simulation = start_plain();
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        run_at(&simulation, steps[i].workers, 3);
        assert_says(&simulation, steps[i].words);
        assert_advice_fits(&simulation);
        assert_verdict(&simulation, "storage_metadata", steps[i].ceiling);
        assert_int_equal(best_row(&simulation), steps[i].best);
    }
    simulation_end(&simulation);
}

TEST(one_more_worker_among_many_is_no_sign_of_a_ceiling)
{
    struct model model = {.latency_ms = 10, .slots = 64};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    for (unsigned workers = 24; workers <= 32; workers++) {
        run_at(&simulation, workers, 2.5);
        assert_int_not_equal(simulation.run->verdict.ceiling, CEILING_STORAGE);
        assert_true(simulation.run->verdict.advice.workers == 0 ||
                    simulation.run->verdict.advice.workers > workers);
    }
    simulation_end(&simulation);
}

TEST(no_rate_is_quoted_from_another_chunk_size)
{
    struct model model = {.latency_ms = 2, .slots = 64, .claim_cost = 4};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    run_at(&simulation, 4, 3);
    simulation_set(&simulation, (struct setting){8, 16});
    simulation_run(&simulation, 3);
    assert_lacks(&simulation, "as fast");
    assert_says(&simulation, "Try 16");
    simulation_end(&simulation);
}

TEST(a_cached_stretch_is_no_evidence_about_a_count)
{
    struct simulation simulation = start_plain();
    struct model slow = simulation.model, cached = {.cpu_us = 20};
    run_at(&simulation, 2, 3);
    run_at(&simulation, 4, 0.4);
    simulation.model = cached;
    simulation_run(&simulation, 1.05);
    assert_says(&simulation, "4 workers are 2.0 times as fast as 2");
    simulation.model = slow;
    simulation_run(&simulation, 3);
    assert_says(&simulation, "Try 8 workers");
    assert_between(simulation.run->trials[1].entries_per_s.value, 1700, 2000);
    simulation_end(&simulation);
}

TEST(turns_are_forgotten_when_the_storage_changes)
{
    struct model model = {.latency_ms = 5, .slots = 32};
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, 1);
    run_at(&simulation, 16, 3);
    run_at(&simulation, 32, 3);
    assert_says(&simulation, "Try 64");
    simulation.model.slots = 8;
    simulation_run(&simulation, 2.5);
    assert_lacks(&simulation, "as fast");
    assert_int_equal(best_row(&simulation), 0);
    simulation_end(&simulation);
}

TEST(turns_by_hand_add_to_the_curve_that_auto_began)
{
    struct model model = {.latency_ms = 15, .slots = 24, .thrash = 0.02, .random = true};
    unsigned marked = 0;
    for (unsigned seed = 0; seed < 10; seed++) {
        struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, seed);
        simulation.unexplained = true;
        simulation_run(&simulation, 12);
        for (unsigned workers = 4; workers <= 64; workers *= 2) {
            simulation_turn(&simulation, (struct setting){workers, DEFAULT_CHUNK});
            simulation_run(&simulation, 4);
        }
        simulation_finish(&simulation);
        unsigned advice = simulation.run->verdict.advice.workers, best = best_row(&simulation);
        assert_in_range(advice, 22, 28);
        assert_true(best == advice || best == 0);
        marked += best > 0;
        simulation_end(&simulation);
    }
    assert_in_range(marked, 7, 10); /* the advice may lie between two rows */
}

TEST(advice_at_the_end_is_for_the_setting_in_force)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->totals.dirs = 600;
    play(&simulation,
         (struct time_split){32, 4096, .starved = 0.82,
                             .parks = {[PEERS] = 0.82, [METADATA] = 0.18}, .entries = 36},
         40);
    assert_int_equal(simulation.run->verdict.advice.chunk, 1);
    play(&simulation, (struct time_split){32, 1, .parks[METADATA] = 1, .entries = 200}, 25);
    simulation_finish(&simulation);
    assert_says(&simulation, "Under the last setting, workers waited for storage");
    assert_int_equal(simulation.run->verdict.advice.workers, 0);
    simulation_end(&simulation);
}

TEST(no_advice_mixes_a_new_setting_with_the_time_before_it)
{
    for (unsigned polls = 1; polls < 15; polls++) {
        struct simulation simulation = start_plain();
        simulation.snapshot->totals.dirs = 600;
        play(&simulation,
             (struct time_split){32, 4096, .starved = 0.97,
                                 .parks = {[PEERS] = 0.97, [METADATA] = 0.03}, .entries = 5},
             40);
        play(&simulation, (struct time_split){32, 1, .parks[METADATA] = 1, .entries = 200}, polls);
        assert_int_equal(simulation.run->verdict.advice.workers, 0);
        simulation_finish(&simulation);
        assert_int_equal(simulation.run->verdict.advice.workers, 0);
        simulation_end(&simulation);
    }
}

TEST(no_setting_is_advised_that_was_measured_as_worse)
{
    struct simulation simulation = start_plain();
    simulation.snapshot->totals.dirs = 40000;
    play(&simulation,
         (struct time_split){512, 1, .lock_wait = 0.9, .cpu = 0.002, .parks[PEERS] = 0.998,
                             .entries = 10000},
         40);
    assert_says(&simulation, "Try a chunk of 4.");
    play(&simulation,
         (struct time_split){512, 64, .starved = 0.7, .lock_wait = 0.2, .cpu = 0.002,
                             .parks[PEERS] = 0.998, .entries = 20000},
         50);
    simulation_finish(&simulation);
    assert_int_not_equal(simulation.run->verdict.advice.chunk, 1);
    assert_says(&simulation, "a chunk above 64");
    simulation_end(&simulation);
}

TEST(no_row_mixes_in_a_cap_or_shows_only_noise)
{
    struct model model = {.latency_ms = 15, .slots = 64, .random = true};
    for (unsigned seed = 0; seed < 5; seed++) {
        struct simulation simulation = simulation_start(model, PILOT_AUTO, 128, seed);
        simulation_run(&simulation, 5);
        simulation_turn(&simulation, (struct setting){25, DEFAULT_CHUNK});
        simulation_run(&simulation, 3);
        simulation.max_rate = 200;
        simulation_run(&simulation, 3);
        simulation_turn(&simulation, (struct setting){26, DEFAULT_CHUNK});
        simulation_run(&simulation, 5);
        const struct run *run = simulation.run;
        assert_in_range(run->trial_count, 3, MAX_TRIALS);
        for (const struct trial *row = run->trials; row < run->trials + run->trial_count; row++) {
            if (row->setting.workers == 26 && isnan(row->entries_per_s.value))
                continue;
            assert_between(row->entries_per_s.value /
                               simulation_true_rate(&simulation, row->setting.workers),
                           0.85, 1.15);
            if (row->setting.workers <= model.slots)
                assert_between((double)row->wait_ns / NS_PER_MS, 11, 15);
        }
        simulation_end(&simulation);
    }
}

TEST(is_seldom_wrong_where_auto_and_a_hand_take_turns)
{
    struct advice_score score = {0};
    for (uint64_t seed = 50000; seed < 50150; seed++)
        score_advice(&score, seed, seed % 10 == 0, false);
    score_advice(&score, 11000248, true, false); /* its first setting lasts only 57 ms */
    score_advice(&score, 17000280, true, false); /* 128 workers start together */
    assert_between((double)score.advised / score.runs, 0.8, 1);
    assert_between((double)score.wrong / score.advised, 0, 0.035);
    assert_int_equal(score.beaten_bests + score.impossible_rates, 0);
}

/* In each, a count near the knee gets just the sustained rate, while there is credit left. */
TEST(credit_that_is_saved_up_again_does_not_raise_the_advice)
{
    struct advice_score score = {0};
    score_advice(&score, 17000260, false, false);
    score_advice(&score, 17000460, false, false);
    assert_int_equal(score.wrong, 0);
}

struct score {
    unsigned looks, picks, wrong_picks, ceilings, wrong_ceilings;
};

/* Doubles the count every few seconds, and holds what is said after each against the truth. */
static void sweep_by_hand(struct model model, uint64_t seed, struct score *score)
{
    struct simulation simulation = simulation_start(model, PILOT_MANUAL, 128, seed);
    for (unsigned workers = 4; workers <= 64; workers *= 2) {
        run_at(&simulation, workers, 3);
        double rates[129];
        for (unsigned count = 2; count <= 2 * workers; count *= 2)
            rates[count] = simulation_true_rate(&simulation, count);
        enum ceiling ceiling = simulation.run->verdict.ceiling;
        unsigned pick = ceiling == CEILING_STORAGE ? simulation.run->verdict.advice.workers : 0;
        struct judged_count judged = judge_count(&simulation, pick);
        /* A count to try need only be no worse than the one in force. */
        bool wrong_pick =
            best_row(&simulation) > 0
                ? judged.wrong
                : pick > 0 && judged.share < 0.9 * judge_count(&simulation, workers).share;
        bool wrong_ceiling =
            (ceiling == CEILING_STORAGE && rates[2 * workers] > 1.25 * rates[workers]) ||
            (ceiling == CEILING_NONE && rates[workers] < 1.2 * rates[workers / 2]);
        score->looks += workers > 4;
        score->picks += pick > 0;
        score->wrong_picks += wrong_pick;
        score->ceilings += ceiling != CEILING_UNKNOWN;
        score->wrong_ceilings += wrong_ceiling;
    }
    simulation_end(&simulation);
}

static void assert_mostly_right(struct score score)
{
    print_message("%u looks: %u picks, %u wrong; %u ceilings, %u wrong\n", score.looks, score.picks,
                  score.wrong_picks, score.ceilings, score.wrong_ceilings);
    /* Of a sweep so brief, about one look in eight has a pick. */
    assert_in_range(score.picks, score.looks / 10, score.looks);
    assert_in_range(score.ceilings, score.looks * 3 / 4, score.looks * 5 / 4);
    assert_in_range(score.wrong_picks, 0, score.picks / 50);
    assert_in_range(score.wrong_ceilings, 0, score.ceilings / 50);
}

TEST(keys_by_hand_get_true_advice_on_a_skewed_tree)
{
    struct model model = {.latency_ms = 5, .slots = 16, .thrash = 0.03, .skew = 4, .dirs = 6000};
    struct score score = {0};
    for (uint64_t seed = 0; seed < 30; seed++)
        sweep_by_hand(model, seed, &score);
    assert_mostly_right(score);
}

/* Burst credit makes the truth of the moment differ from that of the long run. */
TEST(keys_by_hand_get_true_advice_on_untidy_servers)
{
    struct score score = {0};
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct model model = model_mixture(seed);
        model.burst = 0;
        sweep_by_hand(model, seed, &score);
    }
    assert_mostly_right(score);
}

/* ---- Many clients ---- */

static void play_clients(struct simulation *simulation, unsigned clients, struct time_split split)
{
    struct frame *frame = &simulation->snapshot->frame;
    frame->ranks = 8;
    frame->clients = clients;
    frame->setting_since_ns = frame->elapsed_ns;
    play(simulation, split, 30);
}

TEST(clients_are_compared_as_workers_are)
{
    static const struct {
        unsigned clients, workers;
        enum ceiling ceiling;
        const char *words;
    } steps[] = {{1, 10, CEILING_UNKNOWN, "Try 1 client with 20 workers."},
                 {1, 20, CEILING_STORAGE, "the server or in each client, and --tune tells which."},
                 {1, 10, CEILING_STORAGE, "More workers would not make it faster"},
                 {4, 10, CEILING_NONE, "4 clients are 4.0 times as fast as 1. Try 8 clients"},
                 {8, 10, CEILING_STORAGE, "Try 5 clients with 10 workers each"}};
    struct simulation simulation = start_plain();
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        /* The server has 40 slots, of which a client may use 10. */
        unsigned served = (unsigned)min_u64(10 * (uint64_t)steps[i].clients, 40);
        play_clients(
            &simulation, steps[i].clients,
            (struct time_split){steps[i].workers, 4, .parks[METADATA] = 1, .entries = 10 * served});
        assert_says(&simulation, steps[i].words);
        assert_verdict(&simulation, "storage_metadata", steps[i].ceiling);
    }
    const struct trial *trials = simulation.run->trials;
    assert_int_equal(simulation.run->trial_count, 4);
    assert_int_equal(trials[2].clients, 4);
    simulation_end(&simulation);
}

TEST(each_client_brings_its_own_cpus)
{
    struct simulation simulation = start_plain();
    play_clients(&simulation, 8, (struct time_split){1, 4, .cpu = 1});
    assert_says(&simulation, "Try 8 clients with 2 workers each");
    play_clients(&simulation, 8, on_cpus);
    assert_says(&simulation, "15.5 of 16 CPUs");
    simulation_end(&simulation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(advises_from_the_settings_tried),
        cmocka_unit_test(one_more_worker_among_many_is_no_sign_of_a_ceiling),
        cmocka_unit_test(no_rate_is_quoted_from_another_chunk_size),
        cmocka_unit_test(a_cached_stretch_is_no_evidence_about_a_count),
        cmocka_unit_test(turns_are_forgotten_when_the_storage_changes),
        cmocka_unit_test(turns_by_hand_add_to_the_curve_that_auto_began),
        cmocka_unit_test(advice_at_the_end_is_for_the_setting_in_force),
        cmocka_unit_test(no_advice_mixes_a_new_setting_with_the_time_before_it),
        cmocka_unit_test(no_setting_is_advised_that_was_measured_as_worse),
        cmocka_unit_test(no_row_mixes_in_a_cap_or_shows_only_noise),
        cmocka_unit_test(is_seldom_wrong_where_auto_and_a_hand_take_turns),
        cmocka_unit_test(credit_that_is_saved_up_again_does_not_raise_the_advice),
        cmocka_unit_test(keys_by_hand_get_true_advice_on_a_skewed_tree),
        cmocka_unit_test(keys_by_hand_get_true_advice_on_untidy_servers),
        cmocka_unit_test(clients_are_compared_as_workers_are),
        cmocka_unit_test(each_client_brings_its_own_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
