/* A thread looks up one root after another. Every 0.1 s another thread joins it, so that a root
 * that hangs does not hide those after it. A thread that hangs is left behind, and the last to
 * finish frees what they share. */
#include "output/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/complain.h"
#include "storage/fs_kinds.h"

#define THREAD_PATIENCE_NS (100 * NS_PER_MS)

enum {
    MOST_THREADS = 8,
    POLL_US = 200
};

struct root_check {
    atomic_uint users, next, done;
    unsigned count;
    struct {
        const char *path; /* in argv */
        atomic_bool ready;
        struct root_status status;
    } roots[];
};

static struct root_status look_up(const char *path)
{
    struct root_status root = {.answered = true};
    if (lstat(path, &root.target) ||
        (S_ISDIR(root.target.st_mode) && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS)))
        root.error = errno;
    else if (S_ISLNK(root.target.st_mode))
        stat(path, &root.target);
    struct statfs mount;
    if (!root.error && statfs(path, &mount) == 0) {
        root.fs_magic = (uint32_t)mount.f_type;
        root.mount_flags = (unsigned long)mount.f_flags;
    }
    return root;
}

static void release(struct root_check *lookup)
{
    if (--lookup->users == 0)
        free(lookup);
}

static void look_up_the_rest(struct root_check *lookup)
{
    for (unsigned i; (i = lookup->next++) < lookup->count; lookup->done++) {
        lookup->roots[i].status = look_up(lookup->roots[i].path);
        lookup->roots[i].ready = true;
    }
}

static void *run_thread(void *lookup)
{
    look_up_the_rest(lookup);
    release(lookup);
    return NULL;
}

static void await_answers(struct root_check *lookup)
{
    for (int threads = 0; threads < MOST_THREADS && lookup->done < lookup->count; threads++) {
        lookup->users++;
        if (thread_start(NULL, THREAD_SMALL_STACK, run_thread, lookup)) {
            lookup->users--;
            look_up_the_rest(lookup);
        }
        uint64_t deadline_ns = monotonic_ns() + THREAD_PATIENCE_NS;
        while (lookup->done < lookup->count && monotonic_ns() < deadline_ns)
            usleep(POLL_US);
    }
}

struct root_status *roots_look_up(const struct string_list *roots)
{
    struct root_check *lookup = calloc(1, sizeof *lookup + roots->count * sizeof *lookup->roots);
    if (!lookup)
        return NULL;
    lookup->users = 1;
    lookup->count = roots->count;
    for (unsigned i = 0; i < roots->count; i++)
        lookup->roots[i].path = roots->items[i];
    await_answers(lookup);
    struct root_status *result = calloc(max_u64(roots->count, 1), sizeof *result);
    for (unsigned i = 0; result && i < roots->count; i++)
        if (lookup->roots[i].ready)
            result[i] = lookup->roots[i].status;
    release(lookup);
    return result; // NOLINT(clang-analyzer-unix.Malloc): a thread that hangs frees the lookup
}

static const char *harm_of_reading(const struct root_status *root)
{
    /* A server keeps the times itself, and is not told of O_NOATIME. */
    if (!root->answered || fs_kind_of_magic(root->fs_magic)->shared)
        return "may change access times on its server, and recall files from tape";
    bool may_spare_times = geteuid() == 0 || geteuid() == root->target.st_uid;
    if (root->error || may_spare_times || root->mount_flags & (ST_NOATIME | ST_RDONLY))
        return NULL;
    return "changes the access times of other users' files";
}

void roots_warn_of_reading(const struct string_list *roots)
{
    struct root_status *statuses = roots_look_up(roots);
    const char *told = NULL;
    for (unsigned i = 0; statuses && i < roots->count; i++) {
        const char *harm = harm_of_reading(&statuses[i]);
        if (harm && harm != told)
            complain("reading %s (--op read) %s", roots->items[i], told = harm);
    }
    free(statuses);
}
