/* Reads and writes Turbopack's trace files as a stream of rows: TRACEv0 and TRACEv1, plain or
 * compressed. One thread at a time may use a reader or a writer. */
#ifndef WALKTOP_TRACE_H
#define WALKTOP_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <walktop/api.h>

/* A row past these limits is refused, by the reader and the writer alike. */
enum {
    WALKTOP_TRACE_MAX_ROW_BYTES = 1 << 20,
    WALKTOP_TRACE_MAX_VALUES = 1024
};

/* Valid UTF-8. It is not terminated, and may hold NUL. */
struct walktop_trace_text {
    const char *bytes;
    size_t length;
};

enum walktop_trace_type {
    WALKTOP_TRACE_STRING,
    WALKTOP_TRACE_BOOL,
    WALKTOP_TRACE_UINT,
    WALKTOP_TRACE_INT,
    WALKTOP_TRACE_FLOAT
};

struct walktop_trace_value {
    struct walktop_trace_text key;
    enum walktop_trace_type type;
    union {
        struct walktop_trace_text string;
        bool boolean;
        uint64_t uint;
        int64_t sint;
        double real;
    } as;
};

struct walktop_trace_allocations {
    uint64_t allocated_bytes, allocation_count, freed_bytes, free_count;
};

struct walktop_trace_memory {
    uint64_t heap_bytes;
    uint64_t resident_bytes, active_workers; /* v1 only */
    bool has_pressure;                       /* always in v1; in v0, alike in all rows of a file */
    uint8_t pressure;
};

/* Beside each kind, the fields of a row that it uses. */
enum walktop_trace_kind {
    WALKTOP_TRACE_START,               /* time, id, parent, name, target, values */
    WALKTOP_TRACE_END,                 /* time, id */
    WALKTOP_TRACE_ENTER,               /* time, id, thread; in v1 perhaps allocations */
    WALKTOP_TRACE_EXIT,                /* likewise */
    WALKTOP_TRACE_EVENT,               /* time, parent, values */
    WALKTOP_TRACE_RECORD,              /* id, values */
    WALKTOP_TRACE_ALLOCATION,          /* v0 only: time, thread, allocations as amounts */
    WALKTOP_TRACE_ALLOCATION_COUNTERS, /* v0 only: time, thread, allocations as running totals */
    WALKTOP_TRACE_MEMORY_SAMPLE,       /* time, memory */
    WALKTOP_TRACE_TIMESTAMP_BASE       /* v1 only: time. The writer adds those that it needs */
};

struct walktop_trace_row {
    enum walktop_trace_kind kind;
    bool has_parent;
    bool has_allocations; /* of Enter and Exit */
    uint64_t time_us;     /* since tracing began, in both versions */
    uint64_t id, parent, thread;
    struct walktop_trace_text name, target;
    const struct walktop_trace_value *values;
    size_t value_count;
    struct walktop_trace_allocations allocations;
    struct walktop_trace_memory memory;
};

/* "Start", "AllocationCounters" and so on; NULL if there is no such kind. */
WALKTOP_API const char *walktop_trace_kind_name(enum walktop_trace_kind kind);

/* ---- Reading ---- */

struct walktop_trace_reader;

/* Reads from `fd`, which stays the caller's, and tells the compression from the first bytes.
 * Returns NULL if memory runs out. */
WALKTOP_API struct walktop_trace_reader *walktop_trace_reader_create(int fd);
WALKTOP_API void walktop_trace_reader_destroy(struct walktop_trace_reader *reader);

/* Returns 1 and points at the next row, which is valid until the next call; the fields that its
 * kind does not use mean nothing. Returns 0 if there is no whole row now: call again once the file
 * has grown. Errors are final: -EBADMSG for damage, -EFBIG past a limit, -ENOMEM, or read's. */
WALKTOP_API int walktop_trace_read(struct walktop_trace_reader *reader,
                                   const struct walktop_trace_row **row);

/* 0 or 1; -1 until the magic has been read. */
WALKTOP_API int walktop_trace_reader_version(const struct walktop_trace_reader *reader);
/* Where the next row begins, in uncompressed bytes. */
WALKTOP_API uint64_t walktop_trace_reader_offset(const struct walktop_trace_reader *reader);
/* After a 0: whether the input stops inside the magic, a row or a compressed stream. */
WALKTOP_API bool walktop_trace_reader_truncated(const struct walktop_trace_reader *reader);
/* After an error: its cause and offset, for people to read. */
WALKTOP_API const char *walktop_trace_reader_error(const struct walktop_trace_reader *reader);

/* ---- Writing ---- */

struct walktop_trace_writer;

enum walktop_trace_compression {
    WALKTOP_TRACE_PLAIN,
    WALKTOP_TRACE_GZIP,
    WALKTOP_TRACE_ZSTD
};

/* Writes to `fd`, which stays the caller's. `version` is 0 or 1. Returns 0, -EINVAL or -ENOMEM. */
WALKTOP_API int walktop_trace_writer_create(struct walktop_trace_writer **result, int fd,
                                            unsigned version,
                                            enum walktop_trace_compression compression);

/* Buffers a row. One that the version cannot hold (-EINVAL), with text that is not UTF-8 (-EILSEQ)
 * or past a limit (-EMSGSIZE) is left out, and the file stays good. Other errors are final. */
WALKTOP_API int walktop_trace_write(struct walktop_trace_writer *writer,
                                    const struct walktop_trace_row *row);
/* Hands every row so far to the kernel, in a form that a reader can decode at once. */
WALKTOP_API int walktop_trace_writer_flush(struct walktop_trace_writer *writer);
/* Flushes, ends the compressed stream, and frees the writer whatever the result. */
WALKTOP_API int walktop_trace_writer_finish(struct walktop_trace_writer *writer);

#endif
