/* The rules of the probes. The profiler's clock is real here, so no test relies on how long a sleep
 * takes, only on which reason gets it. */
#include "support/testing.h"

#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/common.h"
#include "probe/profiler.h"

#define NAP_NS (5 * NS_PER_MS)

enum {
    BRIEF_THREADS = 32
};

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static int attach(void **state)
{
    *state = walktop_profiler_create();
    return *state ? walktop_attach_worker(*state, 0) : -1;
}

static int detach(void **state)
{
    walktop_detach();
    walktop_profiler_destroy(*state);
    return 0;
}

static struct walktop_breakdown finish(struct walktop_profiler *profiler)
{
    struct walktop_breakdown sum;
    walktop_detach();
    walktop_profiler_read(profiler, &sum);
    return sum;
}

/* A nap that began late, because the thread lost its CPU, is blocked for less than its length. */
static void assert_napped_under(const struct walktop_breakdown *sum, enum walktop_reason reason)
{
    assert_true(sum->park_ns[reason] > NAP_NS / 10);
    for (unsigned other = 1; other < WALKTOP_REASON_COUNT; other++)
        if (other != reason && other != WALKTOP_REASON_SCHEDULER)
            assert_true(sum->park_ns[other] < sum->park_ns[reason] / 4);
}

static void run_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    pthread_join(thread, NULL);
}

static void *release(void *guard)
{
    walktop_guard_release(guard);
    return NULL;
}

TEST(attribution_is_a_plain_value)
{
    struct walktop_attribution a = {100, 50, 20, 10, 5, 3, 9, 2}, sum = {0};
    assert_int_equal(walktop_attribution_accounted_ns(&a), 85);
    walktop_attribution_add(&sum, &a);
    assert_true(walktop_attribution_equal(&sum, &a));
    walktop_attribution_add(&sum, &a);
    assert_false(walktop_attribution_equal(&sum, &a));
    assert_true(walktop_attribution_equal(
        &sum, &(struct walktop_attribution){200, 100, 40, 20, 10, 6, 18, 4}));
    char text[160];
    walktop_attribution_format(&a, text, sizeof text);
    assert_string_equal(text, "wall 100 ns: work 50.0%, starved 20.0%, lock-wait 10.0%, send 5.0%; "
                              "3 claims, 2 of 9 locks contended");
}

TEST(reasons_have_fixed_indexes_and_names)
{
    static const char *const names[] = {
        "unattributed", "merge_backpressure", "peers",        "operator_pending", "scheduler",
        "storage_read", "storage_write",      "storage_sync", "storage_metadata", "network"};
    assert_int_equal(WALKTOP_REASON_COUNT, COUNT_OF(names));
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(walktop_reason_name(i), names[i]);
    assert_null(walktop_reason_name(WALKTOP_REASON_COUNT));
}

TEST(the_live_reason_of_lowest_rank_wins)
{
    static const int rank[WALKTOP_REASON_COUNT] = {99, 5, 7, 8, 9, 1, 2, 3, 4, 6};
    for (unsigned a = 0; a < WALKTOP_REASON_COUNT; a++) {
        for (unsigned b = 0; b < WALKTOP_REASON_COUNT; b++) {
            struct walktop_guard first = walktop_guard_declare(a),
                                 second = walktop_guard_declare(b);
            assert_int_equal(walktop_current_reason(), rank[a] < rank[b] ? a : b);
            walktop_guard_release(&first);
            walktop_guard_release(&first);
            assert_int_equal(walktop_current_reason(), b);
            walktop_guard_release(&second);
            assert_int_equal(walktop_current_reason(), WALKTOP_REASON_UNATTRIBUTED);
        }
    }
}

