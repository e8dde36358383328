#include "draw/grid.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

enum {
    RED = 1,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN
};

/* Neighbours in a bar differ in their glyphs as well as their colours. A terminal's ground is
 * unknown, so its indexes are mid-tones that show on black and on white, and plain text has no
 * colour of its own. A picture brings its ground with it. */
struct color palette_color(enum ink ink)
{
    static const struct color colors[INK_COUNT] = {
        [INK_TEXT] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0xe4e8ee, 0x1c2128},
        [INK_MUTED] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0x96a0ae, 0x5c6673},
        [INK_RULE] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0x3c4552, 0xc4cbd4},
        [INK_ACCENT] = {32, BLUE, 0x6cb6f5, 0x0a63c9},
        [INK_WORK] = {32, BLUE, 0x3d94dd, 0x2475c4},
        [INK_STARVED] = {136, YELLOW, 0xeeab3c, 0xa86400},
        [INK_LOCK_WAIT] = {162, RED, 0xf078b4, 0xc2337f},
        [INK_SEND] = {30, CYAN, 0x56d0c8, 0x0b7f86},
        [INK_CPU] = {29, GREEN, 0x5cc47f, 0x1f8445},
        [INK_STORAGE] = {98, MAGENTA, 0xab8cf0, 0x7a55d1},
        [INK_QUEUED] = {166, RED, 0xff8552, 0xd1480f},
        [INK_RATE] = {67, CYAN, 0x6b97c2, 0x4a78a6},
        [INK_HELD] = {102, PALETTE_DEFAULT, 0xaab4c0, 0x69737f},
        [INK_ALARM] = {160, RED, 0xff6b5e, 0xcf2a20},
    };
    return colors[ink];
}

enum {
    INK_MASK = CELL_BOLD - 1
};

_Static_assert(INK_COUNT <= INK_MASK + 1, "inks and attributes share a look");

static const struct cell blank = {.code = ' ', .width = 1};

struct grid *grid_create(int width, int height, struct grid_style style)
{
    struct grid head = {max_int(width, 0), max_int(height, 0), style};
    struct grid *grid =
        malloc(sizeof head + (size_t)head.width * (size_t)head.height * sizeof(struct cell));
    if (!grid)
        return NULL;
    *grid = head;
    grid_clear(grid);
    return grid;
}

void grid_destroy(struct grid *grid)
{
    free(grid);
}

void grid_clear(struct grid *grid)
{
    size_t count = (size_t)grid->width * (size_t)grid->height;
    for (size_t i = 0; i < count; i++)
        grid->cells[i] = blank;
}

/* Views are written with the symbols of Unicode alone. This is the one place that knows ASCII. */
static uint32_t stand_in(uint32_t symbol)
{
    static const struct {
        const uint_least32_t *symbols;
        char ascii;
    } table[] = {
        {U"█▉▊▋▌▇▆▅▄", '#'}, {U"▒─", '-'},  {U"▓", '!'}, {U"░▸→", '>'}, {U"·", '.'},
        {U"▍▎▏│├┤║", '|'},   {U"▃▂▁", '_'}, {U"↑", '^'}, {U"↓", 'v'},   {U"←", '<'},
        {U"…╌", '~'},        {U"●", 'o'},   {U"×", 'x'}, {U"▚", '%'},   {U"▐┬┴", '+'},
        {U"═━", '='},        {U"◆■", '@'},  {U"◉", 'O'}, {U"┊", ':'},
    };
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        for (const uint_least32_t *each = table[i].symbols; *each; each++)
            if (*each == symbol)
                return (uint32_t)table[i].ascii;
    return is_braille(symbol) ? '.' : '?';
}

static struct cell make_cell(const struct grid *grid, uint32_t code, int width, unsigned look)
{
    unsigned ink = look & INK_MASK, attributes = look & ~(unsigned)INK_MASK;
    if (ink == INK_MUTED || ink == INK_RULE)
        attributes |= CELL_DIM;
    else if (!grid->style.color)
        ink = INK_TEXT;
    return (struct cell){.code = grid->style.ascii && code >= 0x80 ? stand_in(code) : code,
                         .width = (uint16_t)width,
                         .ink = (uint8_t)ink,
                         .attributes = (uint8_t)attributes};
}

/* Returns the cells from x to before `end`, having blanked any wide character that they split. */
static struct cell *claim(struct grid *grid, int x, int end, int y)
{
    struct cell *row = grid->cells + (size_t)y * (size_t)grid->width;
    if (row[x].width == 0)
        row[x - 1] = blank;
    if (row[end - 1].width == 2)
        row[end] = blank;
    return row + x;
}

void grid_fill(struct grid *grid, struct rect area, uint32_t symbol, unsigned look)
{
    int left = max_int(area.x, 0), right = min_int(area.x + area.width, grid->width);
    int bottom = min_int(area.y + area.height, grid->height);
    struct cell cell = make_cell(grid, symbol, 1, look);
    for (int y = max_int(area.y, 0); y < bottom && left < right; y++) {
        struct cell *cells = claim(grid, left, right, y);
        for (int i = 0; i < right - left; i++)
            cells[i] = cell;
    }
}

static void add_mark(struct cell *cell, uint32_t mark)
{
    if (cell->width == 0)
        cell--;
    for (int i = 0; i < CELL_MARKS; i++) {
        if (!cell->marks[i]) {
            cell->marks[i] = mark;
            return;
        }
    }
}

void grid_put(struct grid *grid, int x, int y, uint32_t code, int width, unsigned look)
{
    if (y < 0 || y >= grid->height || x < (width == 0) || x + width > grid->width)
        return;
    if (width == 0) {
        add_mark(grid->cells + (size_t)y * (size_t)grid->width + x - 1, code);
        return;
    }
    struct cell *cells = claim(grid, x, x + width, y);
    cells[0] = make_cell(grid, code, width, look);
    if (width == 2)
        cells[1] = make_cell(grid, 0, 0, look);
}

size_t cell_text(const struct cell *cell, char text[CELL_TEXT_SIZE])
{
    uint32_t codes[1 + CELL_MARKS] = {cell->code};
    memcpy(codes + 1, cell->marks, sizeof cell->marks);
    size_t length = 0;
    for (int i = 0; i <= CELL_MARKS && codes[i]; i++)
        length += (size_t)u8_uctomb((uint8_t *)text + length, codes[i], 4);
    text[length] = '\0';
    return length;
}
