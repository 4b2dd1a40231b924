/* The arithmetic of reductions and of atomic updates. */
#ifndef NEARWIRE_REDUCE_H
#define NEARWIRE_REDUCE_H

/* Arrays of these need no alignment. */
typedef enum nw_type {
    NW_INT8,
    NW_UINT8,
    NW_INT16,
    NW_UINT16,
    NW_INT32,
    NW_UINT32,
    NW_INT64,
    NW_UINT64,
    NW_FLOAT,
    NW_DOUBLE,
} nw_type_t;

/* Integer sums and products wrap round. The logical and bitwise operations take only integers; the
 * logical ones read any value but 0 as true, and give 0 or 1. */
typedef enum nw_op {
    NW_SUM,
    NW_PRODUCT,
    NW_MIN,
    NW_MAX,
    NW_LOGICAL_AND,
    NW_LOGICAL_OR,
    NW_LOGICAL_XOR,
    NW_BITWISE_AND,
    NW_BITWISE_OR,
    NW_BITWISE_XOR,
    /* Only for updates of a window. */
    NW_REPLACE,
    NW_NO_OP,
} nw_op_t;

#endif
