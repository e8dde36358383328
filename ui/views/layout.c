#include "views/layout.h"

#include "draw/text.h"

enum {
    LEAST_LIST_WIDTH = 35,
    MOST_LIST_WIDTH = 72,
    LEAST_CHARTS_ROWS = 8,
    THREE_CHARTS_ROWS = 21
};

/* Cuts rows off the top of `from`, and a gap below them. */
static struct rect cut(struct rect *from, int rows, int gap)
{
    struct rect part = *from;
    part.height = clamp_int(rows, 0, from->height);
    int used = min_int(part.height + gap, from->height);
    from->y += used;
    from->height -= used;
    return part;
}

struct layout layout_overview(struct rect body, int rows, int charts)
{
    struct layout layout = {.lists = body, .gap = body.height >= ROOMY_ROWS};
    int list_width = clamp_int((body.width - GUTTER) * 9 / 20, LEAST_LIST_WIDTH, MOST_LIST_WIDTH);
    layout.lists.width = min_int(list_width, body.width);
    layout.lists.x += body.width - layout.lists.width;
    struct rect left = body;
    left.width = max_int(body.width - layout.lists.width - GUTTER, 0);

    int gap = layout.gap, axes = 1 + gap;
    int most = gap ? body.height / 2 - 2 : body.height - LEAST_CHARTS_ROWS - 1;
    /* Its last row is mostly empty, and serves as the gap. */
    layout.workers = cut(&left, 1 + clamp_int(rows, 1, most), 0);
    if (left.height - axes < THREE_CHARTS_ROWS)
        charts = min_int(charts, 2);
    /* The first is a third taller than the others. */
    for (int i = 0; i < charts; i++) {
        int after = charts - 1 - i, own = i == 0 ? 4 : 3, room = left.height - axes - after * gap;
        layout.charts[i] = cut(&left, (room * own + after) / (own + 3 * after), after ? gap : 0);
    }
    layout.axes = left;
    return layout;
}