static void a_sleep_goes_to_the_guard_in_scope(void **state)
{
    {
        WALKTOP_SCOPED_GUARD(WALKTOP_REASON_NETWORK);
        WALKTOP_SCOPED_GUARD(WALKTOP_REASON_PEERS);
        nap();
    }
    assert_int_equal(walktop_current_reason(), WALKTOP_REASON_UNATTRIBUTED);
    struct walktop_breakdown sum = finish(*state);
    assert_napped_under(&sum, WALKTOP_REASON_NETWORK);
    uint64_t settled_ns = sum.cpu_ns;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        settled_ns += sum.park_ns[reason];
    assert_between((double)settled_ns / (double)sum.attribution.wall_ns, 0.99, 1);
}

static void a_sleep_with_nothing_declared_is_unattributed(void **state)
{
    nap();
    walktop_blocking_begin(WALKTOP_REASON_STORAGE_READ);
    walktop_blocking_end();
    struct walktop_breakdown sum = finish(*state);
    assert_napped_under(&sum, WALKTOP_REASON_UNATTRIBUTED);
}

TEST(a_guard_released_elsewhere_returns_its_count)
{
    struct walktop_guard guard = walktop_guard_declare(WALKTOP_REASON_NETWORK);
    run_thread(release, &guard);
    assert_int_equal(walktop_current_reason(), WALKTOP_REASON_UNATTRIBUTED);
}

static void *nap_and_release(void *guard)
{
    nap();
    return release(guard);
}

static void a_wait_keeps_its_reason_when_the_waker_releases_the_guard(void **state)
{
    struct walktop_guard guard = walktop_guard_declare(WALKTOP_REASON_NETWORK);
    run_thread(nap_and_release, &guard);
    struct walktop_breakdown sum = finish(*state);
    assert_napped_under(&sum, WALKTOP_REASON_NETWORK);
}

struct orphan {
    struct walktop_profiler *profiler;
    struct walktop_guard guard;
};

static void *declare_and_end(void *argument)
{
    struct orphan *orphan = argument;
    walktop_attach_worker(orphan->profiler, 0);
    orphan->guard = walktop_guard_declare(WALKTOP_REASON_NETWORK);
    return NULL;
}

TEST(a_guard_may_outlive_its_thread_and_its_profiler)
{
    struct orphan first = {.profiler = walktop_profiler_create()}, second = first;
    run_thread(declare_and_end, &first);
    run_thread(declare_and_end, &second);
    assert_int_equal(walktop_attach_worker(first.profiler, 0), 0);
    assert_int_equal(walktop_current_reason(), WALKTOP_REASON_UNATTRIBUTED);
    {
        WALKTOP_SCOPED_GUARD(WALKTOP_REASON_NETWORK);
        walktop_guard_release(&first.guard);
        assert_int_equal(walktop_current_reason(), WALKTOP_REASON_NETWORK);
    }
    walktop_detach();
    walktop_profiler_destroy(first.profiler);
    walktop_guard_release(&second.guard);
}

static void the_reason_is_latched_at_the_park(void **state)
{
    struct walktop_guard guard = walktop_guard_declare(WALKTOP_REASON_OPERATOR_PENDING);
    walktop_park();
    walktop_guard_release(&guard);
    WALKTOP_SCOPED_GUARD(WALKTOP_REASON_STORAGE_READ);
    nap();
    walktop_unpark();
    assert_int_equal(walktop_current_reason(), WALKTOP_REASON_STORAGE_READ);
    struct walktop_breakdown sum = finish(*state);
    assert_napped_under(&sum, WALKTOP_REASON_OPERATOR_PENDING);
}

static void an_unpark_with_no_park_adds_nothing(void **state)
{
    struct walktop_breakdown sum;
    walktop_unpark();
    walktop_profiler_read(*state, &sum);
    for (unsigned reason = 1; reason < WALKTOP_REASON_COUNT; reason++)
        assert_true(reason == WALKTOP_REASON_SCHEDULER || sum.park_ns[reason] == 0);
}

