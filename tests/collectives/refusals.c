/* What an nw_collective_t may not say. Only one rank tries, since a refused call takes no part. */
#include "tests/collectives/checks.h"

static char bytes[1];

/* Never read or written. */
static nw_coll_buffer_t buffer_of(size_t size)
{
    return (nw_coll_buffer_t){nw_layout_contiguous(bytes, size), NULL};
}

static void check_refused(const char *cause, nw_collective_t call)
{
    nw_request_t *request = NULL;
    note_case("%s", cause);
    FAILS(nw_collective_run(comm, &call), NW_ERR_ARGUMENT, cause);
    FAILS(nw_collective_start(comm, &call, &request), NW_ERR_ARGUMENT, cause);
    FAILS(nw_collective_prepare(comm, &call), NW_ERR_ARGUMENT, cause);
    CHECK(!request && call.series == 0);
}

#define REFUSED(cause, ...) check_refused(cause, (nw_collective_t){.kind = __VA_ARGS__})

static void refuse_calls(void)
{
    nw_request_t *request = NULL;
    const nw_collective_t barrier = {.kind = NW_COLL_BARRIER, .series = 1};
    FAILS(nw_collective_run(NULL, &barrier), NW_ERR_ARGUMENT, "communicator is NULL");
    FAILS(nw_collective_run(comm, NULL), NW_ERR_ARGUMENT, "collective is NULL");
    FAILS(nw_collective_start(comm, &barrier, NULL), NW_ERR_ARGUMENT, "address is NULL");
    FAILS(nw_collective_start(comm, &barrier, &request), NW_ERR_ARGUMENT, "series was not set");
    REFUSED("no known kind", NW_COLL_NEIGHBOR_ALLTOALL + 1);
    REFUSED("out of range", NW_COLL_GATHER, .root = -1);
    REFUSED("out of range", NW_COLL_SCATTER, .root = nw_size(comm));
    REFUSED("flags 0x2", NW_COLL_BCAST, .flags = NW_COLL_IN_PLACE);
    REFUSED("flags 0x20", NW_COLL_ALLTOALL, .flags = 0x20);
    REFUSED("only the root", NW_COLL_GATHER, .flags = NW_COLL_IN_PLACE, .root = 1);
}

static void refuse_buffers(void)
{
    const size_t ranks = (size_t)nw_size(comm);
    REFUSED("buffer is NULL", NW_COLL_BCAST, .out.layout = nw_layout_contiguous(NULL, 1));
    REFUSED("too large", NW_COLL_BCAST, .out = buffer_of(SIZE_MAX));
    REFUSED("no pack", NW_COLL_BCAST, .out.layout = nw_layout_custom(bytes, 1, NULL, NULL));
    REFUSED("equal blocks", NW_COLL_ALLGATHER, .out = buffer_of(ranks + 1));
    REFUSED("equal blocks", NW_COLL_SCATTER, .in = buffer_of(ranks + 1));

    nw_layout_t *blocks = new_zeroed(ranks, sizeof *blocks);
    blocks[ranks - 1] = buffer_of(1).layout;
    REFUSED("need NW_COLL_VARYING", NW_COLL_GATHER, .out.blocks = blocks);
    REFUSED("whole elements", NW_COLL_REDUCE_SCATTER, .flags = NW_COLL_VARYING, .in.blocks = blocks,
            .reduction = {.type = NW_INT32, .op = NW_SUM});
    blocks[ranks - 1].base = NULL;
    REFUSED("buffer is NULL", NW_COLL_GATHER, .flags = NW_COLL_VARYING, .out.blocks = blocks);
    free(blocks);
}

static void never_called(void *context, const void *left, void *right, size_t count)
{
    fail_case(__FILE__, __LINE__, "called with %p, %p, %p and %zu", context, left, right, count);
}

static void refuse_reductions(void)
{
    const size_t ranks = (size_t)nw_size(comm);
    const nw_reduction_t sum = {.type = NW_INT32, .op = NW_SUM};
    REFUSED("element size", NW_COLL_SCAN, .reduction.function = never_called);
    REFUSED("not an nw_type_t", NW_COLL_SCAN, .reduction.type = (nw_type_t)99);
    REFUSED("only integer", NW_COLL_SCAN, .reduction = {.type = NW_FLOAT, .op = NW_BITWISE_XOR});
    REFUSED("whole elements", NW_COLL_EXSCAN, .in = buffer_of(6), .reduction = sum);
    REFUSED("whole elements", NW_COLL_REDUCE_SCATTER, .in = buffer_of(6 * ranks), .reduction = sum);
    REFUSED("the result has 8 bytes", NW_COLL_ALLREDUCE, .in = buffer_of(8), .out = buffer_of(4),
            .reduction = sum);
    REFUSED("the result has 4 bytes", NW_COLL_REDUCE_SCATTER, .in = buffer_of(4 * ranks),
            .out = buffer_of(8), .reduction = sum);
}

static void refuse_neighbors(void)
{
    const int ranks[] = {0, nw_size(comm)};
    REFUSED("list of neighbours", NW_COLL_NEIGHBOR_ALLGATHER, .sources = {NULL, 1});
    REFUSED("list of neighbours", NW_COLL_NEIGHBOR_ALLTOALL, .destinations = {ranks, -1});
    REFUSED("in pairs", NW_COLL_NEIGHBOR_ALLTOALL, .flags = NW_COLL_CARTESIAN,
            .sources = {ranks, 1});
    REFUSED("out of range", NW_COLL_NEIGHBOR_ALLGATHER, .destinations = {ranks, 2});
}

TEST_CASE(a_refused_collective_leaves_no_trace, EVERYONE)
{
    if (is_sender) {
        refuse_calls();
        refuse_buffers();
        refuse_reductions();
        refuse_neighbors();
    }
    nw_request_t *request = NULL;
    OK(nw_collective_start(comm, &(nw_collective_t){.kind = NW_COLL_BARRIER}, &request));
    OK(nw_wait(&request, NULL));
    check_each(comm, 8, 1);
}
