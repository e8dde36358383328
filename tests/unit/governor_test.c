/* The slowdown limit, on a simulated server with other walks and a bystander. */
#include <string.h>

#include "advice/words.h"
#include "support/limit_score.h"
#include "support/shared_server.h"
#include "support/testing.h"

enum {
    SEEDS = 5,
    COPIES = 8
};

static const struct walker_kind usual = {0}, gentle = {.max_slowdown = GENTLE_SLOWDOWN};
static const struct model tidy = {.slots = 32, .latency_ms = 25, .thrash = 0.03};
static const struct model noisy = {.slots = 36, .latency_ms = 26, .thrash = 0.02, .random = true};
static const struct model throttled = {.slots = 16, .latency_ms = 3, .iops = 120};

/* The mean over the seeds, since a bystander's median is itself a matter of chance. On a random
 * server, so is the idle time that a latecomer finds, and with it the least share. */
static struct shared_outcome outcome_of(struct model model, struct walker_kind kind,
                                        unsigned copies, double apart_s, double seconds)
{
    struct shared_outcome mean = {0};
    unsigned seeds = SEEDS * (!model.random ? 1 : apart_s > 0 ? 8 : 2);
    for (unsigned seed = 100; seed < 100 + seeds; seed++) {
        struct shared_server *server = shared_server_create(model, seed);
        for (unsigned i = 0; i < copies; i++) {
            if (i > 0 && apart_s > 0)
                shared_server_run(server, apart_s);
            shared_server_add(server, kind);
        }
        struct shared_outcome outcome = shared_server_run(server, seconds);
        mean.share_of_best += outcome.share_of_best / seeds;
        mean.fairness += outcome.fairness / seeds;
        mean.slowdown += outcome.slowdown / seeds;
        mean.probe_share += outcome.probe_share / seeds;
        shared_server_destroy(server);
    }
    return mean;
}

static void assert_good_neighbours(struct model model, double apart_s, bool untimed)
{
    struct walker_kind kind = {.untimed = untimed};
    struct shared_outcome outcome = outcome_of(model, kind, COPIES, apart_s, 40);
    assert_between(outcome.share_of_best, 0.7, 1);
    assert_between(outcome.fairness, 0.45, 1);
    assert_between(outcome.slowdown, 1, 2.5);
    assert_between(outcome.probe_share, untimed ? 0 : 0.005, 0.03);
}

TEST(eight_walks_share_a_thrashing_server)
{
    assert_good_neighbours(tidy, 0, false);
    assert_good_neighbours(noisy, 0, false);
    assert_good_neighbours(noisy, 0, true);
}

TEST(latecomers_take_no_more_than_their_share)
{
    assert_good_neighbours(tidy, 3, false);
    assert_good_neighbours(noisy, 3, false);
}

TEST(without_the_limit_all_lose)
{
    struct shared_outcome outcome =
        outcome_of(noisy, (struct walker_kind){.max_slowdown = SLOWDOWN_OFF}, COPIES, 0, 40);
    assert_between(outcome.share_of_best, 0, 0.55);
    assert_between(outcome.slowdown, 5, INFINITY);
}

static void assert_gentle(struct model model, struct walker_kind kind, double least_share)
{
    struct shared_outcome outcome = outcome_of(model, kind, 1, 0, 30);
    assert_between(outcome.share_of_best, least_share, 1);
    assert_between(outcome.slowdown, 0.8, 1.3);
}

TEST(a_gentle_walk_is_hardly_felt)
{
    struct walker_kind fixed = {.workers = 100, .max_slowdown = GENTLE_SLOWDOWN};
    assert_gentle(tidy, gentle, 0.7);
    assert_gentle(tidy, fixed, 0.7);
    assert_gentle(noisy, gentle, 0.6);
    fixed.untimed = true;
    assert_gentle((struct model){.slots = 8, .latency_ms = 20}, fixed, 0.7);
    assert_gentle((struct model){.slots = 64, .latency_ms = 10, .soft = 0.02}, gentle, 0.25);
}

TEST(the_slowdown_that_it_gives_is_the_one_that_a_bystander_meets)
{
    struct shared_server *server = shared_server_create(tidy, 1);
    struct walker_kind kind = {100, .max_slowdown = 3, .untimed = true};
    const struct frame *frame = shared_server_frame(server, shared_server_add(server, kind));
    shared_server_run(server, 20);
    double said = 0, met = 0;
    for (unsigned second = 0; second < 20; second++) {
        met += shared_server_run(server, 1).slowdown / 20;
        said += frame->limits.slowdown / 20;
    }
    assert_between(met, 1.3, 3);
    assert_between(said / met, 0.85, 1.15);
    shared_server_destroy(server);
}

