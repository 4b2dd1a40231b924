/* Checks an access, and chooses how it reaches its target. No other file makes that choice. */
#ifndef NW_RMA_PATH_H
#define NW_RMA_PATH_H

#include "rma/window.h"

typedef enum nw_way {
    NW_WAY_MAPPED,    /* loads and stores at `place` */
    NW_WAY_TRANSPORT, /* the transport's read and write at `address`, or commands if they fail */
    NW_WAY_RDMA,      /* the same through rma/extents.h */
    NW_WAY_SCATTERED, /* the same through `places`, a layout of mapped memory */
    NW_WAY_VECTORED,  /* loads and stores in the blocks of such a layout */
    NW_WAY_COMMANDS,
} nw_way_t;

typedef struct nw_path {
    nw_way_t way;
    nw_member_t *target;
    char *place;
    uint64_t address;
    const nw_layout_t *places;
} nw_path_t;

nw_result_t nw_win_check_epoch(const nw_win_t *win, int rank);

/* An update needs the target's guard as well as its memory. */
nw_result_t nw_path_find(nw_win_t *win, int rank, size_t offset, size_t size, bool is_update,
                         nw_path_t *path);

/* For a caller that has found the places itself, by nw_win_reach. */
nw_result_t nw_path_find_scattered(nw_win_t *win, int rank, const nw_layout_t *places,
                                   nw_path_t *path);

/* For NW_WAY_TRANSPORT and NW_WAY_SCATTERED, `within` bytes into the range. */
bool nw_path_read(const nw_path_t *path, size_t within, void *to, size_t size);
bool nw_path_write(const nw_path_t *path, size_t within, const void *from, size_t size);

/* The fast path: where a valid range is mapped. Anything else gives NULL. */
NW_INLINE char *nw_path_mapped(const nw_win_t *win, int rank, size_t offset, size_t size)
{
    if (NW_UNLIKELY(!nw_win_has_rank(win, rank)))
        return NULL;
    const nw_member_t *target = &win->members[rank];
    const bool is_mapped = target->data && nw_member_is_open(win, target) &&
                           offset <= target->size && size <= target->size - offset;
    return NW_LIKELY(is_mapped) ? target->data + offset : NULL;
}

#endif
