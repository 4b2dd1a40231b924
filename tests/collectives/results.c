/* What the collectives compute: every size class, root, type and operation. */
#include "tests/collectives/checks.h"

enum {
    KIB = 1 << 10
};

/* Both sides of each size at which a call changes its way. */
static const size_t sizes[] = {0,       1,       8,           56,          57,    300,     KIB,
                               KIB + 1, 4 * KIB, 4 * KIB + 1, 8 * KIB + 4, 20000, 40 * KIB};

static void check_every_root(nw_comm_t *on, size_t size)
{
    for (int root = 0; root < nw_size(on); root++) {
        const trial_t trial = {on, size, root, root % 2, size + (size_t)root};
        check_bcast(trial);
        check_sum(trial);
    }
}

static void check_every_size(nw_comm_t *on)
{
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++) {
        if (!is_sampled())
            continue;
        check_every_root(on, sizes[i]);
        check_each(on, sizes[i], 2 * i);
        check_each(on, sizes[i], 2 * i + 1);
    }
}

TEST_CASE(one_rank_is_a_group, ALONE)
{
    check_every_size(comm);
}

TEST_CASE(every_size_and_root, EVERYONE)
{
    check_every_size(comm);
}

TEST_CASE(every_size_and_root_without_a_slot, EVERYONE)
{
    nw_comm_t *hoard[HOARD_SIZE];
    take_every_slot(hoard);
    check_every_size(hoard[HOARD_SIZE - 1]);
    free_hoard(hoard);
}

/* Large enough to go in slices, and then in several parts, the last of which leaves ranks out. */
TEST_CASE(large_buffers, EVERYONE)
{
    const size_t ranks = (size_t)nw_size(comm);
    check_every_root(comm, scaled(ranks * 33 * KIB + 5, 50 * KIB));
    const size_t size = scaled(ranks * 512 * KIB + 68, 50 * KIB);
    check_sum((trial_t){comm, size, TO_ALL, true, 1});
    check_sum((trial_t){comm, size, (int)ranks - 1, false, 2});
    check_each(comm, scaled(150 * KIB + 3, 50 * KIB), 2);
}

/* Nothing holds the root of a broadcast back, nor the others in a reduction. */
TEST_CASE(ranks_that_run_ahead_overwrite_nothing, EVERYONE)
{
    const int last = nw_size(comm) - 1;
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        meet();
        if (me == last)
            stay_away();
        for (uint64_t round = 0; round < 40; round++)
            (is_sum ? check_sum : check_bcast)((trial_t){comm, 8 + round, is_sum * last, 0, round});
    }
}

/* Small whole numbers, so that every type holds every partial result exactly. */
static int operand_of(int rank, int index, nw_op_t op, bool is_signed)
{
    uint64_t state = (uint64_t)rank * 1000 + (uint64_t)index;
    const int most = op == NW_PRODUCT ? (rank < 4 ? 3 : 1) : (rank < 12 ? 7 : 0);
    const int magnitude = (int)random_below(&state, (size_t)most + 1);
    return is_signed && random_below(&state, 2) ? -magnitude : magnitude;
}

static int apply(nw_op_t op, int a, int b)
{
    const int results[] = {
        [NW_SUM] = a + b,
        [NW_PRODUCT] = a * b,
        [NW_MIN] = a < b ? a : b,
        [NW_MAX] = a > b ? a : b,
        [NW_LOGICAL_AND] = a && b,
        [NW_LOGICAL_OR] = a || b,
        [NW_LOGICAL_XOR] = !a != !b,
        [NW_BITWISE_AND] = a & b,
        [NW_BITWISE_OR] = a | b,
        [NW_BITWISE_XOR] = a ^ b,
    };
    return results[op];
}

enum {
    ELEMENTS = 77 /* whole vectors of any width, and some more */
};

