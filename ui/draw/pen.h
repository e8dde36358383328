/* Writes along one row of a grid, and never past its own end. */
#ifndef DRAW_PEN_H
#define DRAW_PEN_H

#include "base/common.h"
#include "draw/grid.h"

/* A pen whose row is outside the grid moves as usual and draws nothing. */
struct pen {
    struct grid *grid;
    int x, y, end;
};

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->x;
}

/* Splits off the next or the last `width` cells, or as many as there are. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_last(struct pen *pen, int width);
void pen_skip(struct pen *pen, int width);
void pen_repeat(struct pen *pen, int count, unsigned look, uint32_t symbol);

/* ---- Our own words: printable UTF-8. What does not fit ends in an ellipsis. ---- */

int text_width(const char *text);
/* The bytes of the longest start of `text` that fits in `width` cells. */
size_t text_fit(const char *text, int width);

void pen_text(struct pen *pen, unsigned look, const char *text);
PRINTF_LIKE(3, 4) void pen_printf(struct pen *pen, unsigned look, const char *format, ...);
/* These two move on by `width`. */
void pen_left(struct pen *pen, int width, unsigned look, const char *text);
void pen_right(struct pen *pen, int width, unsigned look, const char *text);

/* ---- Other people's words: any bytes, of which the first 1,024 are sure to be read. ---- */

struct shown {
    char text[4 * 1024 + 1];
};

/* Escapes `bytes` into words that the functions above may be given. */
const char *show(struct shown *shown, const struct grid *grid, const char *bytes);

void pen_name(struct pen *pen, unsigned look, const char *bytes);
/* A path that does not fit keeps its end. */
void pen_path(struct pen *pen, unsigned look, const char *bytes);

#endif
