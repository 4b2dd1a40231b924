/* One-sided communication, on every kind of window. */
#include "tests/support/mpi_fixture.h"

#include <complex.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 64 << 10,
    INTS = SIZE / sizeof(int),
};

static MPI_Win window;
static void *own;       /* SIZE bytes, zeroed */
static MPI_Aint theirs; /* the displacement of the peer's first byte */

static void run_and_free(void (*body)(void))
{
    OK(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
    memset(own, 0, SIZE);
    meet();
    body();
    OK(MPI_Win_free(&window));
}

static bool are_all_local(void)
{
    MPI_Comm node;
    int size = 0;
    OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    OK(MPI_Comm_size(node, &size));
    OK(MPI_Comm_free(&node));
    return size == ranks;
}

static int flavor(void)
{
    int *value = NULL;
    OK(MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &value, &(int){0}));
    return *value;
}

static void trade_addresses(void)
{
    OK(MPI_Get_address(own, &theirs));
    OK(MPI_Sendrecv_replace(&theirs, 1, MPI_AINT, peer, TAG, peer, TAG, comm, MPI_STATUS_IGNORE));
}

static void with_each_kind(void (*body)(void))
{
    theirs = 0;
    note_case("MPI_Win_allocate");
    OK(MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, comm, &own, &window));
    run_and_free(body);

    note_case("MPI_Win_create");
    own = aligned_alloc(SIZE, SIZE);
    OK(MPI_Win_create(own, SIZE, 1, MPI_INFO_NULL, comm, &window));
    run_and_free(body);

    note_case("MPI_Win_create_dynamic");
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window));
    OK(MPI_Win_attach(window, own, SIZE));
    trade_addresses();
    run_and_free(body);

    note_case("MPI_Win_create on MPI_BOTTOM");
    OK(MPI_Win_create(MPI_BOTTOM, (MPI_Aint)own + SIZE, 1, MPI_INFO_NULL, comm, &window));
    run_and_free(body);
    free(own);
}

static void with_shared(void (*body)(void))
{
    if (!are_all_local())
        return;
    theirs = 0;
    note_case("MPI_Win_allocate_shared");
    OK(MPI_Win_allocate_shared(SIZE, 1, MPI_INFO_NULL, comm, &own, &window));
    run_and_free(body);
}

static void put_int(int value, int index)
{
    OK(MPI_Put(&value, 1, MPI_INT, peer, theirs + index * (MPI_Aint)sizeof value, 1, MPI_INT,
               window));
}

static MPI_Group new_group_of_peer(void)
{
    MPI_Group all;
    MPI_Group other;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 1, &peer, &other));
    OK(MPI_Group_free(&all));
    return other;
}

TEST_CASE(shared_windows_are_contiguous_and_have_units, EVERYONE)
{
    if (!are_all_local())
        return;
    int *base = NULL;
    int *first = NULL;
    MPI_Aint size = 0;
    int unit = 0;
    OK(MPI_Win_allocate_shared(me * sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &base, &window));
    OK(MPI_Win_shared_query(window, MPI_PROC_NULL, &size, &unit, &first));
    CHECK(size == sizeof(int) && unit == sizeof(int));
    CHECK(me == 0 || base == first + me * (me - 1) / 2);
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
    for (int rank = me + 1; rank < ranks; rank++)
        OK(MPI_Put(&(int){100 + me}, 1, MPI_INT, rank, me, 1, MPI_INT, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    for (int rank = 1, i = 0; rank < ranks; rank++)
        for (int writer = 0; writer < rank; writer++)
            CHECK_EQ(first[i++], 100 + writer);
    OK(MPI_Win_free(&window));
}

enum {
    SHAPES = 5,
    COUNT = 60,
    MIDDLE = INTS / 2,
};

/* COUNT ints, as `count` of `type`, from the middle of a buffer. */
typedef struct shape {
    MPI_Datatype type;
    int count;
    int places[COUNT];
} shape_t;

static shape_t new_shape(int index)
{
    shape_t shape = {.count = index < 3 ? 1 : index == 3 ? COUNT : COUNT / 4};
    if (index == 0)
        OK(MPI_Type_contiguous(COUNT, MPI_INT, &shape.type));
    else if (index < 3)
        OK(MPI_Type_vector(COUNT / 3, 3, index == 1 ? 7 : -4, MPI_INT, &shape.type));
    else if (index == 3)
        OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &shape.type));
    else
        OK(MPI_Type_indexed(3, (int[]){1, 2, 1}, (int[]){9, -2, 3}, MPI_INT, &shape.type));
    OK(MPI_Type_commit(&shape.type));
    static int numbers[INTS];
    for (int i = 0; i < INTS; i++)
        numbers[i] = i;
    OK(MPI_Pack(&numbers[MIDDLE], shape.count, shape.type, shape.places, sizeof shape.places,
                &(int){0}, comm));
    return shape;
}

