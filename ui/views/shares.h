/* Time by what a thread was doing, and by why it was not running. Each part has one ink and glyph
 * everywhere. */
#ifndef VIEWS_SHARES_H
#define VIEWS_SHARES_H

#include "draw/widgets.h"
#include "model/parts.h"
#include "report/facts.h"

struct part_spec {
    uint32_t glyph;
    unsigned look;
};

extern const struct part_spec part_table[PART_COUNT];

/* A stacked bar. The labelled one writes name, share and meaning on each part that has the room. */
void draw_parts(struct pen *pen, int width, const struct parts *parts);
void draw_labelled_parts(struct pen *pen, int width, const struct parts *parts);
/* A meter in the rest of the row. One in the storage's ink is drawn as in a stacked bar. */
void draw_wait_meter(struct pen *pen, enum ink ink, double share, double queued_share);
/* A sample of the glyph, and the name. */
void draw_part_key(struct pen *pen, enum part part);
/* The slices with their shares, and work's parts in brackets. The smallest give way. */
void draw_legend(struct pen *pen, const struct parts *parts, const struct conditions *conditions);

/* On a CPU, or a park reason. */
struct use {
    unsigned index; /* as for use_name, which gives its identifier */
    enum ink ink;
    const char *label;
    const char *label_outside; /* for a program that is not a walk, if that reads otherwise */
};

enum {
    USE_NAME_WIDTH = sizeof "merge_backpressure",
    USE_LABEL_WIDTH = sizeof "Storage: list and stat"
};

#define NO_PARKS_TEXT "This run did not measure why threads wait."

/* Those that a walk usually sees come first, up to USE_COUNT. */
const struct use *use_at(int position);
const char *use_label(const struct use *use, const struct run *run);
double use_share(const struct breakdown *time, unsigned index, const struct conditions *conditions);
/* The park reason with the most time; NULL if there was none. */
const struct use *main_park(const struct breakdown *time);

/* That of the part which the verdict blames. */
enum ink verdict_ink(const struct verdict *verdict);

#endif
