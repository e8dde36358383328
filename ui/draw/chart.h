/* Upright bars, drawn a row at a time. */
#ifndef DRAW_CHART_H
#define DRAW_CHART_H

#include "draw/widgets.h"

enum {
    CHART_AXIS_WIDTH = 8
};

struct scale {
    double top;
    int rows;
    struct figure (*format)(double value);
};

/* The least round number that is not below `value` and whose half is round too; 1 for no value. */
double chart_top(double value);

/* The axis beside row `row`, counted from the top. A label gives the value at its row's top edge,
 * but for the 0. */
void draw_axis(struct pen *pen, const struct scale *scale, int row);

/* The symbol in that row of a bar as tall as `value`: a space above the bar. */
uint32_t chart_symbol(const struct scale *scale, int row, double value);

#endif
