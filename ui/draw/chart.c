#include "draw/chart.h"

#include <math.h>

double chart_top(double value)
{
    static const double steps[] = {1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8};
    if (!isfinite(value) || value <= 1)
        return 1;
    double decade = pow(10, floor(log10(value)));
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] * decade >= value && (decade > 1 || fmod(steps[i], 2) == 0))
            return steps[i] * decade;
    return 10 * decade;
}

void draw_axis(struct pen *pen, const struct scale *scale, int row)
{
    struct figure label = {""};
    if (row == 0)
        label = scale->format(scale->top);
    else if (row == scale->rows - 1)
        label = (struct figure){"0"};
    else if (2 * row == scale->rows && scale->top >= 2)
        label = scale->format(scale->top / 2);
    pen_right(pen, CHART_AXIS_WIDTH - 1, INK_MUTED, label.text);
    bool is_zero = row > 0 && row == scale->rows - 1;
    pen_repeat(pen, 1, INK_MUTED, !label.text[0] ? ' ' : is_zero ? U'▁' : U'▔');
}

uint32_t chart_symbol(const struct scale *scale, int row, double value)
{
    if (!(value > 0))
        return ' ';
    /* Something is never drawn as nothing. */
    int height = max_int((int)lround(fmin(value / scale->top, 1) * scale->rows * 8), 1);
    int eighths = min_int(height - (scale->rows - 1 - row) * 8, 8);
    return eighths > 0 ? U'▁' - 1 + (uint32_t)eighths : ' ';
}
