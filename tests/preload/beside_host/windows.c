/* What only the preload's windows need: their stand-ins, and the arithmetic that nearwire lacks. */
#include "tests/support/mpi_fixture.h"

#include <complex.h>

enum {
    ELEMENTS = 50,
    LARGEST = 32,
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_FILL(name, element_t, ...)                       \
    static void name(void *array, int seed)                     \
    {                                                           \
        for (int i = 0; i < ELEMENTS; i++) {                    \
            const int a = (i * seed + i / 7) % 3;               \
            const int b = (i + seed) % 5;                       \
            (void)b;                                            \
            ((element_t *)array)[i] = (element_t){__VA_ARGS__}; \
        }                                                       \
    }
#define DEFINE_PAIR(name, value_t, index_t) \
    typedef struct {                        \
        value_t value;                      \
        index_t index;                      \
    } name##_t;                             \
    DEFINE_FILL(name, name##_t, (value_t)a, (index_t)b)
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PAIR(short_int, short, int)
DEFINE_PAIR(two_ints, int, int)
DEFINE_PAIR(long_int, long, int)
DEFINE_PAIR(float_int, float, int)
DEFINE_PAIR(double_int, double, int)
DEFINE_PAIR(long_double_int, long double, int)
DEFINE_PAIR(two_floats, float, float)
DEFINE_PAIR(two_doubles, double, double)
DEFINE_FILL(floats, float complex, (float)a + (float)b * I)
DEFINE_FILL(doubles, double complex, a + (double)b * I)
DEFINE_FILL(long_doubles, long double complex, a + (long double)b * I)
DEFINE_FILL(long_reals, long double, a - b)
DEFINE_FILL(truths, int, a == 1)
DEFINE_FILL(bools, bool, a == 1)

typedef struct sample {
    MPI_Datatype type;
    void (*fill)(void *array, int seed);
    MPI_Op ops[4];
} sample_t;

static void pack(const void *array, MPI_Datatype type, char *packed)
{
    memset(packed, 0, ELEMENTS * LARGEST);
    OK(MPI_Pack(array, ELEMENTS, type, packed, ELEMENTS * LARGEST, &(int){0}, comm));
}

/* A long double has bytes that are not its value. */
static bool are_equal(const void *first, const void *second, const sample_t *sample)
{
    char packed[2][ELEMENTS * LARGEST];
    pack(first, sample->type, packed[0]);
    pack(second, sample->type, packed[1]);
    int size = 0;
    OK(MPI_Type_size(sample->type, &size));
    const bool is_long = sample->fill == long_reals || sample->fill == long_doubles ||
                         sample->fill == long_double_int;
    for (int i = 0; i < ELEMENTS * size; i++)
        if (packed[0][i] != packed[1][i] && !(is_long && i % size % 16 >= 10))
            return false;
    return true;
}

static void compare_with_host(MPI_Win win, void *own, const sample_t *sample, MPI_Op op)
{
    static long double complex operand[ELEMENTS];
    static long double complex expected[ELEMENTS];
    static long double complex earlier[ELEMENTS];
    sample->fill(own, 1);
    sample->fill(expected, 1);
    sample->fill(operand, 2);
    OK(MPI_Win_fence(0, win));
    OK(MPI_Accumulate(operand, ELEMENTS, sample->type, peer, 0, ELEMENTS, sample->type, op, win));
    OK(MPI_Get_accumulate(operand, ELEMENTS, sample->type, earlier, ELEMENTS, sample->type, peer, 0,
                          ELEMENTS, sample->type, op, win));
    OK(MPI_Win_fence(0, win));
    OK(MPI_Reduce_local(operand, expected, ELEMENTS, sample->type, op));
    CHECK(are_equal(earlier, expected, sample));
    OK(MPI_Reduce_local(operand, expected, ELEMENTS, sample->type, op));
    CHECK(are_equal(own, expected, sample));
}

TEST_CASE(updates_have_the_hosts_arithmetic, PAIRS)
{
    const sample_t samples[] = {
        {MPI_SHORT_INT, short_int, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_2INT, two_ints, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_LONG_INT, long_int, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_FLOAT_INT, float_int, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_DOUBLE_INT, double_int, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_LONG_DOUBLE_INT, long_double_int, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_2REAL, two_floats, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_2DOUBLE_PRECISION, two_doubles, {MPI_MINLOC, MPI_MAXLOC}},
        {MPI_C_FLOAT_COMPLEX, floats, {MPI_SUM, MPI_PROD}},
        {MPI_C_DOUBLE_COMPLEX, doubles, {MPI_SUM, MPI_PROD}},
        {MPI_C_LONG_DOUBLE_COMPLEX, long_doubles, {MPI_SUM, MPI_PROD}},
        {MPI_LONG_DOUBLE, long_reals, {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}},
        {MPI_LOGICAL, truths, {MPI_LAND, MPI_LOR, MPI_LXOR}},
        {MPI_C_BOOL, bools, {MPI_LAND, MPI_LOR, MPI_LXOR}},
    };
    static long double complex own[ELEMENTS];
    MPI_Win win;
    OK(MPI_Win_create(own, sizeof own, 1, MPI_INFO_NULL, comm, &win));
    for (const sample_t *sample = samples; sample < samples + NW_COUNT_OF(samples); sample++) {
        for (size_t i = 0; i < NW_COUNT_OF(sample->ops) && sample->ops[i]; i++) {
            note_case("type %td, operation %zu", sample - samples, i);
            compare_with_host(win, own, sample, sample->ops[i]);
        }
    }
    OK(MPI_Win_free(&win));
}

/* Only the host has this arithmetic, so each sum is read, computed and swapped in. */
TEST_CASE(updates_by_the_host_are_atomic, PAIRS)
{
    enum {
        SUMS = 1000
    };
    const _Alignas(16) uint64_t one[2] = {0, UINT64_C(0x3fff) << 48};
    _Alignas(16) uint64_t expected[2] = {0};
    uint64_t *own = NULL;
    MPI_Win win;
    OK(MPI_Win_allocate(sizeof one, 1, MPI_INFO_NULL, comm, &own, &win));
    memset(own, 0, sizeof one);
    OK(MPI_Win_fence(0, win));
    for (int i = 0; i < SUMS; i++)
        OK(MPI_Accumulate(one, 1, MPI_REAL16, 0, 0, 1, MPI_REAL16, MPI_SUM, win));
    OK(MPI_Win_fence(0, win));
    for (int i = 0; i < 2 * SUMS && me == 0; i++)
        OK(MPI_Reduce_local(one, expected, 1, MPI_REAL16, MPI_SUM));
    CHECK(memcmp(own, expected, sizeof one) == 0);
    OK(MPI_Win_free(&win));
}

TEST_CASE(updates_through_two_windows_are_atomic, PAIRS)
{
    const long rounds = (long)scaled(20000, 100);
    static long counter;
    MPI_Win wins[2];
    counter = 0;
    for (int i = 0; i < 2; i++)
        OK(MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, comm, &wins[i]));
    OK(MPI_Win_lock_all(0, wins[me]));
    for (long i = 0; i < rounds; i++) {
        OK(MPI_Accumulate(&(long){1}, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, wins[me]));
        OK(MPI_Win_flush(0, wins[me]));
    }
    OK(MPI_Win_unlock_all(wins[me]));
    for (int i = 0; i < 2; i++)
        OK(MPI_Win_free(&wins[i]));
    CHECK_EQ(counter, me == 0 ? 2 * rounds : 0);
}

TEST_CASE(a_barrier_or_a_message_comes_after_the_puts_before_it, PAIRS)
{
    static int own[ELEMENTS];
    MPI_Win win;
    OK(MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, comm, &win));
    for (int round = 1; round <= 200; round++) {
        OK(MPI_Win_fence(0, win));
        for (int i = 0; i < ELEMENTS; i++)
            OK(MPI_Put(&round, 1, MPI_INT, peer, i, 1, MPI_INT, win));
        if (round % 2 == 0)
            meet();
        else
            OK(MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, TAG, NULL, 0, MPI_BYTE, peer, TAG, comm,
                            MPI_STATUS_IGNORE));
        CHECK_EQ(((volatile int *)own)[ELEMENTS - 1], round);
    }
    OK(MPI_Win_fence(0, win));
    OK(MPI_Win_free(&win));
}

