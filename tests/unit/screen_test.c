/* What the views say in each state. screen_sweep_test.c has what holds at every size. */
#include "base/text.h"
#include "support/screen_fixture.h"

TEST(the_essentials_fit_80x24_at_any_count)
{
    static const char *const essentials[] = {"STORAGE-BOUND",
                                             "chunk 4",
                                             "work 90% (",
                                             "▚ storage 87%",
                                             "▒ starved 6%",
                                             "▓ lock-wait 2%",
                                             "░ send 2%",
                                             "Storage: list and stat  87%",
                                             "Entries a second",
                                             "Speed against workers",
                                             "* / double, halve",
                                             "+ - workers",
                                             "? help",
                                             "q quit"};
    for (unsigned workers = 1; workers <= MAX_WORKERS; workers *= 4) {
        struct fixture fixture = start(workers);
        draw(&fixture, VIEW_OVERVIEW, 80, 24);
        for (size_t i = 0; i < COUNT_OF(essentials); i++)
            assert_shows(fixture.grid, essentials[i]);
        finish(&fixture);
    }
}

TEST(a_stuck_worker_is_named_at_any_count_and_before_any_other_notice)
{
    for (unsigned workers = 1; workers <= MAX_WORKERS; workers *= 4) {
        struct fixture fixture = start(workers);
        struct thread_sample *last = &fixture.run->now.workers[workers - 1];
        fixture.run->now.caveats = ~0U;
        strcpy(last->location, "/mnt/projects/dead/mount");
        last->stalled_ns = NS_PER_S - 1;
        assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), "stuck");

        char notice[100];
        snprintf(notice, sizeof notice,
                 "Worker %u stuck 12.0 s in a file system call: /mnt/projects/dead/mount",
                 workers - 1);
        last->stalled_ns = 12 * NS_PER_S;
        assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), notice);
        snprintf(notice, sizeof notice, "▸%u ", workers - 1);
        assert_shows(fixture.grid, notice);
        finish(&fixture);
    }
}

TEST(a_wait_that_a_cgroups_limit_explains_is_not_called_stuck_for_a_while)
{
    struct fixture fixture = start(8);
    struct snapshot *now = &fixture.run->now;
    use_up_cgroup_limit(&fixture);
    now->workers[3].stalled_ns = 12 * NS_PER_S;
    run_explain(fixture.run);
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), "stuck");
    assert_int_not_equal(fixture.run->verdict.cause, CAUSE_STUCK);
    now->workers[3].stalled_ns = 22 * NS_PER_S;
    run_explain(fixture.run);
    assert_shows(redraw(&fixture), "stuck");
    assert_int_equal(fixture.run->verdict.cause, CAUSE_STUCK);
    finish(&fixture);
}

TEST(a_small_terminal_says_so_and_its_screenshot_is_whole)
{
    struct fixture fixture = start(8);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 38, 10), "too small\n38x10, needs 76x20");
    assert_shows(keep(&fixture, screen_shot(fixture.grid, fixture.run, &fixture.screen)),
                 "STORAGE-BOUND");
    finish(&fixture);
}

TEST(the_first_frame_has_no_made_up_figure)
{
    struct fixture fixture = start(0);
    draw(&fixture, VIEW_OVERVIEW, 120, 40);
    assert_shows(fixture.grid, "N/A entries/s");
    assert_shows(fixture.grid, "work N/A");
    assert_hides(fixture.grid, "0.0%");
    finish(&fixture);
}

TEST(what_a_trace_does_not_hold_is_not_available)
{
    struct fixture fixture = start(4);
    fixture.run->conditions.measured = MEASURED_OPERATOR_ALLOCATIONS;
    fixture.run->conditions.root_count = 0;
    fixture.run->now.operators[0].allocated_bytes = 3 << 20;
    draw(&fixture, VIEW_OVERVIEW, 120, 40);
    assert_hides(fixture.grid, "entries/s");
    assert_hides(fixture.grid, "lock-wait 0");
    assert_shows(fixture.grid, "did not measure why threads wait");
    assert_shows(fixture.grid, " scan\n");
    assert_hides(fixture.grid, "first pass");
    assert_shows(draw(&fixture, VIEW_PROFILE, 120, 40), "3.00 MiB");
    assert_shows(draw(&fixture, VIEW_PATHS, 120, 40), "not a directory walk");
    finish(&fixture);
}

