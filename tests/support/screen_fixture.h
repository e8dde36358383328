/* A made-up run on a screen, for the tests of the views. */
#ifndef SUPPORT_SCREEN_FIXTURE_H
#define SUPPORT_SCREEN_FIXTURE_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "support/grid_text.h"
#include "support/made_up_run.h"
#include "support/testing.h"
#include "views/actions.h"
#include "views/screen.h"

#define POLL_NS (100 * NS_PER_MS)

struct fixture {
    struct run *run;
    struct screen screen;
    struct grid *grid;
};

static inline struct fixture start(unsigned workers)
{
    struct fixture fixture = {.run = made_up_run(), .screen.knobs = WALK_KNOBS};
    if (workers > 0)
        made_up_walk(fixture.run, workers, DEFAULT_CHUNK, 3);
    return fixture;
}

static inline const struct grid *keep(struct fixture *fixture, struct grid *grid)
{
    assert_non_null(grid);
    grid_destroy(fixture->grid);
    return fixture->grid = grid;
}

static inline const struct grid *draw(struct fixture *fixture, enum view view, int width,
                                      int height)
{
    keep(fixture, grid_create(width, height, (struct grid_style){.color = true}));
    fixture->screen.view = view;
    screen_draw(fixture->grid, fixture->run, &fixture->screen);
    return fixture->grid;
}

static inline const struct grid *redraw(struct fixture *fixture)
{
    screen_draw(fixture->grid, fixture->run, &fixture->screen);
    return fixture->grid;
}

static inline const struct grid *act(struct fixture *fixture, enum action action)
{
    assert_true(screen_act(&fixture->screen, fixture->run, action));
    return redraw(fixture);
}

/* Clicks on the first cell of the words, where they are last seen. */
static inline enum action click(struct fixture *fixture, const char *words)
{
    const struct grid *grid = fixture->grid;
    int length = (int)strlen(words);
    for (int at = grid->width * grid->height - length; at >= 0; at--) {
        int same = 0;
        while (same < length && grid->cells[at + same].code == (uint32_t)words[same])
            same++;
        if (same == length)
            return screen_click(&fixture->screen, fixture->run, at % grid->width, at / grid->width);
    }
    fail_msg("no \"%s\" in\n%s", words, grid_text(grid));
    return ACTION_NONE;
}

/* Feeds three more seconds in which each worker does as `usual` says, but for one. */
static inline void go_on(struct fixture *fixture, struct breakdown usual, unsigned odd_id,
                         struct breakdown odd)
{
    struct snapshot *next = calloc(1, sizeof *next);
    assert_non_null(next);
    snapshot_copy(next, &fixture->run->now);
    for (int poll = 0; poll < 30; poll++) {
        next->frame.elapsed_ns += POLL_NS;
        for (unsigned id = 0; id < next->worker_count; id++) {
            breakdown_add(&next->workers[id].breakdown, id == odd_id ? &odd : &usual);
            breakdown_add(&next->frame.sum, id == odd_id ? &odd : &usual);
        }
        run_feed(fixture->run, next);
    }
    free(next);
}

/* Feeds a second in which the reads took all that the cgroup allows. */
static inline void use_up_cgroup_limit(struct fixture *fixture)
{
    struct snapshot *next = calloc(1, sizeof *next);
    assert_non_null(next);
    snapshot_copy(next, &fixture->run->now);
    next->frame.elapsed_ns += NS_PER_S;
    next->frame.sum.entries++;
    next->frame.storage.span_ns += NS_PER_S;
    next->frame.storage.allowance_ns += next->frame.storage.span_ns;
    run_feed(fixture->run, next);
    free(next);
}

static const struct breakdown blocked = {.entries = 50,
                                         .attribution = {.wall_ns = POLL_NS, .work_ns = POLL_NS},
                                         .park_ns[WALKTOP_REASON_STORAGE_METADATA] = POLL_NS},
                              starved = {.attribution = {.wall_ns = POLL_NS, .starved_ns = POLL_NS},
                                         .park_ns[WALKTOP_REASON_PEERS] = POLL_NS};

static inline void finish(struct fixture *fixture)
{
    grid_destroy(fixture->grid);
    run_destroy(fixture->run);
}

#endif
