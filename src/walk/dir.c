#include "walk/dir.h"

#include <string.h>

#include "base/memory.h"
#include "walk/heavy_dirs.h"

enum {
    SHORT_NAME_SIZE = 72, /* nodes whose names fit all have one size, and so can be reused */
};

static struct dir_node *take_spare(struct dir_finisher *finisher)
{
    struct dir_node *dir = finisher->spares;
    finisher->spares = dir->parent;
    finisher->spare_count--;
    return dir;
}

void dir_finisher_free(struct dir_finisher *finisher)
{
    while (finisher->spares)
        memory_free(take_spare(finisher));
}

static struct dir_node *allocate(struct dir_finisher *finisher, size_t name_length)
{
    if (name_length >= SHORT_NAME_SIZE)
        return memory_allocate(sizeof(struct dir_node) + name_length + 1);
    return finisher->spares ? take_spare(finisher)
                            : memory_allocate(sizeof(struct dir_node) + SHORT_NAME_SIZE);
}

/* Only a root's name can end in a slash. */
static bool needs_slash(const struct dir_node *parent)
{
    return parent && parent->name[parent->name_length - 1] != '/';
}

void dir_inherit(struct dir_node *dir)
{
    const struct dir_node *parent = dir->parent;
    dir->outer = parent->outer;
    dir->identity.device = parent->identity.device;
    dir->mount = parent->mount;
    dir->owned = parent->owned;
}

struct dir_node *dir_create(struct dir_finisher *finisher, struct dir_node *parent,
                            const char *name)
{
    size_t length = strlen(name);
    struct dir_node *dir = allocate(finisher, length);
    if (!dir)
        return NULL;
    *dir = (struct dir_node){.task.kind = TASK_OPEN,
                             .parent = parent,
                             .references = 1,
                             .descriptor = -1,
                             .parts = 1,
                             .root_length = length,
                             .path_length = length,
                             .name_length = length};
    if (parent) {
        dir->top = parent->top ? parent->top : dir;
        dir_inherit(dir);
        dir->root = parent->root;
        dir->depth = parent->depth + 1;
        dir->path_length += parent->path_length + needs_slash(parent);
        dir->root_length = parent->parent ? parent->root_length : dir->path_length - length;
    }
    memcpy(dir->name, name, length + 1);
    return dir;
}

void dir_retain(struct dir_node *dir, unsigned count)
{
    atomic_fetch_add_explicit(&dir->references, count, memory_order_relaxed);
}

void atomic_cost_add(struct atomic_cost *sum, struct cost cost)
{
    sum->entries += cost.entries;
    sum->work_ns += cost.work_ns;
    uint64_t bytes = peek(&sum->bytes);
    while (!atomic_compare_exchange_weak(&sum->bytes, &bytes, saturating_add(bytes, cost.bytes)))
        continue;
}

void dir_add_cost(struct dir_node *dir, struct cost cost)
{
    if (dir->references == 1)
        atomic_cost_set(&dir->total, cost_sum(atomic_cost_read(&dir->total), cost));
    else
        atomic_cost_add(&dir->total, cost);
}

static void finish(struct dir_finisher *finisher, struct dir_node *dir)
{
    struct cost total = atomic_cost_read(&dir->total);
    if (dir->depth <= MAX_DIRECTORY_DEPTH && total.entries > 0 &&
        (dir->in_transit || is_heavy(total, atomic_cost_read(finisher->threshold))))
        finisher->offer(finisher->context, dir, total);
    if (dir->parent)
        dir_add_cost(dir->parent, total);
}

void dir_release(struct dir_finisher *finisher, struct dir_node *dir)
{
    /* Only the holder of a reference can add another, so the last needs no atomic step. */
    while (dir && (dir->references == 1 || atomic_fetch_sub(&dir->references, 1) == 1)) {
        struct dir_node *parent = dir->parent;
        if (finisher)
            finish(finisher, dir);
        if (finisher && finisher->spare_count < finisher->most_spares &&
            dir->name_length < SHORT_NAME_SIZE) {
            dir->parent = finisher->spares;
            finisher->spares = dir;
            finisher->spare_count++;
        } else {
            memory_free(dir);
        }
        dir = parent;
    }
}

void dir_drop_waiting(struct dir_node *dir)
{
    for (struct dir_node *at = dir; at != dir || dir->waiting;) {
        struct dir_node *next = at->waiting ? (struct dir_node *)at->waiting : at->parent;
        if (at->waiting)
            at->waiting = at->waiting->next;
        else
            memory_free(at);
        at = next;
    }
}

/* Writes the last `length` bytes of the path, backwards from `end`. */
static void write_backwards(const struct dir_node *dir, char *end, size_t length)
{
    *end = '\0';
    for (const char *start = end - length; end > start; dir = dir->parent) {
        size_t room = (size_t)(end - start),
               part = dir->name_length < room ? dir->name_length : room;
        end -= part;
        memcpy(end, dir->name + dir->name_length - part, part);
        if (end > start && needs_slash(dir->parent))
            *--end = '/';
    }
}

void dir_path(const struct dir_node *dir, char *path)
{
    write_backwards(dir, path + dir->path_length, dir->path_length);
}

size_t dir_length_below_root(const struct dir_node *dir)
{
    return dir->path_length - dir->root_length;
}

void dir_path_below_root(const struct dir_node *dir, char *path)
{
    size_t length = dir_length_below_root(dir);
    write_backwards(dir, path + length, length);
}

const char *dir_path_tail(const struct dir_node *dir, char *room, size_t size)
{
    if (dir->path_length < size) {
        dir_path(dir, room);
        return room;
    }
    write_backwards(dir, room + size - 1, size - 1);
    char *start = room;
    for (int i = 0; i < 3 && (start[3] & 0xc0) == 0x80; i++) /* not inside a character */
        start++;
    memset(start, '.', 3);
    return start;
}

size_t path_append(char *path, size_t length, const char *name, size_t name_length)
{
    if (length > 0 && name_length > 0 && path[length - 1] != '/')
        path[length++] = '/';
    memcpy(path + length, name, name_length);
    path[length + name_length] = '\0';
    return length + name_length;
}

/* Within one mount a tree has no cycles, so only ancestors beyond a mount point can match, and a
 * deep tree costs nothing here. A mount point shows itself by its inode: the listing gave the
 * inode that is covered, and the open finds another. */
const struct dir_node *dir_identify(struct dir_node *dir, struct identity identity)
{
    if (!identity_equal(dir->identity, identity))
        dir->outer = dir->parent;
    dir->identity = identity;
    for (const struct dir_node *ancestor = dir->outer; ancestor; ancestor = ancestor->parent)
        if (identity_equal(ancestor->identity, identity))
            return ancestor;
    return NULL;
}
