/* What every part of the screen draws from, and the parts themselves. */
#ifndef VIEWS_SCENE_H
#define VIEWS_SCENE_H

#include "analysis/run.h"
#include "draw/sheet.h"
#include "draw/widgets.h"
#include "report/facts.h"
#include "views/screen.h"

struct scene {
    const struct run *run;
    const struct screen *screen;
    struct period period; /* of the screen's window */
};

static inline bool scene_has(const struct scene *scene, enum measured what)
{
    return measured(&scene->run->conditions, what);
}

/* A trace that was cut short has no ending, but a report of it has nothing more to come. */
static inline bool scene_is_over(const struct scene *scene)
{
    return scene->run->now.ending != ENDING_NONE ||
           (scene->run->trace.present && !scene->screen->playback.active);
}

static inline const char *window_name(const struct scene *scene)
{
    return scene->screen->window == WINDOW_WHOLE ? "since the start" : "last 2 s";
}

/* A view fills a fresh sheet, and returns how far it can be scrolled. */
typedef int view_drawer(struct sheet *sheet, const struct scene *scene);

view_drawer draw_overview, draw_workers, draw_profile, draw_paths, draw_tuning, draw_help;

#endif
