#include "walk/merger.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/common.h"
#include "base/text.h"
#include "probe/profiler.h"
#include "walk/roots.h"

enum {
    FRESH = 4 /* a flag beside the index in `middle`: the reader has not taken that copy yet */
};

struct record_cursor {
    const char *at, *end;
    struct record record;
    const void *body;
    const char *text;
};

static bool next_record(struct record_cursor *cursor)
{
    if (cursor->at == cursor->end)
        return false;
    memcpy(&cursor->record, cursor->at, sizeof cursor->record);
    cursor->body = cursor->at + sizeof cursor->record;
    cursor->text = cursor->at + sizeof cursor->record + cursor->record.body_size;
    cursor->at += record_size(cursor->record.body_size, cursor->record.text_length);
    return true;
}

static void offer(struct merger *merger, const struct dir_node *dir, struct cost cost,
                  bool finished)
{
    char path[MAX_DIRECTORY_DEPTH * (NAME_MAX + 1)];
    size_t length = dir_length_below_root(dir);
    if (length >= sizeof path)
        return;
    dir_path_below_root(dir, path);
    heavy_dirs_offer(&merger->heavy, dir->root->index, path, length, cost, finished,
                     atomic_cost_read(&merger->heavy_threshold));
}

static void offer_finished(void *merger, const struct dir_node *dir, struct cost total)
{
    offer(merger, dir, total, true);
}

static struct cost cost_so_far(const struct merger *merger)
{
    return (struct cost){merger->totals.entries, merger->totals.bytes, merger->work_ns};
}

void merger_init(struct merger *merger)
{
    merger->finisher = (struct dir_finisher){
        .offer = offer_finished, .context = merger, .threshold = &merger->heavy_threshold};
    merger->middle = 1;
    merger->read = 2;
    pthread_mutex_init(&merger->sink_lock, NULL);
}

void merger_destroy(struct merger *merger)
{
    inode_set_clear(&merger->links);
    buffer_free(&merger->judged);
    buffer_free(&merger->path);
}

static void show_findings(struct merger *merger)
{
    struct findings *copy = &merger->copies[merger->written];
    copy->passes = merger->passes;
    copy->totals = merger->totals;
    copy->offline_files = merger->offline_files;
    paths_copy(&copy->paths, &merger->paths);
    directories_copy(&copy->directories, &merger->heavy.directories);
    merger->written = atomic_exchange(&merger->middle, merger->written | FRESH) & ~FRESH;
}

void merger_publish(struct merger *merger)
{
    if (merger->passes > 0)
        return;
    if (merger->one_root && merger->totals.dirs > 0)
        heavy_dirs_offer(&merger->heavy, 0, "", 0, cost_so_far(merger), false,
                         atomic_cost_read(&merger->heavy_threshold));
    heavy_dirs_reconcile(&merger->heavy);
    show_findings(merger);
}

const struct findings *merger_findings(struct merger *merger)
{
    if (merger->middle & FRESH)
        merger->read = atomic_exchange(&merger->middle, merger->read) & ~FRESH;
    return &merger->copies[merger->read];
}

static void call_sink(struct merger *merger, const struct walktop_entry *entry)
{
    if (merger->sink && !merger->sink(entry, merger->context)) {
        merger->sink = NULL;
        merger->wants_entries = false;
    }
}

static int enter_dir(struct merger *merger, const struct record_cursor *cursor)
{
    merger->dir_length = cursor->record.text_length;
    /* Some file systems list names beyond NAME_MAX, but the kernel none beyond PATH_MAX. */
    if (!buffer_reserve(&merger->path, merger->dir_length + PATH_MAX + 2))
        return -ENOMEM;
    memcpy(merger->path.bytes, cursor->text, merger->dir_length);
    return 0;
}

static size_t spell_path(struct merger *merger, const struct record_cursor *cursor)
{
    return path_append(merger->path.bytes, merger->dir_length, cursor->text,
                       cursor->record.text_length);
}

static void merge_entry(struct merger *merger, const struct record_cursor *cursor)
{
    const struct entry_record *record = cursor->body;
    call_sink(merger, &(struct walktop_entry){.path = merger->path.bytes,
                                              .path_length = spell_path(merger, cursor),
                                              .type = record->type,
                                              .bytes = record->sizes.bytes,
                                              .apparent_bytes = record->sizes.apparent_bytes});
}

