/* MPI's blocking collectives: datatypes that differ between ranks, MPI_IN_PLACE, and reductions
 * that nearwire hands on. */
#include "tests/support/mpi_fixture.h"

enum {
    GAP = -1
};

static const int counts[] = {0, 1, 14, 200, 1100, 20000};

/* Blocks of `count` ints. Ranks differ in how they describe one, and in the gaps between its ints.
 */
typedef struct blocks {
    int *ints;
    int count;
    int stride;
    int total;
    MPI_Datatype type;
    int type_count;
} blocks_t;

static blocks_t new_blocks(int blocks, int count, int shape)
{
    blocks_t made = {.count = count, .stride = shape % 3 == 2 ? 2 : 1, .type_count = count};
    made.total = blocks * count * made.stride;
    made.ints = new_zeroed((size_t)made.total + 1, sizeof(int));
    for (int i = 0; i < made.total; i++)
        made.ints[i] = GAP;
    if (shape % 3 == 0) {
        OK(MPI_Type_dup(MPI_INT, &made.type));
    } else if (shape % 3 == 1) {
        OK(MPI_Type_contiguous(count, MPI_INT, &made.type));
        made.type_count = 1;
    } else {
        OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &made.type));
    }
    OK(MPI_Type_commit(&made.type));
    return made;
}

static int value_of(int from, int to, int index)
{
    return (from * 64 + to) * 30000 + index;
}

static void fill_block(const blocks_t *blocks, int block, int from, int to)
{
    for (int i = 0; i < blocks->count; i++)
        blocks->ints[(ptrdiff_t)(block * blocks->count + i) * blocks->stride] =
            value_of(from, to, i);
}

static void free_blocks(blocks_t *blocks)
{
    OK(MPI_Type_free(&blocks->type));
    free(blocks->ints);
}

/* Block b must have come from rank `first + b`, and the gaps must be untouched. */
static void check_blocks(blocks_t *blocks, int first, int to)
{
    for (int i = 0; i < blocks->total; i++) {
        const int index = i / blocks->stride;
        const int value = value_of(first + index / blocks->count, to, index % blocks->count);
        CHECK_EQ(blocks->ints[i], i % blocks->stride ? GAP : value);
    }
    free_blocks(blocks);
}

static void check_bcast(int count, int shape)
{
    const int root = shape % ranks;
    blocks_t data = new_blocks(1, count, shape + me);
    if (me == root)
        fill_block(&data, 0, root, 0);
    OK(MPI_Bcast(data.ints, data.type_count, data.type, root, comm));
    check_blocks(&data, root, 0);
}

static void check_exchange(int count, int shape, bool is_gather, bool is_in_place)
{
    blocks_t in = new_blocks(ranks, count, shape + me);
    blocks_t out = new_blocks(ranks, count, shape + 2 * me + 1);
    if (is_gather)
        fill_block(is_in_place ? &out : &in, is_in_place ? me : 0, me, 0);
    for (int to = 0; !is_gather && to < ranks; to++)
        fill_block(is_in_place ? &out : &in, to, me, to);
    OK((is_gather ? MPI_Allgather : MPI_Alltoall)(
        is_in_place ? MPI_IN_PLACE : in.ints, is_in_place ? 0 : in.type_count,
        is_in_place ? MPI_DATATYPE_NULL : in.type, out.ints, out.type_count, out.type, comm));
    check_blocks(&out, 0, is_gather ? 0 : me);
    free_blocks(&in);
}

TEST_CASE(ranks_pass_different_datatypes_of_one_signature, EVERYONE)
{
    for (size_t i = 0; i < NW_COUNT_OF(counts); i++) {
        for (int shape = 0; shape < 3; shape++) {
            note_case("%d ints, shape %d", counts[i], shape);
            check_bcast(counts[i], shape);
            for (int way = 0; way < 4; way++)
                check_exchange(counts[i], shape, way / 2, way % 2);
        }
    }
}

static void check_sum(int count, int root, bool is_in_place)
{
    double *in = new_zeroed((size_t)count + 1, sizeof *in);
    double *out = new_zeroed((size_t)count + 1, sizeof *out);
    const bool gets_result = root == ranks || root == me;
    is_in_place &= gets_result;
    const void *source = is_in_place ? MPI_IN_PLACE : in;
    for (int i = 0; i < count; i++)
        (is_in_place ? out : in)[i] = (me + 1) * i;
    if (root == ranks)
        OK(MPI_Allreduce(source, out, count, MPI_DOUBLE, MPI_SUM, comm));
    else
        OK(MPI_Reduce(source, gets_result ? out : NULL, count, MPI_DOUBLE, MPI_SUM, root, comm));
    for (int i = 0; gets_result && i < count; i++)
        CHECK_EQ(out[i], ranks * (ranks + 1) / 2 * i);
    free(in);
    free(out);
}

