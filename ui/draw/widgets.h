/* Things that take one row: meters, rows of a table, and lists that shed items to fit. */
#ifndef DRAW_WIDGETS_H
#define DRAW_WIDGETS_H

#include "base/format.h"
#include "draw/pen.h"

/* A bar that fills `share` of `width`, to an eighth of a cell. NAN draws nothing. */
void draw_meter(struct pen *pen, int width, enum ink ink, double share);
/* A knob on a line, `share` of the way along. */
void draw_slider(struct pen *pen, int width, double share);

struct table_column {
    const char *title;
    int width; /* with the gap before it; figures stand at the right */
};

/* A column that does not fit whole is left out. */
void draw_titles(struct pen *pen, const struct table_column *columns, size_t count);
void draw_figures(struct pen *pen, const struct table_column *columns, size_t count, unsigned look,
                  const struct figure *figures);

PRINTF_LIKE(1, 2) struct figure figure_of(const char *format, ...);

/* A value between two muted labels, which may be NULL. */
struct item {
    int rank; /* the lowest is the last to be left out */
    const char *before;
    struct figure value;
    const char *after;
    unsigned look;
};

struct items {
    int count;
    struct item items[24];
};

void items_add(struct items *items, struct item item);
int items_width(const struct items *items, int gap);
/* Draws, in order and `gap` apart, those that fit. */
void draw_items(struct pen *pen, const struct items *items, int gap);

#endif
