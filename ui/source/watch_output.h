/* Keeps a program's output in a temporary file while the screen is up, and prints it later. */
#ifndef SOURCE_WATCH_OUTPUT_H
#define SOURCE_WATCH_OUTPUT_H

#include <stdbool.h>

struct kept_output {
    bool keeping;
    int program_end; /* of a pipe, for the program to write to; the caller closes it */
    int link;        /* readable once no more can be kept, and the terminal is needed */
};

/* Returns false after complaining. */
bool kept_output_open(struct kept_output *kept);

/* The next three take one that is all zeroes, or closed, too. */

bool kept_output_is_full(const struct kept_output *kept);
/* The screen has gone, so what is kept and what follows can be printed. Does not wait. */
void kept_output_release(const struct kept_output *kept);
/* Releases it, waits until all that has come is printed or in a named file, and closes. Returns
 * false, after a complaint, if some was lost. */
bool kept_output_finish(struct kept_output *kept);

#endif
