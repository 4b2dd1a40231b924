/* Reduction kernels, chosen at run time for the CPU. */
#ifndef NW_BASE_REDUCE_H
#define NW_BASE_REDUCE_H

#include "base/compiler.h"

#include <nearwire/reduce.h>
#include <nearwire/result.h>

#include <stdbool.h>

enum {
    NW_TYPE_COUNT = NW_DOUBLE + 1,
    NW_OP_COUNT = NW_BITWISE_XOR + 1,
};

/* out[i] = a[i] op b[i], over `size` bytes of whole elements at any alignment. `out` may equal `a`
 * or `b`, but not overlap them otherwise. */
typedef void nw_combine_fn(void *out, const void *a, const void *b, size_t size);

extern nw_combine_fn *const nw_combiners[NW_TYPE_COUNT][NW_OP_COUNT];

/* NULL if either is unknown, or if the operation does not take the type. */
NW_INLINE nw_combine_fn *nw_combiner(nw_type_t type, nw_op_t op)
{
    const bool are_known = (unsigned)type < NW_TYPE_COUNT && (unsigned)op < NW_OP_COUNT;
    return are_known ? nw_combiners[type][op] : NULL;
}

/* Sets the error for a pair that has no combiner. */
NW_COLD nw_result_t nw_combiner_refuse(nw_type_t type, nw_op_t op);

/* The type must be known. */
NW_INLINE size_t nw_type_size(nw_type_t type)
{
    static const unsigned char sizes[NW_TYPE_COUNT] = {
        [NW_INT8] = 1,   [NW_UINT8] = 1, [NW_INT16] = 2,  [NW_UINT16] = 2, [NW_INT32] = 4,
        [NW_UINT32] = 4, [NW_INT64] = 8, [NW_UINT64] = 8, [NW_FLOAT] = 4,  [NW_DOUBLE] = 8,
    };
    return sizes[type];
}

#endif
