#include "walk/excludes.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

int excludes_add(struct excludes *excludes, const char *glob)
{
    size_t typed = strlen(glob), length = typed;
    if (length == 0)
        return -EINVAL;
    while (length > 1 && glob[length - 1] == '/')
        length--;
    struct exclude *exclude = calloc(1, sizeof *exclude + length + 1);
    if (!exclude)
        return -ENOMEM;
    memcpy(exclude->glob, glob, length);
    exclude->plain_name = !strpbrk(exclude->glob, "*?[\\/");
    exclude->directories_only = length < typed;
    exclude->next = excludes->first;
    excludes->first = exclude;
    excludes->need_path |= !exclude->plain_name;
    excludes->need_absolute_path |= *glob == '/';
    return 0;
}

void excludes_free(struct excludes *excludes)
{
    for (struct exclude *next; excludes->first; excludes->first = next) {
        next = excludes->first->next;
        free(excludes->first);
    }
}

static bool matches(const struct exclude *exclude, const struct exclude_subject *subject)
{
    const char *glob = exclude->glob;
    if (exclude->plain_name)
        return strcmp(glob, subject->name) == 0;
    if (fnmatch(glob, subject->path, 0) == 0)
        return true;
    if (*glob == '/')
        return subject->absolute_path && fnmatch(glob, subject->absolute_path, 0) == 0;
    if (*glob == '*') /* it has tried every tail already */
        return false;
    for (const char *slash = subject->path; (slash = strchr(slash, '/'));)
        if (fnmatch(glob, ++slash, 0) == 0)
            return true;
    return false;
}

bool excludes_match(const struct excludes *excludes, const struct exclude_subject *subject)
{
    bool any = false;
    for (struct exclude *exclude = excludes->first; exclude; exclude = exclude->next) {
        bool known = atomic_load_explicit(&exclude->has_matched, memory_order_relaxed);
        if ((any && known) || (exclude->directories_only && !subject->is_directory) ||
            !matches(exclude, subject))
            continue;
        any = true;
        if (!known)
            exclude->has_matched = true;
    }
    return any;
}

void excludes_each_unmet_path(const struct excludes *excludes, void (*callback)(const char *glob))
{
    for (const struct exclude *exclude = excludes->first; exclude; exclude = exclude->next)
        if (!exclude->has_matched && *exclude->glob != '*' && strchr(exclude->glob + 1, '/'))
            callback(exclude->glob);
}
