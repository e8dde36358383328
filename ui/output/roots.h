/* What the roots are, looked up before the walk in a way that a dead mount cannot block. */
#ifndef OUTPUT_ROOTS_H
#define OUTPUT_ROOTS_H

#include <sys/stat.h>

#include "cli/options.h"

struct root_status {
    bool answered;             /* in time; if not, the rest is zeroes */
    int error;                 /* why it cannot be walked, as a positive errno, or 0 */
    struct stat target;        /* past a symbolic link */
    uint32_t fs_magic;         /* as statfs gives it, */
    unsigned long mount_flags; /* and these */
};

/* Takes 0.8 s at most. Returns one for each root, to be freed, or NULL if memory runs out. */
struct root_status *roots_look_up(const struct string_list *roots);

/* Before --op read: says on standard error what reading may change, if that applies to a root. */
void roots_warn_of_reading(const struct string_list *roots);

#endif
