/* The shell command of --launcher, which must be able to take more arguments at its end. */
#ifndef CLUSTER_COMMAND_H
#define CLUSTER_COMMAND_H

#include <stddef.h>

struct launcher_command {
    size_t length;     /* without the blanks and comments at its end */
    const char *fault; /* why arguments would not reach the launcher, or NULL */
};

/* It knows quotes, brackets and comments, and leaves all other syntax to the shell. */
struct launcher_command launcher_command_read(const char *text);

#endif