/* Checks that the shape's ints are `factor` times 1, 2, 3... and that all others are 0. */
static void check_and_clear(int *buffer, const shape_t *shape, int factor)
{
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQ(buffer[shape->places[i]], factor * (i + 1));
        buffer[shape->places[i]] = 0;
    }
    for (int i = 0; i < INTS; i++)
        CHECK_EQ(buffer[i], 0);
}

static void move_between(const shape_t *here, const shape_t *there)
{
    static int data[INTS];
    static int fetched[INTS];
    const MPI_Aint middle = theirs + MIDDLE * (MPI_Aint)sizeof(int);
    for (int i = 0; i < COUNT; i++)
        data[here->places[i]] = i + 1;
#define HERE(buffer) &(buffer)[MIDDLE], here->count, here->type
#define THERE peer, middle, there->count, there->type
    OK(MPI_Win_fence(0, window));
    OK(MPI_Put(HERE(data), THERE, window));
    OK(MPI_Win_fence(0, window));
    OK(MPI_Accumulate(HERE(data), THERE, MPI_SUM, window));
    OK(MPI_Get_accumulate(HERE(data), HERE(fetched), THERE, MPI_SUM, window));
    OK(MPI_Win_fence(0, window));
    check_and_clear(fetched, here, 2);
    OK(MPI_Get(HERE(fetched), THERE, window));
    OK(MPI_Win_fence(0, window));
    check_and_clear(fetched, here, 3);
    OK(MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, HERE(fetched), THERE, MPI_NO_OP, window));
    OK(MPI_Accumulate(HERE(data), THERE, MPI_REPLACE, window));
    OK(MPI_Win_fence(0, window));
    check_and_clear(fetched, here, 3);
    check_and_clear(own, there, 1);
}

static void move_between_all_shapes(void)
{
    shape_t shapes[SHAPES];
    for (int i = 0; i < SHAPES; i++)
        shapes[i] = new_shape(i);
    for (int i = 0; i < SHAPES * SHAPES; i++)
        move_between(&shapes[i / SHAPES], &shapes[i % SHAPES]);
    for (int i = 0; i < SHAPES; i++)
        OK(MPI_Type_free(&shapes[i].type));
}

TEST_CASE(derived_datatypes_on_either_side, EVERYONE)
{
    with_each_kind(move_between_all_shapes);
}

/* Several holds of the target's lock long, from all ranks at once. */
TEST_CASE(scattered_updates_are_atomic, EVERYONE)
{
    enum {
        USED = INTS / 2,
        ROUNDS = 50
    };
    static int numbers[USED];
    static int places[USED];
    for (int i = 0; i < USED; i++) {
        numbers[i] = i;
        places[i] = 2 * (i * 7 % USED);
    }
    MPI_Datatype shuffled;
    OK(MPI_Type_create_indexed_block(USED, 1, places, MPI_INT, &shuffled));
    OK(MPI_Type_commit(&shuffled));
    OK(MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, comm, &own, &window));
    memset(own, 0, SIZE);
    OK(MPI_Win_fence(0, window));
    for (int round = 0; round < ROUNDS; round++)
        OK(MPI_Accumulate(numbers, USED, MPI_INT, 0, 0, 1, shuffled, MPI_SUM, window));
    OK(MPI_Win_fence(0, window));
    for (int i = 0; me == 0 && i < USED; i++)
        CHECK(((int *)own)[places[i]] == i * ROUNDS * ranks && ((int *)own)[2 * i + 1] == 0);
    OK(MPI_Type_free(&shuffled));
    OK(MPI_Win_free(&window));
}

