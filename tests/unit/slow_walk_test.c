/* What a walk's snapshots say while its workers wait for slowfs. */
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

static void start_walk(const char *slowfs_options, unsigned workers)
{
    char command[256];
    snprintf(command, sizeof command, "%s %s sh -c 'ln -s {} mount; cat; rm mount'", rig,
             slowfs_options);
    server = popen(command, "we");
    shell_number("until [ -L mount ]; do sleep 0.01; done");
    walk = walktop_walk_create(0);
    assert_int_equal(walktop_walk_add_root(walk, "mount/"), 0);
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

int main(void)
{
    if (shell_number("%s dirs=1 true 2>/dev/null; echo $?", rig) != 0) {
        puts("skipped: slowfs cannot be mounted here");
        return FILE_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(workers_that_share_a_directory_are_in_one, end_walk),
        cmocka_unit_test_teardown(workers_that_each_list_a_directory_are_in_as_many, end_walk),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
