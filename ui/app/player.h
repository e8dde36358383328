/* A trace file as a source. */
#ifndef APP_PLAYER_H
#define APP_PLAYER_H

#include <ev.h>

#include "app/source.h"
#include "cli/options.h"

/* With a screen it plays from the start, or with --follow shows the growing end. Without one it
 * goes straight to the end. Returns NULL after one line on standard error. */
struct source *player_open(struct ev_loop *loop, struct audience *audience,
                           const struct options *options);

#endif
