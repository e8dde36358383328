/* The walk as a library, and a seeded property test of it against du and find. */
#include "support/testing.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/common.h"
#include "base/random.h"
#include "support/shell.h"
#include "walk/calls.h"
#include "walk/monitor.h"

enum {
    SEEDS = 10,
    WALKS_PER_TREE = 6,
    NOBODY = 65534
};

struct collected {
    FILE *paths;
    atomic_uint entries, ends, errors;
    unsigned directories, stop_after;
    int last_error;
};

static char scratch[] = "/tmp/walktop-test-XXXXXX";

/* Root would read the unreadable parts, so it becomes a plain user, with its own copy of the tool.
 */
static int enter_scratch(__attribute__((unused)) void **state)
{
    if (!mkdtemp(scratch) || chdir(scratch))
        return -1;
    shell_number("cp \"$(dirname \"$(readlink /proc/%d/exe)\")/make-tree\" . && chmod 777 .",
                 (int)getpid());
    return geteuid() == 0 ? setresuid(NOBODY, NOBODY, 0) : 0;
}

static int leave_scratch(__attribute__((unused)) void **state)
{
    uid_t real, effective, saved;
    if (getresuid(&real, &effective, &saved) || setresuid(saved, saved, saved))
        return -1;
    shell_number("chmod -R u+rwX %s && rm -r %s", scratch, scratch);
    return 0;
}

static bool collect(const struct walktop_entry *entry, void *context)
{
    struct collected *collected = context;
    if (!entry) {
        collected->ends++;
        return true;
    }
    if (collected->paths)
        fwrite(entry->path, 1, entry->path_length + 1, collected->paths);
    collected->directories += entry->type == DT_DIR;
    return ++collected->entries != collected->stop_after;
}

static void collect_error(const char *path, int error, void *context)
{
    (void)path;
    struct collected *collected = context;
    collected->errors++;
    collected->last_error = error;
}

static struct walktop_walk *prepare(const char *root, unsigned flags, struct collected *collected)
{
    struct walktop_walk *walk = walktop_walk_create(flags);
    assert_non_null(walk);
    assert_int_equal(walktop_walk_add_root(walk, root), 0);
    assert_int_equal(walktop_walk_set_sinks(walk, collect, collect_error, collected), 0);
    return walk;
}

static void assert_sound(const struct snapshot *now, const struct frame *before)
{
    const struct breakdown *sum = &now->frame.sum;
    struct breakdown fall = breakdown_since(&before->sum, sum), nothing = {0};
    assert_memory_equal(&fall, &nothing, sizeof fall);
    assert_true(now->frame.elapsed_ns >= before->elapsed_ns);
    for (unsigned id = 0; id < now->worker_count; id++) {
        const struct breakdown *own = &now->workers[id].breakdown;
        assert_true(walktop_attribution_accounted_ns(&own->attribution) <=
                    own->attribution.wall_ns);
        assert_true(breakdown_settled_ns(own) <= own->attribution.wall_ns);
        assert_true(own->attribution.lock_contended <= own->attribution.lock_ops);
    }
}

/* Turns knobs and pauses until the walk is over, or for `turns`. Returns the walk's result. */
static int meddle(struct walktop_walk *walk, uint64_t *seed, unsigned turns,
                  struct walktop_totals *totals)
{
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    int result;
    for (; (result = walktop_walk_wait(walk, 0, totals)) == -ETIMEDOUT && turns > 0; turns--) {
        walktop_walk_set_workers(walk, 1 + random_below(seed, 1 << random_below(seed, 6)));
        walktop_walk_set_chunk(walk, 1 + random_below(seed, 1 << random_below(seed, 13)));
        walktop_profiler_set_detail(walktop_walk_profiler(walk), random_below(seed, 3));
        walktop_walk_set_max_rate(walk, random_below(seed, 4) ? 0 : 1 << random_below(seed, 20));
        walk_set_paused(walk, random_below(seed, 4) == 0);
        struct frame before = snapshot->frame;
        walk_sample(walk, snapshot);
        assert_sound(snapshot, &before);
        usleep(random_below(seed, 200));
    }
    free(snapshot);
    return result;
}

