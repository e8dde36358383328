#include "output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/write.h"

enum {
    MAX_LINKS = 40, /* as in the kernel */
    LARGEST_ATTRIBUTE = 64 * 1024
};

static const char *name_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int follow_links(char path[PATH_MAX])
{
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0)
            return 0;
        size_t kept = target[0] == '/' ? 0 : (size_t)(name_in(path) - path);
        if (kept + (size_t)length >= PATH_MAX)
            return -ENAMETOOLONG;
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    return -ELOOP;
}

static const char *folder_of(const char *path, char folder[PATH_MAX])
{
    int length = (int)(name_in(path) - path);
    snprintf(folder, PATH_MAX, "%.*s", length, path);
    return length ? folder : ".";
}

int resolve_name(struct resolved_name *resolved, const char *name)
{
    resolved->exists = stat(name, &resolved->status) == 0;
    if (!resolved->exists && errno != ENOENT)
        return -errno;
    snprintf(resolved->path, sizeof resolved->path, "%s", name);
    int error = leads_to_stream(resolved) ? 0 : follow_links(resolved->path);
    if (error || resolved->exists)
        return error;
    char folder[PATH_MAX];
    return stat(folder_of(resolved->path, folder), &resolved->status) == 0 ? 0 : -errno;
}

int resolve_descriptor(struct resolved_name *resolved, int fd)
{
    *resolved = (struct resolved_name){.exists = true};
    return fstat(fd, &resolved->status) == 0 ? 0 : -errno;
}

int check_writable(const struct resolved_name *resolved)
{
    char folder[PATH_MAX];
    if (!resolved->exists)
        return access(folder_of(resolved->path, folder), W_OK) ? -errno : 0;
    int fd = open(resolved->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct flock lock = {.l_type = F_WRLCK};
    bool locked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return locked ? -EBUSY : 0;
}

bool leads_to_stream(const struct resolved_name *resolved)
{
    return resolved->exists && !S_ISREG(resolved->status.st_mode) &&
           !S_ISDIR(resolved->status.st_mode);
}

bool same_file(const struct resolved_name *a, const struct resolved_name *b)
{
    return a->exists == b->exists && a->status.st_dev == b->status.st_dev &&
           a->status.st_ino == b->status.st_ino &&
           (a->exists || strcmp(name_in(a->path), name_in(b->path)) == 0);
}

void hand_to_sudo_user(int fd, const char *path)
{
    const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
    char folder[PATH_MAX];
    struct stat status;
    if (geteuid() != 0 || !user || stat(folder_of(path, folder), &status) ||
        status.st_uid != strtoul(user, NULL, 10))
        return;
    bool inherits_group = !group || status.st_mode & S_ISGID;
    int refused =
        fchown(fd, status.st_uid, inherits_group ? status.st_gid : (gid_t)strtoul(group, NULL, 10));
    (void)refused; /* a file system without owners refuses, which does no harm */
}

/* ---- Whole or not at all ---- */

void temp_file_discard(struct temp_file *temp)
{
    fclose(temp->stream);
    if (*temp->path)
        unlink(temp->path);
}

/* Copies the extended attributes, among which is the ACL. */
static bool copy_attributes(int fd, const char *from)
{
    static const char acl[] = "system.posix_acl_access";
    char names[4096], value[LARGEST_ATTRIBUTE];
    fremovexattr(fd, acl); /* the folder's default, which the old file need not have had */
    ssize_t length = listxattr(from, names, sizeof names);
    if (length < 0)
        return errno == ENOTSUP;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        ssize_t size = getxattr(from, name, value, sizeof value);
        if (size < 0 || fsetxattr(fd, name, value, (size_t)size, 0))
            return false;
    }
    return true;
}

/* Gives the new file the old one's owner, attributes and mode. Returns whether that worked. */
static bool take_after(int fd, const char *path, const struct stat *old)
{
    struct stat new;
    if (old->st_nlink > 1 || fstat(fd, &new))
        return false;
    bool same_owner = new.st_uid == old->st_uid &&new.st_gid == old->st_gid;
    return (same_owner || fchown(fd, old->st_uid, old->st_gid) == 0) && copy_attributes(fd, path) &&
           (new.st_mode == old->st_mode || fchmod(fd, old->st_mode & 07777) == 0);
}

