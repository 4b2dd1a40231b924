/* One round of random traffic, which every rank works out from the same seed, and the reference
 * model of matching that the round is checked against. */
#ifndef NW_TESTS_MODEL_PLAN_H
#define NW_TESTS_MODEL_PLAN_H

#include "tests/support/pattern.h"

/* What sets one round apart from another. */
typedef struct mood {
    size_t count;   /* of messages from each rank to each */
    size_t largest; /* size */
    size_t tags;
    size_t window; /* the most receives in flight */
    size_t burst;  /* the most sends in a row */
    size_t oddity; /* one operation in this many has gaps, is synchronous, and so on */
} mood_t;

mood_t mood_of(uint64_t seed);

typedef struct letter {
    int tag;
    size_t size;
    uint64_t seed;
    bool is_taken;
} letter_t;

/* All that one rank sends to another, in order. */
typedef struct stream {
    letter_t *letters;
    size_t count;
    size_t first; /* those before it are taken */
} stream_t;

/* The caller frees the letters. */
stream_t plan_stream(uint64_t seed, int source, int dest);

bool tag_matches(int wanted, int tag);

/* The model. Take receives in the order of their posting: whenever its messages arrive, one that
 * is served from this stream gets this letter. NULL if it can never be. */
letter_t *earliest_match(const stream_t *stream, int tag);
void take_letter(stream_t *stream, letter_t *letter);

#endif
