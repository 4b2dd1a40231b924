#include "tests/model/plan.h"

#include "base/compiler.h"

#include <nearwire/p2p.h>

#define PICK(random, ...) \
    ((const size_t[]){__VA_ARGS__}[random_below(random, NW_COUNT_OF(((size_t[]){__VA_ARGS__})))])

enum {
    /* Sizes lie this near to a threshold, on either side. */
    MARGIN = 2,
    /* Keeps the largest size a multiple of some blocks. */
    SLACK = 48,
};

mood_t mood_of(uint64_t seed)
{
    static const mood_t loads[] = {
        {.count = 2, .largest = 2 << 20},   {.count = 10, .largest = 256 << 10},
        {.count = 40, .largest = 64 << 10}, {.count = 100, .largest = 32 << 10},
        {.count = 400, .largest = 4 << 10}, {.count = 1500, .largest = 256},
        {.count = 3000, .largest = 64},
    };
    mood_t mood = loads[random_below(&seed, NW_COUNT_OF(loads))];
    mood.largest += SLACK;
    mood.tags = PICK(&seed, 1, 3, 40);
    mood.window = nw_min_size(PICK(&seed, 1, 4, 32, 300), 2 * mood.count);
    mood.burst = PICK(&seed, 1, 16, 2000);
    mood.oddity = PICK(&seed, 2, 8, 100);
    return mood;
}

/* Thresholds are powers of two, or else what is left of a cache line or a staging unit. */
static size_t pick_size(uint64_t *random, size_t largest)
{
    size_t power = largest - SLACK;
    while (power > 8 && random_below(random, 3) != 0)
        power /= 2;
    const size_t threshold = random_below(random, 4) == 0 ? PICK(random, MARGIN, 40, 192) : power;
    if (threshold > power || random_below(random, 3) == 0)
        return random_below(random, power);
    return threshold - MARGIN + random_below(random, 2 * MARGIN + 1);
}

stream_t plan_stream(uint64_t seed, int source, int dest)
{
    const mood_t mood = mood_of(seed);
    uint64_t random = random_next(&seed) ^ ((uint64_t)source << 32 | (uint64_t)dest);
    const stream_t stream = {new_zeroed(mood.count, sizeof(letter_t)), mood.count, .first = 0};
    for (size_t i = 0; i < stream.count; i++) {
        const int tag = (int)random_below(&random, mood.tags);
        letter_t *letter = &stream.letters[i];
        letter->tag = random_below(&random, 4 * mood.oddity) == 0 ? -2 - tag : tag;
        letter->size = pick_size(&random, mood.largest);
        letter->seed = random_next(&random) >> 1;
    }
    return stream;
}

bool tag_matches(int wanted, int tag)
{
    return wanted == NW_ANY_TAG ? tag >= 0 : wanted == tag;
}

letter_t *earliest_match(const stream_t *stream, int tag)
{
    for (size_t i = stream->first; i < stream->count; i++)
        if (!stream->letters[i].is_taken && tag_matches(tag, stream->letters[i].tag))
            return &stream->letters[i];
    return NULL;
}

void take_letter(stream_t *stream, letter_t *letter)
{
    letter->is_taken = true;
    while (stream->first < stream->count && stream->letters[stream->first].is_taken)
        stream->first++;
}
