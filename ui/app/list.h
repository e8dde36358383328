/* --list: the paths of one pass, each ended by a NUL. */
#ifndef APP_LIST_H
#define APP_LIST_H

#include <walktop/walk.h>

struct list;

/* "-" is standard output. A file keeps its contents until the first path is written. Returns NULL
 * and sets errno if it cannot be opened. */
struct list *list_open(const char *name);
/* Only once the sink can no longer be called. */
void list_close(struct list *list);

walktop_sink list_sink;

/* Empties the file, unless writing has begun. Returns 0 or a negative errno. Safe from any thread,
 * like the two below. */
int list_supersede(struct list *list);
bool list_is_done(const struct list *list);
/* 0 or a negative errno. */
int list_error(const struct list *list);

#endif