static void check_walk(uint64_t *seed, const struct walktop_totals *expected)
{
    unsigned flags = random_below(seed, 6) == 0 ? WALKTOP_WALK_SERIAL : 0;
    enum walktop_op op = random_below(seed, 3);
    struct walktop_totals totals;
    struct collected collected;
    /* A restart drops a walk wherever it is, and begins another. */
    for (int result = -ETIMEDOUT; result != 0;) {
        collected = (struct collected){.paths = fopen("walked", "w")};
        struct walktop_walk *walk = prepare("t", flags, &collected);
        walktop_walk_set_op(walk, op, 4096);
        assert_int_equal(walktop_walk_start(walk), 0);
        result = meddle(walk, seed, random_below(seed, 3) ? UINT32_MAX : random_below(seed, 20),
                        &totals);
        assert_true(result == 0 || result == -ETIMEDOUT);
        walktop_walk_destroy(walk);
        fclose(collected.paths);
    }
    shell_number("LC_ALL=C sort -z walked | cmp - found");
    assert_int_equal(totals.entries, expected->entries);
    assert_int_equal(totals.dirs, expected->dirs);
    assert_int_equal(totals.errors, expected->errors);
    assert_int_equal(totals.bytes, op == WALKTOP_OP_LIST ? 0 : expected->bytes);
    assert_int_equal(totals.apparent_bytes, op == WALKTOP_OP_LIST ? 0 : expected->apparent_bytes);
    assert_true(collected.directories == totals.dirs && collected.errors == totals.errors &&
                collected.ends == 1);
}

TEST(any_tree_under_any_keys_agrees_with_du_and_find)
{
    for (unsigned number = 1; number <= SEEDS; number++) {
        shell_number("./make-tree t random %u %u", number, number * number * 80);
        struct walktop_totals expected = {
            .errors =
                shell_number("find t -print0 2>errors | LC_ALL=C sort -z >found; wc -l <errors"),
            .dirs = shell_number("find t -type d -printf . 2>/dev/null | wc -c"),
            .bytes = shell_number("du -sB1 t 2>/dev/null | cut -f 1"),
            .apparent_bytes =
                shell_number("find t ! -type d -printf '%%i %%s\\n' 2>/dev/null | sort -u | "
                             "awk '{ sum += $2 } END { printf \"%%.0f\", sum }'"),
        };
        expected.entries = shell_number("tr -cd '\\000' <found | wc -c");
        uint64_t seed = number;
        for (int i = 0; i < WALKS_PER_TREE; i++)
            check_walk(&seed, &expected);
        shell_number("chmod -R u+rwX t && rm -r t");
    }
}

TEST(settings_are_checked)
{
    assert_null(walktop_walk_create(1 << 7));
    struct walktop_walk *walk = walktop_walk_create(0);
    assert_int_equal(walktop_walk_start(walk), -EINVAL);
    assert_int_equal(walktop_walk_wait(walk, -1, NULL), -EINVAL);
    assert_int_equal(walktop_walk_add_root(walk, ""), -EINVAL);
    assert_int_equal(walktop_walk_exclude(walk, ""), -EINVAL);
    assert_int_equal(walktop_walk_set_op(walk, 3, 0), -EINVAL);
    assert_int_equal(walktop_walk_set_workers(walk, 0), -EINVAL);
    assert_int_equal(walktop_walk_set_workers(walk, 1025), -EINVAL);
    assert_int_equal(walktop_walk_set_chunk(walk, 4097), -EINVAL);
    assert_int_equal(walktop_walk_set_max_rate(walk, -1), -EINVAL);
    assert_int_equal(walktop_walk_set_max_rate(walk, NAN), -EINVAL);
    assert_int_equal(walktop_walk_add_root(walk, "make-tree"), 0);
    assert_int_equal(walktop_walk_start(walk), 0);
    assert_int_equal(walktop_walk_start(walk), -EBUSY);
    assert_int_equal(walktop_walk_add_root(walk, "late"), -EBUSY);
    assert_int_equal(walktop_walk_set_op(walk, WALKTOP_OP_LIST, 0), -EBUSY);
    assert_int_equal(walktop_walk_set_sinks(walk, NULL, NULL, NULL), -EBUSY);
    assert_int_equal(walktop_walk_wait(walk, -1, NULL), 0);
    walktop_walk_destroy(walk);
}

TEST(a_missing_root_is_the_result)
{
    struct collected collected = {0};
    struct walktop_walk *walk = prepare("missing", 0, &collected);
    assert_int_equal(walktop_walk_start(walk), 0);
    assert_int_equal(walktop_walk_wait(walk, -1, NULL), -ENOENT);
    assert_true(collected.errors == 1 && collected.last_error == ENOENT && collected.entries == 0);
    walktop_walk_destroy(walk);
}

TEST(a_sink_that_has_had_enough_is_not_called_again)
{
    shell_number("./make-tree even even 100 8 50");
    struct collected collected = {.stop_after = 10};
    struct walktop_walk *walk = prepare("even", 0, &collected);
    struct walktop_totals totals;
    assert_int_equal(walktop_walk_start(walk), 0);
    assert_int_equal(walktop_walk_wait(walk, -1, &totals), 0);
    assert_true(totals.entries == 5100 && collected.entries == 10 && collected.ends == 0);
    walktop_walk_destroy(walk);
}

