/* What a run without a screen prints: progress, --stream, and the summary or report at the end. */
#ifndef APP_PRINTER_H
#define APP_PRINTER_H

#include "analysis/run.h"
#include "cli/options.h"

struct printer {
    const struct options *options;
    bool shows_progress;
    bool stdout_taken; /* by a list or a trace, so the summary goes to standard error */
    int progress_width;
    int error; /* the first from standard output */
};

struct printer printer_create(const struct options *options);
/* These two return 0 or a negative errno. */
int printer_update(struct printer *printer, const struct run *run);
int printer_finish(struct printer *printer, const struct run *run);
void printer_clear_progress(struct printer *printer);

#endif
