/* Derived datatypes on either side, with MPI_Pack and MPI_Unpack as the reference. */
#include "tests/support/mpi_fixture.h"

enum {
    GUARD = 64,
    MOST_BLOCKS = 5,
};

/* Memory for `count` items of a type, between guards. */
typedef struct region {
    MPI_Datatype type;
    int count;
    int size; /* packed */
    size_t span;
    char *memory;
    char *origin;
} region_t;

static int size_of(MPI_Datatype type)
{
    int size = 0;
    OK(MPI_Type_size(type, &size));
    return size;
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint extent = 0;
    OK(MPI_Type_get_extent(type, &(MPI_Aint){0}, &extent));
    return extent;
}

static region_t new_region(MPI_Datatype type, int count)
{
    MPI_Aint first = 0;
    MPI_Aint length = 0;
    if (size_of(type) > 0)
        OK(MPI_Type_get_true_extent(type, &first, &length));
    const MPI_Aint reach = count > 0 ? (count - 1) * extent_of(type) : 0;
    region_t region = {type, count, count * size_of(type),
                       .span = (size_t)(length + labs(reach)) + 2 * GUARD};
    region.memory = new_blank(region.span);
    region.origin = region.memory + GUARD - first - (reach < 0 ? reach : 0);
    return region;
}

static void *pack(const region_t *region)
{
    void *packed = new_blank((size_t)region->size);
    OK(MPI_Pack(region->origin, region->count, region->type, packed, region->size, &(int){0},
                comm));
    return packed;
}

typedef enum sides {
    BOTH_TYPED,
    PACKED_TO_TYPED,
    TYPED_TO_PACKED,
    SIDES_COUNT,
} sides_t;

static void receive_typed(const region_t *like, const void *packed)
{
    const region_t got = new_region(like->type, like->count);
    const region_t due = new_region(like->type, like->count);
    MPI_Status status;
    if (due.size > 0)
        OK(MPI_Unpack(packed, due.size, &(int){0}, due.origin, due.count, due.type, comm));
    OK(MPI_Recv(got.origin, got.count, got.type, peer, TAG, comm, &status));
    check_status(&status, peer, TAG, due.size);
    CHECK(memcmp(got.memory, due.memory, due.span) == 0);
    free(got.memory);
    free(due.memory);
}

static void receive_packed(int size, const void *packed)
{
    void *got = new_blank((size_t)size);
    MPI_Status status;
    OK(MPI_Recv(got, size, MPI_PACKED, peer, TAG, comm, &status));
    check_status(&status, peer, TAG, size);
    CHECK(memcmp(got, packed, (size_t)size) == 0);
    free(got);
}

static void carry(MPI_Datatype type, int count)
{
    const region_t source = new_region(type, count);
    fill_pattern(source.memory, source.span, (uint64_t)count);
    void *packed = pack(&source);
    for (sides_t sides = 0; sides < SIDES_COUNT; sides++) {
        MPI_Request send = MPI_REQUEST_NULL;
        if (is_sender && sides == PACKED_TO_TYPED)
            OK(MPI_Isend(packed, source.size, MPI_PACKED, peer, TAG, comm, &send));
        else if (is_sender)
            OK(MPI_Isend(source.origin, count, type, peer, TAG, comm, &send));
        if (is_receiver && sides == TYPED_TO_PACKED)
            receive_packed(source.size, packed);
        else if (is_receiver)
            receive_typed(&source, packed);
        OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    }
    free(packed);
    free(source.memory);
}

/* One item, and then enough for several fragments and for a large message. */
static void carry_in_any_amount(MPI_Datatype type, const char *name, int number)
{
    const int size = size_of(type) > 0 ? size_of(type) : LARGE;
    const int counts[] = {0, 1, 2, 9000 / size + 1, LARGE / size + 1};
    for (size_t i = 0; i < NW_COUNT_OF(counts); i++) {
        note_case("%d of %s type %d", counts[i], name, number);
        if (is_sampled())
            carry(type, counts[i]);
    }
}

static MPI_Datatype committed(MPI_Datatype type)
{
    OK(MPI_Type_commit(&type));
    return type;
}

static MPI_Datatype resized(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent)
{
    MPI_Datatype made;
    OK(MPI_Type_create_resized(type, lower, extent, &made));
    OK(MPI_Type_free(&type));
    return made;
}

static MPI_Datatype vector(int count, int block, int stride, MPI_Datatype item)
{
    MPI_Datatype made;
    OK(MPI_Type_vector(count, block, stride, item, &made));
    return made;
}

static MPI_Datatype long_list(void)
{
    enum {
        COUNT = 5000
    };
    static int lengths[COUNT];
    static int places[COUNT];
    for (int i = 0; i < COUNT; i++) {
        lengths[i] = i % 7;
        places[i] = i * 37 % COUNT * 8;
    }
    MPI_Datatype made;
    OK(MPI_Type_indexed(COUNT, lengths, places, MPI_INT, &made));
    return made;
}

