#include "watch/places.h"

#include <stdio.h>
#include <string.h>

#include "storage/mounts.h"

/* Reading the mount table is slow, so it is done no more often than this. */
#define LOOKUP_GAP_NS (100 * NS_PER_MS)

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

static struct place *find_by_id(struct places *places, int mount_id)
{
    for (unsigned i = 0; i < places->count; i++)
        if (places->items[i].mount_id == mount_id)
            return &places->items[i];
    return NULL;
}

static struct place *find_by_path(struct places *places, const char *path)
{
    struct place *found = NULL;
    size_t longest = 0;
    for (unsigned i = 0; i < places->count; i++) {
        const char *directory = places->items[i].root.path;
        size_t length = strlen(directory);
        if (length > longest && shared_length(directory, path) == length) {
            longest = length;
            found = &places->items[i];
        }
    }
    return found;
}

static struct place *add(struct places *places, const struct mount *mount, bool ours,
                         const char *path)
{
    if (places->count == MAX_PLACES)
        return NULL;
    struct place *place = &places->items[places->count++];
    struct root *root = &place->root;
    *place = (struct place){.mount_id = mount->id, .ours = ours};
    place->point_length = strlen(mount->point);
    snprintf(root->path, sizeof root->path, "%.*s", (int)sizeof root->path - 1, path);
    snprintf(root->fs_type, sizeof root->fs_type, "%s", mount->fs_type);
    snprintf(root->mount_options, sizeof root->mount_options, "%s", mount->options);
    return place;
}

static struct place *look_up(struct places *places, pid_t pid, const struct whereabouts *where)
{
    struct mount mount;
    bool proven = where->mount_id >= 0;
    bool ours = (proven ? mount_describe(0, where->mount_id, &mount)
                        : mount_containing(where->path, &mount)) == 0;
    if (!ours && (!proven || mount_describe(pid, where->mount_id, &mount) != 0))
        return NULL;
    struct place *known = find_by_id(places, mount.id);
    return known ? known : add(places, &mount, ours, where->path);
}

void places_note(struct places *places, pid_t pid, const struct whereabouts *whereabouts,
                 uint64_t now_ns)
{
    bool proven = whereabouts->mount_id >= 0;
    if (strstr(whereabouts->path, "/.."))
        return;
    struct place *place = proven ? find_by_id(places, whereabouts->mount_id)
                                 : find_by_path(places, whereabouts->path);
    if (!place && now_ns >= places->next_lookup_ns) {
        places->next_lookup_ns = now_ns + LOOKUP_GAP_NS;
        place = look_up(places, pid, whereabouts);
    }
    if (!place)
        return;
    place->sightings++;
    place->proofs += proven;
    char *directory = place->root.path;
    place->several_paths |= strcmp(directory, whereabouts->path) != 0;
    size_t length = max_u64(shared_length(directory, whereabouts->path), place->point_length);
    directory[min_u64(length, strlen(directory))] = '\0';
}

/* A path may lead through a link to another mount than it spells, so a mount that descriptors have
 * proved comes first. */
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

struct root place_directory(const struct place *place)
{
    struct root root = place->root;
    const char *slash = strrchr(root.path, '/');
    if (!place->several_paths && slash && place->point_length < strlen(root.path))
        root.path[max_u64((size_t)(slash - root.path), place->point_length)] = '\0';
    return root;
}
