#include "walk/merger.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/common.h"
#include "base/text.h"
#include "probe/profiler.h"

enum {
    FRESH = 4 /* beside the index in `middle` */
};

struct cursor {
    const char *at, *end;
    struct record record;
    const void *body;
    const char *text;
};

static bool next_record(struct cursor *cursor)
{
    if (cursor->at == cursor->end)
        return false;
    memcpy(&cursor->record, cursor->at, sizeof cursor->record);
    cursor->body = cursor->at + sizeof cursor->record;
    cursor->text = cursor->at + sizeof cursor->record + cursor->record.body_size;
    cursor->at += record_size(cursor->record.body_size, cursor->record.text_length);
    return true;
}

void merger_init(struct merger *merger)
{
    struct paths *paths = &merger->current.paths;
    merger->subtrees = (struct ranking){paths->subtrees, &paths->subtree_count, MAX_SUBTREES, {0}};
    merger->slowest =
        (struct ranking){paths->slowest, &paths->slowest_count, MAX_SLOWEST_DIRS, {0}};
    merger->middle = 1;
    merger->read = 2;
    pthread_mutex_init(&merger->sink_lock, NULL);
}

void merger_destroy(struct merger *merger)
{
    inode_set_clear(&merger->links);
    buffer_free(&merger->path);
    pthread_mutex_destroy(&merger->sink_lock);
}

static void show_findings(struct merger *merger)
{
    struct findings *copy = &merger->copies[merger->written];
    copy->passes = merger->current.passes;
    copy->totals = merger->current.totals;
    paths_copy(&copy->paths, &merger->current.paths);
    merger->written = atomic_exchange(&merger->middle, merger->written | FRESH) & ~FRESH;
}

void merger_publish(struct merger *merger)
{
    if (merger->current.passes == 0)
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

static int enter_place(struct merger *merger, const struct cursor *cursor)
{
    merger->place_length = cursor->record.text_length;
    /* Some file systems list names beyond NAME_MAX, but the kernel none beyond PATH_MAX. */
    if (!buffer_reserve(&merger->path, merger->place_length + PATH_MAX + 2))
        return -ENOMEM;
    memcpy(merger->path.bytes, cursor->text, merger->place_length);
    return 0;
}

static size_t spell_path(struct merger *merger, const struct cursor *cursor)
{
    return path_append(merger->path.bytes, merger->place_length, cursor->text,
                       cursor->record.text_length);
}

static void merge_entry(struct merger *merger, const struct cursor *cursor)
{
    const struct entry_record *record = cursor->body;
    call_sink(merger, &(struct walktop_entry){.path = merger->path.bytes,
                                              .path_length = spell_path(merger, cursor),
                                              .type = record->type,
                                              .bytes = record->sizes.bytes,
                                              .apparent_bytes = record->sizes.apparent_bytes});
}

static void merge_error(struct merger *merger, const struct cursor *cursor)
{
    int error = *(const int *)cursor->body;
    spell_path(merger, cursor);
    struct paths *paths = &merger->current.paths;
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
    int added = inode_set_add(&merger->links, link->identity);
    if (added > 0) {
        merger->linked.bytes = saturating_add(merger->linked.bytes, link->sizes.bytes);
        merger->linked.apparent_bytes =
            saturating_add(merger->linked.apparent_bytes, link->sizes.apparent_bytes);
    }
    return added < 0 ? added : 0;
}

static void roll_up(struct merger *merger, const struct tally_record *tally, uint64_t bytes)
{
    struct subtree *subtree = &tally->top->subtree;
    if (!subtree->serial)
        subtree->serial = ++merger->serials;
    subtree->entries += tally->totals.entries;
    subtree->bytes = saturating_add(subtree->bytes, bytes);
    subtree->work_ns += tally->work_ns;
    if (subtree->entries == 0) /* skipped, or gone */
        return;
    struct path_cost *row = ranking_offer(&merger->subtrees, subtree->serial, subtree->work_ns);
    if (!row)
        return;
    row->entries = subtree->entries;
    row->bytes = subtree->bytes;
    if (!*row->path) {
        char room[LISTED_PATH_SIZE];
        strcpy(row->path, dir_path_tail(tally->top, room, sizeof room));
    }
}

static void merge_tally(struct merger *merger, const struct tally_record *tally)
{
    struct walktop_totals *totals = &merger->current.totals;
    uint64_t bytes = saturating_add(tally->totals.bytes, merger->linked.bytes);
    uint64_t apparent = saturating_add(tally->totals.apparent_bytes, merger->linked.apparent_bytes);
    merger->linked = (struct sizes){0};
    totals->entries += tally->totals.entries;
    totals->dirs += tally->totals.dirs;
    totals->bytes = saturating_add(totals->bytes, bytes);
    totals->apparent_bytes = saturating_add(totals->apparent_bytes, apparent);
    totals->errors += tally->totals.errors;
    totals->vanished += tally->totals.vanished;
    if (tally->top)
        roll_up(merger, tally, bytes);
    dir_release(NULL, tally->top);
}

static void merge_slow_dir(struct merger *merger, const struct cursor *cursor)
{
    const struct cost_record *cost = cursor->body;
    struct path_cost *row = ranking_offer(&merger->slowest, ++merger->serials, cost->work_ns);
    if (!row)
        return;
    row->entries = cost->entries;
    row->bytes = cost->bytes;
    path_append(row->path, 0, cursor->text, cursor->record.text_length);
    publish(&merger->slow_dir_ns, ranking_threshold_ns(&merger->slowest));
}

static void end_pass(struct merger *merger)
{
    struct findings *current = &merger->current;
    call_sink(merger, NULL);
    probe_announce(PROBE_EVENT_PASS_END, current->totals.entries, NULL);
    current->passes++;
    show_findings(merger);
    current->totals = (struct walktop_totals){0};
    current->paths.subtree_count = current->paths.slowest_count = current->paths.error_count = 0;
    publish(&merger->slow_dir_ns, 0);
    inode_set_clear(&merger->links);
}

static int merge_record(struct merger *merger, const struct cursor *cursor)
{
    switch ((enum record_kind)cursor->record.kind) {
    case RECORD_PLACE:
        return enter_place(merger, cursor);
    case RECORD_ENTRY:
        merge_entry(merger, cursor);
        break;
    case RECORD_ERROR:
        merge_error(merger, cursor);
        break;
    case RECORD_LINK:
        return merge_link(merger, cursor->body);
    case RECORD_TALLY:
        merge_tally(merger, cursor->body);
        break;
    case RECORD_SLOW_DIR:
        merge_slow_dir(merger, cursor);
        break;
    case RECORD_PASS_END:
        end_pass(merger);
        return 1;
    }
    return 0;
}

int merger_merge(struct merger *merger, const char *records, size_t size)
{
    struct cursor cursor = {.at = records, .end = records + size};
    int result = 0;
    pthread_mutex_lock(&merger->sink_lock);
    while (result == 0 && next_record(&cursor))
        result = merge_record(merger, &cursor);
    pthread_mutex_unlock(&merger->sink_lock);
    merger_discard(cursor.at, (size_t)(cursor.end - cursor.at));
    return result;
}

void merger_discard(const char *records, size_t size)
{
    for (struct cursor cursor = {.at = records, .end = records + size}; next_record(&cursor);)
        if (cursor.record.kind == RECORD_TALLY)
            dir_release(NULL, ((const struct tally_record *)cursor.body)->top);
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
