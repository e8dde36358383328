/* What a worker observed, packed as records for the merger. */
#ifndef WALK_BATCH_H
#define WALK_BATCH_H

#include <walktop/walk.h>

#include "walk/dir.h"

enum record_kind {
    RECORD_PLACE,    /* the text is the path that the names in later records belong to */
    RECORD_ENTRY,    /* for the sink; the text is a name, or empty for the place itself */
    RECORD_ERROR,    /* named likewise */
    RECORD_LINK,     /* a file with several links, whose sizes are not in the tally */
    RECORD_TALLY,    /* all that was counted since the last tally */
    RECORD_SLOW_DIR, /* the text is its path */
    RECORD_PASS_END,
};

struct sizes {
    uint64_t bytes, apparent_bytes;
};

struct entry_record {
    struct sizes sizes;
    unsigned char type;
};

struct link_record {
    struct identity identity;
    struct sizes sizes;
};

struct tally_record {
    struct dir *top; /* with a reference; NULL for a root's own entries */
    struct walktop_totals totals;
    uint64_t work_ns;
};

struct cost_record {
    uint64_t entries, bytes, work_ns;
};

/* Followed by the struct of its kind (an int for an error), then its text, then padding. */
struct record {
    uint16_t kind, body_size;
    uint32_t text_length;
};

static inline size_t record_size(size_t body_size, size_t text_length)
{
    return (sizeof(struct record) + body_size + text_length + 7) & ~(size_t)7;
}

struct batch {
    struct batch *next;
    size_t size;
    _Alignas(uint64_t) char records[];
};

#endif
