/* Combines operands, among them one that is still arriving. */
#ifndef NW_COLL_OPERAND_H
#define NW_COLL_OPERAND_H

#include "coll/algorithms/call.h"

/* out = left op right. `out` may be either operand; if it is `left`, `right` may be overwritten. */
void nw_combine(const nw_reduction_t *reduction, void *out, const void *left, const void *right,
                size_t size);

/* A message that is one operand of a step. A built-in operation combines it straight from the
 * transport's memory. What comes out of order or in the middle of an element waits in `spill`. So
 * does what the progress thread takes, since its floating-point mode is not the program's, and all
 * for the program's own function, which must not run under the engine's lock. */
typedef struct nw_intake {
    nw_combine_fn *kernel;
    char *out;
    const char *other;
    bool is_left;
    size_t size;
    size_t combined;
    char *spill; /* of at least `size` bytes; it may be `out` */
} nw_intake_t;

/* Where to receive the message. */
nw_layout_t nw_intake_layout(nw_intake_t *intake);

/* Combines what was spilt. */
void nw_intake_finish(const nw_intake_t *intake, const nw_reduction_t *reduction);

#endif
