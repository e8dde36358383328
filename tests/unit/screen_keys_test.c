/* What keys and clicks do to the screen. */
#include "support/screen_fixture.h"

TEST(paging_reaches_every_worker_and_scrolling_stops_at_the_end)
{
    struct fixture fixture = start(64);
    draw(&fixture, VIEW_WORKERS, 80, 24);
    for (unsigned id = 0; id < 64; id++) {
        char path[32];
        snprintf(path, sizeof path, "/team%u/", id);
        if (!strstr(grid_text(fixture.grid), path))
            for (int i = 0; i < 2; i++)
                act(&fixture, ACTION_PAGE_DOWN);
        assert_shows(draw(&fixture, VIEW_WORKERS, 80, 24), path);
    }
    fixture.screen.scroll = INT_MAX;
    assert_shows(draw(&fixture, VIEW_WORKERS, 80, 24), "merger");
    assert_in_range(fixture.screen.scroll, 50, 64);
    fixture.screen.scroll = 0;
    draw(&fixture, VIEW_PATHS, 80, 24);
    act(&fixture, ACTION_SCROLL_BOTTOM);
    assert_shows(fixture.grid, " team29/\n");
    assert_shows(fixture.grid, "/team11/build");
    fixture.screen.scroll = INT_MAX;
    assert_shows(draw(&fixture, VIEW_PROFILE, 80, 24), "between steps");
    draw(&fixture, VIEW_OVERVIEW, 80, 24);
    assert_int_equal(fixture.screen.scroll, 0);
    finish(&fixture);
}

TEST(the_help_has_every_key_at_80x24)
{
    struct fixture fixture = start(1);
    fixture.screen.help = true;
    for (int replay = 0; replay <= 1; replay++) {
        fixture.screen.knobs = replay ? KNOB_PLAYBACK : WALK_KNOBS | KNOB_CLIENTS;
        draw(&fixture, VIEW_OVERVIEW, 80, 24);
        for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
            if (action_applies(action, fixture.screen.knobs))
                assert_shows(fixture.grid, action_binding(action)->help);
    }
    finish(&fixture);
}

TEST(a_message_or_a_prompt_takes_the_key_bar)
{
    struct fixture fixture = start(1);
    strcpy(fixture.screen.message, "Saved a\nb");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "Saved a\\nb");
    assert_shows(fixture.grid, "q quit");
    snprintf(fixture.screen.message, sizeof fixture.screen.message, "Saved %070d/x.png", 0);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "/x.png");
    fixture.screen = (struct screen){.prompt = "Workers", .typed = "12"};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "Workers: 12_");
    finish(&fixture);
}

TEST(the_cursor_goes_into_a_directory_and_back)
{
    struct fixture fixture = start(8);
    assert_shows(draw(&fixture, VIEW_PATHS, 80, 24), "/mnt/projects  by time");
    act(&fixture, ACTION_SCROLL_DOWN);
    assert_shows(act(&fixture, ACTION_OPEN), "/mnt/projects/team1  by time");
    assert_shows(fixture.grid, "▸ 50%");
    assert_shows(fixture.grid, "(files and smaller)");
    assert_shows(act(&fixture, ACTION_OPEN), "/mnt/projects/team1/build2  by time");
    assert_shows(act(&fixture, ACTION_OPEN), "/mnt/projects/team1/build2  by time");
    act(&fixture, ACTION_BACK);
    assert_shows(act(&fixture, ACTION_BACK), "▸ 10%");
    assert_shows(act(&fixture, ACTION_BACK), "/mnt/projects  by time");
    finish(&fixture);
}

TEST(the_cursor_keeps_its_directory_when_rows_move_or_vanish)
{
    struct fixture fixture = start(8);
    draw(&fixture, VIEW_PATHS, 80, 24);
    act(&fixture, ACTION_SCROLL_DOWN);
    assert_shows(act(&fixture, ACTION_SORT), "by entries");
    assert_shows(act(&fixture, ACTION_SORT), "by size");
    assert_shows(act(&fixture, ACTION_OPEN), "/mnt/projects/team1  by size");
    fixture.run->now.directories.count = 2;
    assert_shows(redraw(&fixture), "/mnt/projects  by size");
    finish(&fixture);
}

TEST(an_older_recording_has_its_subtrees)
{
    struct fixture fixture = start(8);
    fixture.run->now.directories.count = 0;
    assert_shows(draw(&fixture, VIEW_PATHS, 80, 24), "Subtrees");
    assert_shows(act(&fixture, ACTION_OPEN), "/mnt/projects/team0\n");
    assert_shows(act(&fixture, ACTION_SCROLL_BOTTOM), "/mnt/projects/team29\n");
    finish(&fixture);
}

