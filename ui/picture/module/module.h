/* What the picture module offers to the program that loads it. */
#ifndef PICTURE_MODULE_MODULE_H
#define PICTURE_MODULE_MODULE_H

#include <stdio.h>

#include "draw/grid.h"

#define PICTURE_MODULE_FILE "walktop-picture.so"

/* Each writer returns 0 or a negative errno. The caller flushes `out` and checks it for errors. */
struct picture_module {
    const char *version; /* a grid's layout is private, so both sides must be of one release */
    int (*write_png)(const struct grid *grid, FILE *out);
    int (*write_svg)(const struct grid *grid, FILE *out);
};

__attribute__((visibility("default"))) extern const struct picture_module walktop_picture_module;

int png_write(const struct grid *grid, FILE *out);
int svg_write(const struct grid *grid, FILE *out);

#endif
