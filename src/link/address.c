#include "link/address.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/kernel_files.h"

#define PREFIX "walktop/"
#define LISTENING " 00010000 0001 " /* the flags and the type, in /proc/net/unix */

enum {
    BACKLOG = 16,
    OVERFLOW_UID = 65534,
    SOCKET_TYPE = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC
};

struct name {
    pid_t pid;
    uint64_t random;
};

/* Returns a socket that listens at the name, or else is connected to it; or a negative errno. */
static int open_socket(struct name name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, PREFIX "%d/%" PRIx64,
                          (int)name.pid, name.random);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fd >= 0 && !(listening ? bind(fd, (struct sockaddr *)&address, size) || listen(fd, BACKLOG)
                               : connect(fd, (struct sockaddr *)&address, size)))
        return fd;
    int error = -errno;
    if (fd >= 0)
        close(fd);
    return error;
}

int address_listen(void)
{
    struct name name = {.pid = getpid()};
    /* Early in a boot there may be no random bytes, and a name that can be guessed will do. */
    (void)!getrandom(&name.random, sizeof name.random, GRND_NONBLOCK);
    return open_socket(name, true);
}

/* In a user namespace, everybody from outside it shows as one user, `nobody`. */
static bool may_be_anybody(uid_t uid)
{
    if (uid != OVERFLOW_UID)
        return false;
    struct buffer buffer = {0};
    const char *map = kernel_file_read(&buffer, "/proc/self/uid_map");
    bool maps_all = map && strstr(map, " 4294967295");
    buffer_free(&buffer);
    return !maps_all;
}

struct ucred address_peer(int fd)
{
    struct ucred peer = {0};
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        may_be_anybody(peer.uid))
        peer.uid = (uid_t)-1;
    return peer;
}

static char *read_sockets(struct buffer *buffer)
{
    return kernel_file_read(buffer, "/proc/self/net/unix");
}

/* Moves on through the text of read_sockets, to the next name of process `pid`, or of any for 0. */
static bool next_name(char **text, pid_t pid, struct name *name)
{
    for (char *line; (line = strsep(text, "\n"));) {
        char *at = strstr(line, " @" PREFIX);
        if (!at || !strstr(line, LISTENING))
            continue;
        name->pid = (pid_t)strtol(at + strlen(" @" PREFIX), &at, 10);
        name->random = strtoull(at + (*at == '/'), NULL, 16);
        /* A child that a program has forked may keep the socket after that program has gone. */
        if (name->pid > 0 && (!pid || name->pid == pid) &&
            (kill(name->pid, 0) == 0 || errno == EPERM))
            return true;
    }
    return false;
}

/* Returns a link, or -EACCES, -ESRCH if another process has the name, or the error of connect. */
static int reach(struct name name, struct ucred *peer)
{
    int fd = open_socket(name, false);
    if (fd < 0)
        return fd;
    *peer = address_peer(fd);
    int error = peer->pid != name.pid                      ? -ESRCH
                : geteuid() != 0 && peer->uid != geteuid() ? -EACCES
                                                           : 0;
    if (error)
        close(fd);
    return error ? error : fd;
}

bool address_exists(pid_t pid)
{
    struct buffer buffer = {0};
    bool found = next_name(&(char *){read_sockets(&buffer)}, pid, &(struct name){0});
    buffer_free(&buffer);
    return found;
}

/* The nearest ancestor that listens, or 0. */
static pid_t listening_ancestor(pid_t pid)
{
    struct buffer buffer = {0};
    do {
        const char *status = kernel_file_read(&buffer, "/proc/%d/status", (int)pid);
        const char *line = status ? strstr(status, "\nPPid:") : NULL;
        pid = line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
    } while (pid > 0 && !address_exists(pid));
    buffer_free(&buffer);
    return pid;
}

/* A screen shows the pid of the program that it runs, so that is the one that people try. */
static void say_not_listening(pid_t pid, struct problem *problem)
{
    pid_t ancestor;
    if (kill(pid, 0) && errno == ESRCH)
        problem_set(problem, 0, "there is no such process");
    else if ((ancestor = listening_ancestor(pid)))
        problem_set(problem, 0, "it does not listen, but what started it does; use --attach %d",
                    (int)ancestor);
    else
        problem_set(problem, 0,
                    "it does not listen, or is in another container; -p %d watches any program",
                    (int)pid);
}

int address_connect(pid_t pid, struct problem *problem)
{
    struct buffer buffer = {0};
    char *text = read_sockets(&buffer);
    if (text)
        say_not_listening(pid, problem);
    else
        problem_set(problem, 0, "/proc/net/unix cannot be read");
    int fd = -ESRCH;
    for (struct name name; fd < 0 && next_name(&text, pid, &name);) {
        fd = reach(name, &(struct ucred){0});
        if (fd == -EACCES)
            problem_set(problem, fd, "it is another user's, and only that user or root may attach");
        else if (fd == -EAGAIN)
            problem_set(problem, fd, "it does not answer; has it been stopped?");
        else if (fd < 0 && fd != -ESRCH)
            problem_from_errno(problem, fd);
    }
    buffer_free(&buffer);
    return fd;
}

unsigned address_list(struct ucred *runs, unsigned most)
{
    struct buffer buffer = {0};
    char *text = read_sockets(&buffer);
    unsigned count = 0;
    for (struct name name; count < most && next_name(&text, 0, &name);) {
        int fd = reach(name, &runs[count]);
        if (fd >= 0) {
            close(fd);
            count++;
        }
    }
    buffer_free(&buffer);
    return count;
}
