#include "base/kernel_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 4096 /* the kernel gives about a page at a time */
};

struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;
    if (pid)
        snprintf(path.text, sizeof path.text, "/proc/%d/%s", (int)pid, name);
    else
        snprintf(path.text, sizeof path.text, "/proc/self/%s", name);
    return path;
}

ssize_t kernel_file_take(int fd, struct buffer *buffer)
{
    ssize_t length = 0, got;
    do {
        got = buffer_reserve(buffer, (size_t)length + READ_SIZE + 1)
                  ? read(fd, buffer->bytes + length, READ_SIZE)
                  : -1;
        length += got;
    } while (got > 0);
    close(fd);
    if (got == 0)
        buffer->bytes[length] = '\0';
    return got == 0 ? length : -EIO;
}

char *kernel_file_read(struct buffer *buffer, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int fd = length < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && kernel_file_take(fd, buffer) >= 0 ? buffer->bytes : NULL;
}

uint64_t leading_number(const char *text)
{
    return text && text[strspn(text, " \t")] != '-' ? strtoull(text, NULL, 10) : 0;
}
