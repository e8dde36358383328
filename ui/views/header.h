/* The rows above every view, so that each screenshot stands on its own. */
#ifndef VIEWS_HEADER_H
#define VIEWS_HEADER_H

#include "views/scene.h"

enum {
    ROOMY_HEIGHT = 28 /* with this many rows for the header and the view, blank ones part them */
};

/* The conditions and knobs, the totals, the verdict, notices, and the total bar with its legend. */
void draw_header(struct sheet *sheet, const struct scene *scene);

/* What needs the reader's attention, the most urgent first, for as long as the sheet has room. */
void draw_notices(struct sheet *sheet, const struct scene *scene);

#endif
