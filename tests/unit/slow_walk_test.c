/* What a walk's snapshots say, and how the library steers it, while its workers wait for slowfs. */
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/shell.h"
#include "walk/monitor.h"

static char scratch[] = "/tmp/walktop-test-XXXXXX";
static FILE *server; /* which unmounts when this pipe is closed */
static struct walktop_walk *walk;
static struct snapshot now;

static int enter_scratch(__attribute__((unused)) void **state)
{
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int leave_scratch(__attribute__((unused)) void **state)
{
    return rmdir(scratch);
}

static const char rig[] = "\"$WALKTOP_SOURCE/tests/tools/with-slowfs\"";

static void prepare_walk(const char *slowfs_options)
{
    char command[256];
    snprintf(command, sizeof command, "%s %s sh -c 'ln -s {} mount; cat; rm mount'", rig,
             slowfs_options);
    server = popen(command, "we");
    shell_number("until [ -L mount ]; do sleep 0.01; done");
    walk = walktop_walk_create(0);
    assert_int_equal(walktop_walk_add_root(walk, "mount/"), 0);
}

static void start_walk(const char *slowfs_options, unsigned workers)
{
    prepare_walk(slowfs_options);
    walktop_walk_set_workers(walk, workers);
    walktop_walk_set_chunk(walk, 1);
    assert_int_equal(walktop_walk_start(walk), 0);
}

static int end_walk(__attribute__((unused)) void **state)
{
    walktop_walk_destroy(walk);
    int status = server ? pclose(server) : 0;
    walk = NULL;
    server = NULL;
    return status;
}

/* Takes the next snapshot, and fails if the walk has ended before the test saw what it awaits. */
static void sample(void)
{
    assert_false(walk_is_over(walk));
    usleep(1000);
    walk_sample(walk, &now);
}

static unsigned workers_in(enum call_kind call)
{
    unsigned count = 0;
    for (unsigned id = 0; id < now.worker_count; id++)
        count += now.workers[id].call == call;
    return count;
}

TEST(workers_that_share_a_directory_are_in_one)
{
    start_walk("dirs=1,files=2000,latency_us=5000", 4);
    do
        sample();
    while (workers_in(CALL_STAT) < 4 || now.frame.busy_directories != 1);
}

TEST(workers_that_each_list_a_directory_are_in_as_many)
{
    /* With even service times, workers that are out of step would never all list at once. */
    start_walk("dirs=600,fanout=599,files=1,latency_us=20000,plus,random", 4);
    do
        sample();
    while (workers_in(CALL_LIST) < 4 || now.frame.busy_directories != 4);
}

/* Reads the totals meanwhile, as a program would, beside the walk's own poller. */
static void await_workers(unsigned least, unsigned most)
{
    struct walktop_totals totals;
    for (unsigned count; (count = walk_setting(walk).workers) < least || count > most;)
        assert_int_equal(walktop_walk_wait(walk, 1, &totals), -ETIMEDOUT);
}

TEST(auto_adds_workers_until_a_count_is_set)
{
    prepare_walk("dirs=20000,slots=128,latency_us=20000");
    assert_int_equal(walktop_walk_set_auto(walk), 0);
    assert_int_equal(walktop_walk_start(walk), 0);
    await_workers(48, 128);
    assert_int_equal(walktop_walk_set_workers(walk, 3), 0);
    assert_int_equal(walktop_walk_wait(walk, 500, NULL), -ETIMEDOUT);
    assert_int_equal(walk_setting(walk).workers, 3);
    assert_int_equal(walktop_walk_set_auto(walk), 0);
    await_workers(48, 128);
}

TEST(a_slowdown_limit_cuts_the_count_until_it_is_lifted)
{
    start_walk("dirs=2000,slots=4,latency_us=10000", 64);
    assert_int_equal(walktop_walk_set_max_slowdown(walk, 1), -EINVAL);
    assert_int_equal(walktop_walk_set_max_slowdown(walk, 1.5), 0);
    await_workers(1, 8);
    assert_int_equal(walktop_walk_set_max_slowdown(walk, 0), 0);
    await_workers(64, 64);
}

TEST(a_steered_walk_sees_every_entry)
{
    prepare_walk("dirs=50,latency_us=2000");
    assert_int_equal(walktop_walk_set_max_rate(walk, 5000), 0);
    assert_int_equal(walktop_walk_set_auto(walk), 0);
    assert_int_equal(walktop_walk_start(walk), 0);
    struct walktop_totals totals;
    assert_int_equal(walktop_walk_wait(walk, -1, &totals), 0);
    assert_int_equal(totals.entries, 50 * 11);
    assert_int_equal(walktop_walk_set_workers(walk, 2), 0);
}

int main(void)
{
    if (shell_number("%s dirs=1 true 2>/dev/null; echo $?", rig) != 0) {
        puts("skipped: slowfs cannot be mounted here");
        return FILE_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(workers_that_share_a_directory_are_in_one, end_walk),
        cmocka_unit_test_teardown(workers_that_each_list_a_directory_are_in_as_many, end_walk),
        cmocka_unit_test_teardown(auto_adds_workers_until_a_count_is_set, end_walk),
        cmocka_unit_test_teardown(a_slowdown_limit_cuts_the_count_until_it_is_lifted, end_walk),
        cmocka_unit_test_teardown(a_steered_walk_sees_every_entry, end_walk),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
