/* The event loop: joins a source to the screen or the printer, and sees the run to its end. */
#ifndef APP_APP_H
#define APP_APP_H

#include "cli/outputs.h"

/* `options->batch` says whether there is no screen, for any reason. Returns the exit status. */
int app_run(const struct options *options, struct outputs *outputs, const char *command);

#endif
