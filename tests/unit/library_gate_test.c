/* The gate as a program has it, through walktop/gate.h. */
#include "support/testing.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include <walktop/gate.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"

enum {
    MOST = 32,
    THREADS = 256
};

/* Some programs have more of these than the library's threads ask for as a stack. */
static _Thread_local char large_buffer[THREAD_SMALL_STACK + 1] __attribute__((used));

static struct walktop_gate *gate;
static pthread_t threads[THREADS];
static unsigned thread_count;
static atomic_uint inside, most_inside, units;
static atomic_bool ending;

static int make_gate(__attribute__((unused)) void **state)
{
    inside = most_inside = units = 0;
    ending = false;
    gate = walktop_gate_create("test", MOST);
    return gate ? 0 : -1;
}

static void start_threads(unsigned count, void *(*run)(void *))
{
    while (count-- > 0)
        assert_int_equal(thread_start(&threads[thread_count++], THREAD_SMALL_STACK, run, NULL), 0);
}

static void join_threads(void)
{
    ending = true;
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
    ending = false;
}

static int destroy_gate(__attribute__((unused)) void **state)
{
    join_threads();
    walktop_gate_destroy(gate);
    return 0;
}

static void enter(void)
{
    walktop_gate_enter(gate);
    for (unsigned now = ++inside, most = most_inside; now > most;)
        if (atomic_compare_exchange_weak(&most_inside, &most, now))
            break;
}

static void leave(void)
{
    units++;
    walktop_gate_leave(gate, 1);
}

static void *work(__attribute__((unused)) void *unused)
{
    while (!ending) {
        enter();
        usleep(1000);
        inside--;
        leave();
    }
    return NULL;
}

/* Leaves for whoever has entered, at once, and enters if nobody has. */
static void *swap_work(__attribute__((unused)) void *unused)
{
    do {
        enter();
        for (unsigned count; (count = inside) > 0;)
            if (atomic_compare_exchange_weak(&inside, &count, count - 1))
                leave();
    } while (!ending);
    return NULL;
}

static void await_units(unsigned count)
{
    for (unsigned goal = units + count; units < goal;)
        usleep(200);
}

/* It hangs if a place has been lost. */
static void take_every_place(void)
{
    assert_int_equal(walktop_gate_set_workers(gate, MOST), 0);
    for (int i = 0; i < MOST; i++)
        walktop_gate_enter(gate);
}

TEST(bad_arguments_are_refused)
{
    assert_null(walktop_gate_create("none", 0));
    assert_int_equal(errno, EINVAL);
    assert_null(walktop_gate_create("too many", 1025));
    walktop_gate_destroy(NULL);
    assert_int_equal(walktop_gate_set_workers(gate, MOST + 1), -EINVAL);
    assert_int_equal(walktop_gate_set_max_rate(gate, -1), -EINVAL);
    assert_int_equal(walktop_gate_set_max_rate(gate, NAN), -EINVAL);
    assert_int_equal(walktop_gate_set_max_slowdown(gate, 1), -EINVAL);
    assert_int_equal(walktop_gate_set_max_slowdown(gate, NAN), -EINVAL);
}

TEST(the_count_is_how_many_are_inside)
{
    assert_int_equal(walktop_gate_set_workers(gate, 5), 0);
    assert_int_equal(walktop_gate_workers(gate), 5);
    walktop_gate_leave(gate, 1); /* with nobody inside, this makes no room */
    start_threads(20, work);
    while (most_inside < 5)
        await_units(1);
    await_units(300);
    assert_int_equal(most_inside, 5);
}

TEST(auto_opens_up_to_the_most_where_nothing_queues)
{
    start_threads(2 * MOST, work);
    while (most_inside < MOST)
        await_units(1);
    await_units(3000);
    assert_int_equal(most_inside, MOST);
}

/* Its server serves four at once, and refuses any more far sooner. */
static void *risk_refusal(__attribute__((unused)) void *unused)
{
    while (!ending) {
        walktop_gate_enter(gate);
        bool served = ++inside <= 4;
        if (served)
            usleep(10000);
        inside--;
        if (!served)
            usleep(2000);
        units += served;
        walktop_gate_leave(gate, served);
    }
    return NULL;
}

TEST(auto_does_not_take_refusals_for_work)
{
    assert_int_equal(walktop_gate_set_workers(gate, MOST), 0);
    start_threads(MOST, risk_refusal);
    assert_int_equal(walktop_gate_set_workers(gate, 0), 0);
    /* Were they work, fewer workers would always lose, and auto would never try under half. */
    while (walktop_gate_workers(gate) > MOST / 4) {
        assert_in_range(units, 0, 12000);
        await_units(1);
    }
}