static void merge_error(struct merger *merger, const struct record_cursor *cursor)
{
    int error = *(const int *)cursor->body;
    spell_path(merger, cursor);
    struct paths *paths = &merger->paths;
    if (paths->error_count < MAX_ERRORS) {
        struct path_error *listed = &paths->errors[paths->error_count++];
        listed->error = error;
        text_keep_tail(listed->path, sizeof listed->path, merger->path.bytes);
    }
    probe_announce(PROBE_EVENT_ERROR, (uint64_t)error, merger->path.bytes);
    if (merger->error_sink)
        merger->error_sink(merger->path.bytes, error, merger->context);
}

static int merge_link(struct merger *merger, const struct link_record *link)
{
    const struct shared_link *judged = (const void *)merger->judged.bytes;
    int added = merger->judged_used < merger->judged_count
                    ? judged[merger->judged_used++].first
                    : inode_set_add(&merger->links, link->identity);
    if (added > 0) {
        totals_add(&merger->linked,
                   &(struct walktop_totals){.bytes = link->sizes.bytes,
                                            .apparent_bytes = link->sizes.apparent_bytes});
        dir_add_cost(link->dir, (struct cost){.bytes = link->sizes.bytes});
    }
    dir_release(&merger->finisher, link->dir);
    return added < 0 ? added : 0;
}

/* The rows are sorted by work, largest first. Overwrites row `at` by moving the lighter rows before
 * it down, and returns the place for a row of `work_ns`. `keys`, if given, move with the rows. */
static unsigned rank_row(struct path_cost *rows, uint64_t *keys, unsigned at, uint64_t work_ns)
{
    for (; at > 0 && rows[at - 1].work_ns < work_ns; at--) {
        path_cost_copy(&rows[at], &rows[at - 1]);
        if (keys)
            keys[at] = keys[at - 1];
    }
    return at;
}

static void fill_row(struct path_cost *row, struct cost cost, const char *path, size_t length)
{
    row->entries = cost.entries;
    row->bytes = cost.bytes;
    row->work_ns = cost.work_ns;
    path_append(row->path, 0, path, length);
}

static void roll_up(struct merger *merger, struct dir_node *top, struct cost more, bool is_stuck)
{
    struct paths *paths = &merger->paths;
    struct cost cost = top->subtree = cost_sum(top->subtree, more);
    if (cost.entries == 0 && !is_stuck) /* skipped, gone, or only in transit so far */
        return;
    if (is_heavy(cost, atomic_cost_read(&merger->heavy_threshold)))
        offer(merger, top, cost, false);
    /* By name, since a shared walk may come to the same subtree again and again. */
    uint64_t key = identity_of_name((struct identity){.inode = top->root->index}, top->name).inode;
    unsigned at = 0;
    while (at < paths->subtree_count && merger->subtree_keys[at] != key)
        at++;
    const struct path_cost *row = &paths->subtrees[at];
    if (at < paths->subtree_count)
        cost = cost_sum((struct cost){row->entries, row->bytes, row->work_ns}, more);
    else if (at < MAX_SUBTREES)
        paths->subtree_count++;
    else if (cost.work_ns < paths->subtrees[--at].work_ns)
        return;
    at = rank_row(paths->subtrees, merger->subtree_keys, at, cost.work_ns);
    merger->subtree_keys[at] = key;
    char room[LISTED_PATH_SIZE];
    const char *path = dir_path_tail(top, room, sizeof room);
    fill_row(&paths->subtrees[at], cost, path, strlen(path));
}

static void merge_counts(struct merger *merger, const struct counts_record *counts)
{
    struct walktop_totals more = merger->linked;
    merger->linked = (struct walktop_totals){0};
    totals_add(&more, &counts->totals);
    totals_add(&merger->totals, &more);
    merger->work_ns += counts->work_ns;
    merger->offline_files += counts->offline_files;
    if (counts->top)
        roll_up(merger, counts->top, (struct cost){more.entries, more.bytes, counts->work_ns},
                counts->is_stuck);
    dir_release(&merger->finisher, counts->top);
}

static bool row_has_path(const struct path_cost *row, const char *path, size_t length)
{
    return strncmp(row->path, path, length) == 0 && !row->path[length];
}

