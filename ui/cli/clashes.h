#ifndef CLI_CLASHES_H
#define CLI_CLASHES_H

#include "cli/options.h"

/* Checks, without opening any, that each output could be written and that none is another output,
 * an input or a root. Returns false after one line on standard error. */
bool outputs_are_sound(const struct options *options);

#endif
