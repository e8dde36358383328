/* A set of file identities. All zeroes is an empty set. */
#ifndef WALK_INODE_SET_H
#define WALK_INODE_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct identity {
    uint64_t device, inode;
};

struct inode_set {
    struct identity *slots;
    size_t capacity, count;
};

static inline bool identity_equal(struct identity a, struct identity b)
{
    return a.device == b.device && a.inode == b.inode;
}

/* A key for one name in one directory. The file's own identity would match all its hard links. */
struct identity identity_of_name(struct identity directory, const char *name);

/* Returns 1 if it is new, 0 if it was there, or -ENOMEM. */
int inode_set_add(struct inode_set *set, struct identity identity);
bool inode_set_has(const struct inode_set *set, struct identity identity);
void inode_set_clear(struct inode_set *set);

#endif
