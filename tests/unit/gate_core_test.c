/* The gate's core, with threads and processes of the test's own. */
#include "support/testing.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/random.h"
#include "gate/keeper.h"

enum {
    THREADS = 24
};

static struct gate *gate;
static struct gate_keeper *keeper;
static struct snapshot *snapshot;
static atomic_uint inside, most_inside, passed, served_threads;
static atomic_bool over;

static int set_up(void **state)
{
    (void)state;
    gate = mmap(NULL, sizeof *gate, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    keeper = calloc(1, sizeof *keeper);
    snapshot = calloc(1, sizeof *snapshot);
    keeper->gate = gate;
    inside = most_inside = passed = served_threads = 0;
    over = false;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    free(keeper);
    free(snapshot);
    return munmap(gate, sizeof *gate);
}

static void turn(unsigned workers, double pace, bool paused, uint64_t elapsed_ns)
{
    struct knob_values knobs = {{workers, 1}, .limits.pace = pace, .paused = paused};
    gate_keeper_turn(keeper, &knobs, elapsed_ns);
}

/* The limit only ends a failing test. */
#define AWAIT(condition)                                                  \
    for (uint64_t end_ns = monotonic_ns() + 60 * NS_PER_S; !(condition);) \
    assert_true(usleep(200) == 0 && monotonic_ns() < end_ns)

static void *pass_until_over(void *unused)
{
    struct gate_visitor visitor = {0};
    for (bool first = true; !over; first = false) {
        struct gate_pass pass;
        gate_enter(gate, &visitor, &pass, CALL_STAT);
        gate_pace(gate, &visitor, &pass);
        for (unsigned now = ++inside, most = most_inside; now > most;)
            if (atomic_compare_exchange_weak(&most_inside, &most, now))
                break;
        usleep(50);
        served_threads += first;
        passed++;
        inside--;
        gate_finish(gate, &visitor, &pass, 2);
        gate_leave(gate, &pass);
    }
    return unused;
}

static void start_all(pthread_t *threads)
{
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, pass_until_over, NULL), 0);
}

