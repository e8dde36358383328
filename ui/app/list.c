#include "app/list.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/output_file.h"

enum {
    BUFFER_SIZE = 64 * 1024
};

struct list {
    struct output_file file;
    bool closed;
    atomic_bool begun, done;
    atomic_int error;
    size_t used;
    char buffer[BUFFER_SIZE];
};

struct list *list_open(const char *name)
{
    struct list *list = calloc(1, sizeof *list);
    int error = list ? output_file_open(&list->file, name) : -ENOMEM;
    if (!error)
        return list;
    free(list);
    errno = -error;
    return NULL;
}

void list_close(struct list *list)
{
    if (list && !list->begun)
        output_file_abandon(&list->file);
    else if (list && !list->closed)
        close(list->file.descriptor);
    free(list);
}

int list_supersede(struct list *list)
{
    return atomic_exchange(&list->begun, true) ? 0 : output_file_empty(&list->file);
}

static int write_all(struct list *list, const char *bytes, size_t size)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_WRITE);
    int error = list_supersede(list);
    while (size > 0 && !error) {
        ssize_t written = TEMP_FAILURE_RETRY(write(list->file.descriptor, bytes, size));
        if (written < 0)
            return -errno;
        bytes += written;
        size -= (size_t)written;
    }
    return error;
}

static int flush(struct list *list)
{
    int error = write_all(list, list->buffer, list->used);
    list->used = 0;
    return error;
}

static int add(struct list *list, const struct walktop_entry *entry)
{
    size_t size = entry->path_length + 1;
    /* A pipe takes this much whole or not at all, so an early end never leaves half a path in it.
     */
    size_t limit = list->file.regular ? BUFFER_SIZE : PIPE_BUF;
    int error = list->used + size > limit ? flush(list) : 0;
    if (error || size > BUFFER_SIZE)
        return error ? error : write_all(list, entry->path, size);
    memcpy(list->buffer + list->used, entry->path, size);
    list->used += size;
    return 0;
}

/* A file system may report a failed write only here, or at the close. */
static int sync_file(const struct list *list)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_SYNC);
    return list->file.regular && fsync(list->file.descriptor) && errno != EINVAL ? -errno : 0;
}

bool list_sink(const struct walktop_entry *entry, void *context)
{
    struct list *list = context;
    if (!entry && !list->begun && list->used == 0) {
        list->done = true; /* perhaps no root could be read, and then an earlier list stays */
        return false;
    }
    int error = entry ? add(list, entry) : flush(list);
    if (entry && !error)
        return true;
    if (!error)
        error = sync_file(list);
    if (close(list->file.descriptor) && !error)
        error = -errno;
    list->closed = true;
    list->error = error;
    list->done = true;
    return false;
}

bool list_is_done(const struct list *list)
{
    return list->done;
}

int list_error(const struct list *list)
{
    return list->error;
}
