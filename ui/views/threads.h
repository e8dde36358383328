/* Workers and helpers as the Overview and the Workers view show them. */
#ifndef VIEWS_THREADS_H
#define VIEWS_THREADS_H

#include "views/scene.h"

/* Workers from 0 that have a place in the window: retired ones leave the recent one. */
unsigned shown_workers(const struct scene *scene);

/* Every worker at a glance, in whatever form fits the sheet. */
void draw_worker_panel(struct sheet *sheet, const struct scene *scene);

/* A worker or, past the `workers` that are shown, a helper. */
struct thread_row {
    const struct thread_sample *sample;
    struct period period;
    unsigned id;
    bool helper;
};

struct thread_row thread_row_at(const struct scene *scene, unsigned workers, unsigned index);
/* The room for a worker's number or, with `helpers`, any name; a gap after it is included. */
int thread_label_width(const struct scene *scene, bool helpers);
void draw_thread_label(struct pen *pen, int width, const struct thread_row *row);
/* Entries a second, or NAN. */
double thread_rate(const struct scene *scene, const struct thread_row *row);
/* Its path, and whether it is stuck there. Returns false, having drawn nothing, if it has none. */
bool draw_thread_location(struct pen *pen, const struct thread_row *row);

#endif