TEST(a_knob_shows_at_once_what_was_asked)
{
    struct fixture fixture = start(8);
    fixture.screen.asked = (struct setting){16, 32};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "workers 16  chunk 32");
    fixture.run->now.frame.limits.wanted_workers = 16;
    assert_shows(redraw(&fixture), "workers 8 of 16  chunk 32");
    finish(&fixture);
}

TEST(changes_are_marked_and_the_best_setting_is_kept_in_view)
{
    struct fixture fixture = start(2);
    made_up_walk(fixture.run, 16, 4, 3);
    made_up_walk(fixture.run, 4, 4, 3);
    made_up_walk(fixture.run, 4, 8, 4);
    draw(&fixture, VIEW_OVERVIEW, 200, 60);
    assert_shows(fixture.grid, "├16─");
    assert_shows(fixture.grid, "├4, chunk 8");
    for (unsigned workers = 1; workers < 15; workers++)
        made_up_walk(fixture.run, workers, 1, 4);
    for (unsigned i = 0; i < fixture.run->trial_count; i++)
        fixture.run->trials[i].best = fixture.run->trials[i].setting.workers == 7;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " best");
    assert_shows(fixture.grid, "last 60 s");
    assert_shows(fixture.grid, "├7");
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 60), "▸    14     1");
    finish(&fixture);
}

TEST(the_curve_grows_as_the_knob_is_turned_and_marks_now_and_best)
{
    struct fixture fixture = start(8);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " now ");
    assert_hides(fixture.grid, "●");
    for (unsigned workers = 16; workers <= 64; workers *= 2)
        made_up_walk(fixture.run, workers, DEFAULT_CHUNK, 3);
    struct trial *trials = fixture.run->trials;
    for (unsigned i = 0; i < fixture.run->trial_count; i++)
        trials[i].best = trials[i].setting.workers == 16;
    assert_shows(redraw(&fixture), "workers ──8──────16──────32─────64─");
    assert_shows(fixture.grid, " best           now");
    assert_hides(fixture.grid, "Settings tried");
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 40), "Settings tried");

    made_up_walk(fixture.run, 64, 8, 0.3);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " now, chunk 8");
    assert_shows(fixture.grid, "chunk 8\n");
    finish(&fixture);
}

TEST(time_on_storage_is_served_or_queued_in_every_bar_also_in_ascii)
{
    struct fixture fixture = start(8);
    struct frame *frame = &fixture.run->now.frame;
    uint64_t storage_ns = frame->sum.park_ns[WALKTOP_REASON_STORAGE_METADATA];
    fixture.screen.window = WINDOW_WHOLE;
    frame->storage_wait = (struct storage_wait){.served_ns = storage_ns};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "■ served 87%  ║ queued 0%)");
    assert_hides(fixture.grid, "║║");

    frame->storage_wait =
        (struct storage_wait){.served_ns = storage_ns / 3, .queued_ns = storage_ns / 3 * 2};
    assert_shows(redraw(&fixture), "■ served 29%  ║ queued 58%)");
    assert_shows(fixture.grid, "all 8 █■■■■■║║║║║║║║║║║▒");
    assert_shows(fixture.grid, "87% ■■║║║║");
    assert_shows(draw(&fixture, VIEW_WORKERS, 80, 24), "■║║║║║");
    assert_shows(fixture.grid, "    58%");
    assert_shows(draw(&fixture, VIEW_PROFILE, 80, 24), "■║║║║║");
    keep(&fixture, grid_create(80, 24, (struct grid_style){.ascii = true}));
    assert_shows(redraw(&fixture), "@@@@||||");
    finish(&fixture);
}

