/* What the user has asked for. */
#ifndef NW_BENCH_OPTIONS_H
#define NW_BENCH_OPTIONS_H

#include <nearwire/result.h>

#include <stdbool.h>
#include <stddef.h>

#define SIZES_MAX 64

typedef enum test {
    TEST_LATENCY = 1,
    TEST_BANDWIDTH = 2,
    TEST_CORES = 4,
    TEST_BACKINGS = 8,
    TEST_SWEEPS = TEST_LATENCY | TEST_BANDWIDTH,
    TEST_ALL = TEST_SWEEPS | TEST_CORES | TEST_BACKINGS,
} test_t;

typedef enum output {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV,
    OUTPUT_RAW, /* from the ranks to the command that started them */
} output_t;

/* What a pair of ranks is to measure. */
typedef struct plan {
    unsigned tests;
    size_t sizes[SIZES_MAX]; /* rising; at least one */
    size_t size_count;
    int point_ms;
} plan_t;

typedef struct options {
    plan_t plan;
    bool sizes_given;
    bool launched; /* this process is a rank of a job */
    int most_cpus;
    output_t output;
    const char *svg_path;
    const char *label;
} options_t;

#endif