static void only_the_outermost_blocking_guard_charges(void **state)
{
    walktop_blocking_end();
    {
        WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_SYNC);
        {
            WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_READ);
            nap();
        }
        assert_int_equal(walktop_current_reason(), WALKTOP_REASON_STORAGE_SYNC);
    }
    assert_int_equal(walktop_current_reason(), WALKTOP_REASON_UNATTRIBUTED);
    struct walktop_breakdown sum = finish(*state);
    assert_napped_under(&sum, WALKTOP_REASON_STORAGE_SYNC);
}

static void spin_for(uint64_t cpu_ns)
{
    for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

static void computing_under_a_guard_is_cpu_time(void **state)
{
    walktop_blocking_begin(WALKTOP_REASON_STORAGE_READ);
    walktop_park();
    spin_for(NAP_NS);
    walktop_unpark();
    walktop_blocking_end();
    struct walktop_breakdown sum = finish(*state);
    assert_true(sum.cpu_ns > NAP_NS * 9 / 10);
    assert_true(sum.park_ns[WALKTOP_REASON_STORAGE_READ] < NAP_NS / 10);
}

TEST(a_thread_with_no_probe_records_nothing)
{
    struct walktop_profiler *profiler = walktop_profiler_create();
    int stage = walktop_profiler_add_operator(profiler, "stage", WALKTOP_DETAIL_BASIC);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    {
        WALKTOP_SCOPED_GUARD(WALKTOP_REASON_NETWORK);
        WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_READ);
        WALKTOP_SCOPED_OPERATOR(stage);
        WALKTOP_SCOPED_STEP(walktop_profiler_add_loop(profiler, "loop"));
        assert_int_equal(walktop_set_activity(WALKTOP_ACTIVITY_WORK), WALKTOP_ACTIVITY_OTHER);
        assert_int_equal(walktop_lock(&mutex), 0);
        pthread_mutex_unlock(&mutex);
        walktop_count_entries(1);
        walktop_set_location("here");
        walktop_park();
        walktop_unpark();
    }
    struct walktop_breakdown sum = finish(profiler), nothing = {0};
    assert_memory_equal(&sum, &nothing, sizeof sum);
    assert_false(
        walktop_profiler_read_operator(profiler, stage, &(struct walktop_operator_profile){0}));
    walktop_profiler_destroy(profiler);
}

static void operators_follow_the_detail(void **state)
{
    int basic = walktop_profiler_add_operator(*state, "basic", WALKTOP_DETAIL_BASIC);
    int full = walktop_profiler_add_operator(*state, "full", WALKTOP_DETAIL_FULL);
    assert_int_equal(walktop_profiler_add_operator(*state, "basic", WALKTOP_DETAIL_FULL), basic);
    for (unsigned detail = WALKTOP_DETAIL_OFF; detail <= WALKTOP_DETAIL_FULL; detail++) {
        walktop_profiler_set_detail(*state, detail);
        WALKTOP_SCOPED_OPERATOR(basic);
        WALKTOP_SCOPED_OPERATOR(basic);
        WALKTOP_SCOPED_OPERATOR(full);
        walktop_profiler_set_detail(*state, WALKTOP_DETAIL_FULL - detail);
        nap();
    }
    walktop_operator_end(basic);
    struct walktop_operator_profile profile;
    assert_true(walktop_profiler_read_operator(*state, basic, &profile));
    assert_int_equal(profile.invocations, 2);
    assert_true(profile.real_ns >= 2 * NAP_NS && profile.cpu_ns < NAP_NS);
    assert_true(profile.p50_ns >= NAP_NS * 7 / 8 && profile.p50_ns <= profile.p99_ns &&
                profile.p99_ns <= profile.max_ns);
    assert_true(walktop_profiler_read_operator(*state, full, &profile));
    assert_int_equal(profile.invocations, 1);
    assert_false(walktop_profiler_read_operator(*state, 7, &profile));
    assert_false(walktop_profiler_read_operator(*state, -1, &profile));
    assert_int_equal(profile.invocations, 0);
}