/* Adds 1, 2, 3... at the places that `count` of the type name, as MPI_Pack finds them. */
static void add_through(MPI_Datatype type, int count)
{
    static int numbers[INTS];
    static int places[INTS];
    static int sums[INTS];
    int size = 0;
    for (int i = 0; i < INTS; i++) {
        numbers[i] = i;
        sums[i] = 0;
    }
    OK(MPI_Type_commit(&type));
    OK(MPI_Pack(numbers, count, type, places, sizeof places, &size, comm));
    const int total = size / (int)sizeof(int);
    for (int i = 0; i < total; i++)
        sums[places[i]] += i + 1;
    memset(own, 0, SIZE);
    OK(MPI_Win_fence(0, window));
    OK(MPI_Accumulate(&numbers[1], total, MPI_INT, peer, theirs, count, type, MPI_SUM, window));
    OK(MPI_Win_fence(0, window));
    CHECK(memcmp(own, sums, SIZE) == 0);
    OK(MPI_Type_free(&type));
}

static void add_at_repeated_places(void)
{
    MPI_Datatype type;
    MPI_Datatype row;
    OK(MPI_Type_create_indexed_block(4, 1, (int[]){1, 5, 1, 5}, MPI_INT, &type));
    add_through(type, 1);
    OK(MPI_Type_vector(300, 40, 0, MPI_INT, &type));
    add_through(type, 1);
    OK(MPI_Type_vector(50, 3, 2, MPI_INT, &type));
    add_through(type, 2);
    OK(MPI_Type_vector(20, 1, 2, MPI_INT, &row));
    OK(MPI_Type_create_resized(row, 0, 4 * sizeof(int), &type));
    add_through(type, 5);
    for (MPI_Aint stride = 38; stride <= 40; stride++) { /* a row spans 39 */
        OK(MPI_Type_create_hvector(3, 1, stride * (MPI_Aint)sizeof(int), row, &type));
        add_through(type, 2);
    }
    OK(MPI_Type_free(&row));
}

TEST_CASE(a_place_that_a_datatype_repeats_is_updated_each_time, EVERYONE)
{
    with_each_kind(add_at_repeated_places);
}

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

static void use_requests(void)
{
    MPI_Request requests[2];
    long earlier = -1;
    char *data = new_pattern(SIZE - 8, (uint64_t)me);
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Rput(data, SIZE - 8, MPI_BYTE, peer, theirs + 8, SIZE - 8, MPI_BYTE, window, requests));
    OK(MPI_Raccumulate(&(long){4}, 1, MPI_LONG, peer, theirs, 1, MPI_LONG, MPI_SUM, window,
                       &requests[1]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    memset(data, 0, SIZE - 8);
    OK(MPI_Win_flush(peer, window));
    OK(MPI_Rget(data, SIZE - 8, MPI_BYTE, peer, theirs + 8, SIZE - 8, MPI_BYTE, window, requests));
    OK(MPI_Rget_accumulate(&(long){1}, 1, MPI_LONG, &earlier, 1, MPI_LONG, peer, theirs, 1,
                           MPI_LONG, MPI_SUM, window, &requests[1]));
    while (is_pending(&requests[0]))
        continue;
    CHECK(has_pattern(data, SIZE - 8, (uint64_t)me));
    OK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    CHECK_EQ(earlier, 4);
    OK(MPI_Compare_and_swap(&(long){9}, &(long){5}, &earlier, MPI_LONG, peer, theirs, window));
    OK(MPI_Fetch_and_op(NULL, data, MPI_LONG, peer, theirs, MPI_NO_OP, window));
    OK(MPI_Win_unlock_all(window));
    CHECK(earlier == 5 && *(long *)data == 9);
    free(data);
}

TEST_CASE(requests_and_single_words, EVERYONE)
{
    with_each_kind(use_requests);
}

static void post_and_poll(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    OK(MPI_Put(&(int){me + 1}, 1, MPI_INT, peer, theirs, 1, MPI_INT, window));
    OK(MPI_Win_complete(window));
    OK(MPI_Win_wait(window));
    CHECK_EQ(*(int *)own, peer + 1);
    meet();

    OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, window));
    OK(MPI_Accumulate(&(int){-1}, 1, MPI_INT, peer, theirs, 1, MPI_INT, MPI_REPLACE, window));
    while (*(volatile int *)own != -1)
        OK(MPI_Win_sync(window));
    OK(MPI_Win_unlock_all(window));
    OK(MPI_Group_free(&other));
}

