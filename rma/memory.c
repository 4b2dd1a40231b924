/* A segment holds the local members' control blocks, and then their parts. */
#include "rma/memory.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/topology.h"
#include "job/networks.h"
#include "rml_bcast/share.h"
#include "shmem/capacity.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* Up to this many bytes for each member, reserving a window is cheaper than faulting it in. */
    LARGEST_RESERVED = 64 << 10,
};

static size_t control_size(const nw_win_t *win)
{
    return nw_round_up(sizeof(nw_control_t) + (size_t)win->size * sizeof(nw_pair_signals_t),
                       NW_CONTROL_ALIGNMENT);
}

static bool is_allocated(const nw_win_t *win)
{
    return win->kind < NW_WIN_OWN;
}

static size_t room_for(const nw_win_t *win, int rank)
{
    const size_t size = is_allocated(win) ? win->members[rank].size : 0;
    return win->kind == NW_WIN_CONTIGUOUS ? size : nw_whole_pages(size);
}

static size_t start_of_parts(const nw_win_t *win, int count)
{
    return nw_whole_pages((size_t)count * control_size(win));
}

/* Each page is reserved by the member whose part reaches into it first. */
static nw_share_plan_t plan_for(const nw_win_t *win, const nw_local_team_t *local)
{
    nw_share_plan_t plan = {.message_id = NW_CONTROL_VERSION,
                            .size = start_of_parts(win, local->team.size)};
    for (int i = 0; i < local->team.size; i++) {
        const size_t start = nw_whole_pages(plan.size);
        if (__builtin_add_overflow(plan.size, room_for(win, local->members[i]), &plan.size) ||
            plan.size > PTRDIFF_MAX)
            plan.size = PTRDIFF_MAX;
        if (i != local->team.index)
            continue;
        plan.own_offset = i == 0 ? 0 : start;
        plan.own_size = (win->is_heap ? start : nw_whole_pages(plan.size)) - plan.own_offset;
    }
    plan.size = nw_whole_pages(plan.size);
    plan.is_lazy = !win->is_heap && plan.size - start_of_parts(win, local->team.size) >
                                        (size_t)local->team.size * LARGEST_RESERVED;
    return plan;
}

static void lay_out(nw_win_t *win, const int *ranks, int count, char *base)
{
    char *part = base + start_of_parts(win, count);
    for (int i = 0; i < count; i++) {
        nw_member_t *member = &win->members[ranks[i]];
        member->control = (void *)(base + (size_t)i * control_size(win));
        member->neighbour = nw_neighbour_of(member->peer);
        if (is_allocated(win))
            member->data = part;
        part += room_for(win, ranks[i]);
    }
    const nw_member_t *self = &win->members[win->rank];
    win->control = self->control;
    win->is_promised = is_allocated(win) && self->size > 0;
    if (win->is_promised)
        nw_networks_promise(self->data, self->size, !win->is_heap);
}

static nw_result_t map_shared(nw_win_t *win, nw_local_team_t *local)
{
    const nw_share_plan_t plan = plan_for(win, local);
    const nw_result_t result =
        nw_share_segment(&local->team, &nw_engine.settings, &plan, &win->segment);
    if (result != NW_OK)
        return result;
    if (!win->is_heap)
        nw_segment_seal(win->segment);
    lay_out(win, local->members, local->team.size, nw_segment_base(win->segment));
    return NW_OK;
}

/* The kernel would judge each member's mapping by itself, or none at all. */
static nw_result_t map_private(nw_win_t *win, const nw_local_team_t *local)
{
    const nw_share_plan_t plan = plan_for(win, local);
    if (plan.is_lazy && plan.size > nw_memory_capacity())
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "no memory for a window of %zu MiB on a node of %zu MiB; use more nodes",
                       plan.size >> 20, nw_memory_capacity() >> 20);
    const size_t size = start_of_parts(win, 1) + room_for(win, win->rank);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (win->is_heap ? MAP_NORESERVE : 0);
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (base == MAP_FAILED)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a window of %zu bytes: %s",
                       win->members[win->rank].size, strerror(errno));
    win->private_size = size;
    lay_out(win, &win->rank, 1, base);
    return NW_OK;
}

nw_result_t nw_win_map(nw_win_t *win, nw_local_team_t *local)
{
    const bool must_share = win->kind == NW_WIN_SHARED || win->kind == NW_WIN_CONTIGUOUS;
    if (must_share && local->team.size < win->size)
        return NW_FAIL(NW_ERR_UNREACHABLE,
                       "a shared window needs ranks that share memory, and only %d of these %d do",
                       local->team.size, win->size);
    if (local->team.size == 1)
        return map_private(win, local);
    const nw_result_t result = map_shared(win, local);
    if (result == NW_OK || must_share || result == NW_ERR_PEER_GONE || result == NW_ERR_FORMAT)
        return result;
    return map_private(win, local);
}

void nw_win_unmap(nw_win_t *win)
{
    if (win->is_promised)
        nw_networks_take_back_promise(win->members[win->rank].data);
    nw_segment_detach(win->segment);
    if (win->private_size > 0)
        munmap(win->control, win->private_size);
}

static size_t count_local_members(const nw_win_t *win)
{
    size_t count = 1;
    for (int rank = 0; rank < win->size; rank++)
        count += rank != win->rank && nw_neighbour_of(win->members[rank].peer);
    return count;
}

nw_result_t nw_win_reserve(const nw_win_t *win, size_t offset, size_t size)
{
    if (offset + size > nw_memory_capacity() / count_local_members(win))
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "no memory for a heap of %zu MiB on each rank of this node",
                       (offset + size) >> 20);
    char *start = win->members[win->rank].data + offset;
    nw_topology_bind_memory(start, size);
    if (!win->segment) {
        if (madvise(start, size, MADV_POPULATE_WRITE) != 0 && errno == ENOMEM)
            return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %zu more bytes of a heap", size);
        return NW_OK;
    }
    return nw_segment_reserve(win->segment, (size_t)(start - (char *)nw_segment_base(win->segment)),
                              size);
}