TEST(paces_where_one_worker_is_too_many)
{
    assert_gentle(throttled, gentle, 0.5);
    assert_gentle(throttled, (struct walker_kind){.workers = 8, .max_slowdown = 1.25}, 0.5);
    assert_between(outcome_of(throttled, usual, 1, 0, 30).slowdown, 0.9, 2);
}

/* So few calls give only a rough idle time at first, and so some runs take longer to settle. */
TEST(a_gentle_walk_watches_a_slow_server_from_the_start)
{
    unsigned unfelt = 0;
    struct model slow = {.slots = 16, .latency_ms = 2, .iops = 60};
    for (unsigned seed = 0; seed < 40; seed++) {
        struct shared_server *server = shared_server_create(slow, seed);
        const struct frame *frame = shared_server_frame(server, shared_server_add(server, gentle));
        shared_server_run(server, 3.5);
        assert_int_equal(frame->limits.holder, HOLDER_SLOWDOWN);
        unfelt += shared_server_run(server, 4).slowdown <= 1.4;
        shared_server_destroy(server);
    }
    assert_in_range(unfelt, 30, 40);
}

TEST(a_disk_that_serves_in_bursts_leaves_no_walk_crawling)
{
    struct model disk = {.slots = 8, .latency_ms = 0.3, .iops = 400, .debt = true};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct shared_server *server = shared_server_create(disk, seed);
        shared_server_add(server, (struct walker_kind){.local = true, .max_slowdown = 1.25});
        for (int i = 0; i < 6; i++)
            assert_between(shared_server_run(server, 5).share_of_best, 0.1, 1.3);
        shared_server_destroy(server);
    }
}

TEST(a_local_disk_is_limited_by_its_waits_and_only_on_request)
{
    struct model disk = {.slots = 8, .latency_ms = 0.2, .iops = 150};
    assert_gentle(disk, (struct walker_kind){.local = true, .max_slowdown = 1.25}, 0.5);
    struct shared_outcome free = outcome_of(disk, (struct walker_kind){.local = true}, 1, 0, 10);
    assert_between(free.share_of_best, 0.9, 1);
    assert_between(free.probe_share, 0, 0);
}

TEST(costs_a_lone_walk_next_to_nothing_at_a_sharp_knee)
{
    struct walker_kind free = {.max_slowdown = SLOWDOWN_OFF};
    struct model plain = {.slots = 40, .latency_ms = 8};
    assert_between(outcome_of(tidy, usual, 1, 0, 12).share_of_best /
                       outcome_of(tidy, free, 1, 0, 12).share_of_best,
                   0.95, 1.1);
    assert_between(outcome_of(plain, usual, 1, 0, 12).share_of_best /
                       outcome_of(plain, free, 1, 0, 12).share_of_best,
                   0.96, 1.1);
}

TEST(a_lone_walk_is_seldom_cut_by_chance)
{
    struct walker_kind free = {.max_slowdown = SLOWDOWN_OFF};
    assert_between(outcome_of(noisy, usual, 1, 0, 30).share_of_best /
                       outcome_of(noisy, free, 1, 0, 30).share_of_best,
                   0.88, 1.1);
}

TEST(large_machines_are_as_good_neighbours_as_small_ones)
{
    struct shared_outcome outcome =
        outcome_of(tidy, (struct walker_kind){.cpus = 64}, COPIES, 0, 40);
    assert_between(outcome.share_of_best, 0.7, 1);
    assert_between(outcome.slowdown, 1, 2);
}

TEST(the_limit_holds_for_a_whole_job_even_of_more_clients_than_slots)
{
    static const unsigned clients[] = {8, 64, 200};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct walker_kind job = {.clients = clients[i], .cpus = 32};
        struct shared_outcome outcome = outcome_of(tidy, job, 1, 0, 30);
        assert_between(outcome.share_of_best, 0.55, 1);
        assert_between(outcome.slowdown, 1, 2);
        job.max_slowdown = GENTLE_SLOWDOWN;
        assert_gentle(tidy, job, 0.5);
    }
}

