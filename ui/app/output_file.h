/* A file that is written in place as the run goes, such as a list or a trace. Opening it destroys
 * nothing, so a run that cannot start costs the user nothing. */
#ifndef APP_OUTPUT_FILE_H
#define APP_OUTPUT_FILE_H

#include <stdbool.h>

struct output_file {
    const char *name;
    int descriptor;
    bool regular; /* a file of its own, rather than a pipe, a device or standard output */
    bool created;
};

/* "-" is standard output. These two return 0 or a negative errno. */
int output_file_open(struct output_file *file, const char *name);
int output_file_empty(const struct output_file *file);
/* Closes a file that was never written, and removes it if the open made it. */
void output_file_abandon(const struct output_file *file);

/* Whether writing to `name`, which may be NULL, would mix with what is printed. */
bool output_file_is_stdout(const char *name);

#endif
