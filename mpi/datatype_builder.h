/* The datatype compiler's back end. A front end describes a type from the inside out, as loops.
 * A loop is a value, and may be used any number of times with the builder that made it. */
#ifndef NW_MPI_DATATYPE_BUILDER_H
#define NW_MPI_DATATYPE_BUILDER_H

#include "mpi/datatype.h"

/* Starts zeroed, and ends with nw_mpi_build. A failure is noted here and reported there. */
typedef struct nw_mpi_builder {
    nw_mpi_list_t *lists;
    bool has_failed;
} nw_mpi_builder_t;

/* A block, or with a size of 0 the index of any other loop. Most items are blocks, and a long list
 * of whole loops would spend most of its time in page faults. */
typedef struct nw_mpi_entry {
    ptrdiff_t offset;
    size_t size;
} nw_mpi_entry_t;

/* Loops that follow one another in the packed data. Starts zeroed, and ends with nw_mpi_join. */
typedef struct nw_mpi_sequence {
    nw_mpi_entry_t *entries;
    size_t length;
    size_t reserved;
    nw_mpi_loop_t *loops;
    size_t loop_count;
} nw_mpi_sequence_t;

static inline nw_mpi_loop_t nw_mpi_block(ptrdiff_t offset, size_t size)
{
    return (nw_mpi_loop_t){.offset = offset, .count = 1, .size = size};
}

static inline nw_mpi_loop_t nw_mpi_shift(nw_mpi_loop_t loop, ptrdiff_t displacement)
{
    loop.offset += displacement;
    return loop;
}

nw_mpi_loop_t nw_mpi_repeat(nw_mpi_builder_t *builder, nw_mpi_loop_t loop, size_t count,
                            ptrdiff_t stride);

/* An empty one, with room for that many blocks. */
nw_mpi_sequence_t nw_mpi_sequence_for(nw_mpi_builder_t *builder, size_t length);

void nw_mpi_append(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence, nw_mpi_loop_t loop);
nw_mpi_loop_t nw_mpi_join(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence);

/* An indexed type's arguments. Block i has `lengths[i * length_step]` elements. */
typedef struct nw_mpi_index {
    size_t count;
    const int64_t *lengths;
    size_t length_step;
    const int64_t *displacements;
    ptrdiff_t unit; /* of displacement */
} nw_mpi_index_t;

nw_mpi_loop_t nw_mpi_join_indexed(nw_mpi_builder_t *builder, nw_mpi_loop_t element,
                                  ptrdiff_t extent, nw_mpi_index_t index);

/* The type whose element is `loop`, or NULL if any step has failed. */
nw_mpi_type_t *nw_mpi_build(nw_mpi_builder_t *builder, nw_mpi_loop_t loop, ptrdiff_t extent);

#endif
