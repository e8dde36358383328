/* The ways to write a file. Each function that returns an int gives 0 or a negative errno. */
#ifndef OUTPUT_FILE_H
#define OUTPUT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* ---- Where a name leads, whether or not the file exists yet ---- */

struct resolved_name {
    bool exists;
    struct stat status;  /* of the file, or of its folder if it does not exist */
    char path[PATH_MAX]; /* past symbolic links, dangling ones too; of no use for a pipe */
};

int resolve_name(struct resolved_name *resolved, const char *name);
int resolve_descriptor(struct resolved_name *resolved, int fd);
/* Not for a stream. Changes nothing. -EBUSY if another run is writing there. */
int check_writable(const struct resolved_name *resolved);

/* A pipe, a socket or a device. */
bool leads_to_stream(const struct resolved_name *resolved);
bool same_file(const struct resolved_name *a, const struct resolved_name *b);

/* Gives the new file at `path` to the user who ran sudo, if its folder is that user's. */
void hand_to_sudo_user(int fd, const char *path);
/* A file system may report a failed write only here, or at the close. */
int sync_file(int fd);

/* ---- A file that appears whole or not at all: written under a hidden name, then renamed ---- */

struct temp_file {
    FILE *stream;
    char path[PATH_MAX]; /* empty if it is in memory, since the folder takes no new file */
    bool can_replace; /* it has the owner, mode and attributes of a file that has no other name */
};

/* Each removes the temporary file if it fails. */

/* Creates one beside `target`, with the owner, mode and attributes of that file if possible. */
int temp_file_open(struct temp_file *temp, const char *target);
/* Puts what was written on the disk. `error` is the writer's result. */
int temp_file_finish(struct temp_file *temp, int error);
/* Gives a finished file its name. If it cannot replace the file there, as with one that is mounted
 * or another user's, it is copied into that. */
int temp_file_publish(struct temp_file *temp, const char *target);

/* Removes it, finished or not. */
void temp_file_discard(struct temp_file *temp);

/* ---- A file that is written as the run goes, such as a list or a trace ---- */

struct output_file {
    const char *name;
    int descriptor;
    bool regular; /* a file of its own, rather than a pipe, a device or standard output */
    bool created;
};

/* "-" is standard output. Destroys nothing, so a run that cannot start costs the user nothing.
 * Locks a regular file until it is closed, or gives -EBUSY. */
int output_file_open(struct output_file *file, const char *name);
int output_file_empty(const struct output_file *file);
/* Closes a file that was never written, and removes it if the open made it. */
void output_file_abandon(const struct output_file *file);

/* Whether writing to `name`, which may be NULL, would mix with what is printed. */
bool output_file_is_stdout(const char *name);
/* Whether another job is in the foreground on that terminal. */
bool terminal_is_anothers(int descriptor);

#endif
