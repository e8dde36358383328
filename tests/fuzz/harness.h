/* What the fuzzers share. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include <stdio.h>
#include <stdlib.h>

#include "report/report.h"
#include "views/screen.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* One view and one report an input, for speed. */
static inline void show(const struct run *run, size_t choice)
{
    struct grid *grid = grid_create(100, 30, (struct grid_style){.color = true});
    struct screen screen = {.view = (enum view)(choice % VIEW_COUNT),
                            .window = choice / VIEW_COUNT % 2 ? WINDOW_WHOLE : WINDOW_RECENT,
                            .knobs = WALK_KNOBS};
    screen_draw(grid, run, &screen);
    grid_destroy(grid);
    FILE *sink = fopen("/dev/null", "w");
    require((choice % 5 < 2 ? report_write_json : report_write_markdown)(run, sink) == 0);
    fclose(sink);
}

#endif
