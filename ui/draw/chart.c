#include "draw/chart.h"

#include <math.h>

enum {
    /* Half the top is a quarter of a row off the nearest tick, which a short chart would show. */
    HALF_LABEL_ROWS = 10
};

double chart_top(double value)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8};
    if (!isfinite(value) || value <= 1)
        return 1;
    double decade = pow(10, floor(log10(value)));
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] * decade >= value && (decade > 1 || steps[i] == floor(steps[i])))
            return steps[i] * decade;
    return 10 * decade;
}

struct chart chart_begin(struct sheet *sheet, int rows, double top,
                         struct figure (*format)(double value))
{
    struct chart chart = {sheet, sheet->row, rows, top};
    for (int row = 0; row < rows; row++) {
        struct pen pen = sheet_line(sheet);
        if (!format)
            continue;
        struct figure label = {""};
        if (row == 0)
            label = format(top);
        else if (row == rows / 2 && rows >= HALF_LABEL_ROWS && top >= 4)
            label = format(top / 2);
        pen_right(&pen, CHART_AXIS_WIDTH - 1, INK_MUTED,
                  row > 0 && row == rows - 1 ? "0" : label.text);
        pen_repeat(&pen, 1, INK_RULE, label.text[0] ? U'┤' : U'│');
    }
    return chart;
}

int chart_eighths(const struct chart *chart, double value)
{
    if (!(value > 0))
        return 0;
    double cells = fmin(value / chart->top * fmax(chart->rows - 0.5, 0.875), chart->rows);
    /* Round values often lie just between two heights, where noise would make a level top ragged.
     */
    return max_int((int)(8 * cells + 0.6), 1);
}

void chart_fill(const struct chart *chart, int x, int from, int to, uint32_t symbol, unsigned look)
{
    const struct sheet *sheet = chart->sheet;
    int base = chart->first_row + chart->rows - sheet->scroll;
    int first = max_int(base - min_int(to, chart->rows), 0);
    int end = min_int(base - from, sheet->area.height);
    if (x < sheet->area.width)
        grid_fill(sheet->grid,
                  (struct rect){sheet->area.x + x, sheet->area.y + first, 1, end - first}, symbol,
                  look);
}

void chart_bar(const struct chart *chart, int x, int eighths, unsigned look)
{
    int whole = eighths / 8;
    chart_fill(chart, x, 0, whole, U'█', look);
    if (eighths % 8)
        chart_fill(chart, x, whole, whole + 1, U'▁' - 1 + (uint32_t)eighths % 8, look);
}
