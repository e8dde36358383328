/* Charts of a run over time: the last minute, or all of it. Each fills its sheet. */
#ifndef VIEWS_TIMELINE_H
#define VIEWS_TIMELINE_H

#include "views/scene.h"

void draw_rate_chart(struct sheet *sheet, const struct scene *scene);
/* Workers stacked by state, over a mark for each change of setting. */
void draw_state_chart(struct sheet *sheet, const struct scene *scene);

#endif
