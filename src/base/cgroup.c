#include "base/cgroup.h"

#include <libmount.h>
#include <stdio.h>
#include <string.h>

#include "base/kernel_files.h"
#include "base/text.h"

/* Returns the group's path in its hierarchy, or NULL. A controller is in one hierarchy at a time,
 * and a v1 line that names it rules out v2. */
static const char *find_membership(char *lines, const char *controller, bool *v1)
{
    const char *path = NULL;
    *v1 = false;
    for (char *line; !*v1 && (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        *v1 = mnt_optstr_get_option(controllers, controller, NULL, NULL) == 0;
        if (*v1 || !*controllers)
            path = line;
    }
    return path;
}

/* A container often mounts only its own part of the hierarchy, which is then the mount's root. */
static bool locate_in(struct libmnt_fs *mount, const char *controller, const char *path,
                      struct cgroup *group)
{
    const char *root = mnt_fs_get_root(mount), *point = mnt_fs_get_target(mount);
    if (!root || !point || !mnt_fs_match_fstype(mount, group->v1 ? "cgroup" : "cgroup2") ||
        (group->v1 && mnt_fs_get_option(mount, controller, NULL, NULL) != 0))
        return false;
    if (!path_is_within(path, root))
        return false;
    size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const char *below = strcmp(path + shared, "/") == 0 ? "" : path + shared;
    group->top = strlen(point);
    return snprintf(group->folder, sizeof group->folder, "%s%s", point, below) < PATH_MAX;
}

bool cgroup_find(struct cgroup *group, const char *controller, const char *cgroup_file,
                 const char *mountinfo_file)
{
    struct buffer text = {0};
    const char *path =
        find_membership(kernel_file_read(&text, "%s", cgroup_file), controller, &group->v1);
    struct libmnt_table *table = path ? mnt_new_table_from_file(mountinfo_file) : NULL;
    struct libmnt_iter *cursor = table ? mnt_new_iter(MNT_ITER_FORWARD) : NULL;
    bool found = false;
    for (struct libmnt_fs *mount;
         cursor && !found && mnt_table_next_fs(table, cursor, &mount) == 0;)
        found = locate_in(mount, controller, path, group);
    mnt_free_iter(cursor);
    mnt_unref_table(table);
    buffer_free(&text);
    return found;
}

bool cgroup_go_up(struct cgroup *group)
{
    char *slash = strrchr(group->folder + group->top, '/');
    if (slash)
        *slash = '\0';
    return slash;
}
