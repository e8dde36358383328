/* Fits any number of threads into the rows of a snapshot, and loses none of their time.
 *
 * A thread has a row of its own, which keeps its place, while there is room. Then ended threads
 * give up theirs, the briefest first, and join a group of their name. If the live ones alone are
 * too many, every thread is in a group from then on. */
#ifndef WATCH_ROWS_H
#define WATCH_ROWS_H

#include "model/snapshot.h"
#include "watch/proc.h"

struct row_use {
    bool is_group;
    char stem[COMM_SIZE]; /* of a group: its threads' name, less any number at the end */
    uint64_t members, live_members;
};

/* All zeroes is an empty one. */
struct rows {
    unsigned count, group_count;
    bool all_grouped;
    struct thread_sample samples[MAX_WORKERS];
    struct row_use uses[MAX_WORKERS];
    uint16_t moved_to[MAX_WORKERS]; /* where each row went when all were grouped */
};

/* Which row a thread's time goes to. */
struct seat {
    unsigned index;
    bool grouped;
};

struct seat rows_join(struct rows *rows, pid_t tid, const char *name);
/* Valid until the next rows_join. */
struct thread_sample *rows_at(struct rows *rows, struct seat *seat);
void rows_rename(struct rows *rows, struct seat *seat, const char *name);
void rows_leave(struct rows *rows, struct seat *seat);

/* The row for time that belongs to no thread that was seen. */
struct thread_sample *rows_remainder(struct rows *rows);

#endif
