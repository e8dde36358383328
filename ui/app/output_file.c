#include "app/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
