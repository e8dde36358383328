/* A screenful of character cells. Views draw on it; curses, pictures and tests read it. */
#ifndef DRAW_GRID_H
#define DRAW_GRID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Colour only ever repeats what a glyph or a word already says. */
enum ink {
    INK_TEXT,
    INK_MUTED, /* labels and units */
    INK_RULE,  /* borders, axes and the empty part of a meter */
    INK_ACCENT,
    INK_WORK,
    INK_STARVED,
    INK_LOCK_WAIT,
    INK_SEND,
    INK_CPU,
    INK_STORAGE,
    INK_QUEUED,
    INK_RATE,
    INK_HELD,
    INK_ALARM,
    INK_COUNT
};

enum {
    PALETTE_DEFAULT = -1, /* the terminal's own foreground */
    PALETTE_DARK_GROUND = 0x14181f,
    PALETTE_LIGHT_GROUND = 0xffffff
};

struct color {
    short of_256, of_8;         /* indexes, or PALETTE_DEFAULT */
    uint32_t on_dark, on_light; /* 0xRRGGBB, in a picture */
};

struct color palette_color(enum ink ink);

struct grid_style {
    bool ascii; /* every cell holds printable ASCII */
    bool color; /* without it, every ink is one of those that have no colour in a terminal */
    bool light; /* a picture of it has a white ground */
};

/* A look is an ink with any of these. They lie above the inks, so `INK_WORK | CELL_BOLD` is one. */
enum cell_attribute {
    CELL_BOLD = 1 << 4,
    CELL_DIM = 1 << 5, /* set by the grid for the muted inks */
    CELL_REVERSE = 1 << 6,
    CELL_SLIM = 1 << 7 /* part of a meter: a picture leaves a gap above and below */
};

enum {
    CELL_MARKS = 2
};

/* Has no padding, so rows can be compared with memcmp. */
struct cell {
    uint32_t code;              /* a printable code point; 0 in the right half of a wide one */
    uint32_t marks[CELL_MARKS]; /* combining marks, then zeroes */
    uint16_t width;             /* 1; 2 for a wide character, and then the next cell has 0 */
    uint8_t ink;                /* enum ink */
    uint8_t attributes;         /* enum cell_attribute */
};

struct grid {
    int width, height;
    struct grid_style style;
    struct cell cells[]; /* row by row */
};

struct rect {
    int x, y, width, height;
};

static inline int min_int(int a, int b)
{
    return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
    return a > b ? a : b;
}

static inline int clamp_int(int value, int low, int high)
{
    return max_int(low, min_int(value, high));
}

/* Braille has two columns of four dots in a cell, which makes the finest line that text can. */
enum {
    BRAILLE_BLANK = 0x2800
};

static inline bool is_braille(uint32_t code)
{
    return (code & ~0xffU) == BRAILLE_BLANK;
}

/* The bit of the dot in column 0 or 1, and in row 0 to 3 from the top. */
static inline uint32_t braille_dot(int column, int row)
{
    return 1U << (row < 3 ? 3 * column + row : 6 + column);
}

/* Makes a blank grid; a size below 0 counts as 0. Returns NULL if memory runs out. */
struct grid *grid_create(int width, int height, struct grid_style style);
void grid_destroy(struct grid *grid);
void grid_clear(struct grid *grid);

static inline const struct cell *grid_row(const struct grid *grid, int y)
{
    return grid->cells + (size_t)y * (size_t)grid->width;
}

/* These two ignore what falls outside the grid. */

/* Fills with a one-cell symbol or, on an ASCII grid, its stand-in. */
void grid_fill(struct grid *grid, struct rect area, uint32_t symbol, unsigned look);
/* Puts a character of `width` cells. One of width 0 joins the character that ends before x. */
void grid_put(struct grid *grid, int x, int y, uint32_t code, int width, unsigned look);

enum {
    CELL_TEXT_SIZE = 4 * (1 + CELL_MARKS) + 1
};

/* Writes a cell as UTF-8 with a terminator, and returns its length. */
size_t cell_text(const struct cell *cell, char text[CELL_TEXT_SIZE]);

#endif
