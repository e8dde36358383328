#ifndef REPORT_WRITING_H
#define REPORT_WRITING_H

#include <errno.h>
#include <stdio.h>

/* A stream remembers a failed write, so writers check once, here. Returns 0 or a negative errno. */
static inline int finish_writing(FILE *stream)
{
    if (fflush(stream) == 0 && !ferror(stream))
        return 0;
    return errno ? -errno : -EIO;
}

#endif
