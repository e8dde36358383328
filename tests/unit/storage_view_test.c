/* The Storage view, with each kind of counters and with none. */
#include <math.h>

#include "support/screen_fixture.h"

/* First with slots to spare, and then with as many requests queued as at the server. */
static struct fixture start_on_nfs(void)
{
    struct fixture fixture = start(0);
    made_up_mounts(fixture.run);
    made_up_walk(fixture.run, 8, DEFAULT_CHUNK, 3);
    made_up_walk(fixture.run, 32, DEFAULT_CHUNK, 3);
    return fixture;
}

TEST(nfs_has_the_figures_of_nfsiostat_at_80x24)
{
    struct fixture fixture = start_on_nfs();
    static const char *const figures[] = {"/mnt/projects  nfs4",
                                          "all processes",
                                          "4.00 k requests/s",
                                          "16.0 in flight",
                                          "16.0 queued",
                                          "READDIR       25%",
                                          "4.00 ms queued here",
                                          "4.00 ms at the server",
                                          "timed request takes 8.00 ms",
                                          "2.0× as long as idle (4.00 ms)",
                                          "GETATTR       75%  4.00 ms",
                                          "├32"};
    draw(&fixture, VIEW_STORAGE, 80, 24);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        assert_shows(fixture.grid, figures[i]);
    assert_hides(fixture.grid, "other processes");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "Queued in this client   50%");
    assert_shows(fixture.grid, "A request takes");
    finish(&fixture);
}

TEST(each_worker_count_has_its_own_load_and_response)
{
    struct fixture fixture = start_on_nfs();
    draw(&fixture, VIEW_STORAGE, 120, 40);
    assert_shows(fixture.grid, "      8     2.00 k   4.00 ms    1.0×");
    assert_shows(fixture.grid, "▸    32     4.00 k   8.00 ms    2.0×");
    finish(&fixture);
}

TEST(repeat_passes_are_not_mixed_with_the_first)
{
    struct fixture fixture = start(0);
    made_up_mounts(fixture.run);
    made_up_walk(fixture.run, 8, DEFAULT_CHUNK, 3);
    fixture.run->now.frame.repeat = true;
    made_up_walk(fixture.run, 32, DEFAULT_CHUNK, 3);
    assert_shows(draw(&fixture, VIEW_STORAGE, 120, 40), "By workers  repeat passes");
    assert_shows(fixture.grid, "▸    32     4.00 k");
    assert_hides(fixture.grid, "      8     2.00 k");
    finish(&fixture);
}

TEST(a_chart_of_several_mounts_says_so)
{
    struct fixture fixture = start_on_nfs();
    assert_hides(draw(&fixture, VIEW_STORAGE, 120, 40), "all mounts");
    struct storage *storage = &fixture.run->now.storage;
    storage->mounts[0] = storage->mounts[1];
    assert_shows(redraw(&fixture), "Requests a second  all mounts");
    finish(&fixture);
}

TEST(the_busiest_mount_comes_first_and_the_others_below)
{
    struct fixture fixture = start_on_nfs();
    draw(&fixture, VIEW_STORAGE, 80, 24);
    assert_hides(fixture.grid, "/mnt/fuse");
    assert_shows(act(&fixture, ACTION_SCROLL_BOTTOM), "no counters  /mnt/fuse");
    finish(&fixture);
}

TEST(a_timed_request_to_another_mount_is_not_put_down_to_the_busiest)
{
    struct fixture fixture = start_on_nfs();
    struct snapshot *now = &fixture.run->now;
    now->storage.mounts[0].key = 7;
    now->storage.mounts[1].key = now->frame.response.mount = 8;
    assert_hides(draw(&fixture, VIEW_STORAGE, 80, 24), "another mount");
    now->frame.response.mount = 7;
    assert_shows(redraw(&fixture), "That request goes to another mount: /mnt/fuse");
    finish(&fixture);
}

