/* An access with any datatypes, piece by piece of the target's. */
#ifndef NW_MPI_RMA_TRANSFER_H
#define NW_MPI_RMA_TRANSFER_H

#include "mpi/rma.h"

typedef struct nw_mpi_transfer nw_mpi_transfer_t;

/* Accesses some ranges, which start `done` bytes into the packed data. */
typedef nw_result_t nw_mpi_ranges_fn(const nw_mpi_transfer_t *transfer,
                                     const nw_win_range_t *ranges, size_t count, size_t done);

struct nw_mpi_transfer {
    nw_mpi_target_t target;
    nw_mpi_ranges_fn *access;
    /* Optional: accesses all `size` bytes at once, if the target is mapped and its pieces are
     * not long. */
    nw_result_t (*access_all)(const nw_mpi_transfer_t *transfer, nw_mpi_buffer_t mapped,
                              size_t size);
    const nw_mpi_update_t *update; /* NULL for a copy */
    const char *in;                /* packed; nw_mpi_transfer sets these three */
    char *out;
    bool gets_now; /* a flush before `out` is unpacked would wait for a whole burst */
};

/* `in` is sent to the target, as far as it fits in whole elements, and `out` gets its data. Either
 * may be NULL. Only an update fails if `out` is too short. */
nw_result_t nw_mpi_transfer(nw_mpi_transfer_t *transfer, const nw_mpi_buffer_t *in,
                            const nw_mpi_buffer_t *out);

/* The bytes from the lowest of a buffer that is not empty to its highest, gaps included. */
typedef struct nw_mpi_span {
    ptrdiff_t low;
    size_t size;
} nw_mpi_span_t;

static inline nw_mpi_span_t nw_mpi_span(const nw_mpi_buffer_t *buffer)
{
    const nw_mpi_type_t *const type = buffer->type;
    const ptrdiff_t last = (ptrdiff_t)(buffer->count - 1) * type->extent;
    return (nw_mpi_span_t){type->first + (last < 0 ? last : 0),
                           type->span + (size_t)(last < 0 ? -last : last)};
}

enum {
    NW_MPI_SHORT_PIECE = 256 /* a shorter one costs more to visit than to pack and unpack */
};

/* For its first `size` bytes. Judged by the first piece. */
bool nw_mpi_has_short_pieces(nw_mpi_buffer_t data, size_t size);

/* Checks all that the target's datatype spans. *place is where its address is mapped, or NULL. */
nw_result_t nw_mpi_reach(const nw_mpi_target_t *target, void **place);

#endif
