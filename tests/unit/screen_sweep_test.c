/* What holds of every view at every size, and dumps of a few. After a change of design, write the
 * dumps anew with WALKTOP_WRITE_SCREENS=1 and read their diff. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>

#include "base/common.h"
#include "report/comparison.h"
#include "support/grid_text.h"
#include "support/made_up_run.h"
#include "support/testing.h"
#include "views/screen.h"

#define HOSTILE "<a>&|`\x1b[2J\n\xc2\x9b\xff%s%n\xe2\x80\xae日本語日本語e\xcc\x81\xcc\x82\xcc\x83"

static bool is_sound(const struct grid *grid, int x, int y)
{
    const struct cell *cell = grid_row(grid, y) + x;
    bool after_wide = x > 0 && cell[-1].width == 2;
    if (cell->width == 0 || after_wide)
        return cell->width == 0 && after_wide;
    bool in_margin = grid->width >= 76 && grid->height >= 20 && (x == 0 || x == grid->width - 1);
    return x + cell->width <= grid->width && !uc_is_cntrl(cell->code) &&
           !uc_is_property_bidi_control(cell->code) && (!in_margin || cell->code == ' ') &&
           (!grid->style.ascii || (cell->code < 0x7f && !cell->marks[0]));
}

static void check(const struct grid *grid)
{
    assert_non_null(grid);
    for (int y = 0; y < grid->height; y++)
        for (int x = 0; x < grid->width; x++)
            if (!is_sound(grid, x, y))
                fail_msg("cell %d,%d of %dx%d", x, y, grid->width, grid->height);
    const char *text = grid_text(grid);
    if (strstr(text, "nan") || strstr(text, "inf") || strstr(text, "??"))
        fail_msg("%s", text);
}

static void check_size(const struct run *run, int width, int height, unsigned variant)
{
    struct grid *grid =
        grid_create(width, height, (struct grid_style){.ascii = variant & 1, .color = variant & 2});
    assert_non_null(grid);
    for (int view = 0; view <= VIEW_COUNT; view++) {
        struct screen screen = {.view = view % VIEW_COUNT,
                                .help = view == VIEW_COUNT,
                                .window = variant & 4 ? WINDOW_WHOLE : WINDOW_RECENT,
                                .scroll = variant & 8 ? INT_MAX : 0,
                                .knobs = variant % 3 ? WALK_KNOBS : KNOB_PLAYBACK,
                                .worker_order = variant % WORKER_ORDER_COUNT,
                                .path_order = variant % PATH_ORDER_COUNT,
                                .playback = {.speed = 1}};
        if (variant & 16)
            screen_act(&screen, run, ACTION_OPEN);
        screen_draw(grid, run, &screen);
        check(grid);
        assert_true(screen.page_rows > 0);
        if (width >= 76 && height >= 20)
            assert_shows(grid, "q quit");
    }
    grid_destroy(grid);
}

static void sweep(struct run *run)
{
    static const int widths[] = {0, 1, 2, 38, 75, 76, 80, 101, 117, 118, 152, 200};
    static const int heights[] = {0, 1, 10, 19, 20, 24, 30, 41};
    unsigned variant = run->now.worker_count;
    for (size_t w = 0; w < COUNT_OF(widths); w++, variant++)
        for (size_t h = 0; h < COUNT_OF(heights); h++)
            check_size(run, widths[w], heights[h], variant++);
    check_size(run, 700, 150, variant);
    struct grid *report = screen_report(run, (struct grid_style){0});
    check(report);
    grid_destroy(report);
    run_destroy(run);
}

TEST(a_run_that_has_not_begun)
{
    sweep(made_up_run());
    struct run *nothing_measured = run_create();
    assert_non_null(nothing_measured);
    sweep(nothing_measured);
}

TEST(any_number_of_workers)
{
    for (unsigned workers = 1; workers <= MAX_WORKERS; workers *= 4) {
        struct run *run = made_up_run();
        made_up_walk(run, workers, DEFAULT_CHUNK, 1);
        sweep(run);
    }
}

TEST(a_watched_program_and_many_clients)
{
    for (int clients = 0; clients <= 1; clients++) {
        struct run *run = made_up_run();
        made_up_walk(run, 200, DEFAULT_CHUNK, 1);
        if (clients)
            run->now.frame.clients = run->now.frame.ranks = 200;
        else
            made_up_watching(run);
        for (unsigned id = 0; id < 200; id++)
            snprintf(run->now.workers[id].name, NAME_SIZE, "%u%.50s", id % 90,
                     id % 2 ? "日本語\n日本語日本語" : "");
        run->now.workers[3].lost = clients;
        run->now.workers[5].stalled_ns = 5 * NS_PER_S;
        sweep(run);
    }
}

static struct run *tuned_run(void)
{
    struct run *run = made_up_run();
    made_up_mounts(run);
    for (unsigned workers = 2; workers <= 8; workers *= 2)
        made_up_walk(run, workers, DEFAULT_CHUNK, 3);
    made_up_steering(run);
    return run;
}

TEST(hostile_names_and_every_notice)
{
    struct run *run = tuned_run();
    made_up_names(run, HOSTILE);
    run->now.caveats = ~0U;
    run->now.workers[0].stalled_ns = UINT64_MAX;
    struct grid *report = screen_report(run, (struct grid_style){0});
    assert_non_null(report);
    assert_shows(report, "<a>&|`\\x1b[2J\\n\\u009b\\xff%s%n\\u202e日本語日本語e\xcc\x81");
    grid_destroy(report);
    sweep(run);
}

/* A trace may hold any number at all. */
TEST(figures_at_their_limits)
{
    struct run *run = tuned_run();
    struct snapshot *next = malloc(sizeof *next);
    assert_non_null(next);
    snapshot_copy(next, &run->now);
    memset(&next->frame.sum, 0xff, sizeof next->frame.sum);
    memset(&next->frame.storage, 0xff, sizeof next->frame.storage);
    memset(&next->storage.mounts[1].recent, 0xff, sizeof next->storage.mounts[1].recent);
    memset(&next->totals, 0xff, sizeof next->totals);
    memset(&next->workers[0].breakdown, 0xff, sizeof next->workers[0].breakdown);
    memset(next->operators[0].histogram, 0xff, sizeof next->operators[0].histogram);
    next->frame.elapsed_ns = UINT64_MAX / 2;
    next->frame.setting = (struct setting){MAX_WORKERS, MAX_CHUNK};
    run_feed(run, next);
    free(next);
    sweep(run);
}

