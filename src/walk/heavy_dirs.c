#include "walk/heavy_dirs.h"

#include <string.h>

enum {
    PARTS = 400, /* a heavy directory holds more than one such part of the totals */
    /* A table is thinned when one more path might not fit, and then by enough to last a while. */
    FULL = MAX_DIRECTORIES - MAX_DIRECTORY_DEPTH - 1,
    THINNED = FULL - 64,
};

struct cost heavy_threshold(struct cost totals)
{
    return (struct cost){totals.entries / PARTS, totals.bytes / PARTS, totals.work_ns / PARTS};
}

static struct cost cost_max(struct cost a, struct cost b)
{
    return (struct cost){max_u64(a.entries, b.entries), max_u64(a.bytes, b.bytes),
                         max_u64(a.work_ns, b.work_ns)};
}

static void link_row(struct heavy_dirs *heavy, unsigned row)
{
    uint16_t *first = &heavy->first_child[heavy->directories.rows[row].parent];
    heavy->first_child[row] = 0;
    heavy->next_sibling[row] = *first;
    *first = (uint16_t)(row + 1);
}

void heavy_dirs_clear(struct heavy_dirs *heavy)
{
    heavy->directories.count = 0;
    heavy->first_child[NO_DIRECTORY] = 0;
}

void heavy_dirs_reconcile(struct heavy_dirs *heavy)
{
    struct directory *rows = heavy->directories.rows;
    for (unsigned row = heavy->directories.count; row-- > 0;) {
        if (rows[row].finished)
            continue;
        struct cost below = {0};
        for (unsigned next = heavy->first_child[row]; next; next = heavy->next_sibling[next - 1])
            below = cost_sum(below, rows[next - 1].cost);
        rows[row].cost = cost_max(rows[row].cost, below);
    }
}

static void keep_heavy(struct heavy_dirs *heavy, struct cost threshold, bool only_finished)
{
    struct directories *table = &heavy->directories;
    uint16_t moved_to[MAX_DIRECTORIES];
    unsigned count = table->count;
    heavy_dirs_clear(heavy);
    for (unsigned row = 0; row < count; row++) {
        struct directory *old = &table->rows[row];
        bool orphan = old->parent != NO_DIRECTORY && moved_to[old->parent] == NO_DIRECTORY;
        moved_to[row] = NO_DIRECTORY;
        if (orphan || !is_heavy(old->cost, threshold) || (only_finished && !old->finished))
            continue;
        if (old->parent != NO_DIRECTORY)
            old->parent = moved_to[old->parent];
        moved_to[row] = (uint16_t)table->count;
        memmove(&table->rows[table->count], old, directory_used_size(old));
        heavy->finished[table->count] = heavy->finished[row];
        link_row(heavy, table->count++);
    }
}

void heavy_dirs_finish(struct heavy_dirs *heavy, struct cost threshold)
{
    if (!heavy->in_parts) {
        keep_heavy(heavy, threshold, true);
        return;
    }
    /* What is light here may be heavy in the sum of all the walks. */
    heavy_dirs_reconcile(heavy);
    for (unsigned row = 0; row < heavy->directories.count; row++)
        heavy->directories.rows[row].finished = true;
}

static void thin(struct heavy_dirs *heavy, struct cost threshold)
{
    heavy_dirs_reconcile(heavy);
    for (keep_heavy(heavy, threshold, false); heavy->directories.count > THINNED;) {
        threshold =
            cost_sum(threshold, (struct cost){threshold.entries / 8 + 1, threshold.bytes / 8 + 1,
                                              threshold.work_ns / 8 + 1});
        keep_heavy(heavy, threshold, false);
    }
}

static unsigned find_or_add(struct heavy_dirs *heavy, unsigned parent, unsigned root,
                            const char *name, size_t length)
{
    struct directories *table = &heavy->directories;
    for (unsigned next = heavy->first_child[parent]; next; next = heavy->next_sibling[next - 1]) {
        const struct directory *row = &table->rows[next - 1];
        if (!row->name[length] && row->root == root && memcmp(row->name, name, length) == 0)
            return next - 1;
    }
    struct directory *row = &table->rows[table->count];
    row->cost = heavy->finished[table->count] = (struct cost){0};
    row->parent = parent;
    row->root = root;
    row->finished = false;
    *(char *)mempcpy(row->name, name, length) = '\0';
    link_row(heavy, table->count);
    return table->count++;
}

void heavy_dirs_offer(struct heavy_dirs *heavy, unsigned root, const char *path, size_t length,
                      struct cost cost, bool finished, struct cost threshold)
{
    if (heavy->directories.count >= FULL)
        thin(heavy, threshold);
    unsigned at = find_or_add(heavy, NO_DIRECTORY, root, "", 0);
    for (const char *end = path + length; path < end;) {
        const char *slash = memchr(path, '/', (size_t)(end - path));
        size_t name_length = (size_t)((slash ? slash : end) - path);
        if (name_length > NAME_MAX) /* which some file systems allow */
            return;
        if (name_length > 0)
            at = find_or_add(heavy, at, root, path, name_length);
        path = slash ? slash + 1 : end;
    }
    struct directory *row = &heavy->directories.rows[at];
    if (finished)
        cost = heavy->finished[at] = cost_sum(heavy->finished[at], cost);
    row->cost = cost_max(row->cost, cost);
    row->finished |= finished && !heavy->in_parts;
}