TEST_CASE(groups_and_polling, EVERYONE)
{
    with_each_kind(post_and_poll);
}

static void make_mistakes(void)
{
    int data[2] = {1, 1};
    MPI_Datatype with_gap;
    OK(MPI_Type_vector(2, 1, 2, MPI_SHORT, &with_gap));
    OK(MPI_Type_commit(&with_gap));
    if (flavor() != MPI_WIN_FLAVOR_ALLOCATE)
        FAILS(MPI_Put(data, 1, MPI_INT, peer, theirs, 1, MPI_INT, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_unlock(peer, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_wait(window), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window));
    FAILS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Put(data, 2, MPI_INT, peer, theirs, 1, with_gap, window), MPI_ERR_TRUNCATE);
    FAILS(MPI_Compare_and_swap(data, data, (int[2]){0}, with_gap, peer, theirs, window),
          MPI_ERR_TYPE);
    OK(MPI_Type_free(&with_gap));
    const int result = MPI_Put(data, 2, MPI_INT, peer, theirs + SIZE - 4, 2, MPI_INT, window);
    FAILS(result != MPI_SUCCESS ? result : MPI_Win_flush(peer, window), MPI_ERR_RMA_RANGE);
    OK(MPI_Put(data, 0, MPI_INT, peer, theirs + SIZE, 0, MPI_INT, window));
    OK(MPI_Win_unlock(peer, window));
    meet();
    CHECK_EQ(((int *)own)[INTS - 1], 0);
}

TEST_CASE(mistakes_have_their_error_classes, EVERYONE)
{
    with_each_kind(make_mistakes);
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

static void check_hint(const char *key, const char *expected)
{
    MPI_Info info;
    char value[8] = "";
    OK(MPI_Win_get_info(window, &info));
    OK(MPI_Info_get(info, key, sizeof value - 1, value, &(int){0}));
    CHECK(strcmp(value, expected) == 0);
    OK(MPI_Info_free(&info));
}

TEST_CASE(an_empty_part_with_gaps_has_no_address, EVERYONE)
{
    if (!are_all_local())
        return;
    MPI_Info info;
    MPI_Aint size = -1;
    void *base = &size;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
    OK(MPI_Win_allocate_shared(me, 1, info, comm, &own, &window));
    OK(MPI_Win_shared_query(window, 0, &size, &(int){0}, &base));
    CHECK(size == 0 && !base && !own == (me == 0));
    check_hint("alloc_shared_noncontig", "true");
    OK(MPI_Info_free(&info));
    OK(MPI_Win_free(&window));
}

/* What the standard forbids, and Open MPI lets through. */

TEST_CASE(attached_ranges_may_be_empty_or_overlap, EVERYONE)
{
    char *memory = own = aligned_alloc(SIZE, 2 * (size_t)SIZE);
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window));
    check_hint("no_locks", "false");
    OK(MPI_Win_attach(window, memory, 0));
    OK(MPI_Win_attach(window, memory, SIZE / 2));
    OK(MPI_Win_attach(window, memory + 1, 0));
    OK(MPI_Win_attach(window, memory + 8, SIZE - 7));
    OK(MPI_Win_detach(window, memory));
    trade_addresses();
    OK(MPI_Win_fence(0, window));
    put_int(1, 2);
    put_int(2, INTS); /* of which only the first byte is attached */
    OK(MPI_Win_fence(0, window));
    CHECK(((int *)own)[2] == 1 && ((int *)own)[INTS] == 2);
    OK(MPI_Win_free(&window));
    free(memory);
}

static void nest_epochs(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_complete(window));
    OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, window));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window));
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Win_unlock_all(window));
    put_int(1, 0);
    OK(MPI_Win_unlock(peer, window));
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window));
    OK(MPI_Win_unlock(peer, window));

    OK(MPI_Win_start(other, MPI_MODE_NOCHECK, window));
    OK(MPI_Win_post(other, MPI_MODE_NOCHECK, window));
    meet();
    put_int(2, 1);
    OK(MPI_Win_complete(window));
    FAILS(MPI_Win_complete(window), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_wait(window));
    CHECK(((int *)own)[0] == 1 && ((int *)own)[1] == 2);
    OK(MPI_Group_free(&other));
}

