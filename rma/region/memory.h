/* The memory behind a region: one segment for each node, or failing that private pages. */
#ifndef NW_RMA_REGION_MEMORY_H
#define NW_RMA_REGION_MEMORY_H

#include "rma/region/region.h"
#include "rma/team.h"

/* The segment of a region that was freed. Making one takes ten times as long as all else that a
 * window needs, so the same ranks take it for their next. */
typedef struct nw_spare {
    nw_segment_t *segment; /* NULL if there is none */
    uint64_t name;         /* the same on all ranks that have it; 0 if there is none */
    int ranks;             /* how many they are */
    size_t controls;       /* bytes that their control blocks take */
} nw_spare_t;

typedef struct nw_spares {
    nw_spare_t of_class[NW_SPARE_CLASSES];
} nw_spares_t;

/* Collective over the local members, whose sizes and spares must be known. Sets their `control` and
 * `data`, and empties a spare that it takes. */
nw_result_t nw_region_map(nw_region_t *region, nw_local_team_t *local, nw_spares_t *spares);

/* Once no member accesses the region: takes its segment from it, if that is worth keeping. */
nw_spares_t nw_region_take_spare(nw_region_t *region);

void nw_region_unmap(nw_region_t *region);

/* For a region that grows: gives memory to a range of this rank's part. */
nw_result_t nw_region_reserve(const nw_region_t *region, size_t offset, size_t size);

#endif
