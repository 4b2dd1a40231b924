#include "tests/mpi/reference/item.h"

static void make_bits(const item_t *item, uint64_t random, bool is_active, void *made)
{
    (void)is_active;
    memcpy(made, &random, (size_t)item->size);
}

/* Whole numbers, whose sum is the same in any order. */
static void make_double(const item_t *item, uint64_t random, bool is_active, void *made)
{
    (void)item, (void)is_active;
    *(double *)made = (int32_t)random;
}

/* The determinant is odd, so that no product decays to zero. */
static void make_matrix(const item_t *item, uint64_t random, bool is_active, void *made)
{
    (void)item, (void)is_active;
    const uint16_t matrix[4] = {(uint16_t)(random | 1), (uint16_t)(random >> 16),
                                (uint16_t)(random >> 32 << 1), (uint16_t)(random >> 48 | 1)};
    memcpy(made, matrix, sizeof matrix);
}

static void xor_bytes(const item_t *item, const void *left, void *right)
{
    (void)item;
    *(uint8_t *)right ^= *(const uint8_t *)left;
}

static void add_words(const item_t *item, const void *left, void *right)
{
    (void)item;
    *(uint32_t *)right += *(const uint32_t *)left;
}

static void add_doubles(const item_t *item, const void *left, void *right)
{
    (void)item;
    *(double *)right += *(const double *)left;
}

static void multiply_matrices(const item_t *item, const void *left, void *right)
{
    (void)item;
    uint16_t a[4];
    uint16_t b[4];
    uint16_t product[4];
    memcpy(a, left, sizeof a);
    memcpy(b, right, sizeof b);
    for (int i = 0; i < 4; i++)
        product[i] = (uint16_t)((uint32_t)a[i & 2] * b[i & 1] + (uint32_t)a[i | 1] * b[i | 2]);
    memcpy(right, product, sizeof product);
}

/* Finds the items from the datatype alone, so a wrong handle gives a wrong result. */
static inline void apply(const item_t *item, const char *left, char *right, int count,
                         MPI_Datatype type)
{
    int size = 0;
    MPI_Aint first = 0;
    MPI_Aint extent = 0;
    MPI_Aint true_extent = 0;
    OK(MPI_Type_size(type, &size));
    OK(MPI_Type_get_extent(type, &first, &extent));
    OK(MPI_Type_get_true_extent(type, &first, &true_extent));
    const int group = size / item->size;
    const MPI_Aint step = group > 1 ? (true_extent - item->size) / (group - 1) : 0;
    for (int element = 0; element < count; element++) {
        for (int i = 0; i < group; i++) {
            const MPI_Aint offset = first + element * extent + i * step;
            item->combine(item, left + offset, right + offset);
        }
    }
}

// NOLINTBEGIN(readability-non-const-parameter): the signature is MPI's
static void user_sum(void *left, void *right, int *count, MPI_Datatype *type)
{
    apply(&user_summed_words, left, right, *count, *type);
}

static void user_product(void *left, void *right, int *count, MPI_Datatype *type)
{
    apply(&multiplied_matrices, left, right, *count, *type);
}
// NOLINTEND(readability-non-const-parameter)

#define ITEM(datatype, bytes, maker, combiner) \
    .name = #datatype, .type = (datatype), .size = (bytes), .make = (maker), .combine = (combiner)

const item_t xored_bytes = {ITEM(MPI_BYTE, 1, make_bits, xor_bytes), .op_name = "MPI_BXOR",
                            .op = MPI_BXOR};
const item_t summed_words = {ITEM(MPI_UINT32_T, 4, make_bits, add_words), .op_name = "MPI_SUM",
                             .op = MPI_SUM};
const item_t summed_doubles = {ITEM(MPI_DOUBLE, 8, make_double, add_doubles), .op_name = "MPI_SUM",
                               .op = MPI_SUM};
const item_t user_summed_words = {ITEM(MPI_UINT32_T, 4, make_bits, add_words),
                                  .op_name = "user's sum", .function = user_sum, .commutes = true};
const item_t multiplied_matrices = {ITEM(MPI_UINT64_T, 8, make_matrix, multiply_matrices),
                                    .op_name = "user's matrix product", .function = user_product};