static void end_all(pthread_t *threads)
{
    over = true;
    turn(MAX_WORKERS, 0, false, 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

TEST(no_more_are_inside_than_the_largest_count_and_every_call_is_counted)
{
    pthread_t threads[THREADS];
    uint64_t seed = 1;
    turn(5, 0, false, 0);
    start_all(threads);
    AWAIT(most_inside == 5 && served_threads == THREADS);
    for (int i = 0; i < 300; i++) {
        unsigned before = passed;
        turn(1 + (unsigned)random_below(&seed, 5), i % 3 ? 0 : 20000, false, 0);
        AWAIT(passed > before + 2);
    }
    assert_int_equal(most_inside, 5);
    end_all(threads);
    gate_keeper_sample(keeper, 0, snapshot);
    assert_int_equal(snapshot->frame.sum.calls, passed);
    assert_int_equal(snapshot->frame.sum.entries, 2 * passed);
}

TEST(the_pace_holds_while_it_is_turned_more_often_than_permits_come)
{
    pthread_t threads[THREADS];
    uint64_t start_ns = monotonic_ns();
    turn(8, 100, false, 0);
    start_all(threads);
    for (int i = 0; passed < 30; i++) {
        turn(8, i % 2 ? 100 : 90, false, 0);
        assert_true(usleep(1000) == 0 && monotonic_ns() < start_ns + 60 * NS_PER_S);
    }
    unsigned count = passed;
    assert_between(count, 30, 6 + 105 * (double)(monotonic_ns() - start_ns) / NS_PER_S);
    end_all(threads);
}

TEST(nothing_is_owed_for_calls_made_while_the_keeper_was_away)
{
    struct gate_visitor visitor = {0};
    struct gate_pass pass;
    turn(1, 1, false, 0);
    gate->beat_ns = 1;
    for (int i = 0; i < 100; i++) {
        gate_enter(gate, &visitor, &pass, CALL_STAT);
        gate_pace(gate, &visitor, &pass);
        gate_leave(gate, &pass);
    }
    assert_true(gate->permit_ns <= monotonic_ns());
}

TEST(a_pause_holds_all_and_they_are_the_queue)
{
    pthread_t threads[THREADS];
    turn(4, 0, true, 0);
    start_all(threads);
    AWAIT((gate_keeper_sample(keeper, 0, snapshot), snapshot->frame.queued == THREADS));
    assert_int_equal(passed, 0);
    assert_int_equal(snapshot->frame.gate.threads, THREADS);
    end_all(threads);
}

TEST(a_waiter_that_is_killed_leaves_no_trace)
{
    turn(1, 0, true, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(pass_until_over(NULL) != NULL);
    AWAIT(gate_sleepers(gate) == 1);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(gate_sleepers(gate), 0);
}

TEST(a_place_that_was_taken_back_is_not_freed_twice)
{
    struct gate_visitor visitor = {0};
    struct gate_pass overdue, next;
    turn(1, 0, false, 0);
    gate_enter(gate, &visitor, &overdue, CALL_OPEN);
    gate_take_back(gate, overdue.place, overdue.ticket);
    usleep(1); /* a ticket is a time */
    gate_enter(gate, &visitor, &next, CALL_OPEN);
    assert_int_equal(gate_finish(gate, &visitor, &overdue, 1), GATE_LOST);
    gate_leave(gate, &overdue);
    assert_int_equal(gate->places[0].ticket, next.ticket);
}

TEST(an_empty_place_is_starved_and_an_open_gate_has_only_those_that_were_used)
{
    turn(4, 0, false, 0);
    turn(MAX_WORKERS, 0, false, NS_PER_S);
    gate_keeper_sample(keeper, 3 * NS_PER_S, snapshot);
    assert_int_equal(snapshot->frame.sum.attribution.starved_ns, (4 + 2) * NS_PER_S);
    assert_int_equal(snapshot->frame.setting.workers, 1);
    assert_int_equal(snapshot->frame.setting_since_ns, NS_PER_S);
}

static void sleep_inside(uint64_t ns)
{
    gate->places[0].work_ns += ns;
    gate->places[0].blocked_ns += ns;
}

TEST(a_call_that_was_out_during_a_stop_takes_no_longer_than_the_run)
{
    turn(1, 0, false, 0);
    sleep_inside(3600 * NS_PER_S);
    gate_keeper_sample(keeper, NS_PER_S, snapshot);
    assert_between(snapshot->frame.sum.attribution.wall_ns, 0.99e9, 1e9);
    assert_between(snapshot->frame.sum.waited_ns, 0.99e9, 1e9);
}

TEST(sleep_is_put_down_to_the_cpus_only_as_far_as_threads_waited_for_them)
{
    turn(1, 0, false, 0);
    sleep_inside(NS_PER_S);
    gate_keeper_sample(keeper, NS_PER_S, snapshot);
    gate_keeper_learn_sleep(keeper, NS_PER_S / 10, NS_PER_S / 4);
    sleep_inside(NS_PER_S);
    gate_keeper_sample(keeper, 2 * NS_PER_S, snapshot);
    assert_int_equal(snapshot->frame.sum.park_ns[WALKTOP_REASON_SCHEDULER], NS_PER_S / 4);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(no_more_are_inside_than_the_largest_count_and_every_call_is_counted),
        CASE(the_pace_holds_while_it_is_turned_more_often_than_permits_come),
        CASE(nothing_is_owed_for_calls_made_while_the_keeper_was_away),
        CASE(a_pause_holds_all_and_they_are_the_queue),
        CASE(a_waiter_that_is_killed_leaves_no_trace),
        CASE(a_place_that_was_taken_back_is_not_freed_twice),
        CASE(an_empty_place_is_starved_and_an_open_gate_has_only_those_that_were_used),
        CASE(a_call_that_was_out_during_a_stop_takes_no_longer_than_the_run),
        CASE(sleep_is_put_down_to_the_cpus_only_as_far_as_threads_waited_for_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
