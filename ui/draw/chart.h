/* Upright bars beside an axis. */
#ifndef DRAW_CHART_H
#define DRAW_CHART_H

#include "draw/sheet.h"
#include "draw/widgets.h"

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
