/* Names that have been listed and wait to be stat'ed, in listing order. */
#ifndef WALK_NAMES_H
#define WALK_NAMES_H

#include <dirent.h>

#include "walk/dir.h"

enum {
    LISTING_SIZE = 64 * 1024, /* so that an offset into it fits 16 bits */
    SHORTEST_DIRENT = 24,
    FEWEST_SLICE_NAMES = 16,
    MOST_SLICE_NAMES = 4096,
};

struct names {
    const char *listing; /* as getdents64 wrote it */
    const uint16_t *offsets;
    unsigned count;
};

static inline const struct dirent64 *names_at(struct names names, unsigned index)
{
    return (const void *)(names.listing + names.offsets[index]);
}

static inline struct names names_part(struct names names, unsigned first, unsigned count)
{
    return (struct names){names.listing, names.offsets + first, count};
}

/* A copy of some names, which workers take from the queue a slice at a time. It counts as one part
 * of its directory, and as one user of that directory's descriptor. */
struct stock {
    struct stock *next;
    struct dir *dir;
    atomic_uint references;  /* one for the queue, and one for each slice that is out */
    atomic_uint slice_names; /* revised by each worker that times a slice */
    struct names unclaimed;  /* under the queue's lock */
    _Alignas(struct dirent64) char memory[];
};

/* `names` is not empty. Returns NULL if memory runs out. */
struct stock *stock_create(struct dir *dir, struct names names, unsigned slice_names);

#endif
