/* Long accesses to mapped memory. Loads and stores are best for lines in the origin's cache. But
 * lines that the target uses between its epochs would cross to the origin and back. So a put may
 * stream its stores past the caches, and a get or an update may be offered to the target. */
#ifndef NW_RMA_ACCESS_MAPPED_H
#define NW_RMA_ACCESS_MAPPED_H

#include "rma/access/access.h"
#include "rma/access/turn.h"
#include "rma/region/region.h"

/* A shorter one is over too soon to pay for the choice. */
enum {
    NW_LONG_MAPPED_ACCESS = 16 << 10
};

void nw_mapped_put(const nw_region_t *region, nw_member_t *target, void *place, const void *data,
                   size_t size);
void nw_mapped_get(const nw_region_t *region, nw_member_t *target, size_t offset, void *data,
                   size_t size);

/* A get or an update, of which the target has made the first `done` bytes. */
typedef struct nw_mapped_access {
    size_t done;
    nw_turn_t turn;
    float surcharge;
} nw_mapped_access_t;

/* The caller makes the rest by loads and stores, and then ends the turn. */
nw_mapped_access_t nw_mapped_begin(const nw_region_t *region, nw_member_t *target,
                                   nw_win_range_t range, const nw_access_t *access);

#endif
