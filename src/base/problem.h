#ifndef BASE_PROBLEM_H
#define BASE_PROBLEM_H

#include "base/common.h"

/* Why a file could not be used, such as "unknown row tag 12 at offset 4096". It does not name the
 * file. */
struct problem {
    char text[256];
};

/* These return `error`, a negative errno. The second takes the text from it. */
PRINTF_LIKE(3, 4) int problem_set(struct problem *problem, int error, const char *format, ...);
int problem_from_errno(struct problem *problem, int error);

#endif
