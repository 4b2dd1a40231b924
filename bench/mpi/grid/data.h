/* The grid's payloads: doubles, laid out in several shapes, and how a step uses them. */
#ifndef NW_BENCH_DATA_H
#define NW_BENCH_DATA_H

#include "bench/mpi/rows/sampler.h"

typedef enum shape {
    CONTIGUOUS,
    COMPLEX,
    VECTOR,
    SUBARRAY,
    INDEXED,
    STRUCT,
    TRANSPOSE, /* sent by columns, received as CONTIGUOUS */
} shape_t;

/* One block of a buffer. */
typedef struct data {
    shape_t shape;
    MPI_Datatype type;
    int count;
    size_t span; /* in doubles, gaps included */
} data_t;

/* For a row's name: "-vector", or "" for CONTIGUOUS. */
const char *shape_suffix(shape_t shape);
bool shape_takes(shape_t shape, int bytes);
size_t shape_span(shape_t shape, int bytes);

/* A block with that many bytes of payload, in a buffer of `blocks` adjacent ones. */
data_t data_to_send(shape_t shape, int bytes, int blocks);
data_t data_to_receive(shape_t shape, int bytes);
void data_free(data_t *data);

/* Whether all of the block's payload is `value`, and all of its gaps are `gap`. */
bool data_holds(const data_t *data, const void *block, double value, double gap);

/* What a rank sends in this sample: a whole number, so that sums are exact, and never 0. */
static inline double value_of(const work_t *work, int sender)
{
    return (double)work_seed(work, sender);
}

/* As a solver does, a step writes all that it sends and reads every line that it receives. */
void write_doubles(void *buffer, size_t count, double value);
void read_doubles(const void *buffer, size_t count);

#endif