TEST(a_stopped_walk_says_so_and_ends_the_sink)
{
    for (unsigned flags = 0; flags <= WALKTOP_WALK_SERIAL; flags++) {
        struct collected collected = {0};
        struct walktop_walk *walk = prepare(".", flags, &collected);
        walk_set_paused(walk, true);
        assert_int_equal(walktop_walk_start(walk), 0);
        assert_int_equal(walktop_walk_wait(walk, 1, NULL), -ETIMEDOUT);
        walktop_walk_stop(walk);
        assert_int_equal(walktop_walk_wait(walk, -1, NULL), -ECANCELED);
        assert_true(collected.entries == 0 && collected.ends == 1);
        walktop_walk_destroy(walk);
    }
}

TEST(a_retired_worker_keeps_its_totals_and_its_clock_stops)
{
    struct collected collected = {0};
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    struct walktop_walk *walk = prepare("make-tree", 0, &collected);
    const struct thread_sample *last = &snapshot->workers[7];
    walk_set_looping(walk, true);
    walktop_walk_set_workers(walk, 8);
    assert_int_equal(walktop_walk_start(walk), 0);
    while (!last->attached)
        walk_sample(walk, snapshot);
    walktop_walk_set_workers(walk, 2);
    while (last->attached)
        walk_sample(walk, snapshot);
    struct breakdown retired = last->breakdown;
    for (uint64_t passes = snapshot->frame.passes; snapshot->frame.passes < passes + 10;)
        walk_sample(walk, snapshot);
    assert_true(retired.attribution.wall_ns > 0 && snapshot->frame.repeat);
    assert_int_equal(last->breakdown.attribution.wall_ns, retired.attribution.wall_ns);
    walktop_walk_destroy(walk);
    free(snapshot);
}

TEST(a_single_pass_is_never_a_repeat)
{
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    for (int round = 0; round < 100; round++) {
        struct collected collected = {0};
        struct walktop_walk *walk = prepare("make-tree", 0, &collected);
        assert_int_equal(walktop_walk_start(walk), 0);
        for (bool over = false; !over;) {
            over = walk_is_over(walk);
            walk_sample(walk, snapshot);
            assert_false(snapshot->frame.repeat);
        }
        walktop_walk_destroy(walk);
    }
    free(snapshot);
}

static struct met_mount *mount_with_work(struct walktop_walk *walk, unsigned directories)
{
    struct met_mount *mount = walk->mounts.items[walk->mounts.count++] = calloc(1, sizeof *mount);
    struct chain chain = {0};
    while (chain.count < directories) {
        struct dir_node *dir = dir_create(&(struct dir_finisher){0}, NULL, "waiting");
        dir->mount = mount;
        chain_append(&chain, &dir->task);
    }
    queue_push(&walk->queue, chain);
    return mount;
}

TEST(workers_spread_over_shared_mounts_only_under_a_limit_and_keep_to_their_bounds)
{
    struct walktop_walk *walk = walktop_walk_create(0);
    struct queue *queue = &walk->queue;
    struct mount_queue *earlier = &mount_with_work(walk, 100)->queue;
    struct mount_queue *later = &mount_with_work(walk, 100)->queue;
    struct claimant claimants[8] = {0};
    static const struct {
        bool spreads;
        unsigned bounds[2], evicted, seated[2];
    } steps[] = {{false, {0, 0}, 0, {0, 8}},
                 {true, {0, 0}, 0, {4, 4}},
                 {true, {0, 1}, 3, {7, 1}},
                 {true, {2, 3}, 5, {2, 3}}};
    earlier->shared = later->shared = true;
    queue->allowed = queue->chunk = 1;
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        queue->spreads = steps[step].spreads;
        earlier->most_seated = steps[step].bounds[0];
        later->most_seated = steps[step].bounds[1];
        unsigned evicted = 0;
        for (size_t i = 0; i < COUNT_OF(claimants); i++) {
            queue_evict(queue, &claimants[i], false);
            evicted += claimants[i].evicted;
        }
        assert_int_equal(evicted, steps[step].evicted);
        for (size_t i = 0; i < COUNT_OF(claimants); i++) {
            struct claim claim;
            if (queue_claim_more(queue, &claimants[i], &claim))
                dir_release(NULL, (struct dir_node *)claim.tasks);
        }
        assert_int_equal(earlier->seated, steps[step].seated[0]);
        assert_int_equal(later->seated, steps[step].seated[1]);
    }
    walktop_walk_destroy(walk);
}

