/* Text on a grid. */
#ifndef DRAW_TEXT_H
#define DRAW_TEXT_H

#include "base/common.h"
#include "draw/grid.h"

/* ---- A pen writes along one row, and never past its own end ---- */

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

/* ---- Our own text: printable UTF-8. What does not fit ends in an ellipsis. ---- */

int text_width(const char *text);
/* The bytes of the longest start of `text` that fits in `width` cells. */
size_t text_fit(const char *text, int width);

void pen_text(struct pen *pen, unsigned look, const char *text);
PRINTF_LIKE(3, 4) void pen_printf(struct pen *pen, unsigned look, const char *format, ...);
/* These two move on by `width`. */
void pen_left(struct pen *pen, int width, unsigned look, const char *text);
void pen_right(struct pen *pen, int width, unsigned look, const char *text);

/* ---- Names and captions: any bytes, of which at least the first 1,024 are shown. ---- */

struct shown {
    char text[4 * 1024 + 1];
};

/* Escapes `bytes` into words that the functions above may be given. */
const char *show(struct shown *shown, const struct grid *grid, const char *bytes);

void pen_name(struct pen *pen, unsigned look, const char *bytes);
/* A path that does not fit keeps its end. */
void pen_path(struct pen *pen, unsigned look, const char *bytes);

/* ---- A sheet hands out the rows of a rectangle from the top ---- */

/* Rows that are scrolled away or that do not fit are counted but not drawn, so a view writes all
 * that it has and then learns its own length. */
struct sheet {
    struct grid *grid;
    struct rect area;
    int scroll;
    int row; /* the next one */
};

enum {
    GUTTER = 3
};

struct pen sheet_line(struct sheet *sheet);
/* Rows left before the bottom of the rectangle, had it not been scrolled. */
int sheet_room(const struct sheet *sheet);
/* How far it must be scrolled for its last row to be seen. */
int sheet_overflow(const struct sheet *sheet);

/* Goes on in two columns, the left one `width` wide; then goes on below the longer. */
void sheet_split(const struct sheet *sheet, int width, struct sheet *left, struct sheet *right);
void sheet_join(struct sheet *sheet, const struct sheet *left, const struct sheet *right);

/* A title, a remark beside it, which may be NULL or empty, and a rule to the end of the row. */
void sheet_heading(struct sheet *sheet, const char *title, const char *remark);

/* Writes any bytes with `pen`, the row just handed out, and on more rows that start below where it
 * stands, `most_rows` in all. */
void sheet_wrap(struct sheet *sheet, struct pen pen, int most_rows, unsigned look,
                const char *bytes);
/* The same from the start of a new row, for as many as it takes. */
void sheet_paragraph(struct sheet *sheet, unsigned look, const char *bytes);

#endif
