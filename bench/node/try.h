#ifndef NW_BENCH_TRY_H
#define NW_BENCH_TRY_H

#include "base/error.h"

/* Passes a failure up. Only for functions that have nothing to release. */
#define TRY(call)                         \
    do {                                  \
        const nw_result_t tried = (call); \
        if (tried != NW_OK)               \
            return tried;                 \
    } while (0)

#endif