TEST(a_wait_for_the_network_is_not_called_storage)
{
    const struct breakdown sending = {.attribution = {.wall_ns = POLL_NS, .work_ns = POLL_NS},
                                      .park_ns[WALKTOP_REASON_NETWORK] = POLL_NS};
    struct fixture fixture = start(8);
    go_on(&fixture, sending, 0, sending);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "work 100% (╌ other waits 100%)");
    finish(&fixture);
}

TEST(a_count_close_to_the_storages_limit_is_marked_as_enough)
{
    struct fixture fixture = start(16);
    struct verdict *verdict = &fixture.run->verdict;
    *verdict = (struct verdict){BOUND_STORAGE, .ceiling = CEILING_STORAGE, .advice.workers = 18};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "now = enough");
    assert_hides(fixture.grid, "─18─");
    verdict->advice.workers = 8;
    assert_shows(redraw(&fixture), "─8─");
    assert_hides(fixture.grid, "enough");
    finish(&fixture);
}

TEST(the_key_bar_offers_enter_only_for_another_setting)
{
    struct fixture fixture = start(8);
    fixture.run->verdict.advice = (struct job_setting){16, DEFAULT_CHUNK, 0};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "Enter use the advice");
    assert_hides(draw(&fixture, VIEW_PATHS, 80, 24), "use the advice");
    fixture.run->verdict.advice.workers = 8;
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), "use the advice");
    finish(&fixture);
}

TEST(a_walk_that_ends_at_once_says_how_to_see_more)
{
    struct fixture fixture = start(0);
    made_up_walk(fixture.run, 4, DEFAULT_CHUNK, 0.5);
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), "l to loop");
    fixture.run->now.ending = ENDING_FINISHED;
    assert_shows(redraw(&fixture), "Press r to run it again, or l to loop it.");
    assert_hides(fixture.grid, "Speed against workers");
    fixture.run->now.frame.elapsed_ns = 2 * NS_PER_S;
    assert_hides(redraw(&fixture), "l to loop");
    finish(&fixture);
}

TEST(what_says_nothing_is_left_out)
{
    struct fixture fixture = start(8);
    assert_shows(draw(&fixture, VIEW_PROFILE, 80, 24), "Storage: list and stat  storage_metadata");
    assert_hides(fixture.grid, "storage_sync");
    made_up_watching(fixture.run);
    assert_shows(redraw(&fixture), " 3 Profile  6 Storage ");
    act(&fixture, ACTION_NEXT_VIEW);
    assert_int_equal(fixture.screen.view, VIEW_STORAGE);
    finish(&fixture);
}

TEST(retired_workers_leave_the_recent_window_only)
{
    struct fixture fixture = start(4);
    made_up_walk(fixture.run, 2, DEFAULT_CHUNK, 3);
    assert_hides(draw(&fixture, VIEW_WORKERS, 120, 40), "retired");
    fixture.screen.window = WINDOW_WHOLE;
    assert_shows(draw(&fixture, VIEW_WORKERS, 120, 40), "retired");
    finish(&fixture);
}

TEST(a_serial_walk_says_why_it_has_no_knobs)
{
    struct fixture fixture = start(1);
    fixture.run->conditions.serial = true;
    fixture.screen.locked_knobs = KNOB_WORKERS | KNOB_CHUNK;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "the knobs are off");
    assert_hides(fixture.grid, "+ - workers");
    finish(&fixture);
}

TEST(auto_and_the_tuner_say_what_they_do)
{
    struct fixture fixture = start(16);
    made_up_steering(fixture.run);
    struct steering_status *steering = &fixture.run->steering;
    steering->pilot = PILOT_AUTO;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "workers 16 (auto)");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 120, 40), "8 → 16 at 0:02. workers are blocked");
    steering->pilot = PILOT_TUNER;
    steering->tuning.progress = 0.4;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " 40% ");
    steering->pilot = PILOT_MANUAL;
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 40), "--checkers 16");
    assert_shows(fixture.grid, "as good");
    assert_shows(fixture.grid, "Worker time for each");
    assert_hides(fixture.grid, "A request takes"); /* a wait is not a request */
    steering->tuning.conclusive = false;
    steering->tuning.recommended = (struct setting){0};
    steering->tuning.range = (struct worker_range){0};
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 40), "INCONCLUSIVE");
    assert_hides(fixture.grid, "--checkers");
    steering->tuning.provisional_workers = 12;
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 40), "-j 12 PROVISIONAL");
    assert_shows(fixture.grid, "best guess");
    finish(&fixture);
}

