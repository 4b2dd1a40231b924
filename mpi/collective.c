/* A description for each kind of collective. */
#include "mpi/front_end.h"

static bool is_root(nw_mpi_call_t *call, int root)
{
    call->collective.root = root;
    return call->rank == root;
}

bool nw_mpi_is_idle_with_root(int rank, int size, const nw_mpi_blocks_t *own,
                              const nw_mpi_blocks_t *all, int root)
{
    if (!all->varies || root < 0 || root >= size) /* a mistake is left for the checks */
        return false;
    return rank == root ? (own->address == MPI_IN_PLACE || nw_mpi_are_empty(own, 1)) &&
                              nw_mpi_are_empty(all, size)
                        : nw_mpi_are_empty(own, 1);
}

static void set_unless_in_place(nw_mpi_call_t *call, nw_coll_buffer_t *buffer,
                                const nw_mpi_blocks_t *whole)
{
    if (whole->address == MPI_IN_PLACE)
        call->collective.flags |= NW_COLL_IN_PLACE;
    else
        nw_mpi_set_whole(call, buffer, whole);
}

/* Notes whether `whole` is this rank's own block among `blocks`. */
static void note_alias(nw_mpi_call_t *call, const nw_coll_buffer_t *whole,
                       const nw_coll_buffer_t *blocks)
{
    const size_t size = whole->layout.size;
    const void *const own =
        blocks->blocks ? blocks->blocks[call->rank].base
                       : nw_mpi_at((uintptr_t)blocks->layout.base, (ptrdiff_t)size * call->rank);
    call->is_aliased = size > 0 && whole->layout.base == own;
}

void nw_mpi_describe_bcast(nw_mpi_call_t *call, const nw_mpi_blocks_t *data, int root)
{
    call->collective.kind = NW_COLL_BCAST;
    call->collective.root = root;
    nw_mpi_set_whole(call, &call->collective.out, data);
}

static void gather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in, const nw_mpi_blocks_t *out,
                   bool has_out)
{
    call->collective.flags |= out->varies ? NW_COLL_VARYING : 0;
    if (call->is_idle)
        return;
    set_unless_in_place(call, &call->collective.in, in);
    if (has_out)
        nw_mpi_set_blocks(call, &call->collective.out, call->size, out);
    if (has_out && in->datatype == out->datatype)
        note_alias(call, &call->collective.in, &call->collective.out);
}

void nw_mpi_describe_gather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                            const nw_mpi_blocks_t *out, int root)
{
    call->collective.kind = NW_COLL_GATHER;
    call->is_idle = nw_mpi_is_idle_with_root(call->rank, call->size, in, out, root);
    gather(call, in, out, is_root(call, root));
}

void nw_mpi_describe_allgather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                               const nw_mpi_blocks_t *out)
{
    call->collective.kind = NW_COLL_ALLGATHER;
    gather(call, in, out, true);
}

void nw_mpi_describe_scatter(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                             const nw_mpi_blocks_t *out, int root)
{
    call->collective.kind = NW_COLL_SCATTER;
    call->collective.flags |= in->varies ? NW_COLL_VARYING : 0;
    const bool has_in = is_root(call, root);
    call->is_idle = nw_mpi_is_idle_with_root(call->rank, call->size, out, in, root);
    if (call->is_idle)
        return;
    set_unless_in_place(call, &call->collective.out, out);
    if (!has_in)
        return;
    nw_mpi_set_blocks(call, &call->collective.in, call->size, in);
    if (in->datatype == out->datatype)
        note_alias(call, &call->collective.out, &call->collective.in);
}

