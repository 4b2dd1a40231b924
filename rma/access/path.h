/* Checks an access's range, and chooses how it reaches its target. */
#ifndef NW_RMA_ACCESS_PATH_H
#define NW_RMA_ACCESS_PATH_H

#include "rma/region/region.h"

typedef enum nw_path_kind {
    NW_PATH_MAPPED,    /* loads and stores at `place` */
    NW_PATH_TRANSPORT, /* the transport's read and write at `address`, or commands if they fail */
    NW_PATH_RDMA,      /* the same through rdma.h */
    NW_PATH_SCATTERED, /* the same through `places`, a layout of mapped memory */
    NW_PATH_COMMANDS,
} nw_path_kind_t;

typedef struct nw_path {
    nw_path_kind_t kind;
    nw_member_t *target;
    char *place;
    uint64_t address;
    const nw_layout_t *places;
} nw_path_t;

/* An update needs the target's update lock as well as its memory. */
nw_result_t nw_path_find(nw_region_t *region, int rank, size_t offset, size_t size, bool is_update,
                         nw_path_t *path);

/* False if the range is outside the target's part. Only its owner knows a dynamic one's. */
bool nw_path_may_hold(const nw_region_t *region, const nw_member_t *target, size_t offset,
                      size_t size);

/* For NW_PATH_TRANSPORT and NW_PATH_SCATTERED, `within` bytes into the range. */
bool nw_path_read(const nw_path_t *path, size_t within, void *to, size_t size);
bool nw_path_write(const nw_path_t *path, size_t within, const void *from, size_t size);

/* The fast path: where a valid range is mapped. Anything else gives NULL. */
NW_INLINE char *nw_path_mapped(const nw_region_t *region, int rank, size_t offset, size_t size)
{
    const nw_member_t *target = &region->members[rank];
    const bool is_mapped =
        target->part.data && offset <= target->part.size && size <= target->part.size - offset;
    return NW_LIKELY(is_mapped) ? target->part.data + offset : NULL;
}

#endif
