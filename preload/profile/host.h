/* What the profiler asks of the host. A word holds a handle or a pointer of any ABI. */
#ifndef NW_PRELOAD_PROFILE_HOST_H
#define NW_PRELOAD_PROFILE_HOST_H

#include "preload/backend.h"

#include <stdbool.h>
#include <stdint.h>

#define NW_UNSIZED INT64_C(-1)

/* What the wrapper of that symbol is to call. */
nw_entry_fn *nw_find_next(const char *symbol);

/* 0 if it cannot be had. */
int nw_world_size(void);

/* These give NW_UNSIZED where the host cannot tell. `counts` has one for each rank. */
int64_t nw_bytes(int64_t count, uintptr_t type);
int64_t nw_mean_bytes(uintptr_t counts, bool are_wide, uintptr_t type, uintptr_t comm);

bool nw_is_in_place(uintptr_t buffer);
uintptr_t nw_handle_at(uintptr_t address);

static inline void *nw_pointer(uintptr_t word)
{
    return (void *)word; // NOLINT(performance-no-int-to-ptr): wrappers take all as words
}

#endif