TEST(the_picture_of_a_tuned_run_has_every_table_whole)
{
    struct fixture fixture = start(16);
    made_up_steering(fixture.run);
    keep(&fixture, screen_report(fixture.run, (struct grid_style){0}));
    assert_shows(fixture.grid, "By chunk");
    assert_shows(fixture.grid, "2 → 4");
    finish(&fixture);
}

TEST(a_replay_shows_its_position_and_its_keys)
{
    struct fixture fixture = start(4);
    fixture.screen.knobs = KNOB_PLAYBACK;
    fixture.screen.playback = (struct playback){.speed = 2, .length_ns = 75 * NS_PER_S};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "replay 2×");
    assert_shows(fixture.grid, "0:03/1:15");
    assert_shows(fixture.grid, "seek");
    assert_hides(fixture.grid, "t tune");
    finish(&fixture);
}

TEST(a_trace_that_is_still_growing_is_not_called_truncated)
{
    struct fixture fixture = start(4);
    fixture.run->trace.present = fixture.run->trace.truncated = true;
    fixture.screen.knobs = KNOB_PLAYBACK;
    fixture.screen.playback = (struct playback){.speed = 1};
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "truncated");
    fixture.screen.playback.growing = true;
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), "truncated");
    finish(&fixture);
}

TEST(a_screenshot_has_the_conditions_in_place_of_the_keys)
{
    static const char *const facts[] = {
        "Cold filer", "2001-09-09", "host example",  "64 CPUs",
        "on nfs4",    "first pass", "walktop 1.2.3", "$ walktop /mnt/projects"};
    struct fixture fixture = start(8);
    strcpy(fixture.run->conditions.title, "Cold filer");
    draw(&fixture, VIEW_PATHS, 80, 24);
    keep(&fixture, screen_shot(fixture.grid, fixture.run, &fixture.screen));
    assert_shows(fixture.grid, "Slowest directories");
    assert_hides(fixture.grid, "q quit");
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        assert_shows(fixture.grid, facts[i]);
    finish(&fixture);
}

TEST(work_is_drawn_in_its_parts_which_differ_without_colour)
{
    const struct breakdown crowded = {.attribution = {.wall_ns = POLL_NS, .work_ns = POLL_NS},
                                      .cpu_ns = POLL_NS / 4,
                                      .park_ns[WALKTOP_REASON_SCHEDULER] = POLL_NS / 4 * 3};
    /* As in a serial walk, which writes its list itself: that is no part of work. */
    const struct breakdown writing = {
        .attribution = {.wall_ns = POLL_NS, .work_ns = POLL_NS / 5, .send_ns = POLL_NS / 5 * 4},
        .cpu_ns = POLL_NS / 5,
        .park_ns[WALKTOP_REASON_STORAGE_WRITE] = POLL_NS / 5 * 4};
    const struct {
        struct breakdown time;
        const char *legend, *bar;
    } cases[] = {{blocked, "work 100% (▚ storage 100%)", "▚▚▚▚▚▚▚▚"},
                 {crowded, "work 100% (█ CPU 25%  ▐ waiting for a CPU 75%)", "████▐▐▐▐"},
                 {writing, "work 20% (█ CPU 20%)", "████░░░░"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture = start(8);
        go_on(&fixture, cases[i].time, 0, cases[i].time);
        assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), cases[i].legend);
        assert_shows(fixture.grid, cases[i].bar);
        assert_hides(fixture.grid, "Other workers");
        finish(&fixture);
    }
}