static void nested_loops_have_steps_waits_and_idle_time(void **state)
{
    int outer = walktop_profiler_add_loop(*state, "outer");
    int inner = walktop_profiler_add_loop(*state, "inner");
    int unused = walktop_profiler_add_loop(*state, "unused");
    for (int i = 0; i < 2; i++) {
        nap();
        WALKTOP_SCOPED_STEP(outer);
        for (int j = 0; j < 3; j++) {
            WALKTOP_SCOPED_STEP(inner);
            WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_NETWORK);
            nap();
        }
    }
    struct walktop_step_profile steps, within;
    assert_true(walktop_profiler_read_loop(*state, outer, &steps));
    assert_true(walktop_profiler_read_loop(*state, inner, &within));
    assert_true(steps.count == 2 && steps.idle_count == 1 && steps.idle_ns >= NAP_NS);
    assert_true(within.count == 6 && within.idle_count == 5 && within.real_ns <= steps.real_ns);
    assert_true(steps.wait_count >= 6 && steps.wait_by_reason[WALKTOP_REASON_NETWORK] > NAP_NS);
    uint64_t waited_ns = 0;
    for (int reason = 0; reason < WALKTOP_REASON_COUNT; reason++)
        waited_ns += steps.wait_by_reason[reason];
    assert_int_equal(waited_ns, steps.wait_ns);
    assert_between((double)(steps.cpu_ns + steps.wait_ns) / (double)steps.real_ns, 0.99, 1.01);
    assert_false(walktop_profiler_read_loop(*state, unused, &steps));
    assert_false(walktop_profiler_read_loop(*state, 99, &steps));
}

static void *attach_as_zero(void *profiler)
{
    assert_int_equal(walktop_attach_worker(profiler, 0), -EBUSY);
    assert_int_equal(walktop_attach_worker(profiler, 1024), -EINVAL);
    return NULL;
}

static void limits_are_refused(void **state)
{
    assert_int_equal(walktop_attach_helper(*state, "twice"), -EBUSY);
    run_thread(attach_as_zero, *state);
    char name[80];
    for (int i = 0; i <= 32; i++) {
        snprintf(name, sizeof name, "%d", i);
        assert_int_equal(walktop_profiler_add_operator(*state, name, WALKTOP_DETAIL_BASIC),
                         i < 32 ? i : -ENOSPC);
    }
    snprintf(name, sizeof name, "%064d", 0);
    assert_int_equal(walktop_profiler_add_loop(*state, name), -ENAMETOOLONG);
    assert_int_equal(walktop_profiler_add_loop(*state, ""), -EINVAL);
}

static void a_detached_or_paused_clock_stands_still(void **state)
{
    struct walktop_breakdown before = finish(*state), after;
    nap();
    walktop_profiler_read(*state, &after);
    assert_memory_equal(&before, &after, sizeof after);

    assert_int_equal(walktop_attach_worker(*state, 0), 0);
    profiler_set_paused(*state, true);
    uint64_t paused_at_ns = profiler_now_ns(*state), real_ns = monotonic_ns();
    nap();
    assert_int_equal(profiler_now_ns(*state), paused_at_ns);
    profiler_set_paused(*state, false);
    uint64_t advanced_ns = profiler_now_ns(*state) - paused_at_ns;
    assert_true(advanced_ns + NAP_NS <= monotonic_ns() - real_ns);
}

struct contender {
    struct walktop_profiler *profiler;
    pthread_mutex_t mutex;
};

static void *contend(void *argument)
{
    struct contender *contender = argument;
    walktop_attach_worker(contender->profiler, 2);
    walktop_set_activity(WALKTOP_ACTIVITY_WORK);
    walktop_set_location("at the lock");
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_METADATA);
    walktop_lock(&contender->mutex);
    pthread_mutex_unlock(&contender->mutex);
    walktop_lock(&contender->mutex);
    pthread_mutex_unlock(&contender->mutex);
    return NULL;
}

