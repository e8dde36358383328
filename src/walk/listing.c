/* Lists an open directory a buffer at a time, and queues its subdirectories before it stats. */
#include "walk/scanner.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* With less room left the buffer counts as full: any name fits, and no call is a small one. */
    SMALLEST_CALL = 8 * 1024
};

static const struct dirent64 *entry_at(const struct scanner *scanner, size_t offset)
{
    return (const void *)(scanner->listing + offset);
}

/* ext4 gives the last entry of a listing this offset, and from there it returns nothing. That saves
 * the call that would only find the end. Elsewhere the offset could be any entry's. */
static bool is_marked_last(struct scanner *scanner, const struct visit *visit,
                           const struct dirent64 *entry)
{
    if (entry->d_off != INT64_MAX)
        return false;
    uint64_t device = visit->dir->identity.device;
    if (!scanner->marking_known || scanner->marking_device != device) {
        struct statfs system;
        scanner->marks_end =
            fstatfs(visit->descriptor, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
        scanner->marking_device = device;
        scanner->marking_known = true;
    }
    return scanner->marks_end;
}

static bool is_dot(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

/* Sorts the entries of one call into subdirectories and names, and returns the last. */
static const struct dirent64 *sort_entries(struct scanner *scanner, struct visit *visit,
                                           size_t from, size_t to, struct chain *found,
                                           struct names *names)
{
    bool has_excludes = scanner->walk->excludes.first;
    const struct dirent64 *entry;
    do {
        entry = entry_at(scanner, from);
        bool is_directory = entry->d_type == DT_DIR;
        if (is_dot(entry->d_name) ||
            (has_excludes && scanner_excludes(scanner, visit, entry->d_name, is_directory)))
            continue;
        if (is_directory)
            scanner_find(scanner, visit, entry, found);
        else
            scanner->offsets[names->count++] = (uint16_t)from;
    } while ((from += entry->d_reclen) < to);
    return entry;
}

/* Returns whether the directory has more. */
static bool fill(struct scanner *scanner, struct visit *visit, struct chain *found,
                 struct names *names)
{
    for (size_t used = 0; LISTING_SIZE - used >= SMALLEST_CALL;) {
        ssize_t size = TEMP_FAILURE_RETRY(
            getdents64(visit->descriptor, scanner->listing + used, LISTING_SIZE - used));
        if (size < 0)
            outbox_add_failure(&scanner->outbox, "", errno);
        if (size <= 0)
            return false;
        const struct dirent64 *last =
            sort_entries(scanner, visit, used, used + (size_t)size, found, names);
        if (is_marked_last(scanner, visit, last))
            return false;
        used += (size_t)size;
        if (scanner_must_yield(scanner))
            break;
    }
    return true;
}

void listing_continue(struct scanner *scanner, struct visit *visit)
{
    int stage = scanner->walk->operators.list;
    for (;;) {
        struct chain found = {0};
        struct names names = {scanner->listing, scanner->offsets, 0};
        bool more = fill(scanner, visit, &found, &names);
        walktop_operator_end(stage);
        bool queued = scanner_queue_found(scanner, visit, found, more);
        examining_examine(scanner, visit, names, NULL);
        if (!more || queued)
            return;
        /* Descriptors are short, and a listing cannot be taken up again on a new one. */
        walktop_operator_begin(stage);
    }
}
