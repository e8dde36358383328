#include "watch/viewpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/kernel_files.h"
#include "base/text.h"

#define SHORTEST_TABLE_LIFE_NS (100 * NS_PER_MS)

enum {
    TABLE_LIFE_PER_COST = 500, /* reading it gets this part of a CPU */
    MOST_LINKS = 16,

    /* Of Linux 5.12, whose headers may be missing. The number is that of x86-64 and arm64. */
    CALL_OPENAT2 = 437,
    REFUSE_LINKS = 0x04,
    ONLY_CACHED = 0x20
};

static void take_table(struct viewpoint *viewpoint, const struct task_files *files, uint64_t now_ns)
{
    char namespace[sizeof viewpoint->namespace], root[sizeof viewpoint->root];
    proc_read_link(files->process, files->tid, "ns/mnt", namespace, sizeof namespace);
    proc_read_link(files->process, files->tid, "root", root, sizeof root);
    if (now_ns < viewpoint->stale_at_ns && strcmp(namespace, viewpoint->namespace) == 0 &&
        strcmp(root, viewpoint->root) == 0)
        return;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    mount_table_free(viewpoint->table);
    viewpoint->table = mount_table_read(proc_path(files->tid, "mountinfo").text);
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    viewpoint->stale_at_ns = now_ns + max_u64(TABLE_LIFE_PER_COST * cpu_ns, SHORTEST_TABLE_LIFE_NS);
    strcpy(viewpoint->namespace, namespace);
    strcpy(viewpoint->root, root);
}

/* Whether the last name is known to be a link. `path` is absolute, with `root` as its root. */
static bool is_cached_link(int root, const char *path)
{
    uint64_t how[] = {O_PATH | O_CLOEXEC, 0, REFUSE_LINKS | ONLY_CACHED};
    long opened = syscall(CALL_OPENAT2, root, path + 1, how, sizeof how);
    if (opened >= 0)
        close((int)opened);
    return opened < 0 && errno == ELOOP;
}

/* Reading a link is a request to a FUSE server, and a link in /proc would lead to our own files. */
static bool can_read_link(const struct viewpoint *viewpoint, int root, const char *path)
{
    struct mount mount;
    return is_cached_link(root, path) &&
           (!mount_table_find_path(viewpoint->table, path, &mount) ||
            !(mount.kind->listing.has_daemon || mount.kind->private_links));
}

/* The last name stays, since the call may be about the link itself. */
static void resolve_links(const struct viewpoint *viewpoint, int root, char *path, size_t size)
{
    char left[2 * PATH_MAX], target[sizeof left], *rest = left;
    snprintf(left, sizeof left, "%s", path);
    *path = '\0';
    int links = 0;
    for (const char *name; (name = strsep(&rest, "/"));) {
        char *parent_end = path + strlen(path);
        if (strcmp(name, "..") == 0 && *path)
            *strrchr(path, '/') = '\0';
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        text_append(path, size, "/%s", name);
        ssize_t length = rest && links < MOST_LINKS && can_read_link(viewpoint, root, path)
                             ? readlinkat(root, path + 1, target, PATH_MAX)
                             : -1;
        if (length <= 0)
            continue;
        links++;
        *(*target == '/' ? path : parent_end) = '\0';
        snprintf(target + length, sizeof target - (size_t)length, "/%s", rest);
        rest = strcpy(left, target);
    }
    if (!*path)
        strcpy(path, "/");
}

/* A thread's table leaves out the mount that its root lies within, as after chroot. */
static bool describe_root_mount(int root, int wanted_id, struct mount *mount)
{
    int id = mount_id_of(root);
    if ((wanted_id >= 0 && wanted_id != id) || mount_describe(0, id, mount) != 0)
        return false;
    strcpy(mount->point, "/");
    return true;
}

bool viewpoint_resolve(struct viewpoint *viewpoint, const struct task_files *files,
                       struct whereabouts *whereabouts, uint64_t now_ns, struct mount *mount)
{
    take_table(viewpoint, files, now_ns);
    char *path = whereabouts->path;
    /* The kernel spells a descriptor's path from our root, or from that of its namespace. */
    if (whereabouts->from_descriptor && strcmp(viewpoint->root, "/") != 0) {
        if (!path_is_within(path, viewpoint->root))
            return false;
        memmove(path, path + strlen(viewpoint->root), strlen(path) - strlen(viewpoint->root) + 1);
    }
    char name[32];
    snprintf(name, sizeof name, "task/%d/root", (int)files->tid);
    int root = openat(files->process, name, O_PATH | O_CLOEXEC), id = whereabouts->mount_id;
    resolve_links(viewpoint, root, path, sizeof whereabouts->path);
    bool found = (id >= 0 ? mount_table_find_id(viewpoint->table, id, mount)
                          : mount_table_find_path(viewpoint->table, path, mount)) ||
                 (viewpoint->table && describe_root_mount(root, id, mount));
    close(root);
    return found;
}

void viewpoint_free(struct viewpoint *viewpoint)
{
    mount_table_free(viewpoint->table);
}
