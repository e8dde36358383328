/* A small seeded generator (SplitMix64), for shuffles that can be repeated. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

/* Spreads the bits of a value, which also makes it a hash function. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_next(uint64_t *state)
{
    return random_mix(*state += UINT64_C(0x9e3779b97f4a7c15));
}

/* 0 to count - 1. */
static inline unsigned random_below(uint64_t *state, unsigned count)
{
    return (unsigned)(random_next(state) % count);
}

#endif
