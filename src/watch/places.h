/* The mounts on which a program has been seen to wait, and the directory on each that holds all
 * its paths. It goes by the mount table, and looks up no path. */
#ifndef WATCH_PLACES_H
#define WATCH_PLACES_H

#include "model/conditions.h"
#include "watch/sighting.h"

enum {
    MAX_PLACES = 16
};

struct place {
    int mount_id;
    bool ours;           /* our own mount table has it, so its paths are ours too */
    size_t point_length; /* of the mount point; the root's path is never cut shorter */
    uint64_t sightings;
    uint64_t proofs;    /* sightings in which a descriptor named the mount */
    bool several_paths; /* until then the root is the one path seen, which may be a file's */
    struct root root;
};

/* All zeroes is an empty one. */
struct places {
    unsigned count;
    uint64_t next_lookup_ns;
    struct place items[MAX_PLACES];
};

void places_note(struct places *places, pid_t pid, const struct whereabouts *whereabouts,
                 uint64_t now_ns);
/* Where it has waited most, or NULL. */
const struct place *places_chief(const struct places *places);
/* Its root, as a directory that can be walked. */
struct root place_directory(const struct place *place);

#endif
