/* The program gets a pipe and not the file itself: opening /dev/stderr again would empty a file,
 * and a full disk would become the program's trouble. */
#include "source/watch_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/format.h"
#include "base/thread.h"
#include "base/write.h"
#include "cli/complain.h"

enum {
    PIECE_SIZE = 64 * 1024
};

static void keep_what_waits(struct kept_output *kept)
{
    int waiting = 0;
    ioctl(kept->our_end, FIONREAD, &waiting);
    char piece[PIECE_SIZE];
    for (ssize_t length; waiting > 0 && (length = read(kept->our_end, piece, sizeof piece)) > 0;
         waiting -= (int)length) {
        if (!kept->error)
            kept->error = write_fully(kept->file, piece, (size_t)length);
        if (kept->error)
            kept->lost_bytes += (uint64_t)length;
    }
}

/* An event ends this thread. The pipe would never show an end of file, since we keep its writing
 * end open, and so may a descendant that lingers. */
static void *keep(void *argument)
{
    struct kept_output *kept = argument;
    struct pollfd events[] = {{.fd = kept->our_end, .events = POLLIN},
                              {.fd = kept->stop_event, .events = POLLIN}};
    while (!events[1].revents) {
        poll(events, COUNT_OF(events), -1);
        keep_what_waits(kept);
    }
    return NULL;
}

static int open_nameless_file(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/walktop-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

static void close_all(struct kept_output *kept)
{
    close(kept->program_end);
    close(kept->our_end);
    close(kept->file);
    close(kept->stop_event);
    kept->keeping = false;
}

bool kept_output_open(struct kept_output *kept)
{
    const char *folder = getenv("TMPDIR");
    int ends[2] = {-1, -1};
    *kept = (struct kept_output){.folder = folder && *folder ? folder : "/tmp", .stop_event = -1};
    bool made = (kept->file = open_nameless_file(kept->folder)) >= 0 &&
                (kept->stop_event = eventfd(0, EFD_CLOEXEC)) >= 0 && pipe2(ends, O_CLOEXEC) == 0;
    kept->our_end = ends[0];
    kept->program_end = ends[1];
    int error = made ? thread_start(&kept->thread, THREAD_SMALL_STACK, keep, kept) : -errno;
    kept->keeping = !error;
    if (error) {
        complain("cannot keep the program's output in %s: %s; set TMPDIR, or use --batch",
                 kept->folder, strerror(-error));
        close_all(kept);
    }
    return !error;
}

bool kept_output_print(struct kept_output *kept)
{
    if (!kept->keeping)
        return true;
    eventfd_write(kept->stop_event, 1);
    pthread_join(kept->thread, NULL);
    char piece[PIECE_SIZE];
    int error = 0;
    lseek(kept->file, 0, SEEK_SET);
    for (ssize_t length; !error && (length = read(kept->file, piece, sizeof piece)) != 0;)
        error = length < 0 ? -errno : write_fully(STDOUT_FILENO, piece, (size_t)length);
    if (kept->error)
        complain("the last %s of the program's output could not be kept in %s: %s",
                 format_bytes(kept->lost_bytes).text, kept->folder, strerror(-kept->error));
    close_all(kept);
    return check_written("the program's output", error) && !kept->error;
}
