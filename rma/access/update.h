/* Accumulates and atomics, under the target's update lock: see region/update_lock.h.
 *
 * That lock is not fair, and an owner that computes tries it only now and then. So one that has
 * failed says that it wants it, and the others pause after each update until it has had it. */
#ifndef NW_RMA_ACCESS_UPDATE_H
#define NW_RMA_ACCESS_UPDATE_H

#include "base/reduce.h"
#include "rma/access/access.h"
#include "rma/region/region.h"

/* `size` bytes of whole elements. `result` gets their earlier values, unless it is NULL. */
nw_result_t nw_region_update(nw_region_t *region, int rank, size_t offset, size_t size,
                             nw_update_t update, const void *operand, void *result);
nw_result_t nw_region_update_scattered(nw_region_t *region, int rank, const nw_layout_t *places,
                                       nw_update_t update, const void *operand, void *result);

/* For a command, with the engine's lock. Waits only for a moment, and says whether it is done. */
bool nw_region_try_update_own(const nw_region_t *region, void *place, size_t size,
                              nw_update_t update, const void *operand, void *result);

/* The same for places that do not overlap, of at most NW_UPDATE_PIECE bytes. */
bool nw_region_try_update_own_scattered(const nw_region_t *region, const nw_layout_t *places,
                                        const nw_access_t *access);

/* For the holder of this rank's update lock: on each block in order. */
void nw_region_update_blocks(const nw_region_t *region, const struct iovec *blocks, size_t size,
                             const nw_access_t *access);

/* Whether a member has died while it held the lock. If that was for a word, it unlocks instead. */
bool nw_region_has_lost(const nw_region_t *region, nw_update_lock_t *lock);

/* Adds one word of 8 bytes, if it is mapped and nobody contends for it. That takes no call, and so
 * no registers are saved: the lock's instruction would have to wait for those stores. */
bool nw_region_try_add(const nw_region_t *region, int rank, size_t offset, nw_type_t type,
                       const void *operand, void *result);

/* Likewise for an array of more than a word and at most NW_UPDATE_PIECE, with one call. */
bool nw_region_try_combine(const nw_region_t *region, int rank, size_t offset, size_t size,
                           nw_combine_fn *combine, const void *operand);

#endif
