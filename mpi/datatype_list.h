/* The body of a loop, as the builder writes it and the copy loops read it. */
#ifndef NW_MPI_DATATYPE_LIST_H
#define NW_MPI_DATATYPE_LIST_H

#include "mpi/datatype.h"

#include <stdlib.h>

enum {
    NW_MPI_WIDEST_COLUMN = 16 /* of those that are copied several at a time */
};

typedef enum nw_mpi_list_kind {
    NW_MPI_UNITS,  /* blocks of one size */
    NW_MPI_BLOCKS, /* blocks of any size */
    NW_MPI_LOOPS,
} nw_mpi_list_kind_t;

/* The memory that some data spans. */
typedef struct nw_mpi_bounds {
    ptrdiff_t low;
    ptrdiff_t high;
    bool is_disjoint;
} nw_mpi_bounds_t;

/* One allocation, with its arrays. No item is empty. */
struct nw_mpi_list {
    nw_mpi_list_kind_t kind;
    size_t length;
    size_t unit;        /* UNITS */
    ptrdiff_t *offsets; /* UNITS and BLOCKS */
    size_t *starts;     /* BLOCKS and LOOPS: the data before each item, and then all of it */
    nw_mpi_loop_t *loops;
    nw_mpi_bounds_t bounds;
    nw_mpi_list_t *next; /* of the same type */
};

static inline size_t nw_mpi_item_start(const nw_mpi_list_t *list, size_t index)
{
    return list->kind == NW_MPI_UNITS ? index * list->unit : list->starts[index];
}

static inline nw_mpi_loop_t nw_mpi_item(const nw_mpi_list_t *list, size_t index)
{
    if (list->kind == NW_MPI_LOOPS)
        return list->loops[index];
    const size_t size = nw_mpi_item_start(list, index + 1) - nw_mpi_item_start(list, index);
    return (nw_mpi_loop_t){.offset = list->offsets[index], .count = 1, .size = size};
}

static inline nw_mpi_bounds_t nw_mpi_bounds(const nw_mpi_loop_t *loop)
{
    const nw_mpi_bounds_t body =
        loop->list ? loop->list->bounds : (nw_mpi_bounds_t){0, (ptrdiff_t)loop->size, true};
    const ptrdiff_t last = (ptrdiff_t)(loop->count - 1) * loop->stride;
    const bool are_apart = loop->count == 1 || labs(loop->stride) >= body.high - body.low;
    return (nw_mpi_bounds_t){loop->offset + body.low + (last < 0 ? last : 0),
                             loop->offset + body.high + (last < 0 ? 0 : last),
                             body.is_disjoint && are_apart};
}

#endif
