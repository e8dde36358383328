/* Where the parts of the Overview go: a pure function of the room and the number of threads. */
#ifndef VIEWS_LAYOUT_H
#define VIEWS_LAYOUT_H

#include "draw/grid.h"

/* A part for which there is no room has no height. */
struct layout {
    struct rect workers, rate_chart, state_chart; /* the left column, from the top */
    struct rect uses, lists;                      /* the right column */
};

struct layout layout_overview(struct rect body, unsigned threads);

/* As workers outgrow their room, they go from a row each to columns of short bars to cells. */
struct worker_layout {
    enum {
        WORKERS_AS_ROWS,
        WORKERS_AS_COLUMNS,
        WORKERS_AS_CELLS
    } form;
    int columns, rows; /* of bars or cells */
    int pitch;         /* from one column to the next */
    int label_width;   /* of a worker's number */
    unsigned per_cell; /* workers that share a cell */
};

/* For a room of at least 8 by 1. */
struct worker_layout layout_workers(int width, int height, unsigned count);

#endif
