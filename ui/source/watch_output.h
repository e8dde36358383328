/* Keeps a program's output in a temporary file while the screen is up, and prints it later. */
#ifndef SOURCE_WATCH_OUTPUT_H
#define SOURCE_WATCH_OUTPUT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct kept_output {
    bool keeping;
    int program_end; /* of a pipe, for the program to write to */

    /* The rest is private. */
    int our_end, file, stop_event;
    const char *folder;
    pthread_t thread;
    uint64_t lost_bytes;
    int error;
};

/* Returns false after complaining. */
bool kept_output_open(struct kept_output *kept);
/* Prints what has come, and closes. Blocks. Returns false after complaining. Takes one that is all
 * zeroes, or closed, too. */
bool kept_output_print(struct kept_output *kept);

#endif
