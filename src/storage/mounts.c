#include "storage/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/common.h"
#include "base/kernel_files.h"
#include "base/text.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Some FUSE servers give their whole URL as the source, with "user:password@" in it. */
static void copy_source(char *text, size_t size, const char *source)
{
    const char *scheme_end = strstr(source, "://"),
               *at = scheme_end ? strrchr(scheme_end, '@') : NULL;
    if (at)
        snprintf(text, size, "%.*s://...%s", (int)(scheme_end - source), source, at);
    else
        snprintf(text, size, "%s", source);
}

static uLong hash_text(uLong hash, const char *text)
{
    return crc32(hash, (const Bytef *)text, (uInt)strlen(text) + 1);
}

static void copy_mount(struct libmnt_fs *entry, struct mount *mount)
{
    mount->id = mnt_fs_get_id(entry);
    mount->device = mnt_fs_get_devno(entry);
    mount->whole = strcmp(or_empty(mnt_fs_get_root(entry)), "/") == 0;
    snprintf(mount->point, sizeof mount->point, "%s", or_empty(mnt_fs_get_target(entry)));
    snprintf(mount->fs_type, sizeof mount->fs_type, "%s", or_empty(mnt_fs_get_fstype(entry)));
    copy_source(mount->source, sizeof mount->source, or_empty(mnt_fs_get_source(entry)));
    snprintf(mount->options, sizeof mount->options, "%s", or_empty(mnt_fs_get_options(entry)));
    mount->kind = fs_kind_of(mount->fs_type, mount->source);
    mount->key =
        (unsigned)hash_text(hash_text(hash_text(0, mount->point), mount->fs_type), mount->source) |
        1;
}

struct mount_table {
    struct libmnt_table *entries;
    struct libmnt_iter *cursor;
};

static struct libmnt_fs *next_entry(const struct mount_table *table)
{
    struct libmnt_fs *entry;
    return mnt_table_next_fs(table->entries, table->cursor, &entry) == 0 ? entry : NULL;
}

static struct libmnt_fs *first_entry(const struct mount_table *table)
{
    mnt_reset_iter(table->cursor, MNT_ITER_FORWARD);
    return next_entry(table);
}

static unsigned count_twins_before(const struct mount_table *table, const struct mount *mount)
{
    unsigned count = 0;
    for (struct libmnt_fs *entry = first_entry(table); entry && mnt_fs_get_id(entry) != mount->id;
         entry = next_entry(table))
        count += strcmp(or_empty(mnt_fs_get_target(entry)), mount->point) == 0 &&
                 strcmp(or_empty(mnt_fs_get_fstype(entry)), mount->fs_type) == 0;
    return count;
}

static struct libmnt_fs *find_by_id(const struct mount_table *table, const void *id)
{
    struct libmnt_fs *entry = first_entry(table);
    while (entry && mnt_fs_get_id(entry) != *(const int *)id)
        entry = next_entry(table);
    return entry;
}

/* The first mount that the path crosses into from `parent`, or from anywhere if that is NULL. It is
 * the one with the shortest point, which covers the others. */
static struct libmnt_fs *next_crossed(const struct mount_table *table, struct libmnt_fs *parent,
                                      const char *path)
{
    struct libmnt_fs *found = NULL;
    size_t shortest = SIZE_MAX;
    for (struct libmnt_fs *entry = first_entry(table); entry; entry = next_entry(table)) {
        if (parent && (entry == parent || mnt_fs_get_parent_id(entry) != mnt_fs_get_id(parent)))
            continue;
        const char *point = or_empty(mnt_fs_get_target(entry));
        size_t length = strlen(point);
        if (length < shortest && path_is_within(path, point)) {
            shortest = length;
            found = entry;
        }
    }
    return found;
}

static struct libmnt_fs *find_by_path(const struct mount_table *table, const void *path)
{
    struct libmnt_fs *found = NULL, *next;
    /* A table that changed while it was read could hold a circle. */
    for (int steps = mnt_table_get_nents(table->entries);
         steps > 0 && (next = next_crossed(table, found, path)); steps--)
        found = next;
    return found;
}

/* One that no other mount covers. */
static struct libmnt_fs *find_by_device(const struct mount_table *table, const void *device)
{
    struct libmnt_fs *found = NULL, *entry;
    struct libmnt_iter *cursor = mnt_new_iter(MNT_ITER_FORWARD);
    while (cursor && !found && mnt_table_next_fs(table->entries, cursor, &entry) == 0)
        if (mnt_fs_get_devno(entry) == *(const dev_t *)device &&
            find_by_path(table, or_empty(mnt_fs_get_target(entry))) == entry)
            found = entry;
    mnt_free_iter(cursor);
    return found;
}

void mount_table_free(struct mount_table *table)
{
    if (!table)
        return;
    mnt_free_iter(table->cursor);
    mnt_unref_table(table->entries);
    free(table);
}

struct mount_table *mount_table_read(const char *mountinfo_file)
{
    struct mount_table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (struct mount_table){mnt_new_table_from_file(mountinfo_file),
                                  mnt_new_iter(MNT_ITER_FORWARD)};
    if (table->entries && table->cursor)
        return table;
    mount_table_free(table);
    return NULL;
}

typedef struct libmnt_fs *mount_finder(const struct mount_table *table, const void *key);

static bool describe(const struct mount_table *table, mount_finder *find, const void *key,
                     struct mount *mount)
{
    struct libmnt_fs *entry = table ? find(table, key) : NULL;
    if (entry) {
        copy_mount(entry, mount);
        mount->twins_before = count_twins_before(table, mount);
    }
    return entry;
}

bool mount_table_find_id(const struct mount_table *table, int id, struct mount *mount)
{
    return describe(table, find_by_id, &id, mount);
}

bool mount_table_find_path(const struct mount_table *table, const char *path, struct mount *mount)
{
    return describe(table, find_by_path, path, mount);
}

static int look_up(const char *mountinfo_file, mount_finder *find, const void *key,
                   struct mount *mount)
{
    struct mount_table *table = mount_table_read(mountinfo_file);
    bool found = describe(table, find, key, mount);
    mount_table_free(table);
    return found ? 0 : -ENOENT;
}

int mount_id_of(int descriptor)
{
    static const char key[] = "mnt_id:";
    char text[256];
    snprintf(text, sizeof text, "/proc/thread-self/fdinfo/%d", descriptor);
    int info = open(text, O_RDONLY | O_CLOEXEC);
    if (info < 0)
        return -1;
    ssize_t length = pread(info, text, sizeof text - 1, 0);
    close(info);
    text[length > 0 ? length : 0] = '\0';
    const char *line = strstr(text, key);
    return line ? (int)strtol(line + strlen(key), NULL, 10) : -1;
}

int mount_describe_from(const char *mountinfo_file, int id, struct mount *mount)
{
    return look_up(mountinfo_file, find_by_id, &id, mount);
}

int mount_describe(pid_t pid, int id, struct mount *mount)
{
    return mount_describe_from(proc_path(pid, "mountinfo").text, id, mount);
}

int mount_containing(const char *path, struct mount *mount)
{
    return look_up(proc_path(0, "mountinfo").text, find_by_path, path, mount);
}

int mount_of_device(const char *mountinfo_file, dev_t device, struct mount *mount)
{
    return look_up(mountinfo_file, find_by_device, &device, mount);
}

bool mount_is_same(const struct mount *a, const struct mount *b)
{
    return a->id == b->id && a->key == b->key;
}

bool mount_has_option(const struct mount *mount, const char *option)
{
    return option && text_lists(mount->options, option, strlen(option));
}