TEST(a_call_that_returns_brings_back_only_the_work_of_its_own_mount)
{
    struct walktop_walk *walk = walktop_walk_create(0);
    struct met_mount *mounts[] = {mount_with_work(walk, 1), mount_with_work(walk, 11)};
    for (size_t i = 0; i < COUNT_OF(mounts); i++)
        queue_set_aside(&walk->queue, &mounts[i]->queue, true);
    static struct worker worker;
    worker.walk = walk;
    struct met_mount *stuck_on[] = {NULL, mounts[0], mounts[1]};
    const uint64_t queued[] = {0, 1, 12};
    for (size_t i = 0; i < COUNT_OF(queued); i++) {
        worker.stuck_on = stuck_on[i];
        call_return_from_rescue(&worker);
        assert_int_equal(peek(&walk->queue.length), queued[i]);
    }
    walktop_walk_destroy(walk);
}

static bool leave_directory(const struct walktop_entry *entry, void *context)
{
    return collect(entry, context) && chdir("/") == 0;
}

/* With few descriptors, directories are found again by their paths. */
TEST(a_relative_root_stays_where_it_was_at_the_start)
{
    shell_number("./make-tree forks even 2000 2 0");
    struct collected collected = {0};
    struct walktop_walk *walk = prepare("forks", WALKTOP_WALK_SERIAL, &collected);
    walktop_walk_set_sinks(walk, leave_directory, NULL, &collected);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, usual.rlim_max});
    struct walktop_totals totals;
    int started = walktop_walk_start(walk), result = walktop_walk_wait(walk, -1, &totals);
    walktop_walk_destroy(walk);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_true(chdir(scratch) == 0 && started == 0 && result == 0);
    assert_int_equal(totals.entries, shell_number("find forks | wc -l"));
}

TEST(a_held_worker_is_outside_wall_and_sees_a_lifted_cap_at_once)
{
    for (unsigned flags = 0; flags <= WALKTOP_WALK_SERIAL; flags++) {
        struct collected collected = {0};
        struct snapshot *snapshot = calloc(1, sizeof *snapshot);
        struct walktop_walk *walk = prepare("make-tree", flags, &collected);
        const struct thread_sample *worker = &snapshot->workers[0];
        walktop_walk_set_workers(walk, 1);
        assert_int_equal(walktop_walk_set_max_rate(walk, 0.001), 0);
        assert_int_equal(walktop_walk_start(walk), 0);
        while (!worker->held)
            walk_sample(walk, snapshot);
        struct breakdown before = worker->breakdown;
        while (worker->breakdown.held_ns < before.held_ns + 20 * NS_PER_MS)
            walk_sample(walk, snapshot);
        assert_int_equal(worker->breakdown.attribution.wall_ns, before.attribution.wall_ns);
        assert_true(worker->breakdown.calls == 1 && worker->stalled_ns == 0);
        walktop_walk_set_max_rate(walk, 0);
        assert_int_equal(walktop_walk_wait(walk, -1, NULL), 0);
        walktop_walk_destroy(walk);
        free(snapshot);
    }
}

TEST(a_held_walk_can_be_stopped)
{
    struct collected collected = {0};
    struct walktop_walk *walk = prepare(".", 0, &collected);
    walktop_walk_set_max_rate(walk, 0.001);
    assert_int_equal(walktop_walk_start(walk), 0);
    assert_int_equal(walktop_walk_wait(walk, 20, NULL), -ETIMEDOUT);
    walktop_walk_stop(walk);
    assert_int_equal(walktop_walk_wait(walk, -1, NULL), -ECANCELED);
    walktop_walk_destroy(walk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_are_checked),
        cmocka_unit_test(a_missing_root_is_the_result),
        cmocka_unit_test(a_sink_that_has_had_enough_is_not_called_again),
        cmocka_unit_test(a_stopped_walk_says_so_and_ends_the_sink),
        cmocka_unit_test(a_retired_worker_keeps_its_totals_and_its_clock_stops),
        cmocka_unit_test(a_single_pass_is_never_a_repeat),
        cmocka_unit_test(
            workers_spread_over_shared_mounts_only_under_a_limit_and_keep_to_their_bounds),
        cmocka_unit_test(a_call_that_returns_brings_back_only_the_work_of_its_own_mount),
        cmocka_unit_test(a_relative_root_stays_where_it_was_at_the_start),
        cmocka_unit_test(a_held_worker_is_outside_wall_and_sees_a_lifted_cap_at_once),
        cmocka_unit_test(a_held_walk_can_be_stopped),
        cmocka_unit_test(any_tree_under_any_keys_agrees_with_du_and_find),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
