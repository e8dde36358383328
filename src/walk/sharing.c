/* A parcel is a row of directories. Each is its root's index in two bytes, its path below the root,
 * a NUL, and the inode numbers of its ancestors from the root down, by which the taker finds one
 * that has been renamed. The taker makes a node for each ancestor, marked as in transit, with the
 * next ones waiting in it. From there on they are walked like any other, so descriptors, mounts,
 * cycles and costs need nothing new. */
#include "walk/sharing.h"

#include <stdlib.h>
#include <string.h>

#include "walk/outbox.h"

enum {
    ROOT_INDEX_SIZE = 2,
    INODE_SIZE = sizeof(uint64_t)
};

int walk_share(struct walktop_walk *walk, bool walks_roots, link_judge *judge, void *context)
{
    walk->sharing.outbox = malloc(sizeof(struct outbox));
    if (!walk->sharing.outbox || !outbox_init(walk->sharing.outbox, walk))
        return -ENOMEM;
    walk->sharing.leaves_roots = !walks_roots;
    walk->sharing.judge = judge;
    walk->sharing.context = context;
    walk->roots.disjoint = walk->merger.heavy.in_parts = true;
    return 0;
}

uint64_t walk_queued(const struct walktop_walk *walk)
{
    return peek(&walk->queue.length);
}

static size_t packed_size(const struct dir_node *dir)
{
    return ROOT_INDEX_SIZE + dir_length_below_root(dir) + 1 + dir->depth * INODE_SIZE;
}

static void pack(const struct dir_node *dir, char *packed)
{
    packed[0] = (char)(dir->root->index >> 8);
    packed[1] = (char)dir->root->index;
    dir_path_below_root(dir, packed + ROOT_INDEX_SIZE);
    char *inodes = packed + ROOT_INDEX_SIZE + dir_length_below_root(dir) + 1;
    for (const struct dir_node *above = dir->parent; above; above = above->parent)
        memcpy(inodes + above->depth * INODE_SIZE, &above->identity.inode, INODE_SIZE);
}

size_t walk_give(struct walktop_walk *walk, char *parcel, size_t size, bool all)
{
    struct outbox *outbox = walk->sharing.outbox;
    struct chain kept = {0};
    size_t used = 0;
    for (struct task *task = queue_take_unopened(&walk->queue, all).first, *next; task;
         task = next) {
        next = task->next;
        struct dir_node *dir = (struct dir_node *)task;
        if (packed_size(dir) > size - used) {
            chain_append(&kept, task);
            continue;
        }
        pack(dir, parcel + used);
        used += packed_size(dir);
        descriptor_forgo(&walk->descriptors, dir->parent);
        dir_release(&outbox->finisher, dir);
    }
    queue_push_oldest(&walk->queue, kept);
    outbox_flush(outbox);
    return used;
}

/* Finds or adds a node in a `waiting` list. Siblings are next to each other in a parcel, so only
 * the node that was added last can match. */
static struct dir_node *node_in(struct walktop_walk *walk, struct task **waiting,
                                struct dir_node *parent, const struct walk_root *root,
                                const char *name, bool in_transit)
{
    struct dir_node *dir = (struct dir_node *)*waiting;
    if (dir && in_transit && dir->in_transit && dir->root == root && strcmp(dir->name, name) == 0)
        return dir;
    if (!(dir = dir_create(&walk->sharing.outbox->finisher, parent, name)))
        return NULL;
    dir->root = root;
    dir->in_transit = in_transit;
    dir->task.next = *waiting;
    *waiting = &dir->task;
    return dir;
}

/* Adds the directory at `*at` to `tops`, and moves `*at` past it. */
static int unpack(struct walktop_walk *walk, struct task **tops, const char **at, const char *end)
{
    if (end - *at <= ROOT_INDEX_SIZE)
        return -EBADMSG;
    unsigned index = (unsigned char)(*at)[0] << 8 | (unsigned char)(*at)[1];
    const char *path = *at + ROOT_INDEX_SIZE, *nul = memchr(path, '\0', (size_t)(end - path));
    if (!nul || index >= walk->roots.count)
        return -EBADMSG;
    *at = nul + 1;
    const struct walk_root *root = walk->roots.items[index];
    struct dir_node *dir = node_in(walk, tops, NULL, root, root->path, true);
    for (bool more = true; dir && more;) {
        char name[PATH_MAX];
        size_t length = strcspn(path, "/");
        if (length == 0 || length >= sizeof name || end - *at < INODE_SIZE)
            return -EBADMSG;
        *(char *)mempcpy(name, path, length) = '\0';
        if (is_dot(name))
            return -EBADMSG;
        memcpy(&dir->identity.inode, *at, INODE_SIZE);
        *at += INODE_SIZE;
        more = path[length] == '/';
        path += length + 1;
        dir = node_in(walk, &dir->waiting, dir, root, name, more);
    }
    return dir ? 0 : -ENOMEM;
}

int walk_take(struct walktop_walk *walk, const char *parcel, size_t size)
{
    struct task *tops = NULL;
    int error = 0;
    for (const char *end = parcel + size; parcel < end && !error;)
        error = unpack(walk, &tops, &parcel, end);
    queue_push(&walk->queue, chain_of(tops));
    return error;
}

bool walk_is_idle(struct walktop_walk *walk)
{
    /* In this order, since a worker sends its results before it stops being busy. */
    return walk->sharing.roots_inspected && queue_is_idle(&walk->queue) &&
           walk->channel.unmerged == 0;
}

void walk_finish(struct walktop_walk *walk)
{
    outbox_end_pass(walk->sharing.outbox);
}
