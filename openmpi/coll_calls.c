/* MPI's collectives as nearwire's.
 *
 * Ranks may describe the same bytes with different datatypes, so a datatype never decides who runs
 * a call that only moves bytes: one with gaps is packed. A reduction has the same datatype and
 * operation on every rank, and so all ranks hand it on, or none.
 *
 * MPI_Reduce is left to Open MPI, in which the other ranks need not wait for the root. */
#include "openmpi/coll.h"
#include "openmpi/datatype.h"
#include "openmpi/op.h"
#include "openmpi/result.h"

#include <stdlib.h>

static nw_coll_module_t *own(mca_coll_base_module_t *module)
{
    return (nw_coll_module_t *)module;
}

/* A buffer as plain bytes: in its place if it has no gaps, and otherwise in a copy. */
typedef struct flat {
    nw_mpi_buffer_t buffer;
    char *bytes;
    bool is_copy;
} flat_t;

static inline flat_t flatten(const void *address, size_t count, ompi_datatype_t *datatype)
{
    const nw_mpi_buffer_t buffer = nw_mpi_buffer(address, count, datatype);
    const bool is_copy = nw_mpi_size(buffer) > 0 && !nw_mpi_is_contiguous(buffer);
    return (flat_t){buffer, is_copy ? malloc(nw_mpi_size(buffer)) : nw_mpi_first_byte(buffer),
                    is_copy};
}

static inline bool lacks_memory(const flat_t *flat)
{
    return flat->is_copy && !flat->bytes;
}

static inline void load(const flat_t *flat, size_t offset, size_t size)
{
    if (flat->is_copy && flat->bytes)
        nw_mpi_pack(flat->buffer, offset, flat->bytes + offset, size);
}

static inline void close_flat(const flat_t *flat, bool is_to_be_stored)
{
    if (!flat->is_copy)
        return;
    if (is_to_be_stored)
        nw_mpi_unpack(flat->buffer, 0, flat->bytes, nw_mpi_size(flat->buffer));
    free(flat->bytes);
}

static int barrier(ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    (void)comm;
    return nw_mpi_result(nw_barrier(own(module)->comm));
}

/* Programs drain their messages after this too. */
static int ibarrier(ompi_communicator_t *comm, ompi_request_t **request,
                    mca_coll_base_module_t *module)
{
    nw_flush(own(module)->comm);
    return own(module)->next_ibarrier(comm, request, own(module)->next_ibarrier_module);
}

static int bcast(void *data, int count, ompi_datatype_t *datatype, int root,
                 ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    (void)comm;
    nw_mpi_walker_t walker;
    const nw_layout_t layout = nw_mpi_layout(nw_mpi_buffer(data, (size_t)count, datatype), &walker);
    return nw_mpi_result(nw_bcast_layout(own(module)->comm, root, &layout));
}

static int allreduce(const void *in, void *out, int count, ompi_datatype_t *datatype,
                     ompi_op_t *mpi_op, ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const nw_coll_module_t *self = own(module);
    nw_type_t type;
    nw_op_t op;
    if (!nw_mpi_reduction(datatype, mpi_op, &type, &op))
        return self->next_allreduce(in, out, count, datatype, mpi_op, comm,
                                    self->next_allreduce_module);
    return nw_mpi_result(
        nw_allreduce(self->comm, in == MPI_IN_PLACE ? out : in, out, (size_t)count, type, op));
}

/* Open MPI lets a rank send less than the others have room for. One that sends more takes part all
 * the same, so that nobody waits for it. */
static flat_t pad(nw_mpi_buffer_t sent, size_t blocks, size_t block)
{
    const size_t size = nw_mpi_size(sent);
    const flat_t padded = {sent, calloc(blocks, block + 1), true};
    sent.count *= blocks;
    for (size_t i = 0; padded.bytes && i < blocks; i++)
        nw_mpi_pack(sent, i * size, padded.bytes + i * block, size < block ? size : block);
    return padded;
}

/* An allgather or an alltoall. The two buffers give the size of one block. */
static inline int exchange(nw_comm_t *comm, bool is_gather, const void *in, nw_mpi_buffer_t sent,
                           nw_mpi_buffer_t received)
{
    const size_t ranks = (size_t)nw_size(comm);
    const size_t block = nw_mpi_size(received);
    const size_t blocks_sent = is_gather ? 1 : ranks;
    const bool is_in_place = in == MPI_IN_PLACE;
    const size_t sent_size = is_in_place ? block : nw_mpi_size(sent);
    const flat_t out =
        flatten(nw_mpi_at(received.address, 0), ranks * received.count, received.datatype);
    flat_t apart = {0};
    if (sent_size != block)
        apart = pad(sent, blocks_sent, block);
    else if (!is_in_place)
        apart = flatten(in, blocks_sent * sent.count, sent.datatype);
    const flat_t *source = is_in_place ? &out : &apart;
    const size_t offset = is_in_place && is_gather ? (size_t)nw_rank(comm) * block : 0;
    if (sent_size == block)
        load(source, offset, blocks_sent * block);
    const nw_result_t result = lacks_memory(&out) || lacks_memory(&apart)
                                   ? NW_ERR_NO_MEMORY
                                   : (is_gather ? nw_allgather : nw_alltoall)(
                                         comm, source->bytes + offset, out.bytes, block);
    close_flat(&apart, false);
    close_flat(&out, result == NW_OK);
    return result == NW_OK && sent_size > block ? MPI_ERR_TRUNCATE : nw_mpi_result(result);
}

static int allgather(const void *in, int in_count, ompi_datatype_t *in_type, void *out,
                     int out_count, ompi_datatype_t *out_type, ompi_communicator_t *comm,
                     mca_coll_base_module_t *module)
{
    (void)comm;
    return exchange(own(module)->comm, true, in, nw_mpi_buffer(in, (size_t)in_count, in_type),
                    nw_mpi_buffer(out, (size_t)out_count, out_type));
}

static int alltoall(const void *in, int in_count, ompi_datatype_t *in_type, void *out,
                    int out_count, ompi_datatype_t *out_type, ompi_communicator_t *comm,
                    mca_coll_base_module_t *module)
{
    (void)comm;
    return exchange(own(module)->comm, false, in, nw_mpi_buffer(in, (size_t)in_count, in_type),
                    nw_mpi_buffer(out, (size_t)out_count, out_type));
}

void nw_coll_add_calls(mca_coll_base_module_t *module)
{
    module->coll_barrier = barrier;
    module->coll_bcast = bcast;
    module->coll_ibarrier = ibarrier;
    module->coll_allreduce = allreduce;
    module->coll_allgather = allgather;
    module->coll_alltoall = alltoall;
}
