/* A trace file being read, with what replay and export both need to know of its rows. */
#ifndef RECORDING_TRACE_FILE_H
#define RECORDING_TRACE_FILE_H

#include <sys/types.h>

#include "base/problem.h"
#include "recording/id_map.h"
#include "recording/schema.h"

enum {
    MAX_TRACE_THREADS = 2048
};

enum origin {
    ORIGIN_UNKNOWN, /* no row yet */
    ORIGIN_WALKTOP,
    ORIGIN_FOREIGN
};

/* The last bytes read of a followed file. If they change, the file has been overwritten. */
struct bookmark {
    off_t offset;
    uint8_t bytes[256];
};

struct trace_file {
    int fd;
    const char *followed_path; /* NULL unless it is followed */
    struct bookmark bookmark;
    struct walktop_trace_reader *reader;
    struct problem problem;
    enum origin origin;
    bool ended;          /* walktop's recorder has closed it */
    uint64_t row_offset; /* of the latest row */
    unsigned thread;     /* of the latest row that had one, numbered in order of appearance */
    uint64_t row_counts[ROW_KIND_COUNT];
    struct id_map threads; /* to their numbers plus one */
    uint64_t thread_ids[MAX_TRACE_THREADS];
};

/* Each of these leaves the reason for an error in `problem`. */

/* Call trace_file_close whatever the result. "-" is standard input. With `follow`, a pipe is not
 * waited for, `path` must last, and a file that is replaced is an error. */
int trace_file_open(struct trace_file *file, const char *path, bool follow);
/* Likewise for a descriptor, which it takes over; or for a negative errno, which it returns. */
int trace_file_adopt(struct trace_file *file, int fd);
void trace_file_close(struct trace_file *file);

/* Hands `take` each row that the file has now. Returns 1 if there were any, 0 if not, or a negative
 * errno, which may be that of `take`; -ENOMEM from there needs no reason. */
int trace_file_read(struct trace_file *file, int (*take)(void *, const struct walktop_trace_row *),
                    void *context);
/* For a file that will not grow: returns an error if not even its magic is there. */
int trace_file_expect_magic(struct trace_file *file);

enum sample_kind {
    SAMPLE_NONE,
    SAMPLE_PART, /* of `sample` */
    SAMPLE_TICK
};

/* These read a row of a recording into `sample` or `tick`. They return a sample_kind, or -EBADMSG.
 */
int trace_file_read_sample(struct trace_file *file, const struct walktop_trace_row *row,
                           struct full_sample *sample, struct tick *tick);
int trace_file_read_tick(struct trace_file *file, const struct walktop_trace_row *row,
                         struct tick *tick);
/* Likewise for what encoder_parts has written. */
int trace_file_read_part(struct trace_file *file, const struct walktop_trace_row *row,
                         const struct field_table *parts, void *sample);
/* Sets the problem to `cause` at the offset of the latest row, and returns `error`. */
int trace_file_refuse(struct trace_file *file, int error, const char *cause);

struct trace_facts trace_file_facts(const struct trace_file *file);

#endif