static MPI_Datatype deep_nest(void)
{
    MPI_Datatype type = vector(2, 1, 2, MPI_SHORT);
    for (int depth = 0; depth < 11; depth++) {
        MPI_Datatype inner = type;
        OK(MPI_Type_create_hvector(2, 1, extent_of(inner) + 2 + 2 * depth, inner, &type));
        OK(MPI_Type_free(&inner));
    }
    return type;
}

static MPI_Datatype face(int order)
{
    MPI_Datatype made;
    OK(MPI_Type_create_subarray(3, (int[]){20, 30, 40}, (int[]){18, 28, 1}, (int[]){1, 1, 38},
                                order, MPI_DOUBLE, &made));
    return made;
}

static MPI_Datatype block_cyclic(void)
{
    MPI_Datatype made;
    OK(MPI_Type_create_darray(6, 4, 2, (int[]){50, 70},
                              (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}, (int[]){3, 4},
                              (int[]){2, 3}, MPI_ORDER_C, MPI_FLOAT, &made));
    return made;
}

static MPI_Datatype late_start(void)
{
    MPI_Datatype made;
    OK(MPI_Type_create_indexed_block(1, 5, (int[]){3}, MPI_INT, &made));
    return made;
}

static void carry_usual_types(void)
{
    MPI_Datatype types[] = {
        vector(100, 1, 3, MPI_DOUBLE),
        vector(30000, 1, 2, MPI_DOUBLE),
        vector(7, 3, -5, MPI_INT),
        vector(3, 50000, 50001, MPI_CHAR),
        vector(0, 1, 1, MPI_INT),
        vector(4, 2, 2, MPI_DOUBLE_INT),
        vector(1, 1, 1, MPI_SHORT_INT),
        resized(vector(1, 3, 3, MPI_CHAR), -2, 7),
        resized(vector(1, 2, 2, MPI_INT), 0, -8),
        resized(vector(1, 2, 2, MPI_INT), 0, -12),
        resized(late_start(), 0, 40),
        late_start(),
        long_list(),
        deep_nest(),
        face(MPI_ORDER_C),
        face(MPI_ORDER_FORTRAN),
        block_cyclic(),
    };
    for (int i = 0; i < (int)NW_COUNT_OF(types); i++) {
        carry_in_any_amount(committed(types[i]), "usual", i);
        OK(MPI_Type_free(&types[i]));
    }
}

TEST_CASE(usual_types, PAIRS)
{
    carry_usual_types();
}

TEST_CASE(usual_types_to_oneself, ALONE)
{
    carry_usual_types();
}

static MPI_Datatype random_type(uint64_t *random, int depth);

/* Its members lie in a rotated order, with gaps or without. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static MPI_Datatype random_struct(uint64_t *random, int depth)
{
    const int count = 1 + (int)random_below(random, MOST_BLOCKS);
    const int first = (int)random_below(random, (size_t)count);
    int lengths[MOST_BLOCKS];
    MPI_Aint places[MOST_BLOCKS];
    MPI_Datatype members[MOST_BLOCKS];
    MPI_Aint end = (MPI_Aint)random_below(random, 3) * 8 - 8;
    for (int i = 0; i < count; i++) {
        const int at = (first + i) % count;
        MPI_Aint lower = 0;
        MPI_Aint extent = 0;
        members[at] = random_type(random, depth - 1);
        lengths[at] = 1 + (int)random_below(random, 3);
        OK(MPI_Type_get_extent(members[at], &lower, &extent));
        places[at] = end - lower;
        end += lengths[at] * extent + (MPI_Aint)random_below(random, 2) * 5;
    }
    MPI_Datatype made;
    OK(MPI_Type_create_struct(count, lengths, places, members, &made));
    for (int i = 0; i < count; i++)
        OK(MPI_Type_free(&members[i]));
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    OK(MPI_Type_get_true_extent(made, &lower, &extent));
    return resized(made, lower, extent + (MPI_Aint)random_below(random, 2) * 3);
}

/* No two of its bytes overlap, so it can be received. */
// NOLINTNEXTLINE(misc-no-recursion)
static MPI_Datatype random_type(uint64_t *random, int depth)
{
    const MPI_Datatype basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX};
    if (depth == 0)
        return vector(1, 1, 1, basics[random_below(random, NW_COUNT_OF(basics))]);
    if (random_below(random, 2))
        return random_struct(random, depth);
    MPI_Datatype item = random_type(random, depth - 1);
    const int count = 1 + (int)random_below(random, 6);
    const int block = 1 + (int)random_below(random, 4);
    const int stride = block + (int)random_below(random, 3);
    /* Open MPI takes a stride of minus one byte to mean "the item's extent". */
    const bool descends = random_below(random, 4) == 0 && stride * extent_of(item) > 1;
    MPI_Datatype made = vector(count, block, descends ? -stride : stride, item);
    OK(MPI_Type_free(&item));
    return made;
}