TEST(workers_are_sorted)
{
    struct fixture fixture = start(64);
    go_on(&fixture, blocked, 50, starved);
    assert_hides(draw(&fixture, VIEW_WORKERS, 80, 24), " 50 ▒");
    assert_shows(act(&fixture, ACTION_SORT), "slowest first");
    assert_shows(fixture.grid, "▸    50 ▒");
    assert_hides(act(&fixture, ACTION_SORT), " 50 ▒");
    assert_shows(act(&fixture, ACTION_SORT), "▸    50 ▒");
    finish(&fixture);
}

TEST(a_click_chooses_a_tab_a_key_or_a_row)
{
    struct fixture fixture = start(8);
    draw(&fixture, VIEW_OVERVIEW, 80, 24);
    assert_int_equal(click(&fixture, "Paths"), ACTION_FIRST_VIEW + VIEW_PATHS);
    assert_int_equal(click(&fixture, "quit"), ACTION_QUIT);
    assert_int_equal(click(&fixture, "+ -"), ACTION_MORE_WORKERS);
    assert_int_equal(click(&fixture, "- workers"), ACTION_FEWER_WORKERS);
    assert_int_equal(click(&fixture, "/ double"), ACTION_HALVE_WORKERS);
    assert_int_equal(click(&fixture, "walktop"), ACTION_NONE);
    draw(&fixture, VIEW_WORKERS, 80, 24);
    assert_int_equal(click(&fixture, " 5 "), ACTION_FIRST_VIEW + VIEW_TUNING);
    assert_int_equal(click(&fixture, "team6"), ACTION_NONE);
    assert_shows(redraw(&fixture), "▸     6 ");
    fixture.screen.scroll = 0;
    draw(&fixture, VIEW_PATHS, 80, 24);
    click(&fixture, "  team2/");
    assert_shows(redraw(&fixture), "▸  7%");
    click(&fixture, "  team2/");
    assert_shows(redraw(&fixture), "/mnt/projects/team2  by time");
    finish(&fixture);
}

TEST(end_and_up_within_one_frame_leave_the_last_row)
{
    struct fixture fixture = start(64);
    draw(&fixture, VIEW_WORKERS, 80, 24);
    screen_act(&fixture.screen, fixture.run, ACTION_SCROLL_BOTTOM);
    assert_shows(act(&fixture, ACTION_SCROLL_UP), "▸    63 ");
    finish(&fixture);
}

TEST(a_directory_with_a_stuck_call_is_marked_and_shows_the_time_that_the_walk_gave_it)
{
    struct fixture fixture = start(8);
    struct snapshot *now = &fixture.run->now;
    now->directories.rows[7].cost.work_ns = 50 * NS_PER_S;
    now->directories.rows[8].cost.work_ns = 30 * NS_PER_S;
    now->directories.rows[9].cost.work_ns = 0;
    now->paths.slowest[0] = (struct path_cost){0, 0, 30 * NS_PER_S, "/mnt/projects/team2/build2"};
    now->directories.rows[0].finished = false;
    strcpy(now->workers[0].location, "/mnt/projects/team2/build2");
    strcpy(now->workers[1].location, "/mnt/projects/team2/unlisted");
    strcpy(now->workers[2].location, "/mnt/projects/team200");
    now->workers[0].stalled_ns = 30 * NS_PER_S;
    now->workers[1].stalled_ns = 20 * NS_PER_S;
    now->workers[2].stalled_ns = 10 * NS_PER_S;
    draw(&fixture, VIEW_PATHS, 120, 70);
    assert_shows(fixture.grid, "50.0 s      822   289 KiB    60.8 ms  team2/  stuck\n");
    assert_shows(fixture.grid, "(files and smaller)  stuck\n");
    assert_shows(fixture.grid,
                 "30.0 s        0       0 B         N/A  stuck /mnt/projects/team2/build2");
    act(&fixture, ACTION_OPEN);
    assert_shows(fixture.grid, "▸ 60%");
    assert_shows(fixture.grid, "build2/  stuck\n");
    assert_shows(fixture.grid, "build3/\n");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 160, 60), "stuck /mnt/projects/team2\n");

    now->frame.passes = 1; /* the lists are now of a pass that is over */
    assert_hides(draw(&fixture, VIEW_PATHS, 120, 70), "  stuck\n");
    assert_hides(fixture.grid, "unlisted");
    finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paging_reaches_every_worker_and_scrolling_stops_at_the_end),
        cmocka_unit_test(the_help_has_every_key_at_80x24),
        cmocka_unit_test(a_message_or_a_prompt_takes_the_key_bar),
        cmocka_unit_test(the_cursor_goes_into_a_directory_and_back),
        cmocka_unit_test(the_cursor_keeps_its_directory_when_rows_move_or_vanish),
        cmocka_unit_test(an_older_recording_has_its_subtrees),
        cmocka_unit_test(workers_are_sorted),
        cmocka_unit_test(a_click_chooses_a_tab_a_key_or_a_row),
        cmocka_unit_test(end_and_up_within_one_frame_leave_the_last_row),
        cmocka_unit_test(
            a_directory_with_a_stuck_call_is_marked_and_shows_the_time_that_the_walk_gave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
