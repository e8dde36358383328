#include "output/live_files.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/write.h"
#include "cli/complain.h"
#include "recording/recorder.h"
#include "walk/monitor.h"

/* ---- --list: the paths of one pass, each ended by a NUL ---- */

enum {
    BUFFER_SIZE = 64 * 1024,
    RECORDER_PATIENCE_MS = 10000
};

struct list {
    struct output_file file;
    bool closed;
    atomic_bool begun, done;
    atomic_int error;
    size_t used;
    char buffer[BUFFER_SIZE];
};

/* Only once the sink can no longer be called. */
static void list_close(struct list *list)
{
    if (list && !list->begun)
        output_file_abandon(&list->file);
    else if (list && !list->closed)
        close(list->file.descriptor);
    free(list);
}

/* Empties the file, unless writing has begun. Safe from any thread. */
static int list_supersede(struct list *list)
{
    return atomic_exchange(&list->begun, true) ? 0 : output_file_empty(&list->file);
}

static int write_all(struct list *list, const char *bytes, size_t size)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_WRITE);
    int error = list_supersede(list);
    return error ? error : write_fully(list->file.descriptor, bytes, size);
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
    /* A pipe takes PIPE_BUF bytes whole or not at all, so an early end leaves no half path. */
    size_t limit = list->file.regular ? BUFFER_SIZE : PIPE_BUF;
    int error = list->used + size > limit ? flush(list) : 0;
    if (error || size > BUFFER_SIZE)
        return error ? error : write_all(list, entry->path, size);
    memcpy(list->buffer + list->used, entry->path, size);
    list->used += size;
    return 0;
}

static int sync_list(const struct list *list)
{
    WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_SYNC);
    return list->file.regular ? sync_file(list->file.descriptor) : 0;
}

static bool list_sink(const struct walktop_entry *entry, void *context)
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
        error = sync_list(list);
    if (close(list->file.descriptor) && !error)
        error = -errno;
    list->closed = true;
    list->error = error;
    list->done = true;
    return false;
}

/* ---- Both files ---- */

bool live_files_open(struct live_files *files, const struct options *options,
                     struct walktop_walk *walk)
{
    *files = (struct live_files){.options = options};
    if (options->list) {
        files->list = calloc(1, sizeof *files->list);
        int error = files->list ? output_file_open(&files->list->file, options->list) : -ENOMEM;
        if (!check_written(options->list, error)) {
            free(files->list);
            files->list = NULL;
            return false;
        }
        walktop_walk_set_sinks(walk, list_sink, NULL, files->list);
    }
    files->trace_waits = options->record;
    if (!options->record ||
        check_written(options->record, output_file_open(&files->trace, options->record)))
        return true;
    list_close(files->list);
    return false;
}

bool live_files_start_recorder(struct live_files *files, struct walktop_profiler *profiler)
{
    const struct options *options = files->options;
    if (files->trace_waits && !(files->recorder_error = output_file_empty(&files->trace))) {
        files->trace_waits = false;
        files->recorder_error = recorder_start(&files->recorder, profiler, files->trace.descriptor,
                                               options->record, options->trace_version);
    }
    return !files->recorder_error;
}

void live_files_save(struct live_files *files, const struct run *run, bool rootless, bool failed)
{
    if (files->recorder)
        files->recorder_error = recorder_finish(files->recorder, run, RECORDER_PATIENCE_MS);
    files->recorder = NULL;
    if (files->trace.created && !files->trace_waits && rootless && failed)
        unlink(files->options->record);
    /* Even if no path reached it, an earlier list must not pass for this walk's. */
    int error = files->list && !rootless ? list_supersede(files->list) : 0;
    if (error)
        files->list->error = error;
}

bool live_files_complain(const struct live_files *files)
{
    bool good = check_written(files->options->record, files->recorder_error);
    return check_written(files->options->list, files->list ? files->list->error : 0) && good;
}

void live_files_close(struct live_files *files, const struct walktop_walk *walk)
{
    if (files->trace_waits)
        output_file_abandon(&files->trace);
    if (files->list && (!walk || walk_is_over(walk)))
        list_close(files->list);
}

const char *live_files_why_no_restart(const struct live_files *files)
{
    if (files->recorder)
        return "A recording holds one run, so this walk cannot start again.";
    if (files->list && !files->list->done)
        return "The list is still being written, so this walk cannot start again yet.";
    return NULL;
}

bool live_files_are_unwanted(const struct live_files *files)
{
    const struct options *options = files->options;
    return files->list && files->list->error == -EPIPE && !options->reports.count &&
           !options->record && !options->json && !options->stream;
}

unsigned live_files_caveats(const struct live_files *files)
{
    return files->recorder ? recorder_caveats(files->recorder) : 0;
}

static const char *warn_once(struct live_files *files, bool *warned, const char *name, int error)
{
    if (!error || *warned)
        return NULL;
    *warned = true;
    snprintf(files->warning, sizeof files->warning, "Cannot write %s: %s", name, strerror(-error));
    return files->warning;
}

const char *live_files_feed(struct live_files *files, const struct run *run)
{
    if (files->recorder)
        recorder_feed(files->recorder, run);
    if (run->now.frame.elapsed_ns == 0) /* there is no screen yet to show a warning */
        return NULL;
    const char *warning = warn_once(files, &files->list_warned, files->options->list,
                                    files->list ? files->list->error : 0);
    return warning ? warning
                   : warn_once(files, &files->recorder_warned, files->options->record,
                               files->recorder ? recorder_error(files->recorder) : 0);
}
