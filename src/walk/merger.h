/* Turns the records of what workers saw into totals: counts hard links once, rolls up subtrees and
 * calls the sinks. One thread at a time merges, and one other reads the findings without a lock. */
#ifndef WALK_MERGER_H
#define WALK_MERGER_H

#include "base/buffer.h"
#include "base/published.h"
#include "model/snapshot.h"
#include "walk/dir.h"
#include "walk/heavy_dirs.h"
#include "walk/sharing.h"

enum record_kind {
    RECORD_DIR,       /* the text is the path that the names in later records belong to */
    RECORD_ENTRY,     /* for the sink; the text is a name, or empty for that directory */
    RECORD_ERROR,     /* named likewise */
    RECORD_LINK,      /* a file with several links, whose sizes are not in the counts */
    RECORD_COUNTS,    /* all that was counted since the last such record */
    RECORD_SLOW_DIR,  /* the text is its path */
    RECORD_HEAVY_DIR, /* the text is its path below the root */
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
    struct dir_node *dir; /* with a reference */
    struct identity identity;
    struct sizes sizes;
};

struct counts_record {
    struct dir_node *top; /* with a reference; NULL for a root's own entries */
    struct walktop_totals totals;
    uint64_t work_ns, offline_files;
    bool is_stuck; /* so `top` is listed even if no entry has been counted in it */
};

struct heavy_record {
    struct cost cost;
    unsigned root;
    bool finished;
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

/* Of the last finished pass, or of the first so far. */
struct findings {
    uint64_t passes, offline_files;
    struct walktop_totals totals;
    struct paths paths;
    struct directories directories;
};

struct merger {
    /* Workers read these, and report only directories that are slower or heavier. */
    _Alignas(CACHE_LINE) published slow_dir_ns;
    struct atomic_cost heavy_threshold;
    atomic_bool wants_entries;

    _Alignas(CACHE_LINE) pthread_mutex_t sink_lock; /* locked while a sink runs */
    walktop_sink *sink;
    walktop_error_sink *error_sink;
    void *context;

    struct inode_set links;
    struct buffer judged; /* struct shared_link, in place of `links` in a shared walk */
    size_t judged_count, judged_used;
    struct walktop_totals linked; /* the sizes of links first met since the last RECORD_COUNTS */
    struct buffer path;
    size_t dir_length;
    uint64_t subtree_keys[MAX_SUBTREES]; /* of the rows in `paths` */
    struct dir_finisher finisher;
    bool one_root;

    /* Of the pass under way. */
    uint64_t passes, offline_files, work_ns;
    struct walktop_totals totals;
    struct paths paths;
    struct heavy_dirs heavy;

    /* Triple buffering: each side owns one copy, and swaps it for the one in the middle. */
    unsigned written, read;
    atomic_uint middle;
    struct findings copies[3];
};

void merger_init(struct merger *merger);
void merger_destroy(struct merger *merger);

/* Consumes the records. Returns 1 if they end a pass, 0 if not, or -ENOMEM. */
int merger_merge(struct merger *merger, const char *records, size_t size);
/* Adds the records' links to `judged`. Returns false if memory runs out. */
bool merger_gather_links(struct merger *merger, const char *records, size_t size);
/* Drops the references in records that will never be merged. */
void merger_discard(const char *records, size_t size);
/* Publishes what has been merged so far, unless the findings are those of a finished pass. */
void merger_publish(struct merger *merger);
/* Tells the sink that a pass was cut short. */
void merger_abandon(struct merger *merger);
/* Waits for a sink call that is under way, and prevents any more. */
void merger_silence(struct merger *merger);

/* The latest findings, which stay valid until the next call. */
const struct findings *merger_findings(struct merger *merger);

#endif
