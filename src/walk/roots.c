#include "walk/roots.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void roots_init(struct roots *roots)
{
    pthread_mutex_init(&roots->directories_lock, NULL);
}

void roots_destroy(struct roots *roots)
{
    for (unsigned i = 0; i < roots->count; i++) {
        free(roots->items[i]->path);
        free(roots->items[i]->resolved);
        free(roots->items[i]);
    }
    inode_set_clear(&roots->files);
    inode_set_clear(&roots->directories);
    pthread_mutex_destroy(&roots->directories_lock);
}

int roots_add(struct roots *roots, const char *path)
{
    if (!*path || roots->count == MAX_ROOTS)
        return -EINVAL;
    struct walk_root *root = calloc(1, sizeof *root);
    if (!root || !(root->path = strdup(path))) {
        free(root);
        return -ENOMEM;
    }
    root->length = strlen(path);
    roots->items[roots->count++] = root;
    return 0;
}

static bool lies_under(const char *path, const char *mount_point)
{
    size_t length = strlen(mount_point);
    return strncmp(path, mount_point, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

/* The longest mount point above the path, and of those the one mounted last. */
static void find_mount(const char *path, struct root *description)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    char line[8192];
    size_t longest = 0;
    for (struct mntent mount; getmntent_r(mounts, &mount, line, sizeof line);) {
        if (strlen(mount.mnt_dir) < longest || !lies_under(path, mount.mnt_dir))
            continue;
        longest = strlen(mount.mnt_dir);
        snprintf(description->fs_type, sizeof description->fs_type, "%s", mount.mnt_type);
        snprintf(description->mount_options, sizeof description->mount_options, "%s",
                 mount.mnt_opts);
    }
    endmntent(mounts);
}

int root_describe(struct walk_root *root)
{
    if (root->described)
        return 0;
    root->resolved = realpath(root->path, NULL);
    if (!root->resolved && errno == ENOMEM)
        return -ENOMEM;
    if (root->resolved)
        find_mount(root->resolved, &root->description);
    root->described = true;
    return 0;
}

void roots_note(struct roots *roots, int error)
{
    int none = 0;
    if (error)
        atomic_compare_exchange_strong(&roots->first_error, &none, error);
    else
        roots->any_readable = true;
}

int roots_meet_directory(struct roots *roots, struct identity identity)
{
    if (roots->count == 1)
        return 1;
    walktop_lock(&roots->directories_lock);
    int first = inode_set_add(&roots->directories, identity);
    pthread_mutex_unlock(&roots->directories_lock);
    return first;
}
