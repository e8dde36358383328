/* Draws a grid as boxes and runs of text, so that the PNG and the SVG share one geometry. */
#ifndef PICTURE_MODULE_CANVAS_H
#define PICTURE_MODULE_CANVAS_H

#include "draw/grid.h"

#define CANVAS_FONT "DejaVu Sans Mono"
#define CANVAS_FONT_SIZE 14.95 /* at which it advances by CANVAS_CELL_WIDTH */

/* In pixels at normal size. */
enum {
    CANVAS_CELL_WIDTH = 9,
    CANVAS_CELL_HEIGHT = 20,
    CANVAS_BASELINE = 15,
    CANVAS_MARGIN = 14,
    CANVAS_TILE = 6
};

/* A font's shades differ only in lightness, so a picture gives each a pattern. */
enum texture {
    TEXTURE_TWILL,
    TEXTURE_DOTS,
    TEXTURE_LATTICE,
    TEXTURE_RULED,
    TEXTURE_COUNT,
    TEXTURE_SOLID = TEXTURE_COUNT
};

struct box {
    double x, y, width, height;
};

/* A texture is these strokes, in the colour of the ground, repeated in tiles over a solid box. */
struct tile {
    double stroke_width;
    int stroke_count;
    struct {
        int x1, y1, x2, y2;
    } strokes[4];
};

const struct tile *canvas_tile(enum texture texture);

struct text_run {
    const struct cell *cells;
    int count;
    int x, baseline;
    uint32_t rgb;
    bool bold;
};

struct canvas {
    void *context;
    void (*fill)(void *context, struct box box, uint32_t rgb, enum texture texture);
    void (*text)(void *context, const struct text_run *run);
};

uint32_t canvas_ground(const struct grid *grid);
/* The whole picture, margins included. */
struct box canvas_bounds(const struct grid *grid);
void canvas_draw(const struct canvas *canvas, const struct grid *grid);

#endif