TEST(requests_that_are_not_ours_are_said_to_be)
{
    struct fixture fixture = start_on_nfs();
    fixture.screen.window = WINDOW_WHOLE;
    struct history *history = &fixture.run->history;
    history->frames[history->count - 1].storage.requests *= 100;
    fixture.run->now.frame.storage.requests *= 100;
    assert_shows(draw(&fixture, VIEW_STORAGE, 80, 24), "come from other processes");
    finish(&fixture);
}

TEST(counters_without_times_show_requests_and_no_time)
{
    struct fixture fixture = start_on_nfs();
    struct mount_storage *mount = &fixture.run->now.storage.mounts[1];
    mount->counters = COUNTERS_UNTIMED;
    mount->totals.kinds = mount->recent.kinds = 1 << COUNTERS_UNTIMED;
    assert_true(isnan(storage_request_ns(&mount->totals)));
    assert_shows(draw(&fixture, VIEW_STORAGE, 80, 24), "requests/s");
    assert_shows(fixture.grid, "Operations");
    assert_hides(fixture.grid, "A request:");
    finish(&fixture);
}

TEST(a_disk_has_its_cgroups_limit_and_no_queue)
{
    struct fixture fixture = start_on_nfs();
    struct mount_storage *mount = &fixture.run->now.storage.mounts[1];
    mount->counters = COUNTERS_BLOCK;
    mount->reads_per_s_limit = 4400;
    mount->recent.allowance_ns = mount->recent.span_ns / 10 * 9;
    assert_shows(draw(&fixture, VIEW_STORAGE, 80, 24), "4,400 reads/s  90% used");
    assert_shows(fixture.grid, "4.00 ms at the device");
    assert_hides(fixture.grid, "queued");
    assert_hides(fixture.grid, "resent");

    use_up_cgroup_limit(&fixture);
    mount->totals.allowance_ns = mount->totals.span_ns;
    fixture.screen.window = WINDOW_WHOLE;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "At the cgroup's cap of 4,400/s");
    mount->bytes_per_s_limit = 1 << 20; /* either may be the one that binds */
    assert_shows(redraw(&fixture), "At the cgroup's I/O cap");
    finish(&fixture);
}

TEST(without_counters_it_shows_waits_and_says_so)
{
    struct fixture fixture = start(8);
    assert_shows(draw(&fixture, VIEW_STORAGE, 80, 24), "waits/s   1.00 per entry");
    assert_shows(fixture.grid, "does not count requests");
    assert_hides(fixture.grid, "requests/s");
    assert_hides(fixture.grid, "takes");
    fixture.run->conditions.measured = 0;
    assert_shows(redraw(&fixture), "did not measure the storage");
    finish(&fixture);
}

TEST(a_file_system_that_is_not_known_is_not_said_to_lack_counters)
{
    struct fixture fixture = start(8);
    assert_hides(draw(&fixture, VIEW_STORAGE, 80, 24), "This file system");
    assert_shows(fixture.grid, "these are the threads' waits");
    finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nfs_has_the_figures_of_nfsiostat_at_80x24),
        cmocka_unit_test(each_worker_count_has_its_own_load_and_response),
        cmocka_unit_test(repeat_passes_are_not_mixed_with_the_first),
        cmocka_unit_test(a_chart_of_several_mounts_says_so),
        cmocka_unit_test(the_busiest_mount_comes_first_and_the_others_below),
        cmocka_unit_test(a_timed_request_to_another_mount_is_not_put_down_to_the_busiest),
        cmocka_unit_test(requests_that_are_not_ours_are_said_to_be),
        cmocka_unit_test(counters_without_times_show_requests_and_no_time),
        cmocka_unit_test(a_disk_has_its_cgroups_limit_and_no_queue),
        cmocka_unit_test(without_counters_it_shows_waits_and_says_so),
        cmocka_unit_test(a_file_system_that_is_not_known_is_not_said_to_lack_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
