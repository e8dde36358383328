/* Where the parts of the Overview go: a pure function of the room and of what is to be shown. */
#ifndef VIEWS_LAYOUT_H
#define VIEWS_LAYOUT_H

#include "draw/grid.h"

enum {
    ROOMY_ROWS = 20, /* from here on, a blank row parts the panels */
    MOST_CHARTS = 3
};

/* A part for which there is no room has no height. */
struct layout {
    struct rect workers, charts[MOST_CHARTS], axes; /* the left column, from the top */
    struct rect lists;                              /* the right column */
    int gap;                                        /* blank rows between panels */
};

/* `rows` is how many the panel of workers could fill, and `charts` is from 1 to MOST_CHARTS. */
struct layout layout_overview(struct rect body, int rows, int charts);

#endif
