/* The rows below a view: the keys on a terminal, and the conditions in a picture. */
#ifndef VIEWS_FOOTER_H
#define VIEWS_FOOTER_H

#include "views/scene.h"

enum {
    CONTROL_ROWS = 2
};

/* The tabs and the key bar, or a prompt or a message. `most_scroll` is the view's. */
void draw_controls(struct sheet *sheet, const struct scene *scene, int most_scroll);

/* What a reader who was not there needs: when, where, on what, and with which command. */
void draw_conditions(struct sheet *sheet, const struct conditions *conditions, uint64_t passes,
                     bool repeat);

#endif
