/* Reading the text files of /proc and /sys, which have no length until they are read. */
#ifndef BASE_KERNEL_FILES_H
#define BASE_KERNEL_FILES_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/common.h"

/* Returned by value, like a figure: it lasts until the end of the statement. */
struct proc_path {
    char text[64];
};

/* A file of process `pid`, or ours for 0. */
struct proc_path proc_path(pid_t pid, const char *name);

/* Reads all of the file whose path the format gives. Returns its text, which is in the buffer, or
 * NULL if it cannot be had. */
PRINTF_LIKE(2, 3) char *kernel_file_read(struct buffer *buffer, const char *format, ...);
/* The same for an open file, which it closes. Returns the length, or -EIO. */
ssize_t kernel_file_take(int fd, struct buffer *buffer);

/* The number that such a text begins with; 0 for NULL, a negative number or a word, as in "max". */
uint64_t leading_number(const char *text);

#endif
