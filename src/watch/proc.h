/* The files of a process and its threads under /proc.
 *
 * A process is held by a descriptor for its directory. That goes dead with the process, so nothing
 * read through it can belong to another that is later given the same pid. */
#ifndef WATCH_PROC_H
#define WATCH_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
    COMM_SIZE = 16
};

/* Returns the descriptor, or a negative errno. */
int proc_open(pid_t pid);

/* A file of thread `tid`, or of the whole process for 0. Each returns a negative errno if it fails:
 * else the first a descriptor, and the second the length of the text, which it ends with a NUL. */
int proc_open_file(int process, pid_t tid, const char *name);
ssize_t proc_read(int process, pid_t tid, const char *name, char *text, size_t size);
ssize_t proc_read_again(int file, char *text, size_t size);
/* For a file whose length has no bound. */
ssize_t proc_read_whole(int process, pid_t tid, const char *name, struct buffer *buffer);
/* The kernel answers from its own memory, and asks no file system. Failure leaves an empty text. */
bool proc_read_link(int process, pid_t tid, const char *name, char *text, size_t size);

/* The number after `label` in a file such as status; 0 if there is none. */
uint64_t proc_labelled(const char *text, const char *label);

struct proc_stat {
    char name[COMM_SIZE];
    char state;
    pid_t parent;
    unsigned threads;
    uint64_t
        cpu_ns; /* in whole ticks: its own, ended threads' and that of children it has reaped */
};

/* How far short of the truth that CPU time may be. */
uint64_t proc_cpu_rounding_ns(void);
bool proc_read_stat(int process, pid_t tid, struct proc_stat *stat);
/* Whether its first thread is on a CPU, or waits for one. */
bool proc_is_runnable(pid_t pid);

typedef void proc_visitor(void *context, pid_t id);
/* Each returns 0 or a negative errno. */
int proc_each_thread(int process, proc_visitor *visit, void *context);
int proc_each_child(int process, pid_t tid, proc_visitor *visit, void *context);

/* All zeroes is an empty one. */
struct pid_list {
    struct buffer memory;
    size_t count;
};

static inline pid_t *pid_list_items(const struct pid_list *list)
{
    return (pid_t *)list->memory.bytes;
}

pid_t *pid_list_find(const struct pid_list *list, pid_t pid);
/* A visitor whose context is a list. It leaves out repeats. */
void pid_list_add(void *context, pid_t pid);

#endif