TEST(held_time_is_shown_as_held_with_the_option_that_lifts_it)
{
    const struct breakdown held = {.attribution = {.wall_ns = POLL_NS / 5, .work_ns = POLL_NS / 5},
                                   .park_ns[WALKTOP_REASON_STORAGE_METADATA] = POLL_NS / 5,
                                   .held_ns = POLL_NS / 5 * 4};
    struct fixture fixture = start(8);
    fixture.run->now.frame.limits = (struct limits){.max_rate = 200, .holder = HOLDER_RATE};
    go_on(&fixture, held, 0, held);
    draw(&fixture, VIEW_OVERVIEW, 80, 24);
    static const char *const words[] = {"cap 200/s",   "═ held 80%",
                                        "storage 20%", "starved 0%",
                                        "Press m",     "The rate cap            80%",
                                        "├8, cap 200", "200 calls/s; m changes it"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_shows(fixture.grid, words[i]);
    finish(&fixture);
}

TEST(a_directory_of_snapshots_is_named_with_its_remedy)
{
    struct fixture fixture = start(8);
    fixture.run->now.caveats = CAVEAT_SNAPSHOTS;
    strcpy(fixture.run->now.snapshots_path, "/mnt/projects/.snapshot");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "--exclude");
    assert_shows(fixture.grid, ".snapshot");
    finish(&fixture);
}

TEST(a_long_verdict_ends_at_a_sentence_beside_its_ceiling)
{
    struct fixture fixture = start(8);
    struct verdict *verdict = &fixture.run->verdict;
    *verdict = (struct verdict){.bound = BOUND_STORAGE, .ceiling = CEILING_CLIENT};
    for (int i = 0; i < MAX_SENTENCES; i++) {
        text_append(verdict->text, sizeof verdict->text, "%sThis is remark number %d of many.",
                    i ? " " : "", i);
        verdict->sentence_ends[verdict->sentence_count++] = (unsigned)strlen(verdict->text);
    }
    fixture.run->verdict_at_keys = *verdict;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " client's limit ");
    assert_shows(fixture.grid, "number 4 of many.\n");
    assert_hides(fixture.grid, "…\n");
    finish(&fixture);
}

TEST(alike_workers_share_rows_and_the_odd_one_has_its_own)
{
    struct fixture fixture = start(32);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " all 32 ");
    go_on(&fixture, starved, 19, blocked);
    assert_shows(redraw(&fixture), "▸19 ▚▚▚▚▚▚▚▚▚▚▚▚▚▚▚▚    500/s ");
    assert_shows(fixture.grid, "31 others ▒▒▒");
    finish(&fixture);
}

TEST(crowded_changes_leave_a_dashed_line_and_the_setting_in_force)
{
    struct fixture fixture = start(8);
    for (unsigned workers = 100; workers < 130; workers++)
        made_up_walk(fixture.run, workers, DEFAULT_CHUNK, 0.2);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "╌╌╌├129");
    assert_shows(fixture.grid, "workers ├8─");
    assert_hides(fixture.grid, "├├");
    finish(&fixture);
}

TEST(the_time_left_is_shown_only_where_it_can_be_known)
{
    struct fixture fixture = start(16);
    struct snapshot *now = &fixture.run->now;
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), " left");
    now->expected_entries = now->totals.entries + 120 * now->totals.entries;
    assert_shows(redraw(&fixture), "about 6 min left");
    go_on(&fixture, starved, 0, starved);
    assert_hides(redraw(&fixture), " left");
    finish(&fixture);

    fixture = start(16);
    now = &fixture.run->now;
    now->frame.passes = 1;
    now->totals.entries = now->frame.sum.entries * 9 / 10;
    assert_hides(draw(&fixture, VIEW_OVERVIEW, 80, 24), " left"); /* under 3 s */
    made_up_walk(fixture.run, 16, DEFAULT_CHUNK, 27);
    now->totals.entries = now->frame.sum.entries * 3 / 4;
    assert_shows(redraw(&fixture), "about 15 s left");
    finish(&fixture);
}

