/* Every kind of nw_collective_t in every form, with gaps and with the program's own operation. */
#include "tests/collectives/checks.h"

enum {
    KINDS = NW_COLL_NEIGHBOR_ALLTOALL + 1,
    NEIGHBORS = 2,
};

/* The map x -> factor * x + term. Composing them is associative, but does not commute. */
typedef struct map {
    uint32_t factor;
    uint32_t term;
} map_t;

static void compose(void *context, const void *left, void *right, size_t count)
{
    CHECK(context == &comm);
    for (size_t offset = 0; offset < count * sizeof(map_t); offset += sizeof(map_t)) {
        map_t a;
        map_t b;
        memcpy(&a, (const char *)left + offset, sizeof a);
        memcpy(&b, (char *)right + offset, sizeof b);
        b = (map_t){(a.factor | 1) * (b.factor | 1), (a.factor | 1) * b.term + a.term};
        memcpy((char *)right + offset, &b, sizeof b);
    }
}

typedef struct exercise {
    nw_collective_t call;
    int ring[NEIGHBORS];
    size_t block;
    uint64_t seed;
    shaped_t *in;
    shaped_t *out;
} exercise_t;

static size_t count_blocks(nw_coll_kind_t kind, bool is_input)
{
    if (kind == NW_COLL_NEIGHBOR_ALLTOALL || (kind == NW_COLL_NEIGHBOR_ALLGATHER && !is_input))
        return NEIGHBORS;
    const bool has_blocks = is_input ? kind == NW_COLL_SCATTER || kind == NW_COLL_REDUCE_SCATTER
                                     : kind == NW_COLL_GATHER || kind == NW_COLL_ALLGATHER;
    return has_blocks || kind == NW_COLL_ALLTOALL ? (size_t)nw_size(comm) : 1;
}

static void set_up(exercise_t *exercise, nw_coll_kind_t kind, size_t block, unsigned variant)
{
    const int ranks = nw_size(comm);
    *exercise = (exercise_t){
        .ring = {(me + ranks - 1) % ranks, (me + 1) % ranks},
        .block = block,
        .seed = (uint64_t)variant * KINDS + kind,
        .in = shaped_new(variant % 2 ? STRIDED : VECTORED, count_blocks(kind, true) * block, kind),
        .out =
            shaped_new(variant % 2 ? VECTORED : STRIDED, count_blocks(kind, false) * block, kind),
    };
    exercise->call = (nw_collective_t){
        .kind = kind,
        .flags = kind >= NW_COLL_NEIGHBOR_ALLGATHER ? NW_COLL_CARTESIAN : 0,
        .root = (int)variant % ranks,
        .in.layout = *shaped_layout(exercise->in),
        .out.layout = *shaped_layout(exercise->out),
        .reduction = {.function = compose,
                      .context = &comm,
                      .element_size = sizeof(map_t),
                      .keeps_order = true},
        .sources = {exercise->ring, NEIGHBORS},
        .destinations = {exercise->ring, NEIGHBORS},
    };
}

static uint64_t seed_of_input(const exercise_t *exercise, int rank, int block)
{
    uint64_t state = exercise->seed << 16 | (uint64_t)rank;
    return random_next(&state) + (size_t)block * exercise->block;
}

/* With other bytes each time. */
static void fill_input(exercise_t *exercise)
{
    exercise->seed += 1000;
    const bool is_broadcaster = exercise->call.kind == NW_COLL_BCAST && me == exercise->call.root;
    shaped_fill(exercise->in, seed_of_input(exercise, me, 0));
    shaped_fill(exercise->out, is_broadcaster ? seed_of_input(exercise, me, 0) : 0);
}

/* That block of the inputs of ranks [first, end), combined in order. */
static void expect_inputs(const exercise_t *exercise, char *result, int first, int end, int block)
{
    char *operand = new_blank(exercise->block);
    fill_pattern(result, exercise->block, seed_of_input(exercise, end - 1, block));
    for (int rank = end - 2; rank >= first; rank--) {
        fill_pattern(operand, exercise->block, seed_of_input(exercise, rank, block));
        compose(&comm, operand, result, exercise->block / sizeof(map_t));
    }
    free(operand);
}

