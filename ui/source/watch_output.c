/* The program gets a pipe and not the file itself: opening /dev/stderr again would empty a file,
 * and a full disk would become the program's trouble. The pipe's reader is a process, the keeper,
 * which lives for as long as anything can write to it, so that no descendant meets a SIGPIPE after
 * walktop has gone.
 *
 * On the link, a byte from walktop releases the output, and an end of file also asks for the
 * outcome. */
#include "source/watch_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/format.h"
#include "base/write.h"
#include "cli/complain.h"
#include "watch/offspring.h"

enum {
    PIECE_SIZE = 64 * 1024,
    /* The program may need the same disk. So this many times the file's size must stay free, or
     * just as much once the file is the only place for the output. */
    SPARED_ROOM = 15,
    ROOM_CHECK_MS = 100,

    SAYS_FULL = 'F',
    SAYS_WHOLE = 'W',
    SAYS_LOST = 'L'
};

/* ---- The keeper ---- */

struct keeper {
    int pipe, link, file; /* each -1 while it is not open */
    const char *folder;
    char path[PATH_MAX];
    bool released;
    int terminal_error, file_error;
    uint64_t kept_bytes, lost_bytes;
};

static bool has_room(const struct keeper *keeper, size_t more)
{
    struct statvfs disk;
    return fstatvfs(keeper->file, &disk) != 0 || disk.f_blocks == 0 ||
           (uint64_t)disk.f_bavail * disk.f_frsize >=
               more + (keeper->kept_bytes + more) * (keeper->released ? 1 : SPARED_ROOM);
}

static bool store(struct keeper *keeper, const char *bytes, size_t size)
{
    if (keeper->file < 0) {
        snprintf(keeper->path, sizeof keeper->path, "%s/walktop-output-XXXXXX", keeper->folder);
        keeper->file = mkstemp(keeper->path);
    }
    keeper->file_error = keeper->file < 0         ? -errno
                         : has_room(keeper, size) ? write_fully(keeper->file, bytes, size)
                                                  : -ENOSPC;
    keeper->kept_bytes += keeper->file_error ? 0 : size;
    return !keeper->file_error;
}

static void print_what_is_kept(struct keeper *keeper)
{
    if (keeper->released)
        return;
    keeper->released = true;
    char piece[PIECE_SIZE];
    for (uint64_t at = 0; at < keeper->kept_bytes && !keeper->terminal_error; at += sizeof piece) {
        size_t size = min_u64(sizeof piece, keeper->kept_bytes - at);
        keeper->terminal_error = pread(keeper->file, piece, size, (off_t)at) == (ssize_t)size
                                     ? write_fully(STDOUT_FILENO, piece, size)
                                     : -EIO;
    }
    if (keeper->file >= 0 && !keeper->terminal_error) {
        unlink(keeper->path);
        close(keeper->file);
        keeper->file = -1;
        keeper->kept_bytes = 0;
    }
}

static void say(const struct keeper *keeper, char word)
{
    send(keeper->link, &word, 1, MSG_NOSIGNAL);
}

static void demand_terminal(struct keeper *keeper, int error)
{
    say(keeper, SAYS_FULL);
    poll(&(struct pollfd){.fd = keeper->link, .events = POLLIN}, 1, -1);
    complain("the program's output is not kept back any longer, since %s %s%s", keeper->folder,
             error == -ENOSPC ? "is short of room" : "cannot take it: ",
             error == -ENOSPC ? "" : strerror(-error));
    print_what_is_kept(keeper);
}

static void take(struct keeper *keeper, const char *bytes, size_t size)
{
    if (!keeper->released && store(keeper, bytes, size))
        return;
    if (!keeper->released)
        demand_terminal(keeper, keeper->file_error);
    if (!keeper->terminal_error)
        keeper->terminal_error = write_fully(STDOUT_FILENO, bytes, size);
    if (keeper->terminal_error && (keeper->lost_bytes || !store(keeper, bytes, size)))
        keeper->lost_bytes += size;
}

/* Only what is there now, since a descendant may write for ever. Returns whether there was any. */
static bool take_what_waits(struct keeper *keeper)
{
    int waiting = 0;
    ioctl(keeper->pipe, FIONREAD, &waiting);
    char piece[PIECE_SIZE];
    ssize_t size = 0;
    for (; waiting > 0 && (size = read(keeper->pipe, piece, sizeof piece)) > 0;
         waiting -= (int)size)
        take(keeper, piece, (size_t)size);
    return size > 0;
}

static void obey(struct keeper *keeper)
{
    print_what_is_kept(keeper);
    if (read(keeper->link, (char[1]){0}, 1) > 0)
        return;
    take_what_waits(keeper);
    if (keeper->kept_bytes)
        complain("cannot print the program's output: %s; it is in %s",
                 strerror(-keeper->terminal_error), keeper->path);
    if (keeper->lost_bytes)
        complain("the last %s of the program's output could not be kept in %s: %s",
                 format_bytes(keeper->lost_bytes).text, keeper->folder,
                 strerror(-keeper->file_error));
    say(keeper, keeper->lost_bytes ? SAYS_LOST : SAYS_WHOLE);
    keeper->link = -1;
}

static _Noreturn void keep(int pipe, int link)
{
    const char *folder = getenv("TMPDIR");
    struct keeper keeper = {pipe, link, -1, .folder = folder && *folder ? folder : "/tmp"};
    while (keeper.pipe >= 0 || keeper.link >= 0) {
        struct pollfd events[] = {{.fd = keeper.pipe, .events = POLLIN},
                                  {.fd = keeper.link, .events = POLLIN}};
        bool holds_room = keeper.kept_bytes && !keeper.released;
        poll(events, COUNT_OF(events), holds_room ? ROOM_CHECK_MS : -1);
        if (events[1].revents)
            obey(&keeper);
        else if (holds_room && !has_room(&keeper, 0))
            demand_terminal(&keeper, -ENOSPC);
        else if (events[0].revents && !take_what_waits(&keeper))
            keeper.pipe = -1;
    }
    _exit(0);
}

/* ---- walktop's side ---- */

bool kept_output_open(struct kept_output *kept)
{
    int ends[2] = {-1, -1}, link[2] = {-1, -1};
    pid_t keeper = -1;
    if (pipe2(ends, O_CLOEXEC) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) == 0)
        keeper = offspring_fork_helper((int[]){ends[0], link[0], STDOUT_FILENO, STDERR_FILENO}, 4);
    if (keeper == 0)
        keep(ends[0], link[0]);
    *kept = (struct kept_output){keeper > 0, ends[1], link[1]};
    if (!kept->keeping) {
        complain("cannot keep the program's output: %s; use --batch", strerror(errno));
        close(ends[1]);
        close(link[1]);
    }
    close(ends[0]);
    close(link[0]);
    return kept->keeping;
}

bool kept_output_is_full(const struct kept_output *kept)
{
    return kept->keeping && recv(kept->link, (char[1]){0}, 1, MSG_DONTWAIT) > 0;
}

void kept_output_release(const struct kept_output *kept)
{
    if (kept->keeping)
        send(kept->link, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool kept_output_finish(struct kept_output *kept)
{
    if (!kept->keeping)
        return true;
    kept->keeping = false;
    shutdown(kept->link, SHUT_WR);
    char word = SAYS_FULL;
    while (word == SAYS_FULL && read(kept->link, &word, 1) > 0)
        continue;
    close(kept->link);
    if (word == SAYS_FULL)
        complain("the process that kept the program's output was killed");
    return word == SAYS_WHOLE;
}
