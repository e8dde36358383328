#include "walk/met_mounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "walk/inode_set.h"

static void describe(struct met_mount *met)
{
    struct mount mount;
    bool known = met->id >= 0 && mount_describe(0, met->id, &mount) == 0;
    met->portable_device =
        identity_of_name((struct identity){0}, known ? mount.point : met->path).inode >> 32;
    if (!known)
        return;
    snprintf(met->fs_type, sizeof met->fs_type, "%s", mount.fs_type);
    snprintf(met->options, sizeof met->options, "%s", mount.options);
    met->kind = mount.kind;
    const struct listing_rules *rules = &mount.kind->listing;
    met->watches_stats =
        rules->watches_stats && !mount_has_option(&mount, rules->no_attributes_option);
    met->keeps_access_times =
        !mount_has_option(&mount, "noatime") && !mount_has_option(&mount, "ro");
    met->counts_inodes = rules->counts_inodes && mount.whole && strcmp(mount.point, met->path) == 0;
}

static struct met_mount *find_or_add(struct met_mounts *mounts, int id, uint64_t device,
                                     const char *path, struct met_mount *outer)
{
    unsigned count = mounts->count;
    for (unsigned i = 0; i < count; i++)
        if (mounts->items[i]->id == id && (id >= 0 || mounts->items[i]->device == device))
            return mounts->items[i];
    if (count == MAX_MET_MOUNTS)
        return outer ? outer : mounts->items[0];
    struct met_mount *met = calloc(1, sizeof *met + strlen(path) + 1);
    if (!met)
        return NULL;
    met->id = id;
    met->kind = fs_kind_of("", "");
    met->device = device;
    strcpy(met->path, path);
    describe(met);
    mounts->items[count] = met;
    mounts->count = count + 1;
    return met;
}

struct met_mount *met_mounts_meet(struct met_mounts *mounts, int descriptor, uint64_t device,
                                  const char *path, struct met_mount *outer)
{
    int id = mount_id_of(descriptor);
    pthread_mutex_lock(&mounts->lock);
    struct met_mount *met = find_or_add(mounts, id, device, path, outer);
    pthread_mutex_unlock(&mounts->lock);
    return met;
}

void met_mounts_free(struct met_mounts *mounts)
{
    for (unsigned i = 0; i < mounts->count; i++)
        free(mounts->items[i]);
}
