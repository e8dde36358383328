/* malloc and free, counted per thread so that a trace can show what the walk allocates. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

struct allocations {
    uint64_t allocated_bytes, allocation_count, freed_bytes, free_count;
};

void *memory_allocate(size_t size);
void *memory_zeroed(size_t size);
void memory_free(void *block);

/* The calling thread's running totals. */
struct allocations memory_counters(void);

#endif
