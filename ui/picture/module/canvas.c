#include "picture/module/canvas.h"

enum {
    WIDTH = CANVAS_CELL_WIDTH,
    HEIGHT = CANVAS_CELL_HEIGHT
};

#define SLIM_GAP 1.5

const struct tile *canvas_tile(enum texture texture)
{
    static const struct tile tiles[TEXTURE_COUNT] = {
        [TEXTURE_HATCH] = {1.5, 3, {{-3, 3, 3, -3}, {-1, 7, 7, -1}, {3, 9, 9, 3}}},
        [TEXTURE_LATTICE] = {1, 2, {{-1, 7, 7, -1}, {-1, -1, 7, 7}}},
        [TEXTURE_STRIPES] = {1.5, 2, {{1, -1, 1, 7}, {4, -1, 4, 7}}},
    };
    return &tiles[texture];
}

struct box canvas_bounds(const struct grid *grid)
{
    return (struct box){0, 0, grid->width * WIDTH + 2 * CANVAS_MARGIN,
                        grid->height * HEIGHT + 2 * CANVAS_MARGIN};
}

/* A block or line character, as one or two boxes within its cell. A font's own glyphs do not fill
 * the cell, and would leave seams. */
struct shape {
    int count;
    struct box boxes[2];
    enum texture texture;
};

static struct shape shape_of(uint32_t code)
{
    const struct box whole = {0, 0, WIDTH, HEIGHT}, across = {0, 10, WIDTH, 1},
                     down = {4, 0, 1, HEIGHT}, left = {0, 10, 4, 1}, right = {5, 10, 4, 1};
    if (code >= U'▁' && code <= U'█') {
        double height = HEIGHT * (code - U'▁' + 1) / 8.0;
        return (struct shape){1, {{0, HEIGHT - height, WIDTH, height}}, TEXTURE_SOLID};
    }
    if (code >= U'▉' && code <= U'▏')
        return (struct shape){1, {{0, 0, WIDTH * (U'▏' - code + 1) / 8.0, HEIGHT}}, TEXTURE_SOLID};
    switch (code) {
    case U'▒':
        return (struct shape){1, {whole}, TEXTURE_HATCH};
    case U'▓':
        return (struct shape){1, {whole}, TEXTURE_LATTICE};
    case U'░':
        return (struct shape){1, {whole}, TEXTURE_STRIPES};
    case U'─':
        return (struct shape){1, {across}, TEXTURE_SOLID};
    case U'╌':
        return (struct shape){1, {{2, 10, 5, 1}}, TEXTURE_SOLID};
    case U'│':
        return (struct shape){1, {down}, TEXTURE_SOLID};
    case U'┤':
        return (struct shape){2, {down, left}, TEXTURE_SOLID};
    case U'├':
        return (struct shape){2, {down, right}, TEXTURE_SOLID};
    default:
        return (struct shape){0};
    }
}

static bool same_look(const struct cell *a, const struct cell *b)
{
    return a->ink == b->ink && a->attributes == b->attributes;
}

static bool is_space(const struct cell *cell)
{
    return cell->code == ' ' && !cell->marks[0];
}

/* Fills `box`, which is given within a cell, across `count` cells from (x, y). */
static void fill(const struct canvas *canvas, const struct cell *cell, int x, int y, int count,
                 struct box box, enum texture texture)
{
    if (cell->attributes & CELL_SLIM && box.height == HEIGHT) {
        box.y += SLIM_GAP;
        box.height -= 2 * SLIM_GAP;
    }
    box.x += CANVAS_MARGIN + x * WIDTH;
    box.y += CANVAS_MARGIN + y * HEIGHT;
    box.width += (count - 1) * WIDTH;
    canvas->fill(canvas->context, box, palette_color(cell->ink).rgb, texture);
}

static void draw_shapes(const struct canvas *canvas, const struct cell *row, int width, int y)
{
    for (int x = 0, count; x < width; x += count) {
        const struct cell *cell = &row[x];
        bool reversed = cell->attributes & CELL_REVERSE;
        struct shape shape = shape_of(reversed ? U'█' : cell->code);
        bool joins = shape.count == 1 && shape.boxes[0].width == WIDTH;
        count = 1;
        while (joins && x + count < width && same_look(cell, cell + count) &&
               (reversed || cell[count].code == cell->code))
            count++;
        for (int i = 0; i < shape.count; i++)
            fill(canvas, cell, x, y, count, shape.boxes[i], shape.texture);
    }
}

static bool is_text(const struct cell *cell)
{
    return cell->attributes & CELL_REVERSE || shape_of(cell->code).count == 0;
}

/* A run goes on over spaces, so that a phrase can be searched for in the SVG. */
static int run_length(const struct cell *cells, int room)
{
    int length = 1;
    for (int i = 1; i < room; i++) {
        if (is_space(&cells[i]))
            continue;
        if (!is_text(&cells[i]) || !same_look(cells, &cells[i]))
            break;
        length = i + 1;
    }
    return length;
}

static void draw_text(const struct canvas *canvas, const struct cell *row, int width, int y)
{
    for (int x = 0; x < width; x++) {
        const struct cell *cell = &row[x];
        if (is_space(cell) || !is_text(cell))
            continue;
        struct text_run run = {
            .cells = cell,
            .count = run_length(cell, width - x),
            .x = CANVAS_MARGIN + x * WIDTH,
            .baseline = CANVAS_MARGIN + y * HEIGHT + CANVAS_BASELINE,
            .rgb = cell->attributes & CELL_REVERSE ? PALETTE_PICTURE_GROUND
                                                   : palette_color(cell->ink).rgb,
            .bold = cell->attributes & CELL_BOLD,
        };
        canvas->text(canvas->context, &run);
        x += run.count - 1;
    }
}

void canvas_draw(const struct canvas *canvas, const struct grid *grid)
{
    canvas->fill(canvas->context, canvas_bounds(grid), PALETTE_PICTURE_GROUND, TEXTURE_SOLID);
    for (int y = 0; y < grid->height; y++) {
        draw_shapes(canvas, grid_row(grid, y), grid->width, y);
        draw_text(canvas, grid_row(grid, y), grid->width, y);
    }
}
