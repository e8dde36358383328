#include "picture/module/canvas.h"

enum {
    WIDTH = CANVAS_CELL_WIDTH,
    HEIGHT = CANVAS_CELL_HEIGHT
};

#define SLIM_GAP 1.5

const struct tile *canvas_tile(enum texture texture)
{
    static const struct tile tiles[TEXTURE_COUNT] = {
        [TEXTURE_TWILL] = {0.9, 3, {{-3, 3, 3, -3}, {-1, 7, 7, -1}, {3, 9, 9, 3}}},
        [TEXTURE_DOTS] = {2, 2, {{-1, 3, 7, 3}, {3, -1, 3, 7}}},
        [TEXTURE_LATTICE] = {1, 2, {{-1, 7, 7, -1}, {-1, -1, 7, 7}}},
        [TEXTURE_RULED] = {1, 2, {{-1, 1, 7, 1}, {-1, 4, 7, 4}}},
    };
    return &tiles[texture];
}

uint32_t canvas_ground(const struct grid *grid)
{
    return grid->style.light ? PALETTE_LIGHT_GROUND : PALETTE_DARK_GROUND;
}

static uint32_t ink_of(const struct grid *grid, const struct cell *cell)
{
    struct color color = palette_color(cell->ink);
    return grid->style.light ? color.on_light : color.on_dark;
}

struct box canvas_bounds(const struct grid *grid)
{
    return (struct box){0, 0, grid->width * WIDTH + 2 * CANVAS_MARGIN,
                        grid->height * HEIGHT + 2 * CANVAS_MARGIN};
}

/* A block or line character, as boxes within its cell. A font's own glyphs do not fill
 * the cell, and would leave seams. */
struct shape {
    int count;
    struct box boxes[8];
    enum texture texture;
};

static struct shape shape_of_braille(uint32_t code)
{
    struct shape shape = {.texture = TEXTURE_SOLID};
    for (int column = 0; column < 2; column++)
        for (int row = 0; row < 4; row++)
            if (code & braille_dot(column, row))
                shape.boxes[shape.count++] = (struct box){1 + 4.5 * column, 1 + 5 * row, 2.5, 2.5};
    return shape;
}

static struct shape shape_of(uint32_t code)
{
    static const struct {
        uint32_t code;
        struct shape shape;
    } shapes[] = {
        {U'▚', {1, {{0, 0, WIDTH, HEIGHT}}, TEXTURE_TWILL}},
        {U'▒', {1, {{0, 0, WIDTH, HEIGHT}}, TEXTURE_DOTS}},
        {U'▓', {1, {{0, 0, WIDTH, HEIGHT}}, TEXTURE_LATTICE}},
        {U'░', {1, {{0, 0, WIDTH, HEIGHT}}, TEXTURE_RULED}},
        {U'▐', {1, {{2, 0, 5, HEIGHT}}, TEXTURE_SOLID}},
        {U'■', {1, {{0.5, 0, WIDTH - 1, HEIGHT}}, TEXTURE_SOLID}},
        {U'║', {2, {{1, 0, 2, HEIGHT}, {5.5, 0, 2, HEIGHT}}, TEXTURE_SOLID}},
        {U'┊', {2, {{4, 2, 1, 5}, {4, 12, 1, 5}}, TEXTURE_SOLID}},
        {U'═', {2, {{0, 6, WIDTH, 2}, {0, 12, WIDTH, 2}}, TEXTURE_SOLID}},
        {U'━', {1, {{0, 9, WIDTH, 3}}, TEXTURE_SOLID}},
        {U'─', {1, {{0, 10, WIDTH, 1}}, TEXTURE_SOLID}},
        {U'┬', {2, {{0, 10, WIDTH, 1}, {4, 10, 1, 10}}, TEXTURE_SOLID}},
        {U'┴', {2, {{0, 10, WIDTH, 1}, {4, 0, 1, 10}}, TEXTURE_SOLID}},
        {U'╌', {1, {{2, 10, 5, 1}}, TEXTURE_SOLID}},
        {U'│', {1, {{4, 0, 1, HEIGHT}}, TEXTURE_SOLID}},
        {U'┤', {2, {{4, 0, 1, HEIGHT}, {0, 10, 4, 1}}, TEXTURE_SOLID}},
        {U'├', {2, {{4, 0, 1, HEIGHT}, {5, 10, 4, 1}}, TEXTURE_SOLID}},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (shapes[i].code == code)
            return shapes[i].shape;
    if (code >= U'▁' && code <= U'█') {
        double height = HEIGHT * (code - U'▁' + 1) / 8.0;
        return (struct shape){1, {{0, HEIGHT - height, WIDTH, height}}, TEXTURE_SOLID};
    }
    if (code >= U'▉' && code <= U'▏')
        return (struct shape){1, {{0, 0, WIDTH * (U'▏' - code + 1) / 8.0, HEIGHT}}, TEXTURE_SOLID};
    return is_braille(code) ? shape_of_braille(code) : (struct shape){0};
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
static void fill(const struct canvas *canvas, const struct grid *grid, int x, int y, int count,
                 struct box box, enum texture texture)
{
    const struct cell *cell = grid_row(grid, y) + x;
    if (cell->attributes & CELL_SLIM && box.height == HEIGHT) {
        box.y += SLIM_GAP;
        box.height -= 2 * SLIM_GAP;
    }
    box.x += CANVAS_MARGIN + x * WIDTH;
    box.y += CANVAS_MARGIN + y * HEIGHT;
    box.width += (count - 1) * WIDTH;
    canvas->fill(canvas->context, box, ink_of(grid, cell), texture);
}

static void draw_shapes(const struct canvas *canvas, const struct grid *grid, int y)
{
    for (int x = 0, count; x < grid->width; x += count) {
        const struct cell *cell = grid_row(grid, y) + x;
        bool reversed = cell->attributes & CELL_REVERSE;
        struct shape shape = shape_of(reversed ? U'█' : cell->code);
        bool joins = shape.count > 0 && shape.boxes[0].width == WIDTH &&
                     shape.boxes[shape.count - 1].width == WIDTH;
        count = 1;
        while (joins && x + count < grid->width && same_look(cell, cell + count) &&
               (reversed || cell[count].code == cell->code))
            count++;
        for (int i = 0; i < shape.count; i++)
            fill(canvas, grid, x, y, count, shape.boxes[i], shape.texture);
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

static void draw_text(const struct canvas *canvas, const struct grid *grid, int y)
{
    for (int x = 0; x < grid->width; x++) {
        const struct cell *cell = grid_row(grid, y) + x;
        if (is_space(cell) || !is_text(cell))
            continue;
        struct text_run run = {
            .cells = cell,
            .count = run_length(cell, grid->width - x),
            .x = CANVAS_MARGIN + x * WIDTH,
            .baseline = CANVAS_MARGIN + y * HEIGHT + CANVAS_BASELINE,
            .rgb = cell->attributes & CELL_REVERSE ? canvas_ground(grid) : ink_of(grid, cell),
            .bold = cell->attributes & CELL_BOLD,
        };
        canvas->text(canvas->context, &run);
        x += run.count - 1;
    }
}

void canvas_draw(const struct canvas *canvas, const struct grid *grid)
{
    canvas->fill(canvas->context, canvas_bounds(grid), canvas_ground(grid), TEXTURE_SOLID);
    for (int y = 0; y < grid->height; y++) {
        draw_shapes(canvas, grid, y);
        draw_text(canvas, grid, y);
    }
}
