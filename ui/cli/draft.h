/* Files appear whole or not at all: each is written as a hidden draft, and then renamed. */
#ifndef CLI_DRAFT_H
#define CLI_DRAFT_H

#include <limits.h>
#include <stdio.h>

struct draft {
    FILE *stream;
    char path[PATH_MAX];
};

/* Each returns 0 or a negative errno, and removes the draft if it fails. */

/* Starts a draft beside `target`, with the mode and owner of the file there, if there is one. */
int draft_open(struct draft *draft, const char *target);
/* Puts what was written on the disk, and closes the stream. `error` is the writer's result. */
int draft_finish(struct draft *draft, int error);
/* Gives a finished draft its name, in place of whatever has it. */
int draft_publish(struct draft *draft, const char *target);

/* Removes a draft, finished or not. */
void draft_discard(struct draft *draft);

#endif
