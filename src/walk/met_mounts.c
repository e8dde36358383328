#include "walk/met_mounts.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "walk/inode_set.h"

/* Reading the mount table is slow, and a walk may enter one mount very often. So for this long, an
 * id that is met again under the same point is taken for the same mount. */
#define TRUST_NS NS_PER_S

static struct met_mount *create(const struct mount *mount, uint64_t device, const char *path)
{
    struct met_mount *met = calloc(1, sizeof *met + strlen(path) + 1);
    if (!met)
        return NULL;
    met->listed = *mount;
    met->kind = mount->kind;
    met->queue.shared = mount->kind->shared;
    met->device = device;
    strcpy(met->path, path);
    met->portable_device =
        identity_of_name((struct identity){0}, *mount->point ? mount->point : path).inode >> 32;
    const struct listing_rules *rules = &mount->kind->listing;
    met->watches_stats =
        rules->watches_stats && !mount_has_option(mount, rules->no_attributes_option);
    met->keeps_access_times =
        *mount->point && !mount_has_option(mount, "noatime") && !mount_has_option(mount, "ro");
    met->counts_inodes = rules->counts_inodes && mount->whole && strcmp(mount->point, path) == 0;
    return met;
}

static struct met_mount *latest_with_id(const struct met_mounts *mounts, int id, uint64_t device)
{
    for (unsigned i = mounts->count; i-- > 0;)
        if (mounts->items[i]->listed.id == id && (id >= 0 || mounts->items[i]->device == device))
            return mounts->items[i];
    return NULL;
}

static struct met_mount *find_or_add(struct met_mounts *mounts, int id, uint64_t device,
                                     const char *path, struct met_mount *outer)
{
    struct met_mount *met = latest_with_id(mounts, id, device);
    uint64_t now_ns = monotonic_ns();
    if (met && now_ns - met->confirmed_ns < TRUST_NS && path_is_within(path, met->listed.point))
        return met;
    struct mount mount = {.id = id, .kind = fs_kind_of("", "")};
    bool is_listed = id >= 0 && mount_describe(0, id, &mount) == 0;
    if (!met || (is_listed && !mount_is_same(&met->listed, &mount))) {
        if (mounts->count == MAX_MET_MOUNTS)
            return outer ? outer : mounts->items[0];
        if (!(met = create(&mount, device, path)))
            return NULL;
        mounts->items[mounts->count] = met;
        mounts->count++;
    }
    met->confirmed_ns = now_ns;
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
