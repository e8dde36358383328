/* Linked into a copy of the program, walktop-faulty, where the linker sends walktop's own calls
 * through the wrappers below. Unlike a preloaded library, that works under the sanitizers too.
 *
 *   FAULT=CALL:N:ERRNO        the Nth call fails; with N negative, every -Nth does
 *   FAULT_COUNTS=FILE         at exit, write how often each call was made
 *   BEFORE_OPEN=NAME:COMMAND  run a shell command before the first openat of that name
 *   HANG_CLOSE=NAME           closing a file or directory of that name never returns */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/common.h"

enum call {
    ALLOCATE,
    THREAD,
    OPEN,
    LIST,
    STAT,
    READ,
    WRITE,
    SYNC,
    CLOCK
};

static const char *const call_names[] = {"allocate", "thread", "open", "list", "stat",
                                         "read",     "write",  "sync", "clock"};
static atomic_long counts[COUNT_OF(call_names)];
static struct {
    size_t call;
    long nth;
    int error;
    atomic_bool over; /* or a coverage build's own writing at exit would be failed too */
} fault;

static bool fails(enum call call)
{
    long count = ++counts[call];
    if (call != fault.call || fault.over ||
        !(fault.nth < 0 ? count % fault.nth == 0 : count == fault.nth))
        return false;
    errno = fault.error;
    return true;
}

#define WRAP(type, name, call, failure, parameters, arguments)    \
    type __real_##name parameters;                                \
    type __wrap_##name parameters;                                \
    type __wrap_##name parameters                                 \
    {                                                             \
        return fails(call) ? (failure) : __real_##name arguments; \
    }

// clang-format off
WRAP(void *, malloc, ALLOCATE, NULL, (size_t size), (size))
WRAP(void *, calloc, ALLOCATE, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, ALLOCATE, NULL, (void *block, size_t size), (block, size))
WRAP(char *, strdup, ALLOCATE, NULL, (const char *text), (text))
WRAP(void *, mmap64, ALLOCATE, MAP_FAILED, // NOLINT(performance-no-int-to-ptr)
     (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
WRAP(int, pthread_create, THREAD, errno,
     (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
WRAP(ssize_t, kernel_list, LIST, -1, (int file, void *into, size_t size), (file, into, size))
WRAP(int, fstatat64, STAT, -1, (int parent, const char *name, struct stat *status, int flags),
     (parent, name, status, flags))
WRAP(int, fstat64, STAT, -1, (int file, struct stat *status), (file, status))
WRAP(ssize_t, read, READ, -1, (int file, void *into, size_t size), (file, into, size))
WRAP(ssize_t, write, WRITE, -1, (int file, const void *from, size_t size), (file, from, size))
WRAP(int, fsync, SYNC, -1, (int file), (file))
WRAP(int, clock_gettime, CLOCK, -1, (clockid_t clock, struct timespec *now), (clock, now))
WRAP(int, getrusage, CLOCK, -1, (int who, struct rusage *usage), (who, usage))
// clang-format on

static void run_command_if_due(const char *name)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    const char *order = getenv("BEFORE_OPEN");
    size_t length = strlen(name);
    if (order && strncmp(order, name, length) == 0 && order[length] == ':' &&
        !atomic_flag_test_and_set(&done) && system(order + length + 1) != 0)
        abort();
}

int __real_openat64(int parent, const char *name, int flags, ...);
int __wrap_openat64(int parent, const char *name, int flags, ...);

/* Only the walk calls it, and never to create a file. */
int __wrap_openat64(int parent, const char *name, int flags, ...)
{
    run_command_if_due(name);
    return fails(OPEN) ? -1 : __real_openat64(parent, name, flags);
}

int __real_close(int file);
int __wrap_close(int file);

int __wrap_close(int file)
{
    const char *name = getenv("HANG_CLOSE");
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    while (name && readlink(link, path, sizeof path - 1) > 0 && strcmp(basename(path), name) == 0)
        pause();
    return __real_close(file);
}

static void write_counts(void)
{
    fault.over = true;
    const char *name = getenv("FAULT_COUNTS");
    FILE *file = name ? fopen(name, "w") : NULL;
    if (!file)
        return;
    for (size_t call = 0; call < COUNT_OF(call_names); call++)
        fprintf(file, "%s %ld\n", call_names[call], counts[call]);
    fclose(file);
}

__attribute__((constructor)) static void read_fault(void)
{
    atexit(write_counts);
    json_set_alloc_funcs(__wrap_malloc, free);
    const char *order = getenv("FAULT");
    if (!order)
        return;
    size_t length = strcspn(order, ":");
    while (strncmp(order, call_names[fault.call], length) != 0)
        if (++fault.call == COUNT_OF(call_names))
            abort();
    char *rest;
    fault.nth = strtol(order + length + 1, &rest, 10);
    for (const char *name = NULL; !name || strcmp(name, rest + 1) != 0;)
        name = strerrorname_np(++fault.error);
}