static void merge_slow_dir(struct merger *merger, const struct record_cursor *cursor)
{
    const struct cost *cost = cursor->body;
    struct paths *paths = &merger->paths;
    if (cost->work_ns < peek(&merger->slow_dir_ns))
        return;
    /* A directory with a stuck call is reported again and again, and must keep to one row. */
    size_t length = cursor->record.text_length;
    unsigned at = 0;
    while (at < paths->slowest_count && !row_has_path(&paths->slowest[at], cursor->text, length))
        at++;
    if (at == MAX_SLOWEST_DIRS)
        at--;
    else if (at == paths->slowest_count)
        paths->slowest_count++;
    else if (cost->work_ns < paths->slowest[at].work_ns)
        return;
    at = rank_row(paths->slowest, NULL, at, cost->work_ns);
    fill_row(&paths->slowest[at], *cost, cursor->text, length);
    if (paths->slowest_count == MAX_SLOWEST_DIRS)
        publish(&merger->slow_dir_ns, paths->slowest[MAX_SLOWEST_DIRS - 1].work_ns);
}

static void merge_heavy_dir(struct merger *merger, const struct record_cursor *cursor)
{
    const struct heavy_record *record = cursor->body;
    heavy_dirs_offer(&merger->heavy, record->root, cursor->text, cursor->record.text_length,
                     record->cost, record->finished, atomic_cost_read(&merger->heavy_threshold));
}

static void end_pass(struct merger *merger)
{
    call_sink(merger, NULL);
    probe_announce(PROBE_EVENT_PASS_END, merger->totals.entries, NULL);
    merger->passes++;
    heavy_dirs_finish(&merger->heavy, heavy_threshold(cost_so_far(merger)));
    show_findings(merger);
    merger->totals = (struct walktop_totals){0};
    merger->offline_files = merger->work_ns = 0;
    merger->paths.subtree_count = merger->paths.slowest_count = merger->paths.error_count = 0;
    publish(&merger->slow_dir_ns, 0);
    heavy_dirs_clear(&merger->heavy);
    inode_set_clear(&merger->links);
}

static int merge_record(struct merger *merger, const struct record_cursor *cursor)
{
    switch ((enum record_kind)cursor->record.kind) {
    case RECORD_DIR:
        return enter_dir(merger, cursor);
    case RECORD_ENTRY:
        merge_entry(merger, cursor);
        break;
    case RECORD_ERROR:
        merge_error(merger, cursor);
        break;
    case RECORD_LINK:
        return merge_link(merger, cursor->body);
    case RECORD_COUNTS:
        merge_counts(merger, cursor->body);
        break;
    case RECORD_SLOW_DIR:
        merge_slow_dir(merger, cursor);
        break;
    case RECORD_HEAVY_DIR:
        merge_heavy_dir(merger, cursor);
        break;
    case RECORD_PASS_END:
        end_pass(merger);
        return 1;
    }
    return 0;
}

int merger_merge(struct merger *merger, const char *records, size_t size)
{
    struct record_cursor cursor = {.at = records, .end = records + size};
    int result = 0;
    pthread_mutex_lock(&merger->sink_lock);
    while (result == 0 && next_record(&cursor))
        result = merge_record(merger, &cursor);
    pthread_mutex_unlock(&merger->sink_lock);
    atomic_cost_set(&merger->heavy_threshold, heavy_threshold(cost_so_far(merger)));
    merger_discard(cursor.at, (size_t)(cursor.end - cursor.at));
    return result;
}

bool merger_gather_links(struct merger *merger, const char *records, size_t size)
{
    for (struct record_cursor cursor = {.at = records, .end = records + size};
         next_record(&cursor);) {
        if (cursor.record.kind != RECORD_LINK)
            continue;
        struct shared_link link = {.identity = ((const struct link_record *)cursor.body)->identity};
        if (!buffer_reserve(&merger->judged, (merger->judged_count + 1) * sizeof link))
            return false;
        memcpy(merger->judged.bytes + merger->judged_count++ * sizeof link, &link, sizeof link);
    }
    return true;
}

void merger_discard(const char *records, size_t size)
{
    for (struct record_cursor cursor = {.at = records, .end = records + size};
         next_record(&cursor);)
        if (cursor.record.kind == RECORD_COUNTS)
            dir_release(NULL, ((const struct counts_record *)cursor.body)->top);
        else if (cursor.record.kind == RECORD_LINK)
            dir_release(NULL, ((const struct link_record *)cursor.body)->dir);
}

void merger_abandon(struct merger *merger)
{
    pthread_mutex_lock(&merger->sink_lock);
    call_sink(merger, NULL);
    pthread_mutex_unlock(&merger->sink_lock);
}

void merger_silence(struct merger *merger)
{
    pthread_mutex_lock(&merger->sink_lock);
    merger->sink = NULL;
    merger->error_sink = NULL;
    pthread_mutex_unlock(&merger->sink_lock);
}
