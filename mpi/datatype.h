/* A compiled MPI datatype, and a buffer of it as a nearwire layout. Nothing here calls the host
 * MPI or keeps any state, so any thread may pack any range at any time. */
#ifndef NW_MPI_DATATYPE_H
#define NW_MPI_DATATYPE_H

#include <nearwire/layout.h>

#include <stdbool.h>
#include <stdint.h>

typedef struct nw_mpi_list nw_mpi_list_t;

/* The one instruction of a type's program: `count` rounds of a body, `stride` bytes apart. */
typedef struct nw_mpi_loop {
    ptrdiff_t offset; /* of the first round */
    size_t count;
    ptrdiff_t stride;
    size_t size;               /* of the data in one round */
    const nw_mpi_list_t *list; /* the body, or NULL for one block */
} nw_mpi_loop_t;

/* datatype_builder.h makes one. It does not change, and refers to no other. */
typedef struct nw_mpi_type {
    size_t size;
    ptrdiff_t extent;
    ptrdiff_t first; /* the true lower bound: the offset of the lowest byte of data */
    size_t span;     /* the true extent */
    bool is_one_block;
    bool is_dense;         /* any count is one block */
    void *owner;           /* for the front end's own use */
    nw_mpi_loop_t element; /* one element */
    nw_mpi_loop_t array;   /* several, once its count is multiplied by theirs */
    nw_mpi_list_t *lists;  /* all that the loops use */
} nw_mpi_type_t;

/* Initialises a type of `bytes` without gaps, which needs no program and is not freed. */
#define NW_MPI_DENSE_TYPE(bytes)                                                              \
    {                                                                                         \
        .size = (bytes), .extent = (ptrdiff_t)(bytes), .span = (bytes), .is_one_block = true, \
        .is_dense = true                                                                      \
    }

/* NULL is allowed. */
void nw_mpi_type_free(nw_mpi_type_t *type);

typedef struct nw_mpi_buffer {
    uintptr_t address; /* 0 for MPI_BOTTOM */
    size_t count;
    const nw_mpi_type_t *type;
} nw_mpi_buffer_t;

/* The context of a custom layout. */
typedef struct nw_mpi_walker {
    nw_mpi_buffer_t buffer;
} nw_mpi_walker_t;

static inline size_t nw_mpi_size(nw_mpi_buffer_t buffer)
{
    return buffer.count * buffer.type->size;
}

static inline bool nw_mpi_is_contiguous(nw_mpi_buffer_t buffer)
{
    return buffer.type->is_dense || (buffer.count == 1 && buffer.type->is_one_block);
}

static inline void *nw_mpi_at(uintptr_t address, ptrdiff_t displacement)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): displacements from MPI_BOTTOM are addresses
    return (void *)(address + (uintptr_t)displacement);
}

static inline void *nw_mpi_first_byte(nw_mpi_buffer_t buffer)
{
    return nw_mpi_at(buffer.address, buffer.type->first);
}

/* Contiguous or strided if it can be. Otherwise it is custom, and the walker and the type must
 * last as long as it is in use. */
nw_layout_t nw_mpi_layout(nw_mpi_buffer_t buffer, nw_mpi_walker_t *walker);

/* As nw_layout_pack and nw_layout_unpack. */
void nw_mpi_pack(nw_mpi_buffer_t buffer, size_t offset, void *packed, size_t size);
void nw_mpi_unpack(nw_mpi_buffer_t buffer, size_t offset, const void *packed, size_t size);

/* Whether it is certain that the buffer names no byte twice, as with a subarray or a sorted
 * list. */
bool nw_mpi_is_disjoint(nw_mpi_buffer_t buffer);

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
