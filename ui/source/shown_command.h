/* A watched program's command line as the screen and the outputs show it. Unless it is asked for in
 * full, every word that may be a secret becomes "...". */
#ifndef SOURCE_SHOWN_COMMAND_H
#define SOURCE_SHOWN_COMMAND_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    MOST_SHOWN_WORDS = 512 /* more than a report has room for */
};

/* The caller adds the words, which must outlive it. The rest is private, and starts as zeroes. */
struct shown_command {
    bool in_full;
    int count;
    char *words[MOST_SHOWN_WORDS];

    atomic_bool *exists; /* for each word, whether it names a path */
    pid_t helper;        /* which looks them up */
    int looking;         /* a descriptor that hangs up once they are all known */
};

/* Starts to find out which words are paths for process `pid`, or for us with 0. */
void shown_command_look_up(struct shown_command *command, pid_t pid);
/* Gives the lookups a moment to finish. */
void shown_command_await(const struct shown_command *command);
void shown_command_close(struct shown_command *command);

/* Quoted for a shell and cut to fit. A path is left out until it has been found to exist. */
void shown_command_text(const struct shown_command *command, char *text, size_t size);

#endif
