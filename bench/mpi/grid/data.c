#include "bench/mpi/grid/data.h"

#include <stdlib.h>

#define DOUBLES_IN_LINE 8

/* Every shape repeats a pattern of doubles. */
static const struct {
    const char *suffix;
    int period;
    unsigned payload; /* a bit for each double of the period */
} shapes[] = {
    [CONTIGUOUS] = {"", 1, 0x1},
    [COMPLEX] = {"-complex", 2, 0x3},
    [VECTOR] = {"-vector", 2, 0x1},
    [SUBARRAY] = {"-subarray", 24, 0x0ffff0},
    [INDEXED] = {"-indexed", 16, 0x1f19},
    [STRUCT] = {"-struct", 5, 0x17},
    [TRANSPOSE] = {"-transpose", 16, 0xffff},
};

const char *shape_suffix(shape_t shape)
{
    return shapes[shape].suffix;
}

static int period_bytes(shape_t shape)
{
    return __builtin_popcount(shapes[shape].payload) * (int)sizeof(double);
}

bool shape_takes(shape_t shape, int bytes)
{
    return bytes % period_bytes(shape) == 0 && (shape == CONTIGUOUS || bytes >= 16);
}

size_t shape_span(shape_t shape, int bytes)
{
    return (size_t)(bytes / period_bytes(shape)) * (size_t)shapes[shape].period;
}

static MPI_Datatype new_indexed(int periods)
{
    static const int starts[] = {0, 3, 8};
    static const int lengths[] = {1, 2, 5};
    const int count = 3 * periods;
    int *const all_starts = allocate((size_t)count * sizeof(int));
    int *const all_lengths = allocate((size_t)count * sizeof(int));
    for (int i = 0; i < count; i++) {
        all_starts[i] = i / 3 * shapes[INDEXED].period + starts[i % 3];
        all_lengths[i] = lengths[i % 3];
    }
    MPI_Datatype type;
    MPI_Type_indexed(count, all_lengths, all_starts, MPI_DOUBLE, &type);
    free(all_starts);
    free(all_lengths);
    return type;
}

static MPI_Datatype new_type(shape_t shape, int periods, int blocks)
{
    const int period = shapes[shape].period;
    MPI_Datatype type;
    if (shape == INDEXED)
        type = new_indexed(periods);
    else if (shape == SUBARRAY)
        MPI_Type_create_subarray(2, (const int[]){periods, period}, (const int[]){periods, 16},
                                 (const int[]){0, 4}, MPI_ORDER_C, MPI_DOUBLE, &type);
    else if (shape == STRUCT)
        MPI_Type_create_struct(2, (const int[]){3, 2}, (const MPI_Aint[]){0, 32},
                               (const MPI_Datatype[]){MPI_DOUBLE, MPI_INT32_T}, &type);
    else
        MPI_Type_vector(periods, 1, shape == TRANSPOSE ? period * blocks : period, MPI_DOUBLE,
                        &type);
    return type;
}

data_t data_to_send(shape_t shape, int bytes, int blocks)
{
    const int periods = bytes / period_bytes(shape);
    data_t data = {shape, shape == COMPLEX ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE, periods,
                   shape_span(shape, bytes)};
    if (shape < VECTOR)
        return data;
    size_t extent = data.span;
    data.count = 1;
    if (shape == STRUCT) {
        extent = (size_t)shapes[shape].period;
        data.count = periods;
    } else if (shape == TRANSPOSE) {
        extent = 1;
        data.count = shapes[shape].period;
    }
    MPI_Datatype inner = new_type(shape, periods, blocks);
    MPI_Type_create_resized(inner, 0, (MPI_Aint)(extent * sizeof(double)), &data.type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&data.type);
    return data;
}

data_t data_to_receive(shape_t shape, int bytes)
{
    return data_to_send(shape == TRANSPOSE ? CONTIGUOUS : shape, bytes, 1);
}

void data_free(data_t *data)
{
    if (data->shape >= VECTOR)
        MPI_Type_free(&data->type);
}

bool data_holds(const data_t *data, const void *block, double value, double gap)
{
    const double *const doubles = block;
    const size_t period = (size_t)shapes[data->shape].period;
    for (size_t start = 0; start < data->span; start += period)
        for (size_t i = 0; i < period; i++)
            if (doubles[start + i] != (shapes[data->shape].payload >> i & 1 ? value : gap))
                return false;
    return true;
}

/* A line at a time, which compilers turn into vector stores. */
void write_doubles(void *buffer, size_t count, double value)
{
    double *const out = buffer;
    size_t i = 0;
    for (; i + DOUBLES_IN_LINE <= count; i += DOUBLES_IN_LINE)
#pragma GCC unroll 8
        for (size_t j = 0; j < DOUBLES_IN_LINE; j++)
            out[i + j] = value;
    for (; i < count; i++)
        out[i] = value;
}

void read_doubles(const void *buffer, size_t count)
{
    const volatile double *const in = buffer;
    for (size_t i = 0; i < count; i += DOUBLES_IN_LINE)
        (void)in[i];
}