TEST_CASE(random_types, PAIRS)
{
    for (int seed = 0; seed < (int)scaled(200, 20); seed++) {
        uint64_t random = (uint64_t)seed;
        MPI_Datatype type = committed(random_type(&random, 1 + seed % 4));
        carry_in_any_amount(type, "random", seed);
        OK(MPI_Type_free(&type));
    }
}

static MPI_Datatype indexed(int middle, MPI_Datatype item, bool is_in_bytes)
{
    const int lengths[] = {1, 1, 1};
    MPI_Datatype made;
    if (is_in_bytes)
        OK(MPI_Type_create_hindexed(3, lengths, (MPI_Aint[]){0, middle, 40}, item, &made));
    else
        OK(MPI_Type_indexed(3, lengths, (int[]){0, middle, 40}, item, &made));
    return made;
}

/* All of a kind have one size and one extent. The inner type of the last gets the same handle. */
static MPI_Datatype lookalike(int kind, int number)
{
    if (kind < 2)
        return indexed(1 + number, MPI_CHAR, kind == 1);
    MPI_Datatype inner = indexed(1 + number, MPI_CHAR, false);
    MPI_Datatype outer = vector(2, 1, 3, inner);
    OK(MPI_Type_free(&inner));
    return outer;
}

/* A type that was compiled for one message may serve the next, but only if it is the same. */
TEST_CASE(types_that_look_alike_come_and_go, PAIRS)
{
    for (int round = 0; round < 3 * 60; round++) {
        const int number = round / 3 % (round < 3 * 12 ? 4 : 23);
        note_case("kind %d, number %d", round % 3, number);
        MPI_Datatype type = committed(lookalike(round % 3, number));
        carry(type, 2);
        OK(MPI_Type_free(&type));
    }
}

TEST_CASE(a_matrix_is_transposed_on_the_way, PAIRS)
{
    enum {
        SIDE = 150
    };
    static int matrix[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        matrix[i / SIDE][i % SIDE] = i;
    MPI_Datatype column = committed(resized(vector(SIDE, 1, SIDE, MPI_INT), 0, sizeof(int)));
    if (is_sender)
        OK(MPI_Send(matrix, SIDE, column, peer, TAG, comm));
    else
        OK(MPI_Recv(matrix, SIDE * SIDE, MPI_INT, peer, TAG, comm, MPI_STATUS_IGNORE));
    for (int i = 0; is_receiver && i < SIDE * SIDE; i++)
        CHECK_EQ(matrix[i % SIDE][i / SIDE], i);
    OK(MPI_Type_free(&column));
}

/* The type is freed while its requests live, and its places are addresses. */
TEST_CASE(requests_keep_a_type_of_absolute_addresses, PAIRS)
{
    static char head[3];
    char *body = new_blank(LARGE);
    MPI_Aint places[2];
    MPI_Datatype type;
    MPI_Request request;
    OK(MPI_Get_address(head, &places[0]));
    OK(MPI_Get_address(body, &places[1]));
    OK(MPI_Type_create_hindexed(2, (int[]){sizeof head, LARGE}, places, MPI_CHAR, &type));
    if (is_sender)
        OK(MPI_Send_init(MPI_BOTTOM, 1, committed(type), peer, TAG, comm, &request));
    else
        OK(MPI_Recv_init(MPI_BOTTOM, 1, committed(type), peer, TAG, comm, &request));
    OK(MPI_Type_free(&type));
    for (uint64_t round = 0; round < 3; round++) {
        if (is_sender) {
            fill_pattern(head, sizeof head, round);
            fill_pattern(body, LARGE, round);
        }
        OK(MPI_Start(&request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(has_pattern(head, sizeof head, round) && has_pattern(body, LARGE, round));
    }
    OK(MPI_Request_free(&request));
    free(body);
}

/* A message may end inside an item, or be longer than all of them. */
TEST_CASE(partial_and_truncated_items, PAIRS)
{
    enum {
        COUNT = 5000,
        INTS = 6 * COUNT,
    };
    const int lengths[] = {1, 1001, INTS - 1, INTS + 1};
    MPI_Datatype type = committed(vector(3, 2, 3, MPI_INT));
    int *numbers = new_zeroed(8 * COUNT, sizeof *numbers);
    for (size_t i = 0; i < NW_COUNT_OF(lengths); i++) {
        for (int at = 0; at < 8 * COUNT; at++)
            numbers[at] = is_sender ? at : -1;
        if (is_sender) {
            OK(MPI_Send(numbers, lengths[i], MPI_INT, peer, TAG, comm));
            continue;
        }
        MPI_Status status;
        int elements = 0;
        FAILS(MPI_Recv(numbers, COUNT, type, peer, TAG, comm, &status),
              lengths[i] > INTS ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        OK(MPI_Get_elements(&status, type, &elements));
        CHECK(elements == lengths[i] || lengths[i] > INTS);
        for (int at = 0, next = 0; at < 8 * COUNT; at++)
            CHECK_EQ(numbers[at], at % 8 % 3 != 2 && next < lengths[i] ? next++ : -1);
    }
    free(numbers);
    OK(MPI_Type_free(&type));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
