/* The bytes of test messages, and seeded random numbers. */
#ifndef NW_TESTS_PATTERN_H
#define NW_TESTS_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No pattern holds this byte, so it shows what has not been written. */
#define BLANK 0xee

/* SplitMix64: any state will do, and equal states give equal sequences everywhere. */
uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t limit);

/* Each seed names an endless sequence of bytes, and `seed + n` names it from its n-th byte on. */
void fill_pattern(void *data, size_t size, uint64_t seed);
bool has_pattern(const void *data, size_t size, uint64_t seed);
bool is_blank(const void *data, size_t size);

/* The seed of a message whose receiver knows nothing else about it. */
uint64_t seed_of(int tag, size_t size);

/* These abort if there is no memory. The caller frees. */
void *new_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *new_blank(size_t size) __attribute__((returns_nonnull));
void *new_pattern(size_t size, uint64_t seed) __attribute__((returns_nonnull));

#endif
