#include "rma/access/path.h"

#include "base/error.h"
#include "base/pages.h"
#include "rma/completion/origin.h"
#include "rma/region/attached.h"

static nw_result_t find_own_range(const nw_region_t *region, size_t address, size_t size,
                                  nw_path_t *path)
{
    nw_engine_lock();
    path->place = nw_attached_find(region, address, size);
    nw_engine_unlock();
    if (!path->place)
        return NW_FAIL(NW_ERR_RANGE, "rank %d has not attached the %zu bytes at %#zx", region->rank,
                       size, address);
    path->kind = NW_PATH_MAPPED;
    return NW_OK;
}

/* It must not overtake commands, and the owner may be waiting for one to wake it. But a copy need
 * not wait for a burst to other places, whose target may be computing. */
static bool must_follow(const nw_region_t *region, const nw_path_t *path, size_t size,
                        bool is_update)
{
    const nw_member_t *const target = path->target;
    return target->completion.is_busy &&
           (is_update || !region->has_bursts ||
            nw_origin_may_touch(target, path->address - target->part.address, size));
}

static bool suits_transport(const nw_region_t *region, const nw_path_t *path, size_t size,
                            bool is_update)
{
    nw_member_t *target = path->target;
    if (must_follow(region, path, size, is_update) || !nw_neighbour_of(target->peer) ||
        (is_update && !target->part.control))
        return false;
    if (region->kind == NW_WIN_DYNAMIC)
        return target->part.control && nw_attached_is_known(target, path->address, size);
    return region->kind == NW_WIN_OWN;
}

/* The caller waits for the adapter, which only a large copy is worth. Updates are left to the
 * target, since an adapter's atomics are not atomic against the target's processors. */
static bool suits_rdma(const nw_region_t *region, const nw_member_t *target, size_t size,
                       bool is_update)
{
    enum {
        SMALLEST_RDMA = 16 << 10
    };
    return size >= SMALLEST_RDMA && target->peer->endpoint->ops->rdma && !is_update &&
           !target->completion.is_busy && region->kind != NW_WIN_DYNAMIC;
}

/* How far an access may go from the start of the target's part. */
static size_t limit_of(const nw_region_t *region, const nw_member_t *target)
{
    if (region->kind != NW_WIN_CONTIGUOUS || !region->has_loose_ranges)
        return target->part.size;
    const nw_member_t *last = &region->members[region->size - 1];
    return nw_whole_pages((uintptr_t)last->part.data + last->part.size) -
           (uintptr_t)target->part.data;
}

bool nw_path_may_hold(const nw_region_t *region, const nw_member_t *target, size_t offset,
                      size_t size)
{
    const size_t limit = limit_of(region, target);
    return size <= PTRDIFF_MAX &&
           (region->kind == NW_WIN_DYNAMIC || (offset <= limit && size <= limit - offset));
}

nw_result_t nw_path_find(nw_region_t *region, int rank, size_t offset, size_t size, bool is_update,
                         nw_path_t *path)
{
    nw_member_t *target = &region->members[rank];
    *path = (nw_path_t){
        .kind = NW_PATH_COMMANDS, .target = target, .address = target->part.address + offset};
    if (size == 0)
        return NW_OK;
    if (!nw_path_may_hold(region, target, offset, size))
        return NW_FAIL(NW_ERR_RANGE, "%zu bytes at offset %td are outside the %zu of rank %d", size,
                       (ptrdiff_t)offset, target->part.size, rank);
    if (region->kind == NW_WIN_DYNAMIC && rank == region->rank)
        return find_own_range(region, offset, size, path);
    if (target->part.data || rank == region->rank) {
        path->kind = NW_PATH_MAPPED;
        path->place = nw_member_place(target, offset);
    } else if (suits_transport(region, path, size, is_update)) {
        path->kind = NW_PATH_TRANSPORT;
    } else if (suits_rdma(region, target, size, is_update)) {
        path->kind = NW_PATH_RDMA;
    }
    return NW_OK;
}

bool nw_path_read(const nw_path_t *path, size_t within, void *to, size_t size)
{
    if (path->kind == NW_PATH_SCATTERED) {
        nw_layout_pack(path->places, within, to, size);
        return true;
    }
    nw_btl_endpoint_t *endpoint = path->target->peer->endpoint;
    nw_engine_lock();
    const bool has_read = endpoint->ops->read(endpoint, to, path->address + within, size);
    nw_engine_unlock();
    return has_read;
}

bool nw_path_write(const nw_path_t *path, size_t within, const void *from, size_t size)
{
    if (path->kind == NW_PATH_SCATTERED) {
        nw_layout_unpack(path->places, within, from, size);
        return true;
    }
    nw_peer_t *peer = path->target->peer;
    nw_engine_lock();
    const bool has_written = peer->endpoint->ops->write(peer->endpoint, path->address + within,
                                                        nw_without_const(from), size);
    if (has_written)
        peer->bytes_sent += size;
    nw_engine_unlock();
    return has_written;
}
