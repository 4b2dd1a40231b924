/* MPI's one-sided accesses with any datatypes. A front end makes plain ones by itself. */
#ifndef NW_MPI_RMA_H
#define NW_MPI_RMA_H

#include "mpi/datatype.h"

#include <nearwire/rma.h>

/* Data in a window: its address is an offset in the rank's part. */
typedef struct nw_mpi_target {
    nw_win_t *win;
    int rank;
    bool is_dynamic; /* so the gaps of its datatype need not be memory */
    nw_mpi_buffer_t data;
    bool has_bursts; /* its window has dropped NW_RULE_INDEPENDENCE */
    bool is_active;  /* its epoch is a fence's or a start's; only needed with bursts */
} nw_mpi_target_t;

/* A put or a get, of as much as fits its destination. */
nw_result_t nw_mpi_copy(const nw_mpi_buffer_t *own, const nw_mpi_target_t *target, bool is_put);

/* The code of an update for which nearwire has no arithmetic. The front end numbers its operations
 * and types, alike in every process. */
typedef union nw_mpi_custom {
    uint32_t code;
    struct {
        uint8_t op;
        uint8_t type;
        uint8_t unit;  /* bytes from one element to the next, or the span of a single one */
        uint8_t index; /* for MPI_REPLACE on pairs */
    };
} nw_mpi_custom_t;

typedef struct nw_mpi_update nw_mpi_update_t;

/* Whole elements at an offset in a target's part, laid out as in memory. */
typedef struct nw_mpi_elements {
    size_t offset;
    size_t count;
    size_t unit;
    const void *operand;
    void *result;
} nw_mpi_elements_t;

typedef nw_result_t nw_mpi_update_fn(const nw_mpi_update_t *update, const nw_mpi_target_t *target,
                                     nw_mpi_elements_t elements);

struct nw_mpi_update {
    nw_op_t op;
    nw_type_t type;
    size_t unit;                  /* of packed data */
    const nw_mpi_type_t *element; /* NULL unless it is custom, or a pair with a gap */
    nw_mpi_custom_t custom;
    nw_mpi_update_fn *apply; /* in place of nw_accumulate_custom, if not NULL */
    const void *context;     /* for that */
};

/* MPI_REPLACE or MPI_NO_OP. `element` is NULL for a datatype of several kinds. */
nw_mpi_update_t nw_mpi_describe_copy(nw_op_t op, const nw_mpi_type_t *element);

nw_mpi_update_t nw_mpi_describe_custom(uint8_t op, uint8_t type, const nw_mpi_type_t *element);

/* `in` counts as far as it fits, and is NULL for MPI_NO_OP. `out` may be NULL. */
nw_result_t nw_mpi_update(const nw_mpi_update_t *update, const nw_mpi_buffer_t *in,
                          const nw_mpi_buffer_t *out, const nw_mpi_target_t *target);

/* Every window's `custom`. */
nw_update_fn nw_mpi_combine;

/* The front end defines this, for aligned arrays. It runs as an nw_update_fn does. */
void nw_mpi_apply_custom(nw_mpi_custom_t custom, void *target, const void *operand, size_t count);

#endif
