/* Meters, rows of a table, lists that shed items to fit, and charts. */
#ifndef DRAW_WIDGETS_H
#define DRAW_WIDGETS_H

#include "base/format.h"
#include "draw/text.h"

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

/* In whole points: "94%". */
struct figure format_percent(double share);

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
    struct item items[32];
};

void items_add(struct items *items, struct item item);
int items_width(const struct items *items, int gap);
/* Those that fit in `room`, as bits. */
unsigned items_that_fit(const struct items *items, int room, int gap);
void draw_item(struct pen *pen, const struct item *item);
/* Draws, in order and `gap` apart, those that fit. */
void draw_items(struct pen *pen, const struct items *items, int gap);

/* ---- Upright bars beside an axis ---- */

enum {
    CHART_AXIS_WIDTH = 8
};

struct chart {
    struct sheet *sheet;
    int first_row, rows;
    double top; /* the value at the middle of the top row, where its tick is */
};

/* The least round number that is not below `value`; 1 for no value. */
double chart_top(double value);

/* Takes the sheet's next `rows` rows, and draws the axis if there is a `format` for its labels. */
struct chart chart_begin(struct sheet *sheet, int rows, double top,
                         struct figure (*format)(double value));

/* How tall a value is, in eighths of a cell. Something is never drawn as nothing; NAN is. */
int chart_eighths(const struct chart *chart, double value);

/* These draw `x` cells from the left of the sheet. */

/* Fills the cells from the `from`th to before the `to`th, counted from the bottom. */
void chart_fill(const struct chart *chart, int x, int from, int to, uint32_t symbol, unsigned look);
void chart_bar(const struct chart *chart, int x, int eighths, unsigned look);

#endif
