/* Values that one thread writes and others poll without a lock.
 *
 * Stores release and loads acquire. That is all the ordering a sequence lock needs, costs nothing
 * on x86, and unlike a fence is understood by ThreadSanitizer. */
#ifndef BASE_PUBLISHED_H
#define BASE_PUBLISHED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64
};

typedef _Atomic uint64_t published;

static inline uint64_t peek(const published *value)
{
    return atomic_load_explicit(value, memory_order_acquire);
}

static inline void publish(published *value, uint64_t next)
{
    atomic_store_explicit(value, next, memory_order_release);
}

/* With one writer an addition needs no locked instruction. */
static inline void publish_add(published *value, uint64_t amount)
{
    publish(value, atomic_load_explicit(value, memory_order_relaxed) + amount);
}

/* The writer calls this before and after changing values that belong together. */
static inline void sequence_step(published *sequence)
{
    publish_add(sequence, 1);
}

/* For a reader that saw `before` and then read the values: whether no write overlapped it. */
static inline bool sequence_is_intact(const published *sequence, uint64_t before)
{
    return before % 2 == 0 && peek(sequence) == before;
}

#endif
