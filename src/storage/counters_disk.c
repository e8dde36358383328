/* The format is that of Documentation/admin-guide/iostats.rst. Kernels add columns at the end, so
 * extra ones are ignored. */
#include <string.h>
#include <sys/sysmacros.h>

#include "storage/counters.h"

enum {
    DISK_COLUMNS = 17
};

static void read_device(const char *text, struct kernel_counters *counters)
{
    /* Discards came with Linux 4.18, and flushes with 5.5. */
    static const struct {
        const char *name;
        size_t requests, ms;
    } operations[] = {{"read", 0, 3}, {"write", 4, 7}, {"discard", 11, 14}, {"flush", 15, 16}};
    text += strcspn(text, " \n"); /* its name */
    uint64_t column[DISK_COLUMNS] = {0};
    size_t count = counters_read_columns(&text, column, DISK_COLUMNS);
    /* Mounting a disk reads it. So a line of zeroes is one that the kernel does not keep up, as
     * under NVMe multipath. */
    if (memcmp(column, (uint64_t[DISK_COLUMNS]){0}, sizeof column) == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(operations) && operations[i].ms < count; i++)
        counters_add_operation(counters, operations[i].name, column[operations[i].requests], 0,
                               column[operations[i].ms]);
}

static void parse(const char *diskstats, const struct mount *mount,
                  struct kernel_counters *counters)
{
    for (const char *line = diskstats; *line; line = counters_next_line(line)) {
        uint64_t number[2];
        if (counters_read_columns(&line, number, 2) == 2 && number[0] == major(mount->device) &&
            number[1] == minor(mount->device)) {
            read_device(counters_skip_blanks(line), counters);
            break;
        }
    }
}

const struct counter_reader disk_counters = {"block", COUNTERS_BLOCK, "/proc/diskstats",
                                             .parse = parse};
