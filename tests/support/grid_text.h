/* Reads a grid as a user would. */
#ifndef SUPPORT_GRID_TEXT_H
#define SUPPORT_GRID_TEXT_H

#include "draw/grid.h"

/* Its text, which lasts until the next call. */
const char *grid_text(const struct grid *grid);

#define assert_shows(grid, text) assert_shows_at(grid, text, true, __FILE__, __LINE__)
#define assert_hides(grid, text) assert_shows_at(grid, text, false, __FILE__, __LINE__)

void assert_shows_at(const struct grid *grid, const char *text, bool expected, const char *file,
                     int line);

#endif