TEST(a_watched_program_has_nothing_that_is_not_measured)
{
    struct fixture fixture = start(33);
    made_up_watching(fixture.run);
    strcpy(fixture.run->verdict.text, "It waits.");
    fixture.screen.locked_knobs = WALK_KNOBS;
    fixture.screen.why_locked = "A watched program has no knobs.";
    draw(&fixture, VIEW_OVERVIEW, 80, 24);
    static const char *const shown[] = {"scan /mnt/projects", "pid 4000", "33 threads",  "waits/s",
                                        "scan-pool ×32",      "sampled",  "has no knobs"};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        assert_shows(fixture.grid, shown[i]);
    assert_shows(draw(&fixture, VIEW_WORKERS, 120, 40), "scan-pool    4001");
    static const char *const hidden[] = {"entries", "lock-wait 0", " lock ", "chunk",
                                         "N/A",     "Note",        "+ -"};
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        draw(&fixture, view, 120, 40);
        for (size_t i = 0; i < COUNT_OF(hidden); i++)
            assert_hides(fixture.grid, hidden[i]);
    }
    for (unsigned id = 1; id < 33; id++)
        strcpy(fixture.run->now.workers[id].name, "python3");
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "python3 ×32");
    for (unsigned id = 1; id < 33; id++)
        snprintf(fixture.run->now.workers[id].name, NAME_SIZE, "pool-%u", id);
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "pool- ×32");
    finish(&fixture);
}

TEST(a_client_that_lags_or_is_lost_stands_out)
{
    struct fixture fixture = start(32);
    struct snapshot *now = &fixture.run->now;
    struct breakdown slow = blocked;
    slow.entries /= 3;
    now->frame.clients = now->frame.ranks = 32;
    now->frame.setting.workers = 10;
    for (unsigned rank = 0; rank < 32; rank++)
        snprintf(now->workers[rank].name, NAME_SIZE, "n%u", rank);
    go_on(&fixture, blocked, 20, slow);
    now->workers[7].lost = true;
    fixture.screen.knobs |= KNOB_CLIENTS;
    draw(&fixture, VIEW_OVERVIEW, 80, 24);
    static const char *const shown[] = {"clients 32 of 32", "workers 10 each", "of 2048",
                                        "▸7 n7 lost",       "▸20 n20  lags",   "├32×10",
                                        "< > clients"};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        assert_shows(fixture.grid, shown[i]);
    assert_shows(draw(&fixture, VIEW_WORKERS, 120, 50), "Lost No answer from client 7 on n7.");
    assert_shows(fixture.grid, "lags /mnt/projects/team20/");
    now->frame.clients = now->frame.ranks = now->worker_count = 6;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "5 n5 ");
    finish(&fixture);
}

TEST(the_tuner_says_how_many_clients)
{
    struct fixture fixture = start(4);
    made_up_steering(fixture.run);
    struct tuning *tuning = &fixture.run->steering.tuning;
    fixture.run->now.frame.clients = fixture.run->now.frame.ranks = 4;
    tuning->recommended_clients = 2;
    for (unsigned clients = 1; clients <= 4; clients *= 2) {
        struct trial *point = &tuning->client_curve[tuning->client_point_count++];
        *point = tuning->curve[5];
        point->clients = clients;
    }
    assert_shows(draw(&fixture, VIEW_TUNING, 80, 24), " --clients 2 -j 16 -c 4 ");
    assert_shows(fixture.grid, "By clients");
    assert_shows(fixture.grid, " 2 Clients ");
    finish(&fixture);
}

TEST(the_worker_that_is_named_as_stuck_is_one_that_is)
{
    struct fixture fixture = start(8);
    struct thread_sample *workers = fixture.run->now.workers;
    workers[0].reason = WALKTOP_REASON_STORAGE_WRITE;
    workers[0].stalled_ns = 8 * NS_PER_S;
    workers[3].stalled_ns = 2 * NS_PER_S;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), "Worker 3 stuck 2.00 s");
    finish(&fixture);
}

TEST(the_counts_of_a_large_job_are_written_in_full)
{
    struct fixture fixture = start(8);
    struct run *run = fixture.run;
    run->now.frame.clients = run->now.frame.ranks = run->trials[0].clients = 256;
    run->trials[0].setting.workers = 128;
    assert_shows(draw(&fixture, VIEW_TUNING, 120, 40), "of 16384");
    assert_shows(fixture.grid, "▸256×128");
    finish(&fixture);
}

