#include "bench/count/calls.h"

#include "bench/count/machine.h"
#include "coll/algorithms/call.h"

#include <stdlib.h>

static size_t block_size(const call_spec_t *spec, int from, int to)
{
    if (!(spec->flags & NW_COLL_VARYING))
        return spec->size;
    const bool goes_by_sender = spec->kind == NW_COLL_GATHER || spec->kind == NW_COLL_ALLGATHER ||
                                spec->kind == NW_COLL_NEIGHBOR_ALLGATHER;
    const bool goes_by_receiver =
        spec->kind == NW_COLL_SCATTER || spec->kind == NW_COLL_REDUCE_SCATTER;
    const int key = goes_by_sender ? from : goes_by_receiver ? to : from + to;
    return spec->size / WORD * (size_t)((2 * key + 3) % 5) / 2 * WORD;
}

static nw_layout_t layout_at(const call_spec_t *spec, void *base, size_t size)
{
    return (nw_layout_t){.kind = spec->has_gaps ? NW_LAYOUT_STRIDED : NW_LAYOUT_CONTIGUOUS,
                         .size = size,
                         .base = base,
                         .block = WORD,
                         .stride = WORD};
}

static nw_layout_t new_layout(const call_spec_t *spec, size_t size)
{
    return layout_at(spec, spec->function ? new_array(size, 1) : NULL, size);
}

/* A block for each partner: those that `partners` names, or else all ranks. */
static nw_layout_t *fill_in_blocks(nw_coll_buffer_t *buffer, const call_spec_t *spec, int rank,
                                   const int *partners, int count, bool is_input)
{
    if (!(spec->flags & NW_COLL_VARYING)) {
        buffer->layout = new_layout(spec, (size_t)count * spec->size);
        return NULL;
    }
    nw_layout_t *blocks = new_array((size_t)count, sizeof *blocks);
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        const int partner = partners ? partners[i] : i;
        blocks[i].size =
            is_input ? block_size(spec, rank, partner) : block_size(spec, partner, rank);
        total += blocks[i].size;
    }
    *buffer = (nw_coll_buffer_t){new_layout(spec, total), blocks};
    char *base = buffer->layout.base;
    for (int i = 0; i < count; i++) {
        blocks[i] = layout_at(spec, base, blocks[i].size);
        base = base ? base + blocks[i].size : NULL;
    }
    return blocks;
}

static bool is_among(nw_coll_kind_t kind, unsigned kinds)
{
    return kinds >> kind & 1;
}

static void fill_in_buffers(call_t *call, const call_spec_t *spec, int rank, int ranks)
{
    enum {
        WITH_NEIGHBORS = 1 << NW_COLL_NEIGHBOR_ALLGATHER | 1 << NW_COLL_NEIGHBOR_ALLTOALL,
        BLOCKS_IN = 1 << NW_COLL_SCATTER | 1 << NW_COLL_ALLTOALL | 1 << NW_COLL_REDUCE_SCATTER |
                    1 << NW_COLL_NEIGHBOR_ALLTOALL,
        BLOCKS_OUT =
            1 << NW_COLL_GATHER | 1 << NW_COLL_ALLGATHER | 1 << NW_COLL_ALLTOALL | WITH_NEIGHBORS,
    };
    nw_collective_t *collective = &call->collective;
    const nw_coll_kind_t kind = spec->kind;
    const int *partners = is_among(kind, WITH_NEIGHBORS) ? call->neighbors : NULL;
    const int count = partners ? NEIGHBORS : ranks;
    const bool has_in = kind != NW_COLL_SCATTER || rank == spec->root;
    const bool has_out = (kind != NW_COLL_GATHER && kind != NW_COLL_REDUCE) || rank == spec->root;
    if (has_in && is_among(kind, BLOCKS_IN))
        call->in_blocks = fill_in_blocks(&collective->in, spec, rank, partners, count, true);
    else if (has_in)
        collective->in.layout = new_layout(spec, block_size(spec, rank, rank));
    if (has_out && is_among(kind, BLOCKS_OUT))
        call->out_blocks = fill_in_blocks(&collective->out, spec, rank, partners, count, false);
    else if (kind == NW_COLL_REDUCE_SCATTER && nw_is_in_place(collective))
        collective->out.layout =
            layout_at(spec, collective->in.layout.base, block_size(spec, rank, rank));
    else if (has_out)
        collective->out.layout = new_layout(spec, block_size(spec, rank, rank));
}

call_t *calls_new(const call_spec_t *spec, int ranks)
{
    const bool has_root =
        is_among(spec->kind, 1 << NW_COLL_GATHER | 1 << NW_COLL_SCATTER | 1 << NW_COLL_REDUCE);
    call_t *calls = new_array((size_t)ranks, sizeof *calls);
    for (int rank = 0; rank < ranks; rank++) {
        call_t *call = &calls[rank];
        call->neighbors[0] = (rank + ranks - 1) % ranks;
        call->neighbors[1] = (rank + 1) % ranks;
        call->collective = (nw_collective_t){
            .kind = spec->kind,
            .flags = spec->flags & ~(has_root && rank != spec->root ? NW_COLL_IN_PLACE : 0),
            .root = spec->root,
            .reduction = {NW_UINT64, NW_SUM, spec->function, NULL, WORD, spec->keeps_order},
            .sources = {call->neighbors, NEIGHBORS},
            .destinations = {call->neighbors, NEIGHBORS},
        };
        fill_in_buffers(call, spec, rank, ranks);
    }
    return calls;
}

void calls_free(call_t *calls, int ranks)
{
    for (call_t *call = calls; call < calls + ranks; call++) {
        if (call->collective.out.layout.base != call->collective.in.layout.base)
            free(call->collective.out.layout.base);
        free(call->collective.in.layout.base);
        free(call->in_blocks);
        free(call->out_blocks);
    }
    free(calls);
}