TEST(a_wait_that_is_still_open_counts)
{
    struct contender contender = {walktop_profiler_create(), PTHREAD_MUTEX_INITIALIZER};
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    const struct thread_sample *worker = &snapshot->workers[2];
    pthread_t thread;
    pthread_mutex_lock(&contender.mutex);
    pthread_create(&thread, NULL, contend, &contender);
    do {
        nap();
        profiler_sample(contender.profiler, snapshot);
    } while (worker->breakdown.park_ns[WALKTOP_REASON_PEERS] < 100 * NS_PER_MS);
    assert_true(worker->attached && worker->activity == WALKTOP_ACTIVITY_LOCK_WAIT);
    assert_true(worker->breakdown.attribution.lock_wait_ns >= 99 * NS_PER_MS);
    assert_string_equal(worker->location, "at the lock");
    assert_true(snapshot->worker_count == 3 && snapshot->frame.setting.workers == 1);

    pthread_mutex_unlock(&contender.mutex);
    pthread_join(thread, NULL);
    profiler_sample(contender.profiler, snapshot);
    assert_false(worker->attached);
    assert_true(worker->breakdown.attribution.lock_ops == 2 &&
                worker->breakdown.attribution.lock_contended == 1);
    free(snapshot);
    walktop_profiler_destroy(contender.profiler);
}

static void *nap_and_end(void *profiler)
{
    static _Atomic unsigned started;
    walktop_attach_worker(profiler, started++ % BRIEF_THREADS);
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_METADATA);
    nap();
    return NULL;
}

/* The kernel has nothing to tell of a thread that ends just as a poll asks about it. */
TEST(a_thread_that_ends_during_a_poll_brings_no_caveat)
{
    if (access("/proc/self/schedstat", R_OK) != 0)
        skip();
    struct walktop_profiler *profiler = walktop_profiler_create();
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    for (unsigned round = 0; round < 100; round++) {
        pthread_t threads[BRIEF_THREADS];
        for (unsigned i = 0; i < BRIEF_THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, nap_and_end, profiler), 0);
        for (unsigned i = 0; i < BRIEF_THREADS; i++)
            while (pthread_tryjoin_np(threads[i], NULL) != 0)
                profiler_sample(profiler, snapshot);
    }
    assert_int_equal(snapshot->caveats, 0);
    free(snapshot);
    walktop_profiler_destroy(profiler);
}

#define ATTACHED(test) cmocka_unit_test_setup_teardown(test, attach, detach)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attribution_is_a_plain_value),
        cmocka_unit_test(reasons_have_fixed_indexes_and_names),
        ATTACHED(the_live_reason_of_lowest_rank_wins),
        ATTACHED(a_sleep_goes_to_the_guard_in_scope),
        ATTACHED(a_sleep_with_nothing_declared_is_unattributed),
        ATTACHED(a_guard_released_elsewhere_returns_its_count),
        cmocka_unit_test(a_guard_may_outlive_its_thread_and_its_profiler),
        ATTACHED(a_wait_keeps_its_reason_when_the_waker_releases_the_guard),
        ATTACHED(the_reason_is_latched_at_the_park),
        ATTACHED(an_unpark_with_no_park_adds_nothing),
        ATTACHED(only_the_outermost_blocking_guard_charges),
        ATTACHED(computing_under_a_guard_is_cpu_time),
        cmocka_unit_test(a_thread_with_no_probe_records_nothing),
        ATTACHED(operators_follow_the_detail),
        ATTACHED(nested_loops_have_steps_waits_and_idle_time),
        ATTACHED(limits_are_refused),
        ATTACHED(a_detached_or_paused_clock_stands_still),
        cmocka_unit_test(a_wait_that_is_still_open_counts),
        cmocka_unit_test(a_thread_that_ends_during_a_poll_brings_no_caveat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
