/* Globs as du --exclude takes them: each is tried on the whole path and on what follows each slash,
 * and `*` matches slashes too. Beyond du, one that ends in a slash matches directories, and an
 * absolute one matches under a relative root as well. */
#ifndef WALK_EXCLUDES_H
#define WALK_EXCLUDES_H

#include <stdatomic.h>
#include <stdbool.h>

struct exclude {
    struct exclude *next;
    bool plain_name; /* no wildcard and no slash, so the name alone decides */
    bool directories_only;
    atomic_bool has_matched;
    char glob[];
};

struct excludes {
    struct exclude *first;
    bool need_path, need_absolute_path;
};

/* The paths may be NULL where `excludes` does not need them. */
struct exclude_subject {
    const char *name, *path, *absolute_path;
    bool is_directory;
};

/* Returns 0, -EINVAL for an empty glob, or -ENOMEM. */
int excludes_add(struct excludes *excludes, const char *glob);
void excludes_free(struct excludes *excludes);
bool excludes_match(const struct excludes *excludes, const struct exclude_subject *subject);
/* Calls back with each glob that spells out a path and has matched nothing. People often exclude a
 * name or a wildcard just in case, but a path that never matches is usually misspelled. */
void excludes_each_unmet_path(const struct excludes *excludes, void (*callback)(const char *glob));

#endif
