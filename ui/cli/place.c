#include "cli/place.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* as in the kernel */
};

static int follow_links(char path[PATH_MAX])
{
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0)
            return 0;
        size_t kept = target[0] == '/' ? 0 : (size_t)(basename(path) - path);
        if (kept + (size_t)length >= PATH_MAX)
            return -ENAMETOOLONG;
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    return -ELOOP;
}

static const char *folder_of(const char *path, char folder[PATH_MAX])
{
    int length = (int)(basename(path) - path);
    snprintf(folder, PATH_MAX, "%.*s", length, path);
    return length ? folder : ".";
}

int place_find(struct place *place, const char *name)
{
    place->exists = stat(name, &place->status) == 0;
    if (!place->exists && errno != ENOENT)
        return -errno;
    snprintf(place->path, sizeof place->path, "%s", name);
    int error = place_is_stream(place) ? 0 : follow_links(place->path);
    if (error || place->exists)
        return error;
    char folder[PATH_MAX];
    return stat(folder_of(place->path, folder), &place->status) == 0 ? 0 : -errno;
}

int place_of_descriptor(struct place *place, int fd)
{
    *place = (struct place){.exists = true};
    return fstat(fd, &place->status) == 0 ? 0 : -errno;
}

int place_check_writable(const struct place *place)
{
    if (place->exists && S_ISDIR(place->status.st_mode))
        return -EISDIR;
    char folder[PATH_MAX];
    return access(place->exists ? place->path : folder_of(place->path, folder), W_OK) ? -errno : 0;
}

bool place_is_stream(const struct place *place)
{
    return place->exists && !S_ISREG(place->status.st_mode) && !S_ISDIR(place->status.st_mode);
}

bool place_equal(const struct place *a, const struct place *b)
{
    return a->exists == b->exists && a->status.st_dev == b->status.st_dev &&
           a->status.st_ino == b->status.st_ino &&
           (a->exists || strcmp(basename(a->path), basename(b->path)) == 0);
}

/* Returns false if it does not fit. */
static bool spell_out(char full[PATH_MAX], const char *path)
{
    *full = '\0';
    if (*path != '/' && !getcwd(full, PATH_MAX))
        memcpy(full, ".", sizeof "."); /* relative paths can still be compared with each other */
    size_t used = strcmp(full, "/") == 0 ? 0 : strlen(full);
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 1 && *path == '.')
            continue;
        if (used + 1 + length >= PATH_MAX)
            return false;
        used += (size_t)snprintf(full + used, PATH_MAX - used, "/%.*s", (int)length, path);
    }
    return true;
}

bool spelled_alike(const char *a, const char *b)
{
    char full_a[PATH_MAX], full_b[PATH_MAX];
    return spell_out(full_a, a) && spell_out(full_b, b) && strcmp(full_a, full_b) == 0;
}
