/* The figures that are made of response times. The real probe is in e2e/response_test.sh. */
#include "base/random.h"
#include "storage/response_meter.h"
#include "support/testing.h"

#define MS 1e6
#define POLL_NS (50 * NS_PER_MS)

struct meter_rig {
    struct response_meter meter;
    struct frame frame;
    struct response response;
};

/* One poll, with that many threads blocked, and an answer if `took_ms` is not 0. */
static void poll_once(struct meter_rig *rig, unsigned threads, double took_ms,
                      uint64_t outstanding_ns)
{
    rig->frame.elapsed_ns += POLL_NS;
    rig->frame.sum.park_ns[WALKTOP_REASON_STORAGE_METADATA] += threads * POLL_NS;
    rig->frame.sum.waits += outstanding_ns ? 0 : 5 * threads;
    response_meter_observe(&rig->meter, &rig->frame);
    if (took_ms > 0)
        response_meter_add(&rig->meter, POLL_NS / 2, (uint64_t)(took_ms * MS));
    rig->response = response_meter_read(&rig->meter, outstanding_ns);
}

static void poll_often(struct meter_rig *rig, unsigned count, unsigned threads, double took_ms)
{
    for (unsigned i = 0; i < count; i++)
        poll_once(rig, threads, took_ms, 0);
}

static void ease(struct meter_rig *rig, double took_ms)
{
    rig->frame.limits.easing = true;
    poll_often(rig, 12, 1, took_ms);
    rig->frame.limits.easing = false;
}

static double exponential(uint64_t *random, double mean)
{
    return -mean * log((random_below(random, 1000000) + 0.5) / 1e6);
}

TEST(the_run_has_its_median_and_ninetieth_percentile)
{
    struct meter_rig rig = {0};
    poll_once(&rig, 16, 0, 0);
    for (int ms = 1; ms <= 100; ms++)
        poll_once(&rig, 16, ms, 0);
    assert_between((double)rig.response.median_ns, 49 * MS, 51 * MS);
    assert_between((double)rig.response.p90_ns, 88 * MS, 92 * MS);
    assert_between((double)rig.response.recent_ns, 93 * MS, 93 * MS);
    assert_int_equal(rig.response.totals.requests, 100);
    assert_int_equal(rig.response.idle_ns, 0);
}

TEST(any_period_has_its_response_time)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 20, 1, 4);
    struct response_totals before = rig.response.totals;
    struct response_totals none = response_since(&before, &before);
    assert_true(isnan(response_typical_ns(&none)));
    poll_often(&rig, 20, 16, 12);
    struct response_totals period = response_since(&rig.response.totals, &before);
    assert_between(response_typical_ns(&period), 11.98 * MS, 12.02 * MS);
    assert_between(response_slowdown(&rig.response, response_typical_ns(&period)), 2.99, 3.01);
    assert_true(isnan(response_slowdown(&(struct response){0}, 12 * MS)));
}

TEST(idle_is_not_claimed_from_a_few_samples_that_differ)
{
    unsigned claimed_early = 0, far_off = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct meter_rig rig = {0};
        uint64_t random = seed;
        bool claimed = false;
        for (int i = 0; i < 200; i++) {
            poll_once(&rig, 1, exponential(&random, 20), 0);
            claimed |= i < 25 && rig.response.idle_ns > 0;
        }
        claimed_early += claimed;
        far_off += fabs((double)rig.response.idle_ns / (20 * MS * M_LN2) - 1) > 0.3;
    }
    assert_in_range(claimed_early, 0, 2);
    assert_in_range(far_off, 0, 14);
}

TEST(idle_comes_down_when_it_was_inflated_and_does_not_follow_others_load)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 10, 2, 40);
    poll_often(&rig, 10, 16, 45);
    ease(&rig, 10);
    poll_often(&rig, 10, 16, 45);
    assert_int_equal(rig.response.idle_ns, 10 * NS_PER_MS);
    assert_between((double)rig.response.excess_ns, 34 * MS, 35 * MS);

    ease(&rig, 30);
    poll_often(&rig, 10, 1, 30);
    assert_int_equal(rig.response.idle_ns, 10 * NS_PER_MS);

    /* After minutes, it is the server that has changed. */
    poll_often(&rig, 7000, 1, 30);
    ease(&rig, 30);
    poll_often(&rig, 1, 1, 30);
    assert_int_equal(rig.response.idle_ns, 30 * NS_PER_MS);
}

TEST(an_unanswered_request_counts_as_it_ages)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 10, 8, 5);
    for (uint64_t age_ns = POLL_NS; age_ns <= 10 * NS_PER_S; age_ns += POLL_NS)
        poll_once(&rig, 8, 0, age_ns);
    assert_int_equal(rig.response.recent_ns, 10 * NS_PER_S);
    assert_between((double)rig.response.median_ns, 3000 * MS, 6000 * MS);
    assert_int_equal(rig.response.totals.requests, 10);
}

TEST(a_request_that_is_answered_without_the_server_is_neither_shown_nor_sent)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 10, 8, 0.03); /* the workers' waits take 10 ms */
    assert_int_equal(rig.response.median_ns + rig.response.idle_ns + rig.response.recent_ns, 0);
    assert_true(response_meter_gap_ns(&rig.meter) == UINT64_MAX);
}

TEST(that_holds_in_a_single_directory_too_unless_its_workers_take_turns)
{
    for (int served = 0; served <= 1; served++) {
        struct meter_rig rig = {.frame.busy_directories = 1};
        poll_often(&rig, 10, 16, served ? 10.0 / 16 : 0.03);
        assert_int_equal(rig.response.median_ns > 0, served);
    }
}

TEST(one_costly_request_is_the_last)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 2, 1, 0);
    poll_once(&rig, 1, 200, 0);
    for (int poll = 0; poll < 1000; poll++) {
        poll_once(&rig, 1, 0, 0);
        assert_true(response_meter_gap_ns(&rig.meter) == UINT64_MAX);
    }
    assert_int_equal(rig.response.median_ns, 0);
}

TEST(asks_for_a_few_per_cent_of_the_load_and_for_nothing_without_one)
{
    struct meter_rig rig = {0};
    poll_often(&rig, 10, 0, 0);
    assert_true(response_meter_gap_ns(&rig.meter) == UINT64_MAX);
    poll_often(&rig, 40, 10, 5); /* 1,000 waits a second */
    assert_between(NS_PER_S / (double)response_meter_gap_ns(&rig.meter), 8, 30);
    poll_once(&rig, 0, 0, 0);
    assert_true(response_meter_gap_ns(&rig.meter) == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_run_has_its_median_and_ninetieth_percentile),
        cmocka_unit_test(any_period_has_its_response_time),
        cmocka_unit_test(idle_is_not_claimed_from_a_few_samples_that_differ),
        cmocka_unit_test(idle_comes_down_when_it_was_inflated_and_does_not_follow_others_load),
        cmocka_unit_test(an_unanswered_request_counts_as_it_ages),
        cmocka_unit_test(a_request_that_is_answered_without_the_server_is_neither_shown_nor_sent),
        cmocka_unit_test(that_holds_in_a_single_directory_too_unless_its_workers_take_turns),
        cmocka_unit_test(one_costly_request_is_the_last),
        cmocka_unit_test(asks_for_a_few_per_cent_of_the_load_and_for_nothing_without_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
