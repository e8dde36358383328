/* How a worker makes a file-system call. It first takes a permit from the rate cap, and then makes
 * the call between call_begin and call_end, so that other threads can see it and can rescue the
 * worker. With no cap and nobody stuck, all that costs a few plain loads and stores. */
#ifndef WALK_CALLS_H
#define WALK_CALLS_H

#include "walk/permits.h"

enum {
    CALL_SERIAL_STEP = 8 /* more than any call_kind */
};

static inline enum call_kind call_kind_of(uint64_t call)
{
    return (enum call_kind)(call % CALL_SERIAL_STEP);
}

/* The slow path of call_end. */
void call_return_from_rescue(struct worker *worker);

/* Until call_end, the worker must not touch its tasks, its visit or its outbox. */
static inline void call_begin(struct worker *worker, enum call_kind kind)
{
    publish_add(&worker->call, kind);
}

static inline void call_end(struct worker *worker)
{
    enum call_kind kind = call_kind_of(peek(&worker->call));
    publish_add(&worker->call, CALL_SERIAL_STEP - kind);
    atomic_signal_fence(memory_order_seq_cst); /* rescue.c supplies the processor's barrier */
    if (atomic_load_explicit(&worker->stuck, memory_order_acquire))
        call_return_from_rescue(worker);
    if (kind != CALL_CLOSE)
        probe_count_call();
}

/* Returns the errno that the walk should act on: ENOENT for any that means "it has gone". */
int call_error(struct worker *worker, int error);

/* The caller takes the permit for these two. The first returns 0 or the result of call_error. The
 * second opens a name and stats what it opened, and returns the descriptor or a negative errno. */
__attribute__((always_inline)) static inline int call_stat(struct worker *worker, int parent,
                                                           const char *name, struct stat *status)
{
    call_begin(worker, CALL_STAT);
    int error = kernel_stat(parent, name, worker->walk->freshness, status);
    call_end(worker);
    return error ? call_error(worker, error) : 0;
}

int call_open(struct worker *worker, int parent, const char *name, int flags,
              enum freshness freshness, struct stat *status);

/* A close can wait for a server too, so it is made as a call, but one that takes no permit and is
 * not counted. call_forgo is descriptor_forgo. call_return ends the use of a directory's
 * descriptor, whether that is kept open or is the caller's own, and ignores a negative one. */
void call_close(struct worker *worker, int descriptor);
void call_return(struct worker *worker, struct dir_node *dir, int descriptor);
void call_forgo(struct worker *worker, struct dir_node *dir);

/* Returns a descriptor of a directory that was opened earlier, a negative errno or -LOST_TRACK. It
 * is the one that was kept open, or else a new one: call_return takes either. */
int call_reach(struct worker *worker, const struct dir_node *dir);

#endif