TEST(a_comparison_with_a_report_that_measured_nothing)
{
    struct run *run = tuned_run();
    struct comparison *comparison = calloc(1, sizeof *comparison);
    assert_non_null(comparison);
    made_up_names(run, HOSTILE);
    struct saved_report *after = &comparison->report[AFTER];
    conditions_copy(&after->conditions, &run->conditions);
    after->end = run->now.frame;
    comparison->report_count = SIDE_COUNT;
    strcpy(after->file, HOSTILE);
    comparison_work_out(comparison);
    for (int ascii = 0; ascii <= 1; ascii++) {
        struct grid *grid = screen_compare(comparison, (struct grid_style){.ascii = ascii});
        check(grid);
        assert_shows(grid, "Not comparable. A run counted no entries.");
        assert_shows(grid, "not measured");
        grid_destroy(grid);
    }
    free(comparison);
    run_destroy(run);
}

static void compare_with_dump(const struct grid *grid, const char *name)
{
    char path[PATH_MAX];
    static char expected[1 << 16];
    bool write = getenv("WALKTOP_WRITE_SCREENS");
    const char *source = getenv("WALKTOP_SOURCE");
    snprintf(path, sizeof path, "%s/tests/screens/%s.txt", source ? source : ".", name);
    FILE *file = fopen(path, write ? "w+" : "r");
    assert_non_null(file);
    if (write) {
        assert_true(fputs(grid_text(grid), file) >= 0);
        rewind(file);
    }
    expected[fread(expected, 1, sizeof expected - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    if (strcmp(grid_text(grid), expected) != 0) {
        fputs(grid_text(grid), stderr);
        fail_msg("the screen above differs from %s", path);
    }
}

TEST(screens_equal_their_dumps)
{
    static const struct {
        const char *name;
        enum view view;
        int width, height;
        bool ascii;
    } dumps[] = {
        {"overview-80x24", VIEW_OVERVIEW, 80, 24, false},
        {"overview-ascii", VIEW_OVERVIEW, 80, 24, true},
        {"overview", VIEW_OVERVIEW, 120, 40, false},
        {"workers", VIEW_WORKERS, 120, 40, false},
        {"profile", VIEW_PROFILE, 120, 40, false},
        {"paths", VIEW_PATHS, 120, 40, false},
        {"tuning", VIEW_TUNING, 120, 40, false},
        {"storage", VIEW_STORAGE, 120, 40, false},
    };
    struct run *run = tuned_run();
    /* The dumps are of the drawing, and should outlast a change in the verdict's wording. */
    run->verdict = (struct verdict){.bound = BOUND_STORAGE,
                                    .ceiling = CEILING_NONE,
                                    .text = "Workers wait for storage 87% of the time."};
    run->verdict_at_keys = run->verdict;
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        struct grid *grid = grid_create(dumps[i].width, dumps[i].height,
                                        (struct grid_style){.ascii = dumps[i].ascii});
        assert_non_null(grid);
        screen_draw(grid, run, &(struct screen){.view = dumps[i].view, .knobs = WALK_KNOBS});
        compare_with_dump(grid, dumps[i].name);
        grid_destroy(grid);
    }
    run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_that_has_not_begun),
        cmocka_unit_test(any_number_of_workers),
        cmocka_unit_test(a_watched_program_and_many_clients),
        cmocka_unit_test(hostile_names_and_every_notice),
        cmocka_unit_test(figures_at_their_limits),
        cmocka_unit_test(a_comparison_with_a_report_that_measured_nothing),
        cmocka_unit_test(screens_equal_their_dumps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