TEST_CASE(locks_nest_and_an_unchecked_start_does_not_wait, EVERYONE)
{
    with_each_kind(nest_epochs);
}

static void ignore_epochs(void)
{
    MPI_Group other = new_group_of_peer();
    put_int(1, 0);
    OK(MPI_Win_flush(peer, window));
    OK(MPI_Win_flush_all(window));
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    OK(MPI_Win_complete(window));
    OK(MPI_Win_wait(window));
    for (int rank = 0; rank < ranks; rank++)
        OK(MPI_Win_unlock(rank, window));
    OK(MPI_Put(&(int){2}, 1, MPI_INT, 0, peer * SIZE + 4, 1, MPI_INT, window));
    OK(MPI_Win_fence(0, window));
    CHECK(((int *)own)[0] == 1 && ((int *)own)[1] == 2);
    OK(MPI_Group_free(&other));
}

TEST_CASE(a_shared_window_needs_no_epoch_and_is_one_range, EVERYONE)
{
    with_shared(ignore_epochs);
}

static void mismatch_sizes(void)
{
    int data[2] = {1, 2};
    MPI_Datatype two;
    OK(MPI_Type_contiguous(2, MPI_INT, &two));
    OK(MPI_Type_commit(&two));
    OK(MPI_Win_fence(0, window));
    OK(MPI_Accumulate(data, 2, MPI_INT, peer, theirs, 1, MPI_INT, MPI_SUM, window));
    OK(MPI_Compare_and_swap(data, (int[2]){0}, (int[2]){0}, two, peer, theirs + 8, window));
    const bool truncates = flavor() == MPI_WIN_FLAVOR_ALLOCATE;
    FAILS(MPI_Put(data, 2, MPI_INT, peer, theirs + 16, 1, MPI_INT, window),
          truncates ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    OK(MPI_Win_fence(0, window));
    const int *landed = own;
    CHECK(landed[0] == 1 && landed[3] == 2 && landed[5] == (truncates ? 0 : 2));
    OK(MPI_Type_free(&two));
}

TEST_CASE(sizes_may_differ_and_a_comparison_may_be_derived, EVERYONE)
{
    with_each_kind(mismatch_sizes);
}

static void stay_locked(void)
{
    OK(MPI_Win_lock_all(0, window));
    put_int(1, 0);
}

static void stay_started(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    put_int(1, 0);
    OK(MPI_Group_free(&other));
}

TEST_CASE(a_window_can_be_freed_inside_an_epoch, EVERYONE)
{
    with_each_kind(stay_locked);
    with_each_kind(stay_started);
}

/* Memory costs what it does under Open MPI. */

static size_t count_resident_pages(char *start, size_t size)
{
    const size_t page = (size_t)getpagesize();
    unsigned char *flags = new_blank(size / page);
    OK(mincore(start - (uintptr_t)start % page, size, flags));
    size_t count = 0;
    for (size_t i = 0; i < size / page; i++)
        count += flags[i] & 1;
    free(flags);
    return count;
}

TEST_CASE(allocated_memory_is_lazy_and_private, EVERYONE)
{
    const size_t size = 64 << 20;
    char *memory = NULL;
    OK(MPI_Alloc_mem((MPI_Aint)size, MPI_INFO_NULL, &memory));
    volatile char *byte = memory;
    *byte = 'p';
    CHECK(count_resident_pages(memory, size) < size / (size_t)getpagesize() / 4);
    const pid_t child = fork();
    if (child == 0) {
        *byte = 'c';
        _exit(0);
    }
    CHECK_EQ(waitpid(child, NULL, 0), child);
    CHECK_EQ(*byte, 'p');
    OK(MPI_Free_mem(memory));
}

TEST_CASE(an_allocated_window_is_lazy, EVERYONE)
{
    const size_t size = 64 << 20;
    OK(MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, comm, &own, &window));
    theirs = 0;
    OK(MPI_Win_fence(0, window));
    put_int(1, 0);
    OK(MPI_Win_fence(0, window));
    CHECK_EQ(*(int *)own, 1);
    CHECK(count_resident_pages(own, size) < size / (size_t)getpagesize() / 4);
    OK(MPI_Win_free(&window));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