/* Leaves `result` alone where the call leaves the output alone. */
static void expect_block(const exercise_t *exercise, char *result, int index)
{
    const nw_coll_kind_t kind = exercise->call.kind;
    const int root = exercise->call.root;
    if (kind == NW_COLL_BARRIER || (kind == NW_COLL_EXSCAN && me == 0) ||
        ((kind == NW_COLL_GATHER || kind == NW_COLL_REDUCE) && me != root))
        return;
    if (kind <= NW_COLL_ALLTOALL) {
        const int from = kind == NW_COLL_BCAST || kind == NW_COLL_SCATTER ? root : index;
        expect_inputs(exercise, result, from, from + 1, count_blocks(kind, true) > 1 ? me : 0);
    } else if (kind <= NW_COLL_REDUCE_SCATTER) {
        expect_inputs(exercise, result, 0, nw_size(comm), kind == NW_COLL_REDUCE_SCATTER ? me : 0);
    } else if (kind <= NW_COLL_EXSCAN) {
        expect_inputs(exercise, result, 0, me + (kind == NW_COLL_SCAN), 0);
    } else {
        expect_inputs(exercise, result, exercise->ring[index], exercise->ring[index] + 1,
                      kind == NW_COLL_NEIGHBOR_ALLTOALL ? !index : 0);
    }
}

static void check_output(const exercise_t *exercise)
{
    const size_t size = exercise->call.out.layout.size;
    char *found = new_blank(size);
    char *expected = new_pattern(size, 0);
    note_case("kind %d with blocks of %zu bytes", exercise->call.kind, exercise->block);
    for (size_t i = 0; i < size / exercise->block; i++)
        expect_block(exercise, expected + i * exercise->block, (int)i);
    nw_layout_pack(&exercise->call.out.layout, 0, found, size);
    CHECK(memcmp(found, expected, size) == 0);
    free(found);
    free(expected);
}

/* The input and all gaps are as they were. */
static void tear_down(exercise_t *exercise)
{
    CHECK(
        shaped_close(exercise->in, exercise->call.in.layout.size, seed_of_input(exercise, me, 0)));
    nw_layout_t *out = &exercise->call.out.layout;
    char *pattern = new_pattern(out->size, 0);
    nw_layout_unpack(out, 0, pattern, out->size);
    free(pattern);
    CHECK(shaped_close(exercise->out, out->size, 0));
}

static const size_t blocks[] = {3 * sizeof(map_t), 8400 * sizeof(map_t)};

TEST_CASE(every_kind_blocks, EVERYONE)
{
    for (unsigned i = 0; i < KINDS * NW_COUNT_OF(blocks); i++) {
        exercise_t exercise;
        set_up(&exercise, i % KINDS, blocks[i / KINDS], i / KINDS);
        fill_input(&exercise);
        OK(nw_collective_run(comm, &exercise.call));
        check_output(&exercise);
        tear_down(&exercise);
    }
}

/* Starts them from `first` on, makes a blocking call meanwhile, and waits for the last first. */
static void run_together(exercise_t exercises[KINDS], int first)
{
    nw_request_t *requests[KINDS];
    for (int i = 0; i < KINDS; i++) {
        exercise_t *exercise = &exercises[(first + i) % KINDS];
        fill_input(exercise);
        OK(nw_collective_start(comm, &exercise->call, &requests[i]));
    }
    check_sum((trial_t){comm, 8, TO_ALL, false, 1});
    for (int i = KINDS - 1; i >= 0; i--) {
        OK(nw_wait(&requests[i], NULL));
        check_output(&exercises[(first + i) % KINDS]);
    }
}

/* Each rank mixes the kinds in its own way, as Open MPI does within MPI_Comm_idup. */
TEST_CASE(every_kind_is_under_way_at_once, EVERYONE)
{
    exercise_t exercises[KINDS];
    for (unsigned size = 0; size < NW_COUNT_OF(blocks); size++) {
        for (int kind = 0; kind < KINDS; kind++)
            set_up(&exercises[kind], kind, blocks[size], size + 1);
        run_together(exercises, (int)size * 5 * me);
        for (int kind = 0; kind < KINDS; kind++)
            tear_down(&exercises[kind]);
    }
}

TEST_CASE(persistent_calls_start_in_any_order_and_again, EVERYONE)
{
    exercise_t exercises[KINDS];
    for (int kind = 0; kind < KINDS; kind++) {
        set_up(&exercises[kind], kind, blocks[kind % 2], (unsigned)kind / 2);
        OK(nw_collective_prepare(comm, &exercises[kind].call));
    }
    for (int round = 1; round <= 3; round++)
        run_together(exercises, round * (1 + 5 * me));
    for (int kind = 0; kind < KINDS; kind++)
        tear_down(&exercises[kind]);
}

