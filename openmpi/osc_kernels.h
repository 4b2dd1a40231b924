/* nearwire's arithmetic for each predefined datatype and operation of an accumulate. It is a table,
 * since working it out takes as long as a short update. */
#ifndef NW_OPENMPI_OSC_KERNELS_H
#define NW_OPENMPI_OSC_KERNELS_H

#include "openmpi/op.h"

typedef struct nw_osc_kernel {
    _Alignas(uint32_t) uint8_t parts; /* of an element: 2 if it is complex, 0 for no kernel */
    uint8_t type;                     /* an nw_type_t */
    uint8_t op;                       /* an nw_op_t */
} nw_osc_kernel_t;

enum {
    NW_OSC_LISTED_TYPES = 128,
    NW_OSC_LISTED_OPS = 16,
};

/* By the handles' numbers in Fortran. */
#pragma GCC visibility push(hidden)
extern nw_osc_kernel_t nw_osc_kernels[NW_OSC_LISTED_TYPES][NW_OSC_LISTED_OPS];
#pragma GCC visibility pop

/* Within MPI_Init, when the predefined handles exist and no thread can free another. */
void nw_osc_list_kernels(void);

static inline nw_osc_kernel_t nw_osc_kernel(const ompi_datatype_t *datatype, const ompi_op_t *op)
{
    const unsigned row = (unsigned)datatype->d_f_to_c_index;
    const unsigned column = (unsigned)op->o_f_to_c_index;
    return row < NW_OSC_LISTED_TYPES && column < NW_OSC_LISTED_OPS ? nw_osc_kernels[row][column]
                                                                   : (nw_osc_kernel_t){0};
}

#endif
