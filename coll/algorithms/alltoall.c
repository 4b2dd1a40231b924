/* Calls in which every block has a destination of its own, so that a leader would only be a
 * bottleneck. */
#include "coll/algorithms/algorithms.h"

enum {
    MOST_PARTNERS_AT_ONCE = 256,
    LARGEST_COPY_IN_PLACE = 512 << 10,
};

/* The rank this far round the ring, in either direction. */
static int rank_at(const nw_hierarchy_t *hierarchy, int distance)
{
    const int rank = hierarchy->rank + distance;
    return rank < 0                 ? rank + hierarchy->size
           : rank < hierarchy->size ? rank
                                    : rank - hierarchy->size;
}

static void copy_own_block(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    nw_plan_copy(schedule, nw_block(&schedule->call->in, hierarchy->size, hierarchy->rank),
                 nw_block(&schedule->call->out, hierarchy->size, hierarchy->rank));
}

/* Each rank starts with another partner, so that they do not queue for one. */
NW_SHORT_CALLS void nw_alltoall_direct(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const int size = hierarchy->size;
    const bool sends_empty = call->flags & NW_COLL_SENDS_EMPTY;
    const int first = 1 + (int)nw_plan_segment(schedule, MOST_PARTNERS_AT_ONCE, (size_t)size - 1);
    const int end = schedule->stage.is_last ? size : first + MOST_PARTNERS_AT_ONCE;
    for (int distance = first; distance < end; distance++) {
        const int to = rank_at(hierarchy, distance);
        const nw_span_t block = nw_block(&call->in, size, to);
        if (block.size > 0 || sends_empty)
            nw_plan_send(schedule, to, block);
    }
    for (int distance = first; distance < end; distance++) {
        const int from = rank_at(hierarchy, -distance);
        const nw_span_t block = nw_block(&call->out, size, from);
        if (block.size > 0 || sends_empty)
            nw_plan_receive(schedule, from, block);
    }
    if (first == 1)
        copy_own_block(schedule);
}

/* Ranks meet in the order of the sums of their numbers, so the first pair that has yet to finish
 * can always go on. They swap a segment at a time, from a copy. */
void nw_alltoall_in_place(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const int size = hierarchy->size;
    nw_stage_t *stage = &schedule->stage;
    while (stage->partner < size && schedule->scratch.size < LARGEST_COPY_IN_PLACE) {
        const int partner = (stage->partner + size - hierarchy->rank) % size;
        const nw_span_t piece =
            nw_part(nw_block(&schedule->call->out, size, partner), stage->offset, NW_LONG_SEGMENT);
        if (partner == hierarchy->rank || piece.size == 0) {
            stage->partner++;
            stage->offset = 0;
            continue;
        }
        const nw_span_t copy = nw_plan_scratch(schedule, piece.size);
        nw_plan_copy(schedule, piece, copy);
        nw_plan_send(schedule, partner, copy);
        nw_plan_receive(schedule, partner, piece);
        stage->offset += piece.size;
    }
    stage->is_last = stage->partner == size;
}

/* Blocks with that bit in their number, to or from a packed buffer. Returns its size. */
static size_t move_blocks(nw_schedule_t *schedule, nw_span_t blocks, size_t bit_size,
                          nw_span_t packed, bool is_packing)
{
    size_t size = 0;
    for (size_t offset = bit_size; offset < blocks.size; offset += 2 * bit_size) {
        const nw_span_t run = nw_part(blocks, offset, bit_size);
        const nw_span_t place = nw_part(packed, size, run.size);
        nw_plan_copy(schedule, is_packing ? run : place, is_packing ? place : run);
        size += run.size;
    }
    return size;
}

/* Bruck's: a block travels by the bits of its distance, so there are only log n messages. */
void nw_alltoall_bruck(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const int size = hierarchy->size;
    const nw_coll_buffer_t *in = nw_source_of(call);
    const size_t block = nw_block(&call->out, size, 0).size;
    const nw_span_t blocks = nw_plan_scratch(schedule, (size_t)size * block);
    const nw_span_t sent = nw_plan_scratch(schedule, blocks.size / 2);
    const nw_span_t received = nw_plan_scratch(schedule, blocks.size / 2);
    for (int distance = 0; distance < size; distance++)
        nw_plan_copy(schedule, nw_block(in, size, rank_at(hierarchy, distance)),
                     nw_part(blocks, (size_t)distance * block, block));
    for (int bit = 1; bit < size; bit *= 2) {
        const size_t moved = move_blocks(schedule, blocks, (size_t)bit * block, sent, true);
        nw_plan_send(schedule, rank_at(hierarchy, bit), nw_part(sent, 0, moved));
        nw_plan_receive(schedule, rank_at(hierarchy, -bit), nw_part(received, 0, moved));
        nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
        move_blocks(schedule, blocks, (size_t)bit * block, received, false);
    }
    for (int distance = 0; distance < size; distance++)
        nw_plan_copy(schedule, nw_part(blocks, (size_t)distance * block, block),
                     nw_block(&call->out, size, rank_at(hierarchy, -distance)));
    schedule->stage.is_last = true;
}

