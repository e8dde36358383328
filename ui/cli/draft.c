#include "cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "report/writing.h"

void draft_discard(struct draft *draft)
{
    if (draft->stream)
        fclose(draft->stream);
    draft->stream = NULL;
    unlink(draft->path);
}

static int discard_on(struct draft *draft, int error)
{
    if (error)
        draft_discard(draft);
    return error;
}

/* Only root may give a file away, and some file systems have no owners or modes, so the draft may
 * stay ours. It was made private, and a group that differs must not gain the old group's rights. */
static void take_after(int fd, const struct stat *old)
{
    bool same_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    fchmod(fd, old->st_mode & (same_group ? 0777 : 0707));
}

int draft_open(struct draft *draft, const char *target)
{
    /* Not mkstemp, whose mode would leave out the umask and the folder's default ACL. */
    uint64_t unique = random_mix(clock_ns(CLOCK_REALTIME) ^ (uint64_t)gettid() << 40);
    int folder_length = (int)(basename(target) - target);
    if (snprintf(draft->path, sizeof draft->path, "%.*s.walktop-%016" PRIx64, folder_length, target,
                 unique) >= (int)sizeof draft->path)
        return -ENAMETOOLONG;
    struct stat old;
    bool replacing = stat(target, &old) == 0;
    int fd = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replacing ? 0600 : 0666);
    if (fd < 0)
        return -errno;
    if (replacing)
        take_after(fd, &old);
    draft->stream = fdopen(fd, "w");
    if (draft->stream)
        return 0;
    close(fd);
    return discard_on(draft, -ENOMEM);
}

int draft_finish(struct draft *draft, int error)
{
    if (!error)
        error = finish_writing(draft->stream);
    /* EINVAL is from a file system that has no way to sync. */
    if (!error && fsync(fileno(draft->stream)) != 0 && errno != EINVAL)
        error = -errno;
    if (fclose(draft->stream) != 0 && !error)
        error = -errno;
    draft->stream = NULL;
    return discard_on(draft, error);
}

int draft_publish(struct draft *draft, const char *target)
{
    return discard_on(draft, rename(draft->path, target) == 0 ? 0 : -errno);
}