int temp_file_open(struct temp_file *temp, const char *target)
{
    /* Not mkstemp, whose mode would leave out the umask and the folder's default ACL. */
    uint64_t unique = random_mix(clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40);
    int folder_length = (int)(name_in(target) - target);
    if (snprintf(temp->path, sizeof temp->path, "%.*s.walktop-%016" PRIx64, folder_length, target,
                 unique) >= (int)sizeof temp->path)
        return -ENAMETOOLONG;
    struct stat old;
    bool replacing = stat(target, &old) == 0;
    int fd = open(temp->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, replacing ? 0600 : 0666);
    if (fd < 0 && replacing && (errno == EACCES || errno == EPERM || errno == EROFS)) {
        *temp->path = '\0';
        fd = memfd_create("output", MFD_CLOEXEC);
    }
    if (fd < 0)
        return -errno;
    temp->can_replace = *temp->path && (!replacing || take_after(fd, target, &old));
    if (!replacing)
        hand_to_sudo_user(fd, target);
    temp->stream = fdopen(fd, "w");
    if (temp->stream)
        return 0;
    close(fd);
    unlink(temp->path);
    return -ENOMEM;
}

int sync_file(int fd)
{
    return fsync(fd) && errno != EINVAL ? -errno : 0; /* EINVAL: there is no way to sync */
}

int temp_file_finish(struct temp_file *temp, int error)
{
    if (!error)
        error = finish_writing(temp->stream);
    if (!error)
        error = sync_file(fileno(temp->stream));
    if (error)
        temp_file_discard(temp);
    return error;
}

static int copy_contents(int from, int to)
{
    off_t length = lseek(from, 0, SEEK_END);
    /* So that a full disk is met while the old contents are still whole. */
    if (fallocate(to, FALLOC_FL_KEEP_SIZE, 0, length) && (errno == ENOSPC || errno == EDQUOT))
        return -errno;
    char bytes[BUFSIZ];
    for (off_t at = 0; at < length;) {
        ssize_t size = pread(from, bytes, sizeof bytes, at);
        int error = size > 0 ? write_fully(to, bytes, (size_t)size) : -EIO;
        if (error)
            return error;
        at += size;
    }
    return ftruncate(to, length) ? -errno : sync_file(to);
}

int temp_file_publish(struct temp_file *temp, const char *target)
{
    int error = 0;
    if (temp->can_replace && rename(temp->path, target) == 0) {
        *temp->path = '\0';
    } else {
        int refusal = temp->can_replace ? errno : 0, fd = open(target, O_WRONLY | O_CLOEXEC);
        error = fd >= 0 ? copy_contents(fileno(temp->stream), fd) : refusal ? -refusal : -errno;
        if (fd >= 0)
            close(fd);
    }
    temp_file_discard(temp);
    return error;
}

/* ---- As the run goes ---- */

bool output_file_is_stdout(const char *name)
{
    struct stat named, standard;
    if (!name || strcmp(name, "-") == 0)
        return name != NULL;
    return stat(name, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           named.st_dev == standard.st_dev && named.st_ino == standard.st_ino &&
           (!S_ISCHR(named.st_mode) || isatty(STDOUT_FILENO));
}

int output_file_open(struct output_file *file, const char *name)
{
    *file = (struct output_file){.name = name};
    if (output_file_is_stdout(name)) {
        file->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return file->descriptor < 0 ? -errno : 0;
    }
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
    file->descriptor = open(name, flags | O_EXCL, 0666);
    file->created = file->descriptor >= 0;
    if (!file->created && errno == EEXIST)
        file->descriptor = open(name, flags, 0666);
    if (file->descriptor < 0)
        return -errno;
    struct stat status;
    file->regular = fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (file->created)
        hand_to_sudo_user(file->descriptor, name);
    /* Any other failure is of a file system without locks. */
    if (file->regular && fcntl(file->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
        errno == EAGAIN) {
        close(file->descriptor);
        return -EBUSY;
    }
    return 0;
}

int output_file_empty(const struct output_file *file)
{
    return file->regular && ftruncate(file->descriptor, 0) ? -errno : 0;
}

void output_file_abandon(const struct output_file *file)
{
    close(file->descriptor);
    if (file->created)
        unlink(file->name);
}

bool terminal_is_anothers(int descriptor)
{
    pid_t group = tcgetpgrp(descriptor);
    return group > 0 && group != getpgrp();
}
