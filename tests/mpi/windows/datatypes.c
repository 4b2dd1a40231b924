/* Accesses through derived datatypes. */
#include "tests/mpi/windows/fixture.h"

enum {
    SHAPES = 5,
    COUNT = 240,
    MIDDLE = INTS / 2,
};

/* COUNT ints, as `count` of `type`, from the middle of a buffer. */
typedef struct shape {
    MPI_Datatype type;
    int count;
    int places[COUNT];
} shape_t;

static void find_places(shape_t *shape)
{
    OK(MPI_Type_commit(&shape->type));
    static int numbers[INTS];
    for (int i = 0; i < INTS; i++)
        numbers[i] = i;
    OK(MPI_Pack(&numbers[MIDDLE], shape->count, shape->type, shape->places, sizeof shape->places,
                &(int){0}, comm));
}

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
    find_places(&shape);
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

static void move_between_equal_blocks(void)
{
    static const int blocks[] = {1, 2, 4, 8, 16, 80};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        const int block = blocks[i];
        shape_t shapes[2];
        for (int side = 0; side < 2; side++) {
            shapes[side].count = 1;
            OK(MPI_Type_vector(COUNT / block, block, side ? block + 1 : -block - 2, MPI_INT,
                               &shapes[side].type));
            find_places(&shapes[side]);
        }
        move_between(&shapes[0], &shapes[1]);
        OK(MPI_Type_free(&shapes[0].type));
        OK(MPI_Type_free(&shapes[1].type));
    }
}

TEST_CASE(equal_blocks_at_different_strides, EVERYONE)
{
    with_each_kind(move_between_equal_blocks);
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
