/* Lists that more than one view shows. Each takes at most `rows` rows, its heading included. */
#ifndef VIEWS_LISTS_H
#define VIEWS_LISTS_H

#include "views/scene.h"

/* With too few rows, it keeps the current setting, the best, and those measured longest. */
void draw_settings_tried(struct sheet *sheet, const struct scene *scene, int rows);
/* The latest first. */
void draw_decisions(struct sheet *sheet, const struct steering_status *steering, int rows);

/* These two start `scroll` items down, or as far as there are more to see. */
void draw_subtrees(struct sheet *sheet, const struct scene *scene, int rows, int scroll);
void draw_slowest_dirs(struct sheet *sheet, const struct scene *scene, int rows, int scroll);

/* "8 → 16", or "keeps 8". */
struct figure format_decision(const struct decision *decision);
/* Half an interval's width, as a share of the value: "±3%". Empty if there is no interval. */
struct figure format_margin(const struct grid *grid, struct estimate estimate);

#endif
