/* Where a file's name leads, whether or not the file exists yet. */
#ifndef CLI_PLACE_H
#define CLI_PLACE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct place {
    bool exists;
    struct stat status;  /* of the file, or of its folder if it does not exist */
    char path[PATH_MAX]; /* past symbolic links, dangling ones too; of no use for a pipe */
};

/* Each returns 0 or a negative errno. */
int place_find(struct place *place, const char *name);
int place_of_descriptor(struct place *place, int fd);
/* Whether open() would be allowed to write there. Opens nothing. */
int place_check_writable(const struct place *place);

/* A pipe, a socket or a device. */
bool place_is_stream(const struct place *place);
bool place_equal(const struct place *a, const struct place *b);

/* Whether two paths are the same once made absolute, but for "." and spare slashes. Looks neither
 * of them up. */
bool spelled_alike(const char *a, const char *b);

#endif
