/* An MPI buffer as a nearwire layout. */
#ifndef NW_OPENMPI_DATATYPE_H
#define NW_OPENMPI_DATATYPE_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"

#include <nearwire/layout.h>

#include <stdint.h>

enum {
    NW_MPI_REMEMBERED_DEPTH = 8
};

typedef struct nw_mpi_buffer {
    uintptr_t address; /* 0 for MPI_BOTTOM */
    size_t count;
    ompi_datatype_t *datatype;
} nw_mpi_buffer_t;

/* Where in a list of a datatype's elements the last range ended. */
typedef struct nw_mpi_mark {
    const union dt_elem_desc *list;
    const union dt_elem_desc *item;
    size_t offset;
} nw_mpi_mark_t;

/* The context of a custom layout. Its marks, one for each depth of nesting, keep a long list from
 * being searched from its start for every fragment. */
typedef struct nw_mpi_walker {
    nw_mpi_buffer_t buffer;
    nw_mpi_mark_t marks[NW_MPI_REMEMBERED_DEPTH];
} nw_mpi_walker_t;

static inline nw_mpi_buffer_t nw_mpi_buffer(const void *address, size_t count,
                                            ompi_datatype_t *datatype)
{
    return (nw_mpi_buffer_t){(uintptr_t)address, count, datatype};
}

static inline size_t nw_mpi_size(nw_mpi_buffer_t buffer)
{
    return buffer.count * buffer.datatype->super.size;
}

static inline bool nw_mpi_is_contiguous(nw_mpi_buffer_t buffer)
{
    const uint16_t flags = buffer.datatype->super.flags;
    return (flags & OPAL_DATATYPE_FLAG_NO_GAPS) ||
           (buffer.count == 1 && (flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

static inline void *nw_mpi_at(uintptr_t address, ptrdiff_t displacement)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): displacements from MPI_BOTTOM are addresses
    return (void *)(address + (uintptr_t)displacement);
}

static inline void *nw_mpi_first_byte(nw_mpi_buffer_t buffer)
{
    return nw_mpi_at(buffer.address, buffer.datatype->super.true_lb);
}

/* The walker and the datatype must last as long as the layout is in use. */
nw_layout_t nw_mpi_layout(nw_mpi_buffer_t buffer, nw_mpi_walker_t *walker);

/* Whether data that is not empty has only nested strides, and names no byte twice. */
bool nw_mpi_is_subarray(nw_mpi_buffer_t buffer);

/* As nw_layout_pack and nw_layout_unpack. */
void nw_mpi_pack(nw_mpi_buffer_t buffer, size_t offset, void *packed, size_t size);
void nw_mpi_unpack(nw_mpi_buffer_t buffer, size_t offset, const void *packed, size_t size);

/* A run is a contiguous or a strided layout. Its last block may be cut short. */
typedef void nw_mpi_visit_fn(void *context, const nw_layout_t *run);

/* Takes the first block off a run that is not empty. */
static inline struct iovec nw_mpi_take_block(nw_layout_t *run)
{
    const bool is_last = run->kind != NW_LAYOUT_STRIDED || run->size < run->block;
    const struct iovec block = {run->base, is_last ? run->size : run->block};
    run->base = nw_mpi_at((uintptr_t)run->base, run->stride);
    run->size -= block.iov_len;
    return block;
}

/* Calls `visit` for each run in the first `size` bytes of data, in order, and reads none. */
void nw_mpi_visit(nw_mpi_buffer_t buffer, size_t size, nw_mpi_visit_fn *visit, void *context);

#endif