TEST(errors_that_have_no_paths_yet_are_only_counted)
{
    struct fixture fixture = start(8);
    fixture.run->now.paths.error_count = 0;
    assert_shows(draw(&fixture, VIEW_PATHS, 80, 24), "Errors  2, not listed");
    finish(&fixture);
}

TEST(a_crowded_title_still_says_that_the_walk_is_paused)
{
    struct fixture fixture = start(100);
    struct snapshot *now = &fixture.run->now;
    now->frame.limits =
        (struct limits){.max_rate = 2000, .max_slowdown = GENTLE_SLOWDOWN, .wanted_workers = 200};
    now->paused = true;
    assert_shows(draw(&fixture, VIEW_OVERVIEW, 80, 24), " paused");
    assert_shows(fixture.grid, "workers 100 of 200");
    finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_essentials_fit_80x24_at_any_count),
        cmocka_unit_test(a_stuck_worker_is_named_at_any_count_and_before_any_other_notice),
        cmocka_unit_test(a_wait_that_a_cgroups_limit_explains_is_not_called_stuck_for_a_while),
        cmocka_unit_test(a_small_terminal_says_so_and_its_screenshot_is_whole),
        cmocka_unit_test(the_first_frame_has_no_made_up_figure),
        cmocka_unit_test(what_a_trace_does_not_hold_is_not_available),
        cmocka_unit_test(a_knob_shows_at_once_what_was_asked),
        cmocka_unit_test(changes_are_marked_and_the_best_setting_is_kept_in_view),
        cmocka_unit_test(the_curve_grows_as_the_knob_is_turned_and_marks_now_and_best),
        cmocka_unit_test(time_on_storage_is_served_or_queued_in_every_bar_also_in_ascii),
        cmocka_unit_test(a_wait_for_the_network_is_not_called_storage),
        cmocka_unit_test(a_count_close_to_the_storages_limit_is_marked_as_enough),
        cmocka_unit_test(the_key_bar_offers_enter_only_for_another_setting),
        cmocka_unit_test(a_walk_that_ends_at_once_says_how_to_see_more),
        cmocka_unit_test(what_says_nothing_is_left_out),
        cmocka_unit_test(retired_workers_leave_the_recent_window_only),
        cmocka_unit_test(a_serial_walk_says_why_it_has_no_knobs),
        cmocka_unit_test(auto_and_the_tuner_say_what_they_do),
        cmocka_unit_test(the_picture_of_a_tuned_run_has_every_table_whole),
        cmocka_unit_test(a_replay_shows_its_position_and_its_keys),
        cmocka_unit_test(a_trace_that_is_still_growing_is_not_called_truncated),
        cmocka_unit_test(a_screenshot_has_the_conditions_in_place_of_the_keys),
        cmocka_unit_test(work_is_drawn_in_its_parts_which_differ_without_colour),
        cmocka_unit_test(held_time_is_shown_as_held_with_the_option_that_lifts_it),
        cmocka_unit_test(a_directory_of_snapshots_is_named_with_its_remedy),
        cmocka_unit_test(a_long_verdict_ends_at_a_sentence_beside_its_ceiling),
        cmocka_unit_test(alike_workers_share_rows_and_the_odd_one_has_its_own),
        cmocka_unit_test(crowded_changes_leave_a_dashed_line_and_the_setting_in_force),
        cmocka_unit_test(the_time_left_is_shown_only_where_it_can_be_known),
        cmocka_unit_test(a_watched_program_has_nothing_that_is_not_measured),
        cmocka_unit_test(a_client_that_lags_or_is_lost_stands_out),
        cmocka_unit_test(the_tuner_says_how_many_clients),
        cmocka_unit_test(the_worker_that_is_named_as_stuck_is_one_that_is),
        cmocka_unit_test(the_counts_of_a_large_job_are_written_in_full),
        cmocka_unit_test(errors_that_have_no_paths_yet_are_only_counted),
        cmocka_unit_test(a_crowded_title_still_says_that_the_walk_is_paused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
