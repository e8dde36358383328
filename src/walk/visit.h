/* The bookkeeping of a visit: its time, its excludes, and the work that it adds to the queue.
 * Nothing here makes a file-system call. */
#ifndef WALK_VISIT_H
#define WALK_VISIT_H

#include "walk/worker.h"

/* Starts a visit, and publishes where the worker is. */
void visit_begin(struct worker *worker, struct dir_node *dir);
/* Returns the working time up to `now_ns` that has not been booked, for the caller to book. */
uint64_t visit_take_time(struct worker *worker, uint64_t now_ns);
/* Reads the clock, and books the time since the last reading to the visit. Returns that time less
 * any wait for a CPU, which says nothing about how slow the directory is. */
uint64_t visit_book_time(struct worker *worker);
/* Only the part of that which settles its accounts, every few milliseconds. */
void visit_settle_if_due(struct worker *worker, uint64_t now_ns);
/* Whether an exclude matches this entry of the visit's directory. */
bool visit_excludes(struct worker *worker, const char *name, bool is_directory);
void visit_add_subdir(struct worker *worker, const struct dirent *entry);
/* Queues the visit's subdirectories. With `with_listing`, the remainder of the listing is queued
 * beneath them, provided that there is one and that the directory can stay open. */
void visit_queue_subdirs(struct worker *worker, bool with_listing);
/* Moves the last `count` of the visit's names to a backlog, which the caller must queue. Returns
 * NULL, having ended the walk, if memory runs out. */
struct backlog *visit_make_backlog(struct worker *worker, unsigned count, unsigned slice_names);
/* Queues all the visit's names as a backlog, from which workers take `slice_names` at a time. */
void visit_queue_names(struct worker *worker, unsigned slice_names);

#endif
