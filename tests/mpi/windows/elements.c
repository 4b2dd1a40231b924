/* Updates of elements that are more than one number. */
#include "tests/mpi/windows/fixture.h"

#include <complex.h>

typedef struct short_int {
    short value;
    int index;
} short_int_t;

typedef struct double_int {
    double value;
    int index;
} double_int_t;

typedef struct oddities {
    long double complex numbers[700];
    short_int_t shorts[4];
    double_int_t doubles[2];
    double_int_t more[3];
    char byte;
} oddities_t;

static void combine_oddities(void)
{
    static oddities_t data = {.shorts = {{3, 1}, {-3, 2}},
                              .doubles = {{-1, 7}, {1, 8}},
                              .more = {{1, 4}, {-1, 5}, {2, 6}},
                              .byte = 5};
    const oddities_t *landed = own;
    double_int_t earlier[2];
    MPI_Datatype every_other;
    OK(MPI_Type_vector(2, 1, 2, MPI_SHORT_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    for (int i = 0; i < 700; i++)
        data.numbers[i] = i + 2.0L * I;
#define FIELD(field, count, type) peer, theirs + (MPI_Aint)offsetof(oddities_t, field), count, type
    OK(MPI_Win_fence(0, window));
    for (int round = 0; round < 3; round++) {
        OK(MPI_Accumulate(data.numbers, 700, MPI_C_LONG_DOUBLE_COMPLEX,
                          FIELD(numbers, 700, MPI_C_LONG_DOUBLE_COMPLEX), MPI_SUM, window));
        OK(MPI_Accumulate(data.shorts, 2, MPI_SHORT_INT, FIELD(shorts, 1, every_other), MPI_MAXLOC,
                          window));
        OK(MPI_Get_accumulate(data.doubles, 2, MPI_DOUBLE_INT, earlier, 2, MPI_DOUBLE_INT,
                              FIELD(doubles, 2, MPI_DOUBLE_INT), MPI_MINLOC, window));
        OK(MPI_Accumulate(data.more, 3, MPI_DOUBLE_INT, FIELD(more, 3, MPI_DOUBLE_INT), MPI_MAXLOC,
                          window));
        OK(MPI_Accumulate(&data.byte, 1, MPI_BYTE, FIELD(byte, 1, MPI_BYTE), MPI_BXOR, window));
    }
    OK(MPI_Win_fence(0, window));
    for (int i = 0; i < 700; i++)
        CHECK(landed->numbers[i] == 3 * data.numbers[i]);
    CHECK(landed->shorts[0].value == 3 && landed->shorts[0].index == 1);
    CHECK(landed->shorts[1].index == 0 && landed->shorts[2].value == 0);
    CHECK(earlier[0].value == -1 && earlier[0].index == 7 && earlier[1].index == 0);
    CHECK(landed->more[0].index == 4 && landed->more[1].index == 0 && landed->more[2].index == 6);
    CHECK_EQ(landed->byte, 5);
    OK(MPI_Type_free(&every_other));
}

TEST_CASE(complex_numbers_and_pairs_accumulate, EVERYONE)
{
    with_each_kind(combine_oddities);
}

static void sum_complex_numbers(void)
{
    const double complex wide[] = {1 + 2 * I, 3 - 4 * I};
    const float complex narrow = 5 + 6 * I;
    const double complex *landed = own;
    MPI_Datatype every_other;
    OK(MPI_Type_vector(2, 1, 2, MPI_C_DOUBLE_COMPLEX, &every_other));
    OK(MPI_Type_commit(&every_other));
    OK(MPI_Win_fence(0, window));
    OK(MPI_Accumulate(wide, 2, MPI_C_DOUBLE_COMPLEX, peer, theirs, 2, MPI_C_DOUBLE_COMPLEX, MPI_SUM,
                      window));
    OK(MPI_Accumulate(wide, 2, MPI_C_DOUBLE_COMPLEX, peer, theirs, 1, every_other, MPI_SUM,
                      window));
    OK(MPI_Accumulate(&narrow, 1, MPI_C_FLOAT_COMPLEX, peer, theirs + 48, 1, MPI_C_FLOAT_COMPLEX,
                      MPI_SUM, window));
    OK(MPI_Win_fence(0, window));
    CHECK(landed[0] == 2 * wide[0] && landed[1] == wide[1] && landed[2] == wide[1]);
    CHECK(((const float complex *)own)[6] == narrow && ((const float complex *)own)[7] == 0);
    OK(MPI_Type_free(&every_other));
}

TEST_CASE(both_parts_of_complex_numbers_are_summed, EVERYONE)
{
    with_each_kind(sum_complex_numbers);
}

/* One side of each pair writes, and the other reads. */
static void replace_and_read_pairs(void)
{
    short_int_t pair = {0, 0};
    ((short *)own)[1] = -1; /* in the gap */
    meet();
    const int target = me < peer ? me : peer;
    const MPI_Aint start = me == target && theirs != 0 ? (MPI_Aint)own : theirs;
    const bool is_mapped = flavor() == MPI_WIN_FLAVOR_ALLOCATE;
    OK(MPI_Win_lock_all(0, window));
    for (size_t i = 0; i < scaled(is_mapped ? 30000 : 300, 10); i++) {
        if (me == target) {
            pair = (short_int_t){(short)i, (int)i};
            OK(MPI_Accumulate(&pair, 1, MPI_SHORT_INT, target, start, 1, MPI_SHORT_INT, MPI_REPLACE,
                              window));
        } else {
            OK(MPI_Fetch_and_op(NULL, &pair, MPI_SHORT_INT, target, start, MPI_NO_OP, window));
        }
        OK(MPI_Win_flush(target, window));
        CHECK_EQ(pair.value, pair.index);
    }
    OK(MPI_Win_unlock_all(window));
    CHECK(((short *)own)[1] == -1 && (me != target || ((short_int_t *)own)->index == pair.index));
}

TEST_CASE(a_pair_with_a_gap_is_replaced_and_read_whole, EVERYONE)
{
    with_each_kind(replace_and_read_pairs);
}

typedef struct counted {
    double value;
    int index;
    int count; /* in the padding of MPI_DOUBLE_INT */
} counted_t;

/* One side of each pair computes, and the other updates it. */
static void count_beside_updates(void)
{
    enum {
        PAIRS_IN_ALL = 20,
        ROUNDS = 20,
    };
    volatile counted_t *const mine = own;
    OK(MPI_Win_lock_all(0, window));
    int rounds = 0;
    for (; me > peer && mine[0].index < ROUNDS; rounds++) {
        __atomic_fetch_add(&mine[1].count, 1, __ATOMIC_RELAXED);
        if (rounds % 10000 == 9999)
            OK(MPI_Win_sync(window));
    }
    for (int round = 1; me < peer && round <= ROUNDS; round++) {
        counted_t pairs[PAIRS_IN_ALL];
        for (int i = 0; i < PAIRS_IN_ALL; i++)
            pairs[i] = (counted_t){round, round, -1};
        OK(MPI_Accumulate(pairs, PAIRS_IN_ALL, MPI_DOUBLE_INT, peer, theirs, PAIRS_IN_ALL,
                          MPI_DOUBLE_INT, round % 2 ? MPI_REPLACE : MPI_MAXLOC, window));
        OK(MPI_Win_flush(peer, window));
    }
    OK(MPI_Win_unlock_all(window));
    meet();
    CHECK_EQ(mine[1].count, rounds);
}

TEST_CASE(the_padding_of_pairs_stays_the_programs, EVERYONE)
{
    with_each_kind(count_beside_updates);
}