/* Copies a buffer's blocks to or from a packed row. */
static void copy_row(nw_schedule_t *schedule, const nw_coll_buffer_t *buffer, nw_span_t row,
                     bool is_packing)
{
    const bool is_like_row = !buffer->blocks && buffer->layout.size == row.size;
    const int pieces = is_like_row ? 1 : schedule->hierarchy->size;
    const size_t size = row.size / (size_t)pieces;
    for (int i = 0; i < pieces; i++) {
        const nw_span_t piece = nw_block(buffer, pieces, i);
        const nw_span_t place = nw_part(row, (size_t)i * size, size);
        nw_plan_copy(schedule, is_packing ? piece : place, is_packing ? place : piece);
    }
}

static void transpose_rows(nw_schedule_t *schedule, nw_span_t rows, nw_span_t columns, size_t block)
{
    const size_t size = (size_t)schedule->hierarchy->size;
    const size_t row = size * block;
    for (size_t from = 1; from < size; from++)
        nw_plan_receive(schedule, (int)from, nw_part(rows, from * row, row));
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    for (size_t to = 0; to < size; to++) {
        for (size_t from = 0; from < size; from++)
            nw_plan_copy(schedule, nw_part(rows, from * row + to * block, block),
                         nw_part(columns, to * row + from * block, block));
        if (to > 0)
            nw_plan_send(schedule, (int)to, nw_part(columns, to * row, row));
    }
}

/* Through rank 0, in 2n messages instead of n². For ranks that take turns on the CPUs anyway. */
void nw_alltoall_central(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int size = schedule->hierarchy->size;
    const bool is_centre = schedule->hierarchy->rank == 0;
    const size_t block = nw_block(nw_source_of(call), size, 0).size;
    const size_t row = (size_t)size * block;
    const nw_span_t rows = nw_plan_scratch(schedule, is_centre ? (size_t)size * row : row);
    const nw_span_t columns = nw_plan_scratch(schedule, rows.size);
    copy_row(schedule, nw_source_of(call), nw_part(rows, 0, row), true);
    if (is_centre) {
        transpose_rows(schedule, rows, columns, block);
    } else {
        nw_plan_send(schedule, 0, rows);
        nw_plan_receive(schedule, 0, columns);
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    }
    copy_row(schedule, &call->out, nw_part(columns, 0, row), false);
    schedule->stage.is_last = true;
}

/* Where the i-th message to arrive goes. */
static int source_index(const nw_collective_t *call, int i)
{
    return call->flags & NW_COLL_CARTESIAN ? i ^ 1 : i;
}

static nw_span_t block_for_neighbor(const nw_collective_t *call, int i)
{
    return call->kind == NW_COLL_NEIGHBOR_ALLTOALL
               ? nw_block(&call->in, call->destinations.count, i)
               : nw_whole(&call->in.layout);
}

/* In a periodic dimension of one, a rank is its own neighbour. Such edges pair up in order. */
static void copy_own_edges(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int rank = schedule->hierarchy->rank;
    for (int sent = 0, i = 0; i < call->sources.count; i++) {
        const int index = source_index(call, i);
        if (call->sources.ranks[index] != rank)
            continue;
        while (sent < call->destinations.count && call->destinations.ranks[sent] != rank)
            sent++;
        if (sent < call->destinations.count)
            nw_plan_copy(schedule, block_for_neighbor(call, sent++),
                         nw_block(&call->out, call->sources.count, index));
    }
}

void nw_neighbor_exchange(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int rank = schedule->hierarchy->rank;
    const bool shares = call->kind == NW_COLL_NEIGHBOR_ALLGATHER && call->destinations.count > 1;
    for (int i = 0; i < call->destinations.count; i++) {
        const int to = call->destinations.ranks[i];
        if (to < 0 || to == rank)
            continue;
        if (shares)
            nw_plan_share(schedule, to, block_for_neighbor(call, i));
        else
            nw_plan_send(schedule, to, block_for_neighbor(call, i));
    }
    for (int i = 0; i < call->sources.count; i++) {
        const int index = source_index(call, i);
        const int from = call->sources.ranks[index];
        if (from >= 0 && from != rank)
            nw_plan_receive(schedule, from, nw_block(&call->out, call->sources.count, index));
    }
    copy_own_edges(schedule);
    schedule->stage.is_last = true;
}
