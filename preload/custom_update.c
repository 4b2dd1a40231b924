#include "preload/custom_update.h"

#include "mpi/front_end.h"
#include "preload/op.h"

#include <stdalign.h>
#include <string.h>

typedef void kernel_fn(unsigned op, void *target, const void *operand, size_t count);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_PAIR(name, value_t, index_t)                                        \
    static void name(unsigned op, void *target, const void *operand, size_t count) \
    {                                                                              \
        typedef struct {                                                           \
            value_t value;                                                         \
            index_t index;                                                         \
        } pair_t;                                                                  \
        const pair_t *b = operand;                                                 \
        for (pair_t *a = target; count-- > 0; a++, b++) {                          \
            if (op == NW_MAXLOC ? b->value > a->value : b->value < a->value) {     \
                a->value = b->value;                                               \
                a->index = b->index;                                               \
            } else if (b->value == a->value && b->index < a->index) {              \
                a->index = b->index;                                               \
            }                                                                      \
        }                                                                          \
    }

#define DEFINE_COMPLEX(name, real_t)                                               \
    static void name(unsigned op, void *target, const void *operand, size_t count) \
    {                                                                              \
        const real_t _Complex *b = operand;                                        \
        for (real_t _Complex *a = target; count-- > 0; a++, b++)                   \
            *a = op == NW_SUM ? *a + *b : *a * *b;                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PAIR(short_int, short, int)
DEFINE_PAIR(two_ints, int, int)
DEFINE_PAIR(long_int, long, int)
DEFINE_PAIR(float_int, float, int)
DEFINE_PAIR(double_int, double, int)
DEFINE_PAIR(long_double_int, long double, int)
DEFINE_PAIR(two_floats, float, float)
DEFINE_PAIR(two_doubles, double, double)
DEFINE_COMPLEX(float_complex, float)
DEFINE_COMPLEX(double_complex, double)
DEFINE_COMPLEX(long_double_complex, long double)

static void long_double(unsigned op, void *target, const void *operand, size_t count)
{
    const long double *b = operand;
    for (long double *a = target; count-- > 0; a++, b++) {
        if (op == NW_SUM || op == NW_PRODUCT)
            *a = op == NW_SUM ? *a + *b : *a * *b;
        else if (op == NW_MAX ? *b > *a : *b < *a)
            *a = *b;
    }
}

enum {
    LOCATIONS = 1 << NW_MINLOC | 1 << NW_MAXLOC,
    RING = 1 << NW_SUM | 1 << NW_PRODUCT,
    ORDER = 1 << NW_MIN | 1 << NW_MAX,
    MOST_ALIASES = 4,
};

typedef struct kernel {
    kernel_fn *apply;
    unsigned ops;
    size_t size; /* Fortran's types have the sizes that the host was built with */
} kernel_t;

static const kernel_t kernels[] = {
    {short_int, LOCATIONS, sizeof(short) + sizeof(int)},
    {two_ints, LOCATIONS, 2 * sizeof(int)},
    {long_int, LOCATIONS, sizeof(long) + sizeof(int)},
    {float_int, LOCATIONS, sizeof(float) + sizeof(int)},
    {double_int, LOCATIONS, sizeof(double) + sizeof(int)},
    {long_double_int, LOCATIONS, sizeof(long double) + sizeof(int)},
    {two_floats, LOCATIONS, 2 * sizeof(float)},
    {two_doubles, LOCATIONS, 2 * sizeof(double)},
    {float_complex, RING, 2 * sizeof(float)},
    {double_complex, RING, 2 * sizeof(double)},
    {long_double_complex, RING, 2 * sizeof(long double)},
    {long_double, RING | ORDER, sizeof(long double)},
};

void nw_mpi_apply_custom(nw_mpi_custom_t custom, void *target, const void *operand, size_t count)
{
    kernels[custom.type].apply(custom.op, target, operand, count);
}

/* NULL if it has none. Open MPI's handles are no constants, so they cannot stand in the table. */
static kernel_fn *kernel_of(MPI_Datatype type)
{
    const struct {
        kernel_fn *apply;
        MPI_Datatype types[MOST_ALIASES];
    } rows[] = {
        {short_int, {MPI_SHORT_INT}},
        {two_ints, {MPI_2INT, MPI_2INTEGER}},
        {long_int, {MPI_LONG_INT}},
        {float_int, {MPI_FLOAT_INT}},
        {double_int, {MPI_DOUBLE_INT}},
        {long_double_int, {MPI_LONG_DOUBLE_INT}},
        {two_floats, {MPI_2REAL}},
        {two_doubles, {MPI_2DOUBLE_PRECISION}},
        {float_complex, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8}},
        {double_complex,
         {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}},
        {long_double_complex, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
        {long_double, {MPI_LONG_DOUBLE}},
    };
    for (size_t row = 0; row < NW_COUNT_OF(rows); row++)
        for (size_t i = 0; i < MOST_ALIASES; i++)
            if (rows[row].types[i] == type)
                return rows[row].apply;
    return NULL;
}

/* The origin has the host combine what it has read, and swaps that in unless the target has changed
 * meanwhile. The bytes at `seen` are a guess at first, and the earlier values in the end. */
static nw_result_t swap_in(const nw_mpi_op_t *op, const nw_mpi_target_t *target,
                           nw_mpi_elements_t elements, char *seen)
{
    const size_t size = elements.count * elements.unit;
    alignas(max_align_t) char operand[NW_UNIT_MAX];
    alignas(max_align_t) char combined[NW_UNIT_MAX];
    char expected[NW_UNIT_MAX];
    memcpy(operand, elements.operand, size);
    nw_result_t result = NW_OK;
    do {
        memcpy(expected, seen, size);
        memcpy(combined, seen, size);
        nw_mpi_apply_op(op, operand, combined, elements.count);
        result = nw_compare_and_swap(target->win, target->rank, elements.offset, expected, combined,
                                     seen, size);
        if (result == NW_OK)
            result = nw_win_flush_local(target->win, target->rank);
    } while (result == NW_OK && memcmp(seen, expected, size) != 0);
    return result;
}

static nw_result_t update_through_host(const nw_mpi_update_t *update, const nw_mpi_target_t *target,
                                       nw_mpi_elements_t elements)
{
    const size_t most = NW_UNIT_MAX / elements.unit;
    nw_result_t result = NW_OK;
    for (size_t done = 0; done < elements.count && result == NW_OK; done += most) {
        const size_t within = done * elements.unit;
        const nw_mpi_elements_t piece = {elements.offset + within,
                                         nw_min_size(most, elements.count - done), elements.unit,
                                         (const char *)elements.operand + within, NULL};
        char seen[NW_UNIT_MAX] = {0};
        result = swap_in(update->context, target, piece, seen);
        if (elements.result)
            memcpy((char *)elements.result + within, seen, piece.count * piece.unit);
    }
    return result;
}

nw_mpi_update_t nw_describe_custom_update(const nw_mpi_op_t *op)
{
    const unsigned number = nw_number_of_op(op->handle);
    kernel_fn *const apply = kernel_of(op->datatype);
    for (size_t i = 0; i < NW_COUNT_OF(kernels); i++)
        if (kernels[i].apply == apply && kernels[i].ops & 1U << number &&
            kernels[i].size == op->type->size)
            return nw_mpi_describe_custom((uint8_t)number, (uint8_t)i, op->type);
    nw_mpi_update_t update = nw_mpi_describe_custom((uint8_t)number, 0, op->type);
    update.apply = update_through_host;
    update.context = op;
    return update;
}

/* Fortran's compiler chooses the value of true. */
bool nw_describe_logical_update(const nw_mpi_op_t *op, nw_mpi_update_t *update)
{
    const unsigned number = nw_number_of_op(op->handle);
    int32_t truth = 0;
    if (number < NW_LOGICAL_AND || number > NW_LOGICAL_XOR || op->type->size != sizeof truth)
        return false;
    nw_pmpi.Reduce_local(&(int32_t){-1}, &truth, 1, MPI_LOGICAL, MPI_LOR);
    const unsigned bitwise = number - NW_LOGICAL_AND + NW_BITWISE_AND;
    *update = (nw_mpi_update_t){
        .op = (nw_op_t)(truth == 1 ? number : bitwise), .type = NW_INT32, .unit = sizeof truth};
    return truth == 1 || truth == -1;
}
