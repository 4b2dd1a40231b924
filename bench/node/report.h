/* Everything that a run has found. The measuring files fill it, and the printing files read it. */
#ifndef NW_BENCH_REPORT_H
#define NW_BENCH_REPORT_H

#include "bench/node/options.h"

#include <nearwire/shmem.h>

#include <stdio.h>

#define REPORT_TEXT_MAX 512

/* One size of one sweep. Times are nanoseconds for one message, and NAN where not known. */
typedef struct point {
    test_t test;
    size_t size;
    double mean;
    double median;
    double p99;
    double p999;
    double floor;
} point_t;

typedef struct sweep {
    point_t points[SIZES_MAX];
    size_t count;
} sweep_t;

typedef struct sweeps {
    sweep_t latency;
    sweep_t bandwidth;
} sweeps_t;

typedef struct matrix {
    size_t count;
    int *cpus;
    double *ns; /* count by count, one way; NAN on the diagonal */
} matrix_t;

typedef struct backing_trial {
    nw_backing_t backing;
    char problem[REPORT_TEXT_MAX]; /* if not empty, why there are no points */
    point_t latency;
    point_t bandwidth;
} backing_trial_t;

typedef struct report {
    char host[REPORT_TEXT_MAX];
    char model[REPORT_TEXT_MAX];
    char label[REPORT_TEXT_MAX];
    int ranks;
    sweeps_t sweeps;
    matrix_t matrix;
    backing_trial_t backings[NW_BACKING_COUNT];
    size_t backing_count;
} report_t;

/* A named value of a point, in the units that users see. A list ends with a NULL name. */
typedef struct figure {
    const char *name;
    double value;
} figure_t;

typedef struct figures {
    figure_t list[6];
} figures_t;

nw_result_t report_open(report_t *report, const char *label);
void report_close(report_t *report);

/* Copies text from outside as one line of valid UTF-8, with '?' for all that is not printable. */
void report_copy_text(char copy[REPORT_TEXT_MAX], const char *text);

/* The point must be one of those that a plan asks for. */
void sweeps_add(sweeps_t *sweeps, const point_t *point);

figures_t point_figures(const point_t *point);

static inline double point_messages_per_s(const point_t *point)
{
    return 1e9 / point->mean;
}

/* A megabyte is a million bytes, as in OSU's benchmarks. */
static inline double point_mb_per_s(const point_t *point)
{
    return (double)point->size * point_messages_per_s(point) / 1e6;
}

static inline double matrix_at(const matrix_t *matrix, size_t row, size_t column)
{
    return matrix->ns[row * matrix->count + column];
}

void print_text(const report_t *report);
void print_json(const report_t *report);
void print_csv(const report_t *report);
void print_svg(const report_t *report, FILE *file);

#endif
