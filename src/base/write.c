#include "base/write.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <unistd.h>

int write_fully(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

static ssize_t write_stream(void *cookie, const char *bytes, size_t size)
{
    if (write_fully((int)(intptr_t)cookie, bytes, size) == 0)
        return (ssize_t)size;
#ifdef __GLIBC__ /* glibc wants 0 for an error, and musl a negative count */
    return 0;
#else
    return -1;
#endif
}

static int close_stream(void *cookie)
{
    int fd = (int)(intptr_t)cookie;
    return fd > STDERR_FILENO ? close(fd) : 0;
}

FILE *open_waiting_stream(int fd)
{
    return fopencookie((void *)(intptr_t)fd, "w", // NOLINT(performance-no-int-to-ptr)
                       (cookie_io_functions_t){.write = write_stream, .close = close_stream});
}

int finish_writing(FILE *stream)
{
    if (fflush(stream) == 0 && !ferror(stream))
        return 0;
    return errno ? -errno : -EIO;
}
