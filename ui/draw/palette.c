#include "draw/palette.h"

enum {
    RED = 1,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN
};

/* The states are blue, orange, crimson and teal, which the common kinds of colour blindness keep
 * apart. A terminal's ground is unknown, so its indexes are mid-tones that show on black and on
 * white, and plain text has no colour of its own. A picture brings its ground with it. */
struct color palette_color(enum ink ink)
{
    static const struct color colors[INK_COUNT] = {
        [INK_TEXT] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0xe4e8ee},
        [INK_MUTED] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0x96a0ae},
        [INK_RULE] = {PALETTE_DEFAULT, PALETTE_DEFAULT, 0x3c4552},
        [INK_ACCENT] = {32, CYAN, 0x6cb6f5},
        [INK_WORK] = {32, BLUE, 0x3d94dd},
        [INK_STARVED] = {136, YELLOW, 0xeeab3c},
        [INK_LOCK_WAIT] = {161, RED, 0xea5a80},
        [INK_SEND] = {30, CYAN, 0x56d0c8},
        [INK_CPU] = {29, GREEN, 0x52bf8a},
        [INK_STORAGE] = {98, MAGENTA, 0xab8cf0},
        [INK_RATE] = {66, CYAN, 0x7f97ab},
        [INK_ALARM] = {166, RED, 0xff8057},
    };
    return colors[ink];
}
