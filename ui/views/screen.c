#include "views/screen.h"

void screen_draw(struct grid *grid, const struct run *run, struct screen *screen)
{
    grid_clear(grid);
    const char *text = run->verdict.text;
    for (int x = 0; text[x]; x++)
        grid_put(grid, x, 0, (unsigned char)text[x], 1, INK_TEXT);
    screen->page_rows = grid->height;
}

struct grid *screen_shot(const struct grid *shown, const struct run *run,
                         const struct screen *screen)
{
    struct screen copy = *screen;
    struct grid *grid = grid_create(shown->width, shown->height, shown->style);
    if (grid)
        screen_draw(grid, run, &copy);
    return grid;
}

struct grid *screen_report(const struct run *run, struct grid_style style)
{
    struct grid *grid = grid_create(120, 40, style);
    if (grid)
        screen_draw(grid, run, &(struct screen){.window = WINDOW_WHOLE});
    return grid;
}
