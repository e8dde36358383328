#include "draw/widgets.h"

#include <math.h>
#include <string.h>

static int portion(double share, int whole)
{
    return share > 0 ? (int)lround(fmin(share, 1) * whole) : 0;
}

void draw_meter(struct pen *pen, int width, enum ink ink, double share)
{
    struct pen meter = pen_take(pen, width);
    int eighths = portion(share, 8 * pen_room(&meter));
    pen_repeat(&meter, eighths / 8, ink | CELL_SLIM, U'█');
    if (eighths % 8)
        pen_repeat(&meter, 1, ink | CELL_SLIM, U'▏' + 1 - (uint32_t)eighths % 8);
}

void draw_slider(struct pen *pen, int width, double share)
{
    struct pen line = pen_take(pen, width);
    pen_repeat(&line, portion(share, pen_room(&line) - 1), INK_ACCENT, U'─');
    pen_repeat(&line, 1, INK_ACCENT, U'●');
    pen_repeat(&line, pen_room(&line), INK_RULE, U'─');
}

void draw_titles(struct pen *pen, const struct table_column *columns, size_t count)
{
    for (size_t i = 0; i < count && columns[i].width <= pen_room(pen); i++)
        pen_right(pen, columns[i].width, INK_MUTED, columns[i].title);
}

void draw_figures(struct pen *pen, const struct table_column *columns, size_t count, unsigned look,
                  const struct figure *figures)
{
    for (size_t i = 0; i < count && columns[i].width <= pen_room(pen); i++) {
        const char *text = figures[i].text;
        bool faint =
            strcmp(text, "N/A") == 0 || strcmp(text, "0.0%") == 0 || strcmp(text, "0%") == 0;
        pen_right(pen, columns[i].width, faint ? INK_MUTED : look, text);
    }
}

struct figure format_percent(double share)
{
    return isfinite(share) ? figure_of("%.0f%%", 100 * fmin(share, 99.99)) : format_share(NAN);
}

void items_add(struct items *items, struct item item)
{
    if (items->count < (int)COUNT_OF(items->items))
        items->items[items->count++] = item;
}

static int item_width(const struct item *item)
{
    return (item->before ? text_width(item->before) + 1 : 0) + text_width(item->value.text) +
           (item->after ? text_width(item->after) + 1 : 0);
}

int items_width(const struct items *items, int gap)
{
    int width = -gap;
    for (int i = 0; i < items->count; i++)
        width += item_width(&items->items[i]) + gap;
    return max_int(width, 0);
}

unsigned items_that_fit(const struct items *items, int room, int gap)
{
    unsigned chosen = 0, considered = 0;
    for (int round = 0; round < items->count; round++) {
        int next = -1;
        for (int i = 0; i < items->count; i++)
            if (!(considered >> i & 1) &&
                (next < 0 || items->items[i].rank < items->items[next].rank))
                next = i;
        if (next < 0)
            break;
        considered |= 1U << next;
        int width = item_width(&items->items[next]);
        if (width <= room) {
            chosen |= 1U << next;
            room -= width + gap;
        }
    }
    return chosen;
}

void draw_item(struct pen *pen, const struct item *item)
{
    if (item->before) {
        pen_text(pen, INK_MUTED, item->before);
        pen_skip(pen, 1);
    }
    pen_text(pen, item->look, item->value.text);
    if (item->after) {
        pen_skip(pen, 1);
        pen_text(pen, INK_MUTED, item->after);
    }
}

void draw_items(struct pen *pen, const struct items *items, int gap)
{
    unsigned chosen = items_that_fit(items, pen_room(pen), gap);
    for (int i = 0; i < items->count; i++) {
        if (chosen >> i & 1) {
            draw_item(pen, &items->items[i]);
            pen_skip(pen, gap);
        }
    }
}

/* ---- Charts ---- */

enum {
    /* The middle label is a quarter of a row off its tick, so only a chart this tall gets one. */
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

/* A tick's value is round, so "8.00 k" reads "8 k". */
static struct figure without_zeroes(struct figure figure)
{
    char *point = strchr(figure.text, '.');
    if (!point)
        return figure;
    char *unit = point + 1 + strspn(point + 1, "0123456789"), *end = unit;
    while (end[-1] == '0')
        end--;
    memmove(end == point + 1 ? point : end, unit, strlen(unit) + 1);
    return figure;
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
            label = without_zeroes(format(top));
        else if (row == rows / 2 && rows >= HALF_LABEL_ROWS && top >= 4)
            label = without_zeroes(format(top / 2));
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
    /* Not 0.5: round values often lie midway, where noise would make a level top ragged. */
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
