/* Follows each thread's stack of entered spans, and pairs Enter with Exit into slices.
 *
 * Rows may come before their span's Start, so a slice waits until that is known. No row retires an
 * id, so spans that have not been entered for long are forgotten. */
#ifndef RECORDING_SLICER_H
#define RECORDING_SLICER_H

#include "recording/trace_file.h"

enum {
    MAX_STACK_DEPTH = 256, /* the time of deeper spans goes to the last that fits */
    MAX_OPEN_SPANS = 8192, /* likewise, over all threads */
    MAX_WAITING_SLICES = 1 << 18,
    SPAN_MEMORY_BYTES = 48 << 20
};

/* Times are capped at this, about 100 days, so that sums of nanoseconds cannot overflow. */
#define LATEST_TRACE_US (UINT64_C(1) << 43)

/* One stay of a span on a thread's stack. A thread's slices nest, and their times never go back. */
struct slice {
    unsigned thread;
    uint64_t begin_us, end_us;
    unsigned begin_order, end_order; /* among the thread's edges in the same microsecond */
    uint64_t self_us, allocated_bytes, allocation_count; /* while it was on top */
};

/* Those that return an int may fail with a negative errno, which ends the reading. */
struct slice_client {
    /* Makes the label of a span from its Start row. Returns the bytes that it takes. */
    int (*describe)(void *context, const struct walktop_trace_row *row, void **label);
    /* `label` is NULL if the span's Start never came, or was forgotten. */
    int (*slice)(void *context, const struct slice *slice, void *label);

    /* These may be NULL. `annotate` takes a Record row, and returns the bytes that it adds. */
    int (*annotate)(void *label, const struct walktop_trace_row *row);
    void (*forget)(void *label);
    /* A thread had a span on its stack all this time. */
    void (*busy)(void *context, unsigned thread, uint64_t begin_us, uint64_t end_us);
};

struct slicer;

/* Returns NULL if memory runs out. */
struct slicer *slicer_create(const struct slice_client *client, void *context);
void slicer_destroy(struct slicer *slicer);

/* `thread` is the file's number for the row's thread, if it has one. */
int slicer_add(struct slicer *slicer, const struct walktop_trace_row *row, unsigned thread);
/* Delivers the waiting slices whose Start has come. */
int slicer_catch_up(struct slicer *slicer);
/* Delivers all that wait, and those still open as if they ended at `end_us`. */
int slicer_finish(struct slicer *slicer, uint64_t end_us);

#endif
