/* Random traffic between all ranks, each to itself too, through the public API alone. The seed
 * fixes the messages; how the calls interleave depends on timing as well. */
#ifndef NW_TESTS_MODEL_ROUND_H
#define NW_TESTS_MODEL_ROUND_H

#include <stdint.h>

/* What has happened, so that a test can tell that it did. */
typedef enum event {
    MESSAGES, /* received and checked */
    BYTES,
    WILDCARDS,
    TRUNCATIONS,
    PROBES,
    CANCELLED_RECEIVES,
    CANCELLED_SENDS,
    EVENT_COUNT,
} event_t;

typedef struct round_options {
    uint64_t seed;
    uint32_t context;                 /* one that no round near in time uses */
    void (*meddle)(uint64_t *random); /* NULL, or called now and then in mid-stream */
} round_options_t;

/* One thread of every rank calls it with the same seed and context. It adds to `events`, and ends
 * the process at the first difference from the model. */
void run_round(round_options_t options, uint64_t events[EVENT_COUNT]);

#endif