void nw_mpi_describe_alltoall(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                              const nw_mpi_blocks_t *out)
{
    call->collective.kind = NW_COLL_ALLTOALL;
    const bool is_in_place = in->address == MPI_IN_PLACE;
    call->collective.flags |=
        (out->varies ? NW_COLL_VARYING : 0) | (is_in_place ? NW_COLL_IN_PLACE : 0);
    call->is_idle = out->varies && nw_mpi_are_empty(out, call->size) &&
                    (is_in_place || nw_mpi_are_empty(in, call->size));
    if (call->is_idle)
        return;
    if (!is_in_place)
        nw_mpi_set_blocks(call, &call->collective.in, call->size, in);
    nw_mpi_set_blocks(call, &call->collective.out, call->size, out);
    call->is_aliased = in->address && in->address == out->address &&
                       in->datatype == out->datatype && in->datatypes == out->datatypes &&
                       (in->varies ? in->counts.items == out->counts.items &&
                                         in->displacements.items == out->displacements.items
                                   : in->count == out->count && in->count > 0);
}

static void set_like(nw_mpi_call_t *call, nw_coll_buffer_t *buffer, const void *address,
                     MPI_Count count, const nw_mpi_blocks_t *like)
{
    nw_mpi_set_whole(
        call, buffer,
        &(nw_mpi_blocks_t){.address = address, .count = count, .datatype = like->datatype});
}

void nw_mpi_describe_reduction(nw_mpi_call_t *call, nw_coll_kind_t kind, const nw_mpi_blocks_t *in,
                               const void *out, MPI_Op op, int root)
{
    call->collective.kind = kind;
    const bool has_out = kind != NW_COLL_REDUCE || is_root(call, root);
    call->is_aliased = has_out && in->address == out && out && in->count > 0;
    if (kind == NW_COLL_EXSCAN && call->rank == 0 && in->address != MPI_IN_PLACE)
        out = in->address; /* it may be NULL there, and is not written */
    if (has_out && in->address == out)
        call->collective.flags |= NW_COLL_IN_PLACE;
    else
        set_unless_in_place(call, &call->collective.in, in);
    if (has_out)
        set_like(call, &call->collective.out, out, in->count, in);
    nw_mpi_set_op(call, op, in->datatype, (size_t)in->count);
}

void nw_mpi_describe_reduce_scatter(nw_mpi_call_t *call, const nw_mpi_blocks_t *in, const void *out,
                                    MPI_Op op)
{
    call->collective.kind = NW_COLL_REDUCE_SCATTER;
    nw_mpi_blocks_t blocks = *in;
    if (in->address == MPI_IN_PLACE || in->address == out) {
        call->collective.flags |= NW_COLL_IN_PLACE;
        blocks.address = out;
    }
    nw_mpi_set_blocks(call, &call->collective.in, call->size, &blocks);
    if (call->result != NW_OK)
        return;
    size_t total = 0;
    for (int rank = 0; rank < call->size; rank++)
        total += (size_t)nw_mpi_block_count(in, rank);
    const MPI_Count own_count = nw_mpi_block_count(in, call->rank);
    call->is_aliased = in->address == out && out && own_count > 0;
    set_like(call, &call->collective.out, out, own_count, in);
    nw_mpi_set_op(call, op, in->datatype, total);
}

void nw_mpi_describe_neighbor_allgather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                                        const nw_mpi_blocks_t *out)
{
    call->collective.kind = NW_COLL_NEIGHBOR_ALLGATHER;
    nw_mpi_find_neighbors(call);
    if (call->collective.destinations.count > 0)
        nw_mpi_set_whole(call, &call->collective.in, in);
    nw_mpi_set_blocks(call, &call->collective.out, call->collective.sources.count, out);
}

void nw_mpi_describe_neighbor_alltoall(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                                       const nw_mpi_blocks_t *out)
{
    call->collective.kind = NW_COLL_NEIGHBOR_ALLTOALL;
    nw_mpi_find_neighbors(call);
    nw_mpi_set_blocks(call, &call->collective.in, call->collective.destinations.count, in);
    nw_mpi_set_blocks(call, &call->collective.out, call->collective.sources.count, out);
}
