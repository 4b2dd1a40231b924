#include "bench/common/payload.h"

#include <string.h>

#define WORD sizeof(uint64_t)

/* No byte is zero, so that even a one-byte message differs from a cleared buffer. */
static uint64_t word_at(size_t offset, uint64_t seed)
{
    const uint64_t mixed = (offset + (seed << 40) + seed) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) | UINT64_C(0x8080808080808080);
}

void payload_fill(void *data, size_t size, uint64_t seed)
{
    unsigned char *const bytes = data;
    const size_t whole = size - size % WORD;
    for (size_t offset = 0; offset < whole; offset += WORD) {
        const uint64_t word = word_at(offset, seed);
        memcpy(bytes + offset, &word, WORD);
    }
    const uint64_t tail = word_at(whole, seed);
    memcpy(bytes + whole, &tail, size - whole);
}

bool payload_matches(const void *data, size_t size, uint64_t seed)
{
    const unsigned char *const bytes = data;
    const size_t whole = size - size % WORD;
    for (size_t offset = 0; offset < whole; offset += WORD) {
        const uint64_t word = word_at(offset, seed);
        if (memcmp(bytes + offset, &word, WORD) != 0)
            return false;
    }
    const uint64_t tail = word_at(whole, seed);
    return memcmp(bytes + whole, &tail, size - whole) == 0;
}
