#include "tests/support/pattern.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A prime, so that no shift by whole fragments or pages goes unseen. */
    PERIOD = 65521
};

static unsigned char cycle[PERIOD];

uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

size_t random_below(uint64_t *state, size_t limit)
{
    return random_next(state) % limit;
}

__attribute__((constructor)) static void make_cycle(void)
{
    uint64_t state = 0;
    for (size_t i = 0; i < PERIOD; i++)
        cycle[i] = (unsigned char)(BLANK + 1 + random_below(&state, UINT8_MAX));
}

uint64_t seed_of(int tag, size_t size)
{
    return (uint64_t)(uint32_t)tag * 7919 + size;
}

void fill_pattern(void *data, size_t size, uint64_t seed)
{
    for (size_t done = 0, at = seed % PERIOD; done < size; done += PERIOD - at, at = 0)
        memcpy((char *)data + done, &cycle[at], nw_min_size(size - done, PERIOD - at));
}

bool has_pattern(const void *data, size_t size, uint64_t seed)
{
    for (size_t done = 0, at = seed % PERIOD; done < size; done += PERIOD - at, at = 0)
        if (memcmp((const char *)data + done, &cycle[at], nw_min_size(size - done, PERIOD - at)) !=
            0)
            return false;
    return true;
}

bool is_blank(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    return size == 0 || (bytes[0] == BLANK && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void *or_abort(void *memory)
{
    if (!memory) {
        perror("the test's own memory");
        abort();
    }
    return memory;
}

void *new_zeroed(size_t count, size_t size)
{
    return or_abort(calloc(nw_max_size(count, 1), size));
}

void *new_blank(size_t size)
{
    return memset(or_abort(malloc(nw_max_size(size, 1))), BLANK, size);
}

void *new_pattern(size_t size, uint64_t seed)
{
    void *data = or_abort(malloc(nw_max_size(size, 1)));
    fill_pattern(data, size, seed);
    return data;
}
