/* Follows a process and its descendants as they and their threads come and go. For one thread. */
#ifndef WATCH_FAMILY_H
#define WATCH_FAMILY_H

#include "model/watched.h"
#include "watch/census.h"

struct family;

/* Takes over `process`, a descriptor from proc_open. The orphans of a child of ours are
 * followed too. Returns NULL if memory runs out. */
struct family *family_create(pid_t pid, int process, bool is_our_child);
void family_destroy(struct family *family);

/* Finds who is new, and looks at every thread. The last sweep reads even the costly figures. */
void family_sample(struct family *family, const struct sweep *sweep, bool is_last);

/* Whether the first process has ended. Its descendants may not have. */
bool family_has_ended(const struct family *family);
/* Whether all its live processes are. */
bool family_is_stopped(const struct family *family);
const struct census *family_census(const struct family *family);
/* The first process's cmdline, and its length. It can block. */
size_t family_read_arguments(const struct family *family, struct buffer *buffer);
/* Of the live processes with the name that has done most work: the oldest, and how many CPUs they
 * may use together. Changes nothing if there are none. It reads the mount table. */
void family_find_chief(const struct family *family, pid_t *pid, double *cpus);
/* Fills in the program's name and pid, and the counts. */
void family_describe(const struct family *family, struct watched *watched);

#endif
