/* The windows of several mounts, on made-up rounds. */
#include "control/loaded_mounts.h"
#include "support/testing.h"

#define IDLE_NS (10 * NS_PER_MS)

static const struct aim gentle = {GENTLE_SLOWDOWN, .given = true};

struct mount_load {
    unsigned mount, workers, slowdown;
};

/* A round of one second. Returns whether it counted as one of several mounts. */
static bool play_round(struct loaded_mounts *mounts, bool divided, struct mount_load first,
                       struct mount_load second, double *window)
{
    static struct mount_waits waits = {.count = 2};
    struct period round = {.duration_ns = NS_PER_S};
    struct mount_load loads[] = {first, second};
    waits.divided = divided;
    for (unsigned i = 0; i < waits.count; i++) {
        uint64_t waited_ns = loads[i].workers * NS_PER_S;
        waits.on[i].mount = loads[i].mount;
        waits.on[i].waits = waits_lot(waited_ns / IDLE_NS / loads[i].slowdown, waited_ns);
        round.sum.attribution.work_ns += waited_ns;
    }
    loaded_mounts_take(mounts, &waits);
    for (unsigned i = 0; i < mounts->count; i++)
        gauge_learn_loaded(&mounts->gauges[i], false);
    loaded_mounts_weigh(mounts, &round);
    bool several = mounts->several;
    if (!several)
        *window = loaded_mounts_give_up_windows(mounts, *window);
    if (several)
        loaded_mounts_adjust(mounts, gentle, &round, INFINITY);
    for (struct wait_gauge *gauge = mounts->gauges; gauge < mounts->gauges + mounts->count;
         gauge++) {
        gauge->last_ns = gauge->latest.count > 0 ? waits_mean_ns(&gauge->latest) : 0;
        gauge->latest = (struct waits){0};
    }
    return several;
}

static unsigned most_workers_on(const struct loaded_mounts *mounts, unsigned mount, double eased)
{
    struct mount_bounds bounds = loaded_mounts_bounds(mounts, eased);
    for (unsigned i = 0; i < bounds.count; i++)
        if (bounds.on[i].mount == mount)
            return bounds.on[i].most_workers;
    return 0;
}

/* Mount 1 takes all that it is given, and mount 2 is twice as slow with 20 workers. */
static bool crowd_the_second(struct loaded_mounts *mounts, bool divided)
{
    double window = 0;
    play_round(mounts, divided, (struct mount_load){1, 2, 1}, (struct mount_load){2, 2, 1},
               &window);
    return play_round(mounts, divided, (struct mount_load){1, 20, 1}, (struct mount_load){2, 20, 2},
                      &window);
}

TEST(only_the_mount_that_objects_is_bounded_but_an_ease_unloads_both)
{
    struct loaded_mounts mounts = {0};
    assert_true(crowd_the_second(&mounts, true));
    assert_int_equal(most_workers_on(&mounts, 1, 0), 0);
    assert_in_range(most_workers_on(&mounts, 2, 0), 11, 14);
    assert_int_equal(most_workers_on(&mounts, 1, 0.5), 10);
    assert_int_equal(most_workers_on(&mounts, 2, 0.5), 10);
}

TEST(workers_that_cannot_be_kept_from_a_mount_are_limited_as_a_whole)
{
    struct loaded_mounts mounts = {0};
    assert_false(crowd_the_second(&mounts, false));
    assert_int_equal(loaded_mounts_bounds(&mounts, 0.5).count, 0);
}

TEST(the_last_mount_hands_its_window_to_the_walk)
{
    struct loaded_mounts mounts = {0};
    double window = 0;
    crowd_the_second(&mounts, true);
    play_round(&mounts, true, (struct mount_load){1, 0, 1}, (struct mount_load){2, 12, 1}, &window);
    assert_between(window, 11, 14);
    assert_int_equal(loaded_mounts_bounds(&mounts, 0).count, 0);
}

TEST(a_finished_mount_loses_its_bound_and_new_ones_never_displace_one_in_use)
{
    struct loaded_mounts mounts = {0};
    double window = 0;
    crowd_the_second(&mounts, true);
    for (unsigned other = 3; other < 3 * MAX_LOADED_MOUNTS; other++)
        play_round(&mounts, true, (struct mount_load){other, 5, 1}, (struct mount_load){1, 20, 1},
                   &window);
    assert_int_equal(loaded_mounts_bounds(&mounts, 0).count, 0);
    play_round(&mounts, true, (struct mount_load){99, 5, 1}, (struct mount_load){1, 20, 2},
               &window);
    assert_in_range(most_workers_on(&mounts, 1, 0), 11, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_mount_that_objects_is_bounded_but_an_ease_unloads_both),
        cmocka_unit_test(workers_that_cannot_be_kept_from_a_mount_are_limited_as_a_whole),
        cmocka_unit_test(the_last_mount_hands_its_window_to_the_walk),
        cmocka_unit_test(a_finished_mount_loses_its_bound_and_new_ones_never_displace_one_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
