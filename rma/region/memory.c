/* A segment holds the local members' control blocks, and then their parts. */
#include "rma/region/memory.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/topology.h"
#include "job/networks.h"
#include "rml_bcast/share.h"
#include "shmem/capacity.h"
#include "shmem/order.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* Up to this many bytes for each member, reserving a window is cheaper than faulting it in. */
    LARGEST_RESERVED = 4 << 10,
    /* For each member. A small spare has to be zeroed, and a large one keeps its page tables. */
    LARGEST_SMALL_SPARE = 64 << 10,
    LARGEST_SPARE = 64 << 20,
};

_Static_assert(offsetof(nw_control_t, update_lock) == 0, "the locks lie where the blocks do");

static size_t control_size(const nw_region_t *region)
{
    return nw_whole_pages(sizeof(nw_control_t) + (size_t)region->size * sizeof(nw_pair_signals_t));
}

static bool is_allocated(const nw_region_t *region)
{
    return region->kind < NW_WIN_OWN;
}

static size_t room_for(const nw_region_t *region, int rank)
{
    const size_t size = is_allocated(region) ? region->members[rank].part.size : 0;
    return region->kind == NW_WIN_CONTIGUOUS ? size : nw_whole_pages(size);
}

static size_t start_of_parts(const nw_region_t *region, int count)
{
    return (size_t)count * control_size(region);
}

/* Each page is reserved by the member whose part reaches into it first. */
static nw_share_plan_t plan_for(const nw_region_t *region, const nw_local_team_t *local)
{
    nw_share_plan_t plan = {.message_id = NW_CONTROL_VERSION,
                            .size = start_of_parts(region, local->team.size)};
    for (int i = 0; i < local->team.size; i++) {
        const size_t start = nw_whole_pages(plan.size);
        if (__builtin_add_overflow(plan.size, room_for(region, local->members[i]), &plan.size) ||
            plan.size > PTRDIFF_MAX)
            plan.size = PTRDIFF_MAX;
        if (i != local->team.index)
            continue;
        plan.control_offset = start_of_parts(region, i);
        plan.control_size = control_size(region);
        plan.own_offset = start;
        plan.own_size = (region->grows ? start : nw_whole_pages(plan.size)) - plan.own_offset;
    }
    plan.size = nw_whole_pages(plan.size);
    plan.is_lazy = !region->grows && plan.size - start_of_parts(region, local->team.size) >
                                         (size_t)local->team.size * LARGEST_RESERVED;
    return plan;
}

static void lay_out(nw_region_t *region, const int *ranks, int count, char *base)
{
    char *part = base + start_of_parts(region, count);
    for (int i = 0; i < count; i++) {
        nw_member_t *member = &region->members[ranks[i]];
        member->part.control = (void *)(base + (size_t)i * control_size(region));
        member->part.neighbour = nw_neighbour_of(member->peer);
        if (is_allocated(region))
            member->part.data = part;
        part += room_for(region, ranks[i]);
    }
    const nw_member_t *self = &region->members[region->rank];
    region->control = self->part.control;
    region->update_locks = (nw_update_locks_t){base, control_size(region), (size_t)count};
    if (region->wakes_target) /* its members poll words, and mix atomics with puts */
        region->control->update_lock.mode = NW_UPDATE_BIASED;
    region->usable = region->grows ? 0 : self->part.size;
    region->is_stable_range = is_allocated(region) && self->part.size > 0;
    if (region->is_stable_range)
        nw_networks_add_stable_range(self->part.data, self->part.size, !region->grows);
}

static nw_spare_class_t class_of(size_t size, size_t ranks)
{
    return size > ranks * LARGEST_SMALL_SPARE ? NW_SPARE_LARGE : NW_SPARE_SMALL;
}

/* All local members come to the same answer. */
static bool suits(const nw_spare_t *spare, nw_spare_class_t class, const nw_region_t *region,
                  const nw_local_team_t *local, size_t size)
{
    for (int i = 0; i < local->team.size; i++)
        if (region->members[local->members[i]].spare_names[class] != spare->name)
            return false;
    if (!spare->segment || spare->ranks != local->team.size || region->grows)
        return false;
    return class == NW_SPARE_SMALL ? nw_segment_size(spare->segment) == size
                                   : nw_segment_size(spare->segment) >= size &&
                                         spare->controls == start_of_parts(region, spare->ranks);
}

static nw_result_t find_segment(nw_region_t *region, nw_local_team_t *local, nw_spares_t *spares)
{
    const nw_share_plan_t plan = plan_for(region, local);
    const nw_spare_class_t class = class_of(plan.size, (size_t)local->team.size);
    nw_spare_t *const spare = &spares->of_class[class];
    if (suits(spare, class, region, local, plan.size)) {
        char *const base = nw_segment_base(spare->segment);
        memset(base + plan.control_offset, 0, plan.control_size);
        if (class == NW_SPARE_SMALL)
            memset(base + plan.own_offset, 0, plan.own_size);
        else
            nw_topology_bind_memory(base + plan.own_offset, plan.own_size);
        region->segment = spare->segment;
        *spare = (nw_spare_t){0};
        return NW_OK;
    }
    const nw_result_t result =
        nw_share_segment(&local->team, &nw_engine.settings, &plan, &region->segment);
    if (result == NW_OK && !region->grows)
        nw_segment_seal(region->segment);
    return result;
}

