/* A parallel directory walk on background threads, whose settings can change while it runs.
 *
 * Create it, configure it, start it, wait for it, destroy it. Symbolic links below a root are
 * never followed, and every entry is seen exactly once a pass. */
#ifndef WALKTOP_WALK_H
#define WALKTOP_WALK_H

#include <walktop/probe.h>

struct walktop_walk;

enum walktop_op {
    WALKTOP_OP_LIST, /* names only */
    WALKTOP_OP_STAT, /* sizes too; the default */
    WALKTOP_OP_READ  /* and the start of each regular file that has blocks */
};

enum walktop_walk_flag {
    WALKTOP_WALK_SERIAL = 1 << 0,          /* one thread, which also runs the sink */
    WALKTOP_WALK_ONE_FILE_SYSTEM = 1 << 1, /* as du -x */
    WALKTOP_WALK_CACHED_SIZES = 1 << 2,    /* accept the attributes that a network client holds */
};

/* Sizes count a hard-linked file once, are 0 with WALKTOP_OP_LIST, and stop at UINT64_MAX. */
struct walktop_totals {
    uint64_t entries; /* every name, roots too */
    uint64_t dirs;
    uint64_t bytes;          /* on disk, as du counts */
    uint64_t apparent_bytes; /* lengths, without those of directories */
    uint64_t errors;
    uint64_t vanished; /* listed, but gone when looked at */
};

/* Only the library makes these, and later releases may add fields at the end. */
struct walktop_entry {
    const char *path; /* spelled as find does; valid during the call */
    size_t path_length;
    unsigned char type;             /* DT_REG, DT_DIR and so on, from dirent.h */
    uint64_t bytes, apparent_bytes; /* its own, repeated for each hard link; 0 if not stat'ed */
};

/* Called from one thread at a time: for each entry, in no set order, and then once with NULL,
 * whether the walk finished, failed or was stopped. Returning false asks for no more calls; the
 * walk goes on. */
typedef bool walktop_sink(const struct walktop_entry *entry, void *context);
/* Called on the sink's thread for each entry that could not be read, with a positive errno. */
typedef void walktop_error_sink(const char *path, int error, void *context);

/* `flags` is a set of walktop_walk_flag. Returns NULL and sets errno for an unknown flag, or if
 * memory or descriptors run out. */
WALKTOP_API struct walktop_walk *walktop_walk_create(unsigned flags);
/* Stops the walk, and waits for a sink call under way but not for a thread that is stuck in the
 * file system. No sink is called afterwards. Not for use from a sink. */
WALKTOP_API void walktop_walk_destroy(struct walktop_walk *walk);

/* ---- Before the start. Strings are copied. Each returns 0, -ENOMEM, -EINVAL, or -EBUSY once the
 * walk has started. ---- */

/* At most 1,024. Roots may overlap. */
WALKTOP_API int walktop_walk_add_root(struct walktop_walk *walk, const char *path);
/* Skips what matches the glob, as du --exclude does. */
WALKTOP_API int walktop_walk_exclude(struct walktop_walk *walk, const char *glob);
/* `read_limit` is how many bytes of each file WALKTOP_OP_READ reads. */
WALKTOP_API int walktop_walk_set_op(struct walktop_walk *walk, enum walktop_op op,
                                    uint64_t read_limit);
/* Either sink may be NULL. */
WALKTOP_API int walktop_walk_set_sinks(struct walktop_walk *walk, walktop_sink *sink,
                                       walktop_error_sink *error_sink, void *context);
/* Also returns -EAGAIN if too few threads can be made, or -EMFILE. Relative roots stay where they
 * are now, whatever chdir is called later. */
WALKTOP_API int walktop_walk_start(struct walktop_walk *walk);

/* ---- At any time, from any thread. None waits for a worker. ---- */

/* 1 to 1,024; the default is the number of usable CPUs. It ends auto. Returns 0 or -EINVAL. */
WALKTOP_API int walktop_walk_set_workers(struct walktop_walk *walk, unsigned count);
/* Directories a claim, 1 to 4,096; the default is 4. Returns 0 or -EINVAL. */
WALKTOP_API int walktop_walk_set_chunk(struct walktop_walk *walk, unsigned count);
/* Spaces the file-system calls of all workers evenly: each open, listing, stat and read is one. 0
 * is no cap, the default; the lowest cap is 0.001. Time spent waiting for a turn is outside a
 * worker's wall time. Stats that a network client answers from its cache are made at once, and put
 * off the next turn instead. Returns 0 or -EINVAL. */
WALKTOP_API int walktop_walk_set_max_rate(struct walktop_walk *walk, double calls_per_s);
/* Lets a thread of the library choose the count, up to 128, and the chunk unless that was set. On a
 * network or FUSE file system it keeps to a slowdown limit of 2, unless another is set. Returns 0,
 * -ENOMEM, -EAGAIN, or -EINVAL for a serial walk. */
WALKTOP_API int walktop_walk_set_auto(struct walktop_walk *walk);
/* Holds the walk back while the storage takes more than `times` as long to answer as when it is
 * idle: 1.01 to 1,000, or 0 for no limit. Returns 0, -EINVAL, -ENOMEM or -EAGAIN. */
WALKTOP_API int walktop_walk_set_max_slowdown(struct walktop_walk *walk, double times);
/* Asks the walk to end early. */
WALKTOP_API void walktop_walk_stop(struct walktop_walk *walk);
/* The walk's own profiler, which lives as long as the walk. */
WALKTOP_API struct walktop_profiler *walktop_walk_profiler(struct walktop_walk *walk);

/* Waits for the end, for at most `timeout_ms` unless that is negative, and gives the totals so far.
 * Returns 0 for a whole pass; -ETIMEDOUT; -ECANCELED if it was stopped; the first root's error if
 * no root could be read; or -ENOMEM. One thread at a time may call it. */
WALKTOP_API int walktop_walk_wait(struct walktop_walk *walk, int timeout_ms,
                                  struct walktop_totals *totals);

#endif
