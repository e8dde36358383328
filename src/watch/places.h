/* The mounts on which a program has been seen to wait, and the directory on each that holds all
 * its paths. */
#ifndef WATCH_PLACES_H
#define WATCH_PLACES_H

#include "model/conditions.h"
#include "storage/mounts.h"
#include "watch/sighting.h"

enum {
    MAX_PLACES = 16
};

struct place {
    struct mount mount;       /* as the program has it; like the next two, it never changes */
    char our_point[PATH_MAX]; /* where we can reach the same file system; empty if nowhere */
    bool is_elsewhere;        /* its paths would lead us to something else */
    size_t point_length;      /* of the mount point; the root's path is never cut shorter */
    uint64_t sightings;
    uint64_t proofs;    /* sightings in which a descriptor named the mount */
    bool several_paths; /* until then the root is the one path seen, which may be a file's */
    struct root root;
};

/* All zeroes is an empty one. */
struct places {
    unsigned count;
    struct place items[MAX_PLACES];
};

void places_note(struct places *places, const struct mount *mount,
                 const struct whereabouts *whereabouts);
/* Where it has waited most, or NULL. */
const struct place *places_chief(const struct places *places);
/* The mount whose waits matter most, or NULL. A shared one comes first, since a program
 * mostly loads itself from a local disk before it gets to work. */
const struct mount *places_loaded_mount(const struct places *places);
/* Its root, as a directory that can be walked. */
struct root place_directory(const struct place *place);

#endif