TEST(gives_way_to_others_and_takes_the_room_back)
{
    unsigned slow_to_shed = 0;
    unsigned held_alone = 0; /* a walk that has just tried too many workers is, for a while */
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct shared_server *server = shared_server_create(tidy, seed);
        const struct frame *frame = shared_server_frame(server, shared_server_add(server, usual));
        shared_server_run(server, 8);
        held_alone += frame->limits.holder != HOLDER_NONE;

        unsigned other = shared_server_add(server, (struct walker_kind){.workers = 40});
        shared_server_run(server, 2);
        /* It is a little later if the other comes just as it eases off. */
        slow_to_shed += frame->setting.workers > tidy.slots / 2;
        shared_server_run(server, 2);
        assert_in_range(frame->setting.workers, 1, tidy.slots / 2);
        shared_server_run(server, 6);
        assert_in_range(frame->setting.workers, 1, tidy.slots / 3);
        assert_int_equal(frame->limits.holder, HOLDER_SLOWDOWN);
        assert_between((double)frame->response.idle_ns, 24e6, 26e6);

        shared_server_stop(server, other);
        shared_server_run(server, 6);
        assert_between(shared_server_run(server, 4).share_of_best, 0.75, 1);
        shared_server_destroy(server);
    }
    assert_in_range(held_alone, 0, 1);
    assert_in_range(slow_to_shed, 0, 1);
}

/* The rate with no options over that with the limit off, from `after_s` after a change. */
static double share_after(struct model before, struct model after, double walk_cost, double after_s)
{
    double rates[2] = {0};
    for (unsigned run = 0; run < 2 * SEEDS; run++) {
        struct shared_server *server = shared_server_create(before, run / 2);
        shared_server_add(server, (struct walker_kind){.max_slowdown = run % 2 ? SLOWDOWN_OFF : 0});
        shared_server_run(server, 3);
        shared_server_change(server, after, walk_cost);
        shared_server_run(server, after_s);
        rates[run % 2] += shared_server_run(server, 20).rates[0];
        shared_server_destroy(server);
    }
    return rates[0] / rates[1];
}

TEST(delay_that_the_walk_does_not_cause_holds_nothing_back)
{
    struct model wide = {.slots = 1000, .latency_ms = 10},
                 slower = {.slots = 1000, .latency_ms = 50};
    struct model halting = {.slots = 1000, .latency_ms = 20, .stall_every_s = 0.2, .stall_s = 0.12};
    struct model very_slow = {.slots = 1000, .latency_ms = 1400};
    assert_between(share_after(wide, slower, 1, 12), 0.8, 1.1);
    assert_between(share_after(halting, halting, 1, 12), 0.8, 1.2);
    assert_between(share_after(very_slow, very_slow, 1, 12), 0.8, 1.1);
    assert_between(share_after(tidy, tidy, 4, 0), 0.8, 1.1); /* a slow subtree */
    struct model erratic = {.slots = 1000, .latency_ms = 20, .random = true};
    assert_between(share_after(erratic, erratic, 1, 12), 0.8, 1.2);
    /* As on an object store, most calls are answered on this machine and a few take far longer. */
    struct model mixed = {.slots = 1000, .latency_ms = 1, .tail = 0.1, .tail_x = 60};
    assert_between(share_after(mixed, mixed, 1, 12), 0.8, 1.2);
}

/* Its slowdown for a minute, from `after_s` after another program has come. */
static double bystander_beside_other(struct model model, uint64_t seed, double after_s,
                                     bool with_walk)
{
    struct shared_server *server = shared_server_create(model, seed);
    if (with_walk)
        shared_server_add(server, usual);
    shared_server_run(server, 8);
    shared_server_add(server,
                      (struct walker_kind){.workers = model.slots * 3 / 2, .untimed = true});
    shared_server_run(server, after_s);
    double slowdown = shared_server_run(server, 60).slowdown;
    shared_server_destroy(server);
    return slowdown;
}

TEST(adds_little_to_a_server_that_another_program_fills_however_long_that_lasts)
{
    /* The walk adds so little that chance can put the one median just below the other. */
    assert_between(bystander_beside_other(tidy, 1, 300, true) /
                       bystander_beside_other(tidy, 1, 300, false),
                   0.97, 1.25);
    double with = 0, without = 0;
    for (unsigned seed = 0; seed < 20; seed++) {
        with += bystander_beside_other(noisy, seed, 5, true);
        without += bystander_beside_other(noisy, seed, 5, false);
    }
    assert_between(with / without, 1, 1.25);
}