static int expected_of(int index, nw_op_t op, bool is_signed)
{
    int result = operand_of(0, index, op, is_signed);
    for (int rank = 1; rank < nw_size(comm); rank++)
        result = apply(op, result, operand_of(rank, index, op, is_signed));
    return result;
}

/* The largest value wins a maximum only where the type is read as unsigned. */
#define CHECK_TYPE(name, type, is_signed, last_op)                   \
    for (nw_op_t op = 0; op <= (last_op); op++) {                    \
        type values[ELEMENTS];                                       \
        note_case("%s, operation %d", #type, op);                    \
        for (int i = 0; i < ELEMENTS; i++)                           \
            values[i] = (type)operand_of(me, i, op, is_signed);      \
        OK(nw_allreduce(comm, values, values, ELEMENTS, name, op));  \
        for (int i = 0; i < ELEMENTS; i++)                           \
            CHECK(values[i] == (type)expected_of(i, op, is_signed)); \
        values[0] = (type)(me == 0 ? -1 : 1);                        \
        OK(nw_allreduce(comm, values, values, 1, name, NW_MAX));     \
        CHECK(values[0] == (type)((is_signed) ? 1 : -1));            \
    }

// NOLINTNEXTLINE(readability-function-*): a list of types, each a loop
TEST_CASE(every_type_and_operation, EVERYONE)
{
    CHECK_TYPE(NW_INT8, int8_t, true, NW_BITWISE_XOR)
    CHECK_TYPE(NW_UINT8, uint8_t, false, NW_BITWISE_XOR)
    CHECK_TYPE(NW_INT16, int16_t, true, NW_BITWISE_XOR)
    CHECK_TYPE(NW_UINT16, uint16_t, false, NW_BITWISE_XOR)
    CHECK_TYPE(NW_INT32, int32_t, true, NW_BITWISE_XOR)
    CHECK_TYPE(NW_UINT32, uint32_t, false, NW_BITWISE_XOR)
    CHECK_TYPE(NW_INT64, int64_t, true, NW_BITWISE_XOR)
    CHECK_TYPE(NW_UINT64, uint64_t, false, NW_BITWISE_XOR)
    CHECK_TYPE(NW_FLOAT, float, true, NW_MAX)
    CHECK_TYPE(NW_DOUBLE, double, true, NW_MAX)
}

/* Terms of many magnitudes, whose sum depends on their order. */
static double *new_uneven_terms(size_t count)
{
    double *terms = new_zeroed(count, sizeof *terms);
    uint64_t state = (uint64_t)me;
    for (size_t i = 0; i < count; i++)
        terms[i] = (double)(int64_t)random_next(&state) / (double)(1 + random_below(&state, 999));
    return terms;
}

static void check_same_bits(nw_comm_t *without_slot, size_t count)
{
    note_case("%zu doubles", count);
    const size_t size = count * sizeof(double);
    double *terms = new_uneven_terms(count);
    void *first = new_blank(size);
    void *again = new_blank(size);
    OK(nw_allreduce(comm, terms, first, count, NW_DOUBLE, NW_SUM));
    OK(nw_allreduce(without_slot, terms, again, count, NW_DOUBLE, NW_SUM));
    CHECK(memcmp(first, again, size) == 0);
    OK(nw_bcast(comm, 0, again, size));
    CHECK(memcmp(first, again, size) == 0);
    memset(again, BLANK, size);
    for (int root = 0; root < nw_size(comm); root++)
        OK(nw_reduce(root % 2 ? comm : without_slot, root, terms, again, count, NW_DOUBLE, NW_SUM));
    CHECK(memcmp(first, again, size) == 0);
    free(terms);
    free(first);
    free(again);
}

TEST_CASE(floating_point_sums_have_the_same_bits_everywhere, EVERYONE)
{
    nw_comm_t *hoard[HOARD_SIZE];
    take_every_slot(hoard);
    for (size_t count = 7; count < scaled(20000, 1000); count *= 7)
        check_same_bits(hoard[HOARD_SIZE - 1], count);
    free_hoard(hoard);
}