TEST_CASE(a_long_access_follows_short_ones_to_the_same_place, PAIRS)
{
    static char own[LARGE];
    static char data[LARGE];
    MPI_Win win;
    OK(MPI_Win_create(own, LARGE, 1, MPI_INFO_NULL, comm, &win));
    OK(MPI_Win_fence(0, win));
    if (is_sender) {
        OK(MPI_Put(&(char){7}, 1, MPI_BYTE, peer, 5, 1, MPI_BYTE, win));
        OK(MPI_Get(data, LARGE, MPI_BYTE, peer, 0, LARGE, MPI_BYTE, win));
    } else {
        stay_away();
    }
    OK(MPI_Win_fence(0, win));
    CHECK_EQ((is_sender ? data : own)[5], 7);
    OK(MPI_Win_free(&win));
}

TEST_CASE(a_message_comes_after_more_puts_than_a_ring_holds, PAIRS)
{
    enum {
        PUTS = 8192,
        PIECE = 256,
    };
    char *own = new_zeroed(PUTS, PIECE);
    MPI_Win win;
    OK(MPI_Win_create(own, (MPI_Aint)PUTS * PIECE, PIECE, MPI_INFO_NULL, comm, &win));
    OK(MPI_Win_fence(0, win));
    if (is_sender) {
        static const char piece[PIECE] = {1};
        for (int i = 0; i < PUTS; i++)
            OK(MPI_Put(piece, PIECE, MPI_BYTE, peer, i, PIECE, MPI_BYTE, win));
        OK(MPI_Win_flush_local(peer, win));
        send_now(comm, peer, TAG, 0);
    } else {
        stay_away();
        receive_now(comm, peer, TAG, 0);
        for (size_t i = 0; i < PUTS; i++)
            CHECK_EQ(own[i * PIECE], 1);
    }
    OK(MPI_Win_fence(0, win));
    OK(MPI_Win_free(&win));
    free(own);
}