TEST_CASE(sums_reach_any_root_or_all, EVERYONE)
{
    for (size_t i = 0; i < NW_COUNT_OF(counts); i++)
        for (int way = 0; way < 2 * (ranks + 1); way++)
            check_sum(counts[i], way / 2, way % 2);
}

/* Open MPI's own arithmetic is the reference. The first rank's operand has its top bit set. */
static void check_against_local(MPI_Datatype type, MPI_Op op)
{
    uint64_t expected = 0;
    uint64_t own = 0;
    for (int rank = 0; rank < ranks; rank++) {
        uint64_t operand = rank == 0 ? UINT64_C(0xc0c0c0c0c0c0c0c0) : 2 + (uint64_t)rank;
        own = rank == me ? operand : own;
        if (rank == 0)
            expected = operand;
        else
            OK(MPI_Reduce_local(&operand, &expected, 1, type, op));
    }
    int size = 0;
    OK(MPI_Type_size(type, &size));
    OK(MPI_Allreduce(MPI_IN_PLACE, &own, 1, type, op, comm));
    CHECK(memcmp(&own, &expected, (size_t)size) == 0);
}

TEST_CASE(predefined_types_keep_their_width_and_sign, EVERYONE)
{
    const MPI_Datatype types[] = {MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, MPI_SHORT, MPI_UNSIGNED_SHORT,
                                  MPI_INT,         MPI_UNSIGNED,      MPI_LONG,  MPI_LONG_LONG,
                                  MPI_UINT64_T,    MPI_INT32_T};
    const MPI_Op ops[] = {MPI_MAX, MPI_MIN,  MPI_SUM, MPI_PROD, MPI_LAND,
                          MPI_LOR, MPI_LXOR, MPI_BOR, MPI_BAND, MPI_BXOR};
    for (size_t i = 0; i < NW_COUNT_OF(types) * NW_COUNT_OF(ops); i++) {
        note_case("type %zu, operation %zu", i / NW_COUNT_OF(ops), i % NW_COUNT_OF(ops));
        check_against_local(types[i / NW_COUNT_OF(ops)], ops[i % NW_COUNT_OF(ops)]);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void keep_first(void *first, void *second, int *count, MPI_Datatype *type)
{
    (void)type;
    memcpy(second, first, (size_t)*count * sizeof(int));
}

TEST_CASE(other_reductions_go_to_the_next_component, EVERYONE)
{
    MPI_Op first;
    int found = -1;
    OK(MPI_Op_create(keep_first, false, &first));
    OK(MPI_Allreduce(&me, &found, 1, MPI_INT, first, comm));
    CHECK_EQ(found, 0);
    OK(MPI_Op_free(&first));

    const int own[] = {me == 1 ? 9 : 0, me};
    int largest[2] = {0};
    OK(MPI_Reduce(own, largest, 1, MPI_2INT, MPI_MAXLOC, 0, comm));
    CHECK(me != 0 || (largest[0] == 9 && largest[1] == 1));

    long double total = 1;
    OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG_DOUBLE, MPI_SUM, comm));
    CHECK_EQ(total, ranks);
}

/* The sender enters the barrier only once the receiver, which is in it, has taken the message. */
TEST_CASE(messages_keep_moving_inside_a_collective, EVERYONE)
{
    MPI_Request request = MPI_REQUEST_NULL;
    void *data = is_sender ? new_message(TAG, LARGE) : new_blank(LARGE);
    meet();
    if (is_receiver)
        OK(MPI_Irecv(data, LARGE, MPI_BYTE, 0, TAG, comm, &request));
    if (is_sender) {
        stay_away();
        OK(MPI_Ssend(data, LARGE, MPI_BYTE, peer, TAG, comm));
    }
    meet();
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_message(data, LARGE, TAG, is_sender || is_receiver ? LARGE : 0);
}

TEST_CASE(communicators_come_and_go, EVERYONE)
{
    for (int round = 0; round < 50; round++) {
        MPI_Comm made;
        int size = 0;
        int count = 1;
        OK(MPI_Comm_split(comm, (me + round) % 3 == 0, -me, &made));
        OK(MPI_Comm_size(made, &size));
        OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, made));
        CHECK_EQ(count, size);
        OK(MPI_Comm_free(&made));
    }
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
