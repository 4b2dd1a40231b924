#include "rma/path.h"

#include "base/error.h"
#include "base/pages.h"
#include "rma/regions.h"

nw_result_t nw_win_check_epoch(const nw_win_t *win, int rank)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    if (!nw_member_is_open(win, &win->members[rank]))
        return NW_FAIL(NW_ERR_STATE,
                       "no epoch is open to rank %d: call a fence, a start or a lock first", rank);
    return NW_OK;
}

static nw_result_t find_own_region(const nw_win_t *win, size_t address, size_t size,
                                   nw_path_t *path)
{
    nw_engine_lock();
    path->place = nw_regions_find(win, address, size);
    nw_engine_unlock();
    if (!path->place)
        return NW_FAIL(NW_ERR_RANGE, "rank %d has not attached the %zu bytes at %#zx", win->rank,
                       size, address);
    path->way = NW_WAY_MAPPED;
    return NW_OK;
}

/* It must not overtake commands, and the owner may be waiting for one to wake it. */
static bool suits_transport(const nw_win_t *win, const nw_path_t *path, size_t size, bool is_update)
{
    const nw_member_t *target = path->target;
    if (target->is_busy || !nw_neighbour_of(target->peer) || (is_update && !target->control))
        return false;
    if (win->kind == NW_WIN_DYNAMIC)
        return target->control && nw_regions_are_published(target->control, path->address, size);
    return win->kind == NW_WIN_OWN;
}

/* The caller waits for the adapter, which only a large copy is worth. Updates are left to the
 * target, since an adapter's atomics are not atomic against the target's processors. */
static bool suits_rdma(const nw_win_t *win, const nw_member_t *target, size_t size, bool is_update)
{
    enum {
        SMALLEST_RDMA = 16 << 10
    };
    return size >= SMALLEST_RDMA && target->peer->endpoint->ops->rdma && !is_update &&
           !target->is_busy && win->kind != NW_WIN_DYNAMIC;
}

/* How far an access may go from the start of the target's part. */
static size_t limit_of(const nw_win_t *win, const nw_member_t *target)
{
    if (win->kind != NW_WIN_CONTIGUOUS || nw_win_enforces(win, NW_RULE_RANGES))
        return target->size;
    const nw_member_t *last = &win->members[win->size - 1];
    return nw_whole_pages((uintptr_t)last->data + last->size) - (uintptr_t)target->data;
}

nw_result_t nw_path_find(nw_win_t *win, int rank, size_t offset, size_t size, bool is_update,
                         nw_path_t *path)
{
    const nw_result_t result = nw_win_check_epoch(win, rank);
    if (result != NW_OK)
        return result;
    nw_member_t *target = &win->members[rank];
    *path =
        (nw_path_t){.way = NW_WAY_COMMANDS, .target = target, .address = target->address + offset};
    if (size == 0)
        return NW_OK;
    const size_t limit = limit_of(win, target);
    if (size > PTRDIFF_MAX ||
        (win->kind != NW_WIN_DYNAMIC && (offset > limit || size > limit - offset)))
        return NW_FAIL(NW_ERR_RANGE, "%zu bytes at offset %td are outside the %zu of rank %d", size,
                       (ptrdiff_t)offset, target->size, rank);
    if (win->kind == NW_WIN_DYNAMIC && rank == win->rank)
        return find_own_region(win, offset, size, path);
    if (target->data || rank == win->rank) {
        path->way = NW_WAY_MAPPED;
        path->place = nw_member_place(target, offset);
    } else if (suits_transport(win, path, size, is_update)) {
        path->way = NW_WAY_TRANSPORT;
    } else if (suits_rdma(win, target, size, is_update)) {
        path->way = NW_WAY_RDMA;
    }
    return NW_OK;
}

nw_result_t nw_path_find_scattered(nw_win_t *win, int rank, const nw_layout_t *places,
                                   nw_path_t *path)
{
    const nw_result_t result = nw_win_check_epoch(win, rank);
    if (result != NW_OK)
        return result;
    if (!places || !(win->members[rank].data || rank == win->rank))
        return NW_FAIL(NW_ERR_ARGUMENT, "the layout is NULL, or rank %d is not mapped here", rank);
    *path = (nw_path_t){.way = NW_WAY_SCATTERED, .target = &win->members[rank], .places = places};
    return NW_OK;
}

bool nw_path_read(const nw_path_t *path, size_t within, void *to, size_t size)
{
    if (path->way == NW_WAY_SCATTERED) {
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
    if (path->way == NW_WAY_SCATTERED) {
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