/* The target stays away, so that the origin makes the update. */
TEST_CASE(an_operand_may_be_short_or_be_the_result, PAIRS)
{
    static int own[4];
    int values[] = {1, 2, 0, 0};
    MPI_Win win;
    memcpy(own, (int[]){100, 101, 102, 103}, sizeof own);
    OK(MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, comm, &win));
    if (is_sender) {
        OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
        OK(MPI_Get_accumulate(values, 2, MPI_INT, values, 2, MPI_INT, peer, 0, 2, MPI_INT, MPI_SUM,
                              win));
        OK(MPI_Get_accumulate(&(int){5}, 1, MPI_INT, &values[2], 2, MPI_INT, peer, 2, 2, MPI_INT,
                              MPI_SUM, win));
        OK(MPI_Win_unlock(peer, win));
        CHECK(memcmp(values, (int[]){100, 101, 102, 103}, sizeof values) == 0);
    } else {
        stay_away();
    }
    OK(MPI_Win_free(&win));
    CHECK(is_sender || memcmp(own, (int[]){101, 103, 107, 103}, sizeof own) == 0);
}

/* More than have a shortcut, and they outlive their communicator. */
TEST_CASE(many_windows_are_told_apart, PAIRS)
{
    enum {
        WINDOWS = 300
    };
    MPI_Win wins[WINDOWS];
    int *own[WINDOWS];
    MPI_Comm copy;
    OK(MPI_Comm_dup(comm, &copy));
    for (int i = 0; i < WINDOWS; i++)
        OK(MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, copy, &own[i], &wins[i]));
    OK(MPI_Comm_free(&copy));
    for (int i = 0; i < WINDOWS; i++) {
        OK(MPI_Win_fence(0, wins[i]));
        OK(MPI_Put(&i, 1, MPI_INT, peer, 0, 1, MPI_INT, wins[i]));
        OK(MPI_Win_fence(0, wins[i]));
        CHECK_EQ(*own[i], i);
        OK(MPI_Win_free(&wins[i]));
    }
}

#ifdef OPEN_MPI
static int overwrite(MPI_Win win, int key, void *own, void *state)
{
    (void)win, (void)key, (void)state;
    *(int *)own = -1;
    return MPI_SUCCESS;
}

TEST_CASE(attributes_are_deleted_once_no_rank_uses_the_window, PAIRS)
{
    int own = 100 + me;
    int key = 0;
    MPI_Win win;
    OK(MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, &win));
    OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, overwrite, &key, NULL));
    OK(MPI_Win_set_attr(win, key, &own));
    if (is_sender) {
        int fetched = 0;
        stay_away();
        OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
        OK(MPI_Get(&fetched, 1, MPI_INT, peer, 0, 1, MPI_INT, win));
        OK(MPI_Win_unlock(peer, win));
        CHECK_EQ(fetched, 100 + peer);
    }
    OK(MPI_Win_free(&win));
    CHECK_EQ(own, -1);
    OK(MPI_Win_free_keyval(&key));
}
#else
static int read_at_end(MPI_Win win, int key, void *value, void *state)
{
    (void)key, (void)state;
    OK(MPI_Win_fence(0, win));
    OK(MPI_Get(value, 1, MPI_INT, peer, 0, 1, MPI_INT, win));
    return MPI_Win_fence(0, win);
}

TEST_CASE(a_window_can_be_used_while_its_attributes_are_deleted, PAIRS)
{
    int own = 100 + me;
    int fetched = 0;
    int key = 0;
    MPI_Win win;
    OK(MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, &win));
    OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, read_at_end, &key, NULL));
    OK(MPI_Win_set_attr(win, key, &fetched));
    OK(MPI_Win_free(&win));
    CHECK_EQ(fetched, 100 + peer);
    OK(MPI_Win_free_keyval(&key));
}
#endif
