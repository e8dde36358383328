/* Changed bytes seldom leave a trace readable. So half the mutations work on rows instead: they put
 * extreme numbers into some, and drop or repeat others. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/common.h"
#include "base/random.h"
#include "trace/row.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* A power of two or a neighbour, which takes in 0 and UINT64_MAX. */
static uint64_t edge_number(uint64_t *random)
{
    unsigned bits = random_below(random, random_below(random, 2) ? 12 : 65);
    return (bits < 64 ? UINT64_C(1) << bits : 0) + random_below(random, 3) - 1;
}

static void mutate_value(struct walktop_trace_value *value, uint64_t *random)
{
    static const double reals[] = {0, -1, 0.5, 1e-300, 1e18, -1e18, 1e300, INFINITY, NAN};
    if (value->type == WALKTOP_TRACE_UINT)
        value->as.uint = edge_number(random);
    else if (value->type == WALKTOP_TRACE_FLOAT)
        value->as.real = reals[random_below(random, COUNT_OF(reals))];
}

static void write_mutated(struct walktop_trace_writer *writer, struct walktop_trace_row row,
                          uint64_t *random)
{
    struct walktop_trace_value values[WALKTOP_TRACE_MAX_VALUES];
    uint64_t *numbers[] = {&row.time_us, &row.id, &row.thread, &row.allocations.allocated_bytes};
    if (row.value_count > 0 && random_below(random, 8) > 0) {
        row.values = memcpy(values, row.values, row.value_count * sizeof *values);
        mutate_value(&values[random_below(random, (unsigned)row.value_count)], random);
    } else if (random_below(random, 2)) {
        *numbers[random_below(random, COUNT_OF(numbers))] = edge_number(random);
    } else if (random_below(random, 2)) {
        walktop_trace_write(writer, &row);
    } else {
        return;
    }
    walktop_trace_write(writer, &row);
}

static void mutate_rows(int from, int to, uint64_t *random)
{
    struct walktop_trace_reader *reader = walktop_trace_reader_create(from);
    struct walktop_trace_writer *writer = NULL;
    const struct walktop_trace_row *row;
    unsigned rarity = 2U << random_below(random, 7);
    while (walktop_trace_read(reader, &row) == 1) {
        if (!writer)
            walktop_trace_writer_create(&writer, to, (unsigned)walktop_trace_reader_version(reader),
                                        WALKTOP_TRACE_PLAIN);
        if (random_below(random, rarity) == 0)
            write_mutated(writer, *row, random);
        else
            walktop_trace_write(writer, row);
    }
    if (writer)
        walktop_trace_writer_finish(writer);
    walktop_trace_reader_destroy(reader);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    uint64_t random = seed;
    ssize_t length = 0;
    if (random_below(&random, 2)) {
        int from = memfd_create("before", 0), to = memfd_create("after", 0);
        if (pwrite(from, data, size, 0) > 0)
            mutate_rows(from, to, &random);
        length = pread(to, data, max_size, 0);
        close(from);
        close(to);
    }
    return length > 0 ? (size_t)length : LLVMFuzzerMutate(data, size, max_size);
}