TEST(protects_and_holds_little_back_on_mixtures_of_untidy_storage)
{
    struct limit_score score = {0};
    /* These floors guard against a fall from what the benchmark finds. They are no targets. */
    for (uint64_t seed = 50000; seed < 50060; seed++)
        score_limit(&score, seed, false);
    assert_in_range(score.unfelt, 46, 60);
    assert_in_range(score.quick, 46, 60);
    assert_in_range(score.free, 56, 60);
}

TEST(a_fixed_count_is_held_only_by_a_given_limit_and_comes_back_when_that_goes)
{
    struct shared_server *server = shared_server_create(tidy, 1);
    unsigned walker = shared_server_add(server, (struct walker_kind){.workers = 100});
    const struct frame *frame = shared_server_frame(server, walker);
    shared_server_run(server, 5);
    assert_int_equal(frame->setting.workers, 100);
    assert_int_equal(frame->limits.holder, HOLDER_NONE);

    steering_set_limits(shared_server_steering(server, walker), 0, GENTLE_SLOWDOWN);
    shared_server_run(server, 6);
    assert_in_range(frame->setting.workers, 8, 40);
    assert_int_equal(frame->limits.wanted_workers, 100);
    char text[SENTENCE_SIZE];
    assert_true(limits_explain(&frame->limits, text, sizeof text));
    assert_non_null(strstr(text, "1.25"));
    assert_non_null(strstr(limits_remedy(&frame->limits, false), "--max-slowdown off"));

    steering_set_limits(shared_server_steering(server, walker), 0, SLOWDOWN_OFF);
    shared_server_run(server, 0.3);
    assert_int_equal(frame->setting.workers, 100);
    assert_int_equal(frame->limits.holder, HOLDER_NONE);
    shared_server_destroy(server);
}

TEST(the_timed_requests_count_against_the_rate_cap)
{
    static const double caps[] = {5, 40, 600};
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        struct shared_server *server = shared_server_create(tidy, i);
        struct walker_kind capped = {.workers = 32, .max_rate = caps[i]};
        const struct frame *frame = shared_server_frame(server, shared_server_add(server, capped));
        struct shared_outcome outcome = shared_server_run(server, 60);
        assert_between(outcome.rates[0] / caps[i], 0.9, 1);
        assert_between(outcome.rates[0] * (1 + outcome.probe_share) / caps[i], 0.95, 1.005);
        assert_int_equal(frame->limits.holder, HOLDER_RATE);
        shared_server_destroy(server);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_walks_share_a_thrashing_server),
        cmocka_unit_test(latecomers_take_no_more_than_their_share),
        cmocka_unit_test(without_the_limit_all_lose),
        cmocka_unit_test(a_gentle_walk_is_hardly_felt),
        cmocka_unit_test(the_slowdown_that_it_gives_is_the_one_that_a_bystander_meets),
        cmocka_unit_test(paces_where_one_worker_is_too_many),
        cmocka_unit_test(a_gentle_walk_watches_a_slow_server_from_the_start),
        cmocka_unit_test(a_disk_that_serves_in_bursts_leaves_no_walk_crawling),
        cmocka_unit_test(a_local_disk_is_limited_by_its_waits_and_only_on_request),
        cmocka_unit_test(costs_a_lone_walk_next_to_nothing_at_a_sharp_knee),
        cmocka_unit_test(a_lone_walk_is_seldom_cut_by_chance),
        cmocka_unit_test(large_machines_are_as_good_neighbours_as_small_ones),
        cmocka_unit_test(the_limit_holds_for_a_whole_job_even_of_more_clients_than_slots),
        cmocka_unit_test(gives_way_to_others_and_takes_the_room_back),
        cmocka_unit_test(delay_that_the_walk_does_not_cause_holds_nothing_back),
        cmocka_unit_test(
            adds_little_to_a_server_that_another_program_fills_however_long_that_lasts),
        cmocka_unit_test(protects_and_holds_little_back_on_mixtures_of_untidy_storage),
        cmocka_unit_test(a_fixed_count_is_held_only_by_a_given_limit_and_comes_back_when_that_goes),
        cmocka_unit_test(the_timed_requests_count_against_the_rate_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