static nw_result_t map_shared(nw_region_t *region, nw_local_team_t *local, nw_spares_t *spares)
{
    const nw_result_t result = find_segment(region, local, spares);
    if (result != NW_OK)
        return result;
    const nw_member_t *leader = &region->members[local->members[0]];
    region->segment_name = (uint64_t)(leader->peer->number + 1) << 32 | leader->region_id;
    lay_out(region, local->members, local->team.size, nw_segment_base(region->segment));
    return NW_OK;
}

/* The kernel would judge each member's mapping by itself, or none at all. */
static nw_result_t map_private(nw_region_t *region, const nw_local_team_t *local)
{
    const nw_share_plan_t plan = plan_for(region, local);
    if (plan.is_lazy && plan.size > nw_memory_capacity())
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "no memory for a window of %zu MiB on a node of %zu MiB; use more nodes",
                       plan.size >> 20, nw_memory_capacity() >> 20);
    const size_t size = start_of_parts(region, 1) + room_for(region, region->rank);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (region->grows ? MAP_NORESERVE : 0);
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (base == MAP_FAILED)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a window of %zu bytes: %s",
                       region->members[region->rank].part.size, strerror(errno));
    region->private_size = size;
    lay_out(region, &region->rank, 1, base);
    return NW_OK;
}

nw_result_t nw_region_map(nw_region_t *region, nw_local_team_t *local, nw_spares_t *spares)
{
    const bool must_share = region->kind == NW_WIN_SHARED || region->kind == NW_WIN_CONTIGUOUS;
    if (must_share && local->team.size < region->size)
        return NW_FAIL(NW_ERR_UNREACHABLE,
                       "a shared window needs ranks that share memory, and only %d of these %d do",
                       local->team.size, region->size);
    if (local->team.size == 1)
        return map_private(region, local);
    const nw_result_t result = map_shared(region, local, spares);
    if (result == NW_OK || must_share || result == NW_ERR_PEER_GONE || result == NW_ERR_FORMAT)
        return result;
    return map_private(region, local);
}

/* The program may have made a table read-only. */
static bool undo_protection(const nw_segment_t *segment)
{
    return mprotect(nw_segment_base(segment), nw_segment_size(segment), PROT_READ | PROT_WRITE) ==
           0;
}

/* Each member gives back all parts, since a host's cache of pinned memory hears only of its own
 * process's calls. Others may still be leaving the last barrier, so the control blocks stay. Under
 * a quota, the pages might not come back. */
static bool give_back_parts(const nw_segment_t *segment, size_t controls)
{
    return !nw_backing_has_quota(nw_segment_backing(segment)) &&
           madvise((char *)nw_segment_base(segment) + controls, nw_segment_size(segment) - controls,
                   MADV_REMOVE) == 0;
}

nw_spares_t nw_region_take_spare(nw_region_t *region)
{
    nw_spares_t spares = {0};
    const size_t ranks = region->update_locks.count;
    if (!region->segment || region->grows ||
        nw_segment_size(region->segment) > ranks * LARGEST_SPARE)
        return spares;
    const nw_spare_t spare = {region->segment, region->segment_name, (int)ranks,
                              start_of_parts(region, (int)ranks)};
    const nw_spare_class_t class = class_of(nw_segment_size(spare.segment), ranks);
    if (undo_protection(spare.segment) &&
        (class == NW_SPARE_SMALL || give_back_parts(spare.segment, spare.controls))) {
        spares.of_class[class] = spare;
        region->segment = NULL;
    }
    return spares;
}

void nw_region_unmap(nw_region_t *region)
{
    if (region->is_stable_range)
        nw_networks_remove_stable_range(region->members[region->rank].part.data);
    nw_segment_detach(region->segment);
    if (region->private_size > 0)
        munmap(region->control, region->private_size);
}

static size_t count_local_members(const nw_region_t *region)
{
    size_t count = 1;
    for (int rank = 0; rank < region->size; rank++)
        count += rank != region->rank && nw_neighbour_of(region->members[rank].peer);
    return count;
}

nw_result_t nw_region_reserve(const nw_region_t *region, size_t offset, size_t size)
{
    if (offset + size > nw_memory_capacity() / count_local_members(region))
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "no memory for a heap of %zu MiB on each rank of this node",
                       (offset + size) >> 20);
    char *start = region->members[region->rank].part.data + offset;
    nw_topology_bind_memory(start, size);
    if (!region->segment) {
        if (madvise(start, size, MADV_POPULATE_WRITE) != 0 && errno == ENOMEM)
            return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %zu more bytes of a heap", size);
        return NW_OK;
    }
    return nw_segment_reserve(region->segment,
                              (size_t)(start - (char *)nw_segment_base(region->segment)), size);
}
