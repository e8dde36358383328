/* What each ink looks like. Colour only ever repeats what a glyph or a word already says. */
#ifndef DRAW_PALETTE_H
#define DRAW_PALETTE_H

#include <stdint.h>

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
    INK_RATE,
    INK_ALARM,
    INK_COUNT
};

enum {
    PALETTE_DEFAULT = -1, /* the terminal's own foreground */
    PALETTE_PICTURE_GROUND = 0x14181f
};

struct color {
    short of_256, of_8; /* indexes, or PALETTE_DEFAULT */
    uint32_t rgb;       /* 0xRRGGBB, in a picture */
};

struct color palette_color(enum ink ink);

#endif
