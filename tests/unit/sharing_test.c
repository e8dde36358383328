/* Several walks of one tree in one process, against du and find. */
#include "support/testing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "support/shell.h"
#include "walk/monitor.h"
#include "walk/sharing.h"

enum {
    WALKS = 3
};

struct shared_tree {
    struct walktop_walk *walks[WALKS];
    pthread_mutex_t lock;
    struct inode_set links;
};

static char scratch[] = "/tmp/walktop-test-XXXXXX";

static int enter_scratch(__attribute__((unused)) void **state)
{
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int leave_scratch(__attribute__((unused)) void **state)
{
    return (int)shell_number("rm -r %s", scratch);
}

static void make_tree(const char *arguments)
{
    shell_number("rm -rf t && \"$(dirname \"$(readlink /proc/%d/exe)\")/make-tree\" t %s && "
                 "chmod -R u+rwX t",
                 (int)getpid(), arguments);
}

static int judge(void *context, struct shared_link *links, size_t count)
{
    struct shared_tree *tree = context;
    pthread_mutex_lock(&tree->lock);
    for (size_t i = 0; i < count; i++)
        links[i].first = inode_set_add(&tree->links, links[i].identity) > 0;
    pthread_mutex_unlock(&tree->lock);
    return 0;
}

static void start(struct shared_tree *tree, double max_rate)
{
    *tree = (struct shared_tree){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < WALKS; i++) {
        struct walktop_walk *walk = tree->walks[i] = walktop_walk_create(0);
        assert_int_equal(walktop_walk_add_root(walk, "t"), 0);
        assert_int_equal(walk_share(walk, i == 0, judge, tree), 0);
        walktop_walk_set_workers(walk, 2);
        walktop_walk_set_max_rate(walk, max_rate);
        assert_int_equal(walktop_walk_start(walk), 0);
    }
}

static bool all_idle(struct shared_tree *tree)
{
    for (int i = 0; i < WALKS; i++)
        if (!walk_is_idle(tree->walks[i]))
            return false;
    return true;
}

/* Returns the sums, and in `root` those of the root's rows. */
static struct walktop_totals finish(struct shared_tree *tree, struct cost *root)
{
    struct walktop_totals sum = {0}, own;
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    *root = (struct cost){0};
    for (int i = 0; i < WALKS; i++) {
        walk_finish(tree->walks[i]);
        assert_int_equal(walktop_walk_wait(tree->walks[i], -1, &own), 0);
        walk_sample(tree->walks[i], snapshot);
        walktop_walk_destroy(tree->walks[i]);
        sum.entries += own.entries;
        sum.bytes += own.bytes;
        sum.errors += own.errors;
        sum.vanished += own.vanished;
        if (snapshot->directories.count > 0)
            *root = cost_sum(*root, snapshot->directories.rows[0].cost);
    }
    inode_set_clear(&tree->links);
    free(snapshot);
    return sum;
}

TEST(walks_that_trade_at_random_add_up_to_du)
{
    unsigned parcels = 0;
    for (uint64_t number = 1; number <= 5; number++) {
        char text[2048];
        snprintf(text, sizeof text, "random %d 1500", (int)number);
        make_tree(text);
        struct shared_tree tree;
        start(&tree, 10000); /* so that there is time to trade */
        for (uint64_t seed = number; !all_idle(&tree); usleep(500)) {
            size_t room = 1 + random_below(&seed, sizeof text);
            size_t size = walk_give(tree.walks[random_below(&seed, WALKS)], text, room,
                                    random_below(&seed, 4) == 0);
            assert_int_equal(walk_take(tree.walks[random_below(&seed, WALKS)], text, size), 0);
            parcels += size > 0;
        }
        struct cost root;
        struct walktop_totals sum = finish(&tree, &root);
        assert_int_equal(sum.entries, shell_number("find t -printf . | wc -c"));
        assert_int_equal(sum.bytes, shell_number("du -sB1 t"));
        assert_true(sum.errors == 0 && sum.vanished == 0);
        assert_true(root.entries == sum.entries && root.bytes == sum.bytes);
    }
    assert_true(parcels > 0);
}

TEST(a_parcel_leads_nowhere_outside_the_tree)
{
    make_tree("even 1 1 0");
    shell_number("mkdir -p outside/secret && ln -s ../outside t/link");
    struct shared_tree tree;
    start(&tree, 0);
    /* Zeroes follow each, for the inode numbers of the root and of one more directory. */
    static const char through_link[2 + sizeof "link/secret" + 16] = "\0\0link/secret";
    static const char upwards[2 + sizeof "../outside" + 16] = "\0\0../outside";
    static const char no_such_root[2 + sizeof "x" + 8] = "\0\1x";
    assert_int_equal(walk_take(tree.walks[1], through_link, sizeof through_link), 0);
    assert_int_equal(walk_take(tree.walks[1], through_link, sizeof through_link - 1), -EBADMSG);
    assert_int_equal(walk_take(tree.walks[1], upwards, sizeof upwards), -EBADMSG);
    assert_int_equal(walk_take(tree.walks[1], no_such_root, sizeof no_such_root), -EBADMSG);
    while (!all_idle(&tree))
        usleep(500);
    struct cost root;
    struct walktop_totals sum = finish(&tree, &root);
    assert_true(sum.entries == 2 && sum.errors == 2); /* the parcel that was cut short counts too */
}

/* Walks t, and runs the command while a parcel of the directories in t/a/b is on its way. */
static struct walktop_totals walk_with_change(const char *command)
{
    shell_number("rm -rf t u && mkdir -p t/a/b && cd t/a/b && seq -f %%g/x 100 | xargs mkdir -p");
    struct shared_tree tree;
    start(&tree, 1000);
    while (walk_queued(tree.walks[0]) < 50)
        usleep(100);
    char parcel[16 * 1024];
    size_t size = walk_give(tree.walks[0], parcel, sizeof parcel, false);
    assert_true(size > 0);
    shell_number("%s", command);
    assert_int_equal(walk_take(tree.walks[1], parcel, size), 0);
    while (!all_idle(&tree))
        usleep(500);
    struct cost root;
    return finish(&tree, &root);
}

TEST(a_parcel_is_walked_though_a_directory_above_it_was_renamed)
{
    const char *const renames[] = {"mv t/a t/renamed", "mv t/a/b t/a/renamed && mkdir t/a/b",
                                   "mv t u"};
    for (size_t i = 0; i < COUNT_OF(renames); i++) {
        struct walktop_totals sum = walk_with_change(renames[i]);
        assert_true(sum.entries == 203 && sum.errors == 0 && sum.vanished == 0);
    }
}

TEST(a_parcel_whose_directory_was_moved_away_is_an_error)
{
    const char *const moves[] = {"mv t/a/b u", "mv t/a/b u && mkdir t/a/b"};
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        struct walktop_totals sum = walk_with_change(moves[i]);
        assert_true(sum.entries < 203 && sum.errors > 0 && sum.vanished == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_that_trade_at_random_add_up_to_du),
        cmocka_unit_test(a_parcel_is_walked_though_a_directory_above_it_was_renamed),
        cmocka_unit_test(a_parcel_whose_directory_was_moved_away_is_an_error),
        cmocka_unit_test(a_parcel_leads_nowhere_outside_the_tree),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
