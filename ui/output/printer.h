/* What is printed beside the screen or in its place: progress, --stream, and the figures at the
 * end. */
#ifndef OUTPUT_PRINTER_H
#define OUTPUT_PRINTER_H

#include <stdio.h>

#include "analysis/run.h"
#include "cli/options.h"
#include "output/send_queue.h"

struct printer {
    const struct options *options;
    bool shows_progress, warned_of_snapshots;
    bool stdout_taken; /* by a file or a program, so the summary goes to standard error */
    int progress_width;
    struct send_queue out, err; /* the screen is sent through `out` too */
    FILE *stream;               /* what is written here and flushed goes into `out` */
};

/* Each that returns an int gives 0 or a negative errno. */
int printer_open(struct printer *printer, struct ev_loop *loop, const struct options *options);
void printer_close(struct printer *printer);

/* Never waits. Lines hold running totals, so a reader that is far behind loses little by missing
 * some. */
int printer_update(struct printer *printer, const struct run *run);
bool printer_is_behind(const struct printer *printer);
/* Like complain, but without waiting. */
void printer_say(struct printer *printer, const char *text);
void printer_clear_progress(struct printer *printer);

/* Ends the updates. After it, any one thread may call the two below. */
void printer_detach(struct printer *printer);
/* These two wait for the reader as send_queue_drain does. The first sends what is left of the
 * screen or the progress line, so that a complaint can follow. The second prints the final figures.
 */
void printer_make_way(struct printer *printer, const atomic_bool *hurried);
int printer_finish(struct printer *printer, const struct run *run, const atomic_bool *hurried);

#endif
