#include "base/memory.h"

#include <malloc.h>
#include <stdlib.h>

static _Thread_local struct allocations counters;

static void *counted(void *block)
{
    if (block) {
        counters.allocated_bytes += malloc_usable_size(block);
        counters.allocation_count++;
    }
    return block;
}

void *memory_allocate(size_t size)
{
    return counted(malloc(size));
}

void *memory_zeroed(size_t size)
{
    return counted(calloc(1, size));
}

void memory_free(void *block)
{
    if (!block)
        return;
    counters.freed_bytes += malloc_usable_size(block);
    counters.free_count++;
    free(block);
}

struct allocations memory_counters(void)
{
    return counters;
}
