/* The rate cap, on a made-up clock. */
#include "support/testing.h"

#include "base/common.h"
#include "base/random.h"
#include "walk/pace.h"

#define START_NS (100 * NS_PER_S)

struct paced {
    struct pace pace;
    struct bell bells[3];
    struct pace_waiter waiters[3];
};

static void set_up(struct paced *paced, uint64_t interval_ns)
{
    *paced =
        (struct paced){.pace = {.interval_ns = interval_ns, .lock = PTHREAD_MUTEX_INITIALIZER}};
    for (size_t i = 0; i < COUNT_OF(paced->waiters); i++)
        paced->waiters[i].bell = &paced->bells[i];
}

/* How many permits one waiter can have at the same instant. */
static unsigned burst_at(struct paced *paced, uint64_t now_ns)
{
    struct pace_waiter *waiter = &paced->waiters[0];
    unsigned permits = 0;
    while (pace_advance(&paced->pace, waiter, true, now_ns), !waiter->waiting)
        permits++;
    pace_leave(&paced->pace, waiter);
    return permits;
}

TEST(there_is_no_burst_at_the_start_after_a_pause_or_when_the_cap_is_raised)
{
    struct paced paced;
    set_up(&paced, NS_PER_MS);
    assert_int_equal(burst_at(&paced, START_NS), 1);
    assert_int_equal(burst_at(&paced, START_NS + NS_PER_S), 1);
    paced.pace.interval_ns = NS_PER_US;
    assert_int_equal(burst_at(&paced, START_NS + NS_PER_S + 500 * NS_PER_US), 1);
}

TEST(a_waiter_that_wakes_late_gets_the_whole_rate_and_no_more)
{
    for (unsigned cap = 5; cap <= 5000; cap *= 10) {
        struct paced paced;
        set_up(&paced, NS_PER_S / cap);
        struct pace_waiter *waiter = &paced.waiters[0];
        unsigned seconds[21] = {0}, permits = 0;
        uint64_t seed = cap;
        for (uint64_t now_ns = START_NS; now_ns < START_NS + 20 * NS_PER_S; permits++) {
            uint64_t due_ns = pace_advance(&paced.pace, waiter, true, now_ns);
            if (waiter->waiting) {
                now_ns = due_ns + random_below(&seed, 20 * NS_PER_MS);
                pace_advance(&paced.pace, waiter, false, now_ns);
            }
            assert_false(waiter->waiting);
            uint64_t second = (now_ns - START_NS) / NS_PER_S;
            assert_true(++seconds[second] <= cap * 1.03 + 1);
        }
        assert_true(permits >= 19.98 * cap); /* the last wake may leave 20 ms of permits untaken */
    }
}

TEST(permits_go_in_order_and_one_who_leaves_wastes_none)
{
    struct paced paced;
    set_up(&paced, NS_PER_S);
    struct pace_waiter *waiters = paced.waiters;
    burst_at(&paced, START_NS);
    assert_int_equal(pace_advance(&paced.pace, &waiters[0], true, START_NS), START_NS + NS_PER_S);
    assert_int_equal(pace_advance(&paced.pace, &waiters[1], true, START_NS), NO_DEADLINE);
    pace_advance(&paced.pace, &waiters[2], true, START_NS);
    pace_leave(&paced.pace, &waiters[0]);
    assert_true(bell_wait(waiters[1].bell, 0) && !bell_wait(waiters[2].bell, 0));
    pace_advance(&paced.pace, &waiters[1], false, START_NS + NS_PER_S);
    assert_true(!waiters[1].waiting && waiters[2].waiting && bell_wait(waiters[2].bell, 0));
}

TEST(calls_on_credit_put_off_the_next_permit_and_no_later_one)
{
    struct paced paced;
    set_up(&paced, NS_PER_S);
    assert_int_equal(burst_at(&paced, START_NS), 1);
    paced.pace.owed = 9;
    assert_int_equal(burst_at(&paced, START_NS + 9 * NS_PER_S), 0);
    assert_int_equal(burst_at(&paced, START_NS + 10 * NS_PER_S), 1);
    assert_int_equal(burst_at(&paced, START_NS + 11 * NS_PER_S), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_no_burst_at_the_start_after_a_pause_or_when_the_cap_is_raised),
        cmocka_unit_test(a_waiter_that_wakes_late_gets_the_whole_rate_and_no_more),
        cmocka_unit_test(permits_go_in_order_and_one_who_leaves_wastes_none),
        cmocka_unit_test(calls_on_credit_put_off_the_next_permit_and_no_later_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
