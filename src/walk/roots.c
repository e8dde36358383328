#include "walk/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

void roots_init(struct roots *roots, bool serial)
{
    roots->base = AT_FDCWD;
    roots->serial = serial;
    pthread_mutex_init(&roots->lock, NULL);
}

void roots_destroy(struct roots *roots)
{
    for (struct task *task = roots->to_walk.first, *next; task; task = next) {
        next = task->next;
        dir_release(NULL, (struct dir_node *)task);
    }
    for (unsigned i = 0; i < roots->count; i++) {
        free(roots->items[i]->path);
        free(roots->items[i]->resolved);
        free(roots->items[i]);
    }
    if (roots->base != AT_FDCWD)
        close(roots->base);
    free(roots->base_path);
    inode_set_clear(&roots->names);
    inode_set_clear(&roots->files);
    inode_set_clear(&roots->directories);
}

const char *root_name(const struct walk_root *root)
{
    const char *slash = strrchr(root->path, '/');
    return slash ? slash + 1 : root->path;
}

void root_parent(const struct walk_root *root, char parent[PATH_MAX])
{
    snprintf(parent, PATH_MAX, "%.*s.", (int)(root_name(root) - root->path), root->path);
}

int roots_add(struct roots *roots, const char *path)
{
    if (!*path || roots->count == MAX_ROOTS)
        return -EINVAL;
    struct walk_root *root = calloc(1, sizeof *root);
    if (!root)
        return -ENOMEM;
    if (!(root->path = strdup(path)) ||
        inode_set_add(&roots->names, identity_of_name((struct identity){0}, root_name(root))) < 0) {
        free(root->path);
        free(root);
        return -ENOMEM;
    }
    root->index = roots->count;
    roots->items[roots->count++] = root;
    return 0;
}

int roots_anchor(struct roots *roots)
{
    bool relative = false;
    for (unsigned i = 0; i < roots->count; i++)
        relative |= *roots->items[i]->path != '/';
    if (!relative)
        return 0;
    int base = open(".", O_PATH | O_CLOEXEC);
    if (base < 0) /* if it cannot be searched, each relative root will say so */
        return errno == EACCES ? 0 : -errno;
    roots->base = base;
    roots->base_path = getcwd(NULL, 0);
    return 0;
}

void roots_begin_pass(struct roots *roots)
{
    inode_set_clear(&roots->files);
    inode_set_clear(&roots->directories);
    roots->possible_files = roots_may_overlap(roots) ? roots->count : 0;
}

bool root_resolve(const struct roots *roots, struct walk_root *root, bool is_directory)
{
    if (root->resolved)
        return true;
    /* A root that is a symbolic link is not followed, so resolve only the directory it is in. */
    const char *name = is_directory ? "" : root_name(root);
    const char *base = *root->path != '/' ? roots->base_path : NULL;
    char typed[2 * PATH_MAX], resolved[PATH_MAX + NAME_MAX + 1];
    int length = snprintf(typed, sizeof typed, "%s%s%.*s%s", base ? base : "", base ? "/" : "",
                          (int)(strlen(root->path) - strlen(name)), root->path, *name ? "." : "");
    if ((size_t)length >= sizeof typed || strlen(name) > NAME_MAX || !realpath(typed, resolved))
        return true;
    path_append(resolved, strlen(resolved), name, strlen(name));
    char *copy = strdup(resolved), *none = NULL;
    if (!atomic_compare_exchange_strong(&root->resolved, &none, copy))
        free(copy);
    return root->resolved != NULL;
}

bool roots_real_path(const struct dir_node *dir, struct buffer *path)
{
    const char *resolved = dir->root->resolved, *top = resolved ? resolved : dir->root->path;
    size_t length = strlen(top), below = dir_length_below_root(dir);
    if (!buffer_reserve(path, length + below + PATH_MAX + 3))
        return false;
    strcpy(path->bytes, top);
    if (below > 0) {
        if (top[length - 1] != '/')
            path->bytes[length++] = '/';
        dir_path_below_root(dir, path->bytes + length);
    }
    return true;
}

void roots_note(struct roots *roots, int error)
{
    int none = 0;
    if (error)
        atomic_compare_exchange_strong(&roots->first_error, &none, error);
    else
        roots->any_readable = true;
}

static int meet(struct roots *roots, struct inode_set *met, struct identity identity)
{
    if (roots->serial)
        return inode_set_add(met, identity);
    walktop_lock(&roots->lock);
    int first = inode_set_add(met, identity);
    pthread_mutex_unlock(&roots->lock);
    return first;
}

/* Whether a directory that was met twice belongs to another root, as opposed to a bind mount. If
 * two roots overlap, the first directory that they have in common is one of those roots. */
static bool is_covered(const struct roots *roots, const struct dir_node *dir, const char *path)
{
    for (unsigned i = 0; i < roots->count; i++) {
        const char *other = roots->items[i]->resolved;
        if (!other || roots->items[i] == dir->root)
            continue;
        if (dir->parent ? strcmp(path, other) == 0 : path_is_within(path, other))
            return true;
    }
    return false;
}

int roots_meet_directory(struct roots *roots, struct dir_node *dir, struct buffer *scratch)
{
    int first = roots_may_overlap(roots) ? meet(roots, &roots->directories, dir->identity) : 1;
    if (first != 0 || !dir->root->resolved)
        return first;
    if (!roots_real_path(dir, scratch))
        return -ENOMEM;
    return dir->repeat = !is_covered(roots, dir, scratch->bytes);
}

int roots_meet_file(struct roots *roots, struct identity directory, const char *name)
{
    if (!inode_set_has(&roots->names, identity_of_name((struct identity){0}, name)))
        return 1;
    return meet(roots, &roots->files, identity_of_name(directory, name));
}