/* No rule allows it, but some MPI programs do so, and their hosts let them at most sizes. */
TEST_CASE(an_allgather_may_send_from_the_first_block, EVERYONE)
{
    const size_t ranks = (size_t)nw_size(comm);
    const size_t size = (512 << 10) / ranks;
    uint8_t *all = new_zeroed(ranks, size);
    memset(all, me, size);
    const nw_collective_t allgather = {
        .kind = NW_COLL_ALLGATHER,
        .in.layout = nw_layout_contiguous(all, size),
        .out.layout = nw_layout_contiguous(all, ranks * size),
    };
    /* The first block arrives at the others before its sender asks for theirs. */
    nw_request_t *request = NULL;
    if (me != 0)
        stay_away();
    OK(nw_collective_start(comm, &allgather, &request));
    for (int i = 0; me == 0 && i < 3; i++)
        stay_away();
    OK(nw_wait(&request, NULL));
    for (size_t i = 0; i < ranks * size; i += 61)
        CHECK_EQ(all[i], i / size);
    free(all);
}

/* The last rank sends one word less than the root has room for, and then one more. */
TEST_CASE(a_lenient_call_fails_only_where_room_is_lacking, EVERYONE)
{
    const size_t ranks = (size_t)nw_size(comm);
    const uint32_t in[3] = {100 + (uint32_t)me, 200, 300};
    for (size_t words = 1; words <= 3; words += 2) {
        uint32_t *out = new_zeroed(2 * ranks + 1, sizeof *out);
        const nw_collective_t gather = {
            .kind = NW_COLL_GATHER,
            .flags = NW_COLL_LENIENT | NW_COLL_VARYING,
            .in.layout = nw_layout_contiguous(in, (is_receiver ? words : 2) * sizeof *in),
            .out.layout = nw_layout_contiguous(out, 2 * ranks * sizeof *out),
        };
        CHECK_EQ(nw_collective_run(comm, &gather), me == 0 && words > 2 ? NW_ERR_TRUNCATED : NW_OK);
        for (size_t rank = 0; me == 0 && rank < ranks; rank++) {
            CHECK_EQ(out[2 * rank], 100 + rank);
            CHECK_EQ(out[2 * rank + 1], rank == ranks - 1 && words == 1 ? 0 : 200);
        }
        CHECK_EQ(out[2 * ranks], 0);
        free(out);
        check_each(comm, 8, words);
    }
}

/* The first rank never makes the call. */
TEST_CASE(freeing_a_communicator_cancels_its_calls, EVERYONE)
{
    for (unsigned size = 0; size < NW_COUNT_OF(blocks); size++) {
        nw_comm_t *group = duplicate_comm(size);
        exercise_t exercise;
        set_up(&exercise, NW_COLL_ALLREDUCE, blocks[size], size);
        fill_input(&exercise);
        nw_request_t *request = NULL;
        if (!is_sender)
            OK(nw_collective_start(group, &exercise.call, &request));
        meet();
        nw_comm_free(group);
        const nw_result_t result = nw_wait(&request, NULL);
        if (!is_sender && (nw_size(comm) == 2 || result != NW_ERR_PEER_GONE))
            FAILS(result, NW_ERR_CANCELLED, "was freed");
        tear_down(&exercise);
    }
}

TEST_CASE(a_cancelled_call_fails_on_a_rank_that_comes_later, PAIRS)
{
    nw_comm_t *group = duplicate_comm(0);
    exercise_t exercise;
    set_up(&exercise, NW_COLL_ALLREDUCE, blocks[NW_COUNT_OF(blocks) - 1], 0);
    fill_input(&exercise);
    nw_request_t *request = NULL;
    if (is_sender) {
        OK(nw_collective_start(group, &exercise.call, &request));
        nw_comm_free(group);
    }
    meet();
    nw_result_t result = is_sender ? NW_OK : nw_collective_start(group, &exercise.call, &request);
    if (result == NW_OK)
        result = nw_wait(&request, NULL);
    CHECK_EQ(result, is_sender ? NW_ERR_CANCELLED : NW_ERR_PEER_GONE);
    if (!is_sender)
        nw_comm_free(group);
    tear_down(&exercise);
}

TEST_CASE(an_exact_broadcast_notices_a_short_root, EVERYONE)
{
    static const size_t sizes[] = {8, 1 << 20, (1 << 20) + 8};
    for (size_t i = 0; i < 2 * NW_COUNT_OF(sizes); i++) {
        const size_t lacking = i % 2 * 8;
        const size_t size = sizes[i / 2] + (me == 0 ? 0 : lacking);
        void *data = new_blank(size);
        const nw_collective_t bcast = {.kind = NW_COLL_BCAST,
                                       .flags = NW_COLL_EXACT,
                                       .out.layout = nw_layout_contiguous(data, size)};
        CHECK_EQ(nw_collective_run(comm, &bcast), me > 0 && lacking ? NW_ERR_TRUNCATED : NW_OK);
        free(data);
    }
}
