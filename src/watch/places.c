#include "watch/places.h"

#include <stdio.h>
#include <string.h>

#include "base/kernel_files.h"

enum {
    ENOUGH_PROOFS = 3
};

/* The length of the directory that two absolute paths share; 0 for the root. */
static size_t shared_length(const char *a, const char *b)
{
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
            shared = i;
        if (!a[i] || a[i] != b[i])
            return shared;
    }
}

static struct place *find_or_add(struct places *places, const struct mount *mount, const char *path)
{
    for (struct place *place = places->items; place < places->items + places->count; place++)
        if (mount_is_same(&place->mount, mount))
            return place;
    if (places->count == MAX_PLACES)
        return NULL;
    struct place *place = &places->items[places->count++];
    struct root *root = &place->root;
    struct mount ours;
    *place = (struct place){.mount = *mount, .point_length = strlen(mount->point)};
    if (mount_of_device(proc_path(0, "mountinfo").text, mount->device, &ours) == 0)
        strcpy(place->our_point, ours.point);
    place->is_elsewhere = mount_containing(path, &ours) != 0 || ours.device != mount->device ||
                          strcmp(ours.point, mount->point) != 0;
    snprintf(root->path, sizeof root->path, "%.*s", (int)sizeof root->path - 1, path);
    snprintf(root->fs_type, sizeof root->fs_type, "%s", mount->fs_type);
    snprintf(root->mount_options, sizeof root->mount_options, "%s", mount->options);
    return place;
}

void places_note(struct places *places, const struct mount *mount,
                 const struct whereabouts *whereabouts)
{
    struct place *place = find_or_add(places, mount, whereabouts->path);
    if (!place)
        return;
    place->sightings++;
    place->proofs += whereabouts->mount_id >= 0;
    char *directory = place->root.path;
    place->several_paths |= strcmp(directory, whereabouts->path) != 0;
    size_t length = max_u64(shared_length(directory, whereabouts->path), place->point_length);
    directory[min_u64(length, strlen(directory))] = '\0';
}

/* A path may lead through a link that could not be read to another mount than it spells, so a mount
 * that descriptors have proved comes first. */
static bool outranks(const struct place *a, const struct place *b)
{
    bool a_proven = a->proofs >= ENOUGH_PROOFS, b_proven = b->proofs >= ENOUGH_PROOFS;
    return a_proven != b_proven ? a_proven : a->sightings > b->sightings;
}

const struct place *places_chief(const struct places *places)
{
    const struct place *chief = NULL;
    for (unsigned i = 0; i < places->count; i++)
        if (!chief || outranks(&places->items[i], chief))
            chief = &places->items[i];
    return chief;
}

const struct mount *places_loaded_mount(const struct places *places)
{
    const struct place *loaded = places_chief(places);
    for (const struct place *place = places->items; place < places->items + places->count; place++)
        if (place->mount.kind->shared && (!loaded->mount.kind->shared || outranks(place, loaded)))
            loaded = place;
    return loaded ? &loaded->mount : NULL;
}

struct root place_directory(const struct place *place)
{
    struct root root = place->root;
    const char *slash = strrchr(root.path, '/');
    if (!place->several_paths && slash && place->point_length < strlen(root.path))
        root.path[max_u64((size_t)(slash - root.path), place->point_length)] = '\0';
    return root;
}