TEST(the_cap_spaces_the_units_until_it_is_lifted)
{
    uint64_t start_ns = monotonic_ns();
    assert_int_equal(walktop_gate_set_max_rate(gate, 200), 0);
    start_threads(8, work);
    await_units(60);
    /* The pace may catch up on 30 ms. */
    assert_true(monotonic_ns() - start_ns >= 260 * NS_PER_MS);
    assert_int_equal(walktop_gate_set_max_rate(gate, 0.001), 0);
    assert_int_equal(walktop_gate_set_max_rate(gate, 0), 0);
    await_units(60);
}

TEST(no_place_is_lost_or_gained_while_256_threads_meet_random_turns)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2; round++) {
        start_threads(THREADS, round == 0 ? work : swap_work);
        for (uint64_t end_ns = monotonic_ns() + NS_PER_S / 2; monotonic_ns() < end_ns;) {
            unsigned count = (unsigned)(random_next(&seed) % (MOST + 1));
            assert_int_equal(walktop_gate_set_workers(gate, count), 0);
            assert_int_equal(walktop_gate_set_max_rate(gate, count % 4 ? 0 : 20000), 0);
            assert_in_range(walktop_gate_workers(gate), 1, MOST);
            await_units(5);
        }
        join_threads();
    }
    assert_in_range(most_inside, 2, MOST);
    take_every_place();
}

static void *leave_once(__attribute__((unused)) void *unused)
{
    leave();
    return NULL;
}

TEST(one_thread_may_enter_often_and_others_leave)
{
    take_every_place();
    start_threads(MOST, leave_once);
    join_threads();
    take_every_place();
}

TEST(the_library_takes_none_of_the_programs_signals)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    /* It is blocked only here, and after the gate was made. Any other taker would die of it. */
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    assert_int_equal(sigwaitinfo(&signals, NULL), SIGUSR1);
}

TEST(one_gate_of_a_process_listens_at_a_time)
{
    struct walktop_gate *first = walktop_gate_create(NULL, 1);
    assert_int_equal(walktop_gate_listen(first), 0);
    assert_int_equal(walktop_gate_listen(first), 0);
    assert_int_equal(walktop_gate_listen(gate), -EADDRINUSE);
    walktop_gate_destroy(first);
    assert_int_equal(walktop_gate_listen(gate), 0);
}

static bool use_gate_in_child(void)
{
    leave(); /* the place of the thread that forked is the parent's */
    for (int i = 0; i < 3; i++)
        walktop_gate_enter(gate);
    bool has_the_count = walktop_gate_workers(gate) == 3;
    for (int i = 0; i < 3; i++)
        leave();
    walktop_gate_set_workers(gate, 0);
    start_threads(MOST, work);
    while (most_inside < MOST / 2)
        await_units(1);
    join_threads();
    return has_the_count && walktop_gate_listen(gate) == 0;
}

TEST(a_forked_child_has_an_empty_gate_that_is_steered)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* ThreadSanitizer allows no thread in the child of a process that has several */
#endif
    assert_int_equal(walktop_gate_listen(gate), 0);
    assert_int_equal(walktop_gate_set_workers(gate, 3), 0);
    for (int i = 0; i < 3; i++)
        walktop_gate_enter(gate);
    for (int uses = 0; uses < 2; uses++) {
        pid_t child = fork();
        if (child == 0) {
            bool passed = !uses || use_gate_in_child();
            walktop_gate_destroy(gate);
            _exit(!passed);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    assert_int_equal(walktop_gate_workers(gate), 3);
}

#define WITH_GATE(test) cmocka_unit_test_setup_teardown(test, make_gate, destroy_gate)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_GATE(bad_arguments_are_refused),
        WITH_GATE(the_count_is_how_many_are_inside),
        WITH_GATE(auto_opens_up_to_the_most_where_nothing_queues),
        WITH_GATE(auto_does_not_take_refusals_for_work),
        WITH_GATE(the_cap_spaces_the_units_until_it_is_lifted),
        WITH_GATE(no_place_is_lost_or_gained_while_256_threads_meet_random_turns),
        WITH_GATE(one_thread_may_enter_often_and_others_leave),
        WITH_GATE(the_library_takes_none_of_the_programs_signals),
        WITH_GATE(one_gate_of_a_process_listens_at_a_time),
        WITH_GATE(a_forked_child_has_an_empty_gate_that_is_steered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
