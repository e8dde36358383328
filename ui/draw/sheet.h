/* Hands out the rows of a rectangle from the top. Rows that are scrolled away or that do not fit
 * are counted but not drawn, so a view writes all that it has and then learns its own length. */
#ifndef DRAW_SHEET_H
#define DRAW_SHEET_H

#include "draw/pen.h"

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

/* A title, a remark beside it, which may be NULL, and a rule to the end of the row. */
void sheet_heading(struct sheet *sheet, const char *title, const char *remark);

/* Writes any bytes with `pen`, the row just handed out, and on more rows that start below where it
 * stands, `most_rows` in all. */
void sheet_wrap(struct sheet *sheet, struct pen pen, int most_rows, unsigned look,
                const char *bytes);
/* The same from the start of a new row, for as many as it takes. */
void sheet_paragraph(struct sheet *sheet, unsigned look, const char *bytes);

#endif
