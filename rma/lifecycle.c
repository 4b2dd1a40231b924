#include "rma/lifecycle.h"

#include "base/error.h"
#include "rma/access/offer.h"
#include "rma/access/rdma.h"
#include "rma/access/serve.h"
#include "rma/completion/origin.h"
#include "rma/region/memory.h"
#include "rma/state.h"
#include "rma/sync/barrier.h"
#include "rma/sync/signal.h"
#include "rma/sync/ticket_lock.h"
#include "rma/team.h"

#include <nearwire/coll.h>

#include <stdlib.h>
#include <string.h>

/* What each member tells the others before the memory is mapped. */
typedef struct address {
    uint64_t size;
    uint64_t address;
    uint64_t spare_names[NW_SPARE_CLASSES];
    uint32_t region_id;
    uint16_t kind;
    uint16_t has_custom;
} address_t;

void nw_region_note_ends(nw_region_t *region)
{
    for (int rank = 0; rank < region->size; rank++) {
        nw_member_t *member = &region->members[rank];
        if (member->peer->state == NW_PEER_ALIVE || nw_member_has_ended(member))
            continue;
        member->has_ended = true;
        region->ended_members++;
        if (member->part.control)
            nw_update_unlock_shared(&member->part.control->update_lock);
        nw_ticket_lock_on_member_end(region, member);
        /* A living member may have learnt of it too, and never come to the barrier. */
        for (int round = 0; member->peer->state == NW_PEER_DEAD && round < NW_BARRIER_ROUNDS;
             round++)
            region->control->rounds[round].failed_at = UINT64_MAX;
    }
}

/* Drops what is under way: replies, a command that has half arrived, and RDMA keys. */
static void disconnect(nw_region_t *region)
{
    NW_LIST_FOR_EACH(link, &nw_engine.rma->channels) {
        nw_channel_t *channel = NW_CONTAINER_OF(link, nw_channel_t, link);
        nw_origin_forget(channel, region);
        if (channel->region == region) {
            channel->region = NULL;
            channel->sink = NULL;
        }
    }
    nw_extents_release(region);
}

void nw_region_destroy(nw_region_t *region)
{
    nw_engine_lock();
    nw_list_remove(&region->link);
    nw_task_retire(&region->granting);
    nw_serve_close(region);
    disconnect(region);
    nw_engine_unlock();
    nw_region_unmap(region);
    for (int rank = 0; rank < region->size; rank++) {
        free(region->members[rank].attached.items);
        nw_tuner_destroy(&region->members[rank].tuner);
    }
    free(region);
}

/* The first region makes this layer's state. Returns false for lack of memory. */
static bool take_id(uint32_t *id)
{
    nw_engine_lock();
    nw_rma_t *rma = nw_engine.rma;
    if (!rma && (rma = nw_engine.rma = calloc(1, sizeof *rma))) {
        nw_list_init(&rma->channels);
        nw_list_init(&rma->regions);
        nw_list_init(&rma->windows);
        nw_list_init(&rma->heaps);
    }
    if (rma)
        *id = ++rma->last_region_id;
    nw_engine_unlock();
    return rma != NULL;
}

static nw_result_t check(const nw_comm_t *comm, const nw_win_options_t *options)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (!comm->peers[rank]->endpoint)
            return nw_comm_refuse(comm, rank);
    if ((unsigned)options->kind > NW_WIN_DYNAMIC)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not a kind of window", (int)options->kind);
    if (options->size > PTRDIFF_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "the window is larger than the address space");
    return NW_OK;
}

static nw_region_t *new_region(const nw_comm_t *comm, const nw_region_options_t *options)
{
    uint32_t id = 0;
    nw_region_t *region =
        take_id(&id) ? calloc(1, sizeof *region + (size_t)comm->size * sizeof(nw_member_t)) : NULL;
    if (!region)
        return NULL;
    region->rank = comm->rank;
    region->size = comm->size;
    region->kind = options->memory.kind;
    region->grows = options->grows;
    region->wakes_target = options->wakes_target;
    region->custom = options->memory.custom;
    nw_list_init(&region->link);
    nw_ticket_lock_open(region);
    nw_serve_open(region);
    for (int rank = 0; rank < region->size; rank++) {
        region->members[rank].rank = rank;
        region->members[rank].peer = comm->peers[rank];
        nw_list_init(&region->members[rank].lock.link);
    }
    nw_member_t *self = &region->members[region->rank];
    self->part.size = region->kind == NW_WIN_DYNAMIC ? 0 : options->memory.size;
    self->part.data = region->kind == NW_WIN_OWN ? options->memory.base : NULL;
    self->region_id = id;
    return region;
}

static nw_result_t exchange_addresses(nw_region_t *region, nw_comm_t *comm,
                                      const nw_spares_t *spares, address_t *all)
{
    const nw_member_t *self = &region->members[region->rank];
    const address_t own = {
        .size = self->part.size,
        .address = (uintptr_t)self->part.data,
        .spare_names = {spares->of_class[NW_SPARE_SMALL].name,
                        spares->of_class[NW_SPARE_LARGE].name},
        .region_id = self->region_id,
        .kind = (uint16_t)region->kind,
        .has_custom = region->custom != NULL,
    };
    const nw_result_t result = nw_allgather(comm, &own, all, sizeof own);
    for (int rank = 0; rank < region->size && result == NW_OK; rank++) {
        if (all[rank].kind != own.kind || all[rank].has_custom != own.has_custom)
            return NW_FAIL(NW_ERR_ARGUMENT,
                           "rank %d asks for another kind of window, or differs in its custom "
                           "function",
                           rank);
        region->members[rank].part.size = all[rank].size;
        region->members[rank].part.address = all[rank].address;
        memcpy(region->members[rank].spare_names, all[rank].spare_names, sizeof own.spare_names);
        region->members[rank].region_id = all[rank].region_id;
    }
    return result;
}

static nw_spares_t take_spares(void)
{
    nw_engine_lock();
    const nw_spares_t spares = nw_engine.rma->spares;
    nw_engine.rma->spares = (nw_spares_t){0};
    nw_engine_unlock();
    return spares;
}

/* Each replaces the one of its class. */
static void keep_spares(const nw_spares_t *spares)
{
    for (size_t i = 0; i < NW_SPARE_CLASSES; i++) {
        if (!spares->of_class[i].segment)
            continue;
        nw_engine_lock();
        nw_segment_t *const replaced = nw_engine.rma->spares.of_class[i].segment;
        nw_engine.rma->spares.of_class[i] = spares->of_class[i];
        nw_engine_unlock();
        nw_segment_detach(replaced);
    }
}

/* The last agreement keeps commands away until every member is ready for them. */
static nw_result_t assemble(nw_region_t *region, nw_local_team_t *local, address_t *all)
{
    nw_spares_t spares = take_spares();
    nw_result_t result = exchange_addresses(region, local->comm, &spares, all);
    if (result == NW_OK)
        result = nw_region_map(region, local, &spares);
    keep_spares(&spares);
    if (result == NW_OK) {
        nw_engine_lock();
        nw_list_append(&nw_engine.rma->regions, &region->link);
        nw_region_note_ends(region);
        nw_engine_unlock();
    }
    return nw_agree(local->comm, result);
}

nw_result_t nw_region_create(nw_comm_t *comm, const nw_region_options_t *options, nw_result_t own,
                             nw_region_t **created)
{
    nw_local_team_t local;
    const nw_result_t opened = nw_local_team_open(&local, comm);
    if (own == NW_OK)
        own = opened == NW_OK ? check(comm, &options->memory) : opened;
    nw_region_t *region = own == NW_OK ? new_region(comm, options) : NULL;
    address_t *all = malloc((size_t)comm->size * sizeof *all);
    if (own == NW_OK && !(region && all))
        own = NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a window of %d ranks", comm->size);

    nw_result_t result = nw_agree(comm, own);
    if (result == NW_OK && own == NW_OK)
        result = assemble(region, &local, all);
    free(all);
    nw_local_team_close(&local);
    if (result == NW_OK)
        *created = region;
    else if (region)
        nw_region_destroy(region);
    return result;
}

/* A failed barrier does not show that the living members are done with the region. Those that reach
 * its memory by themselves are waited for, and the others' commands find a zombie. */
static void leave_zombie(nw_region_t *region)
{
    for (nw_member_t *member = region->members; member < &region->members[region->size]; member++)
        if (nw_neighbour_of(member->peer))
            nw_signal_await((nw_awaited_signal_t){&region->control->pairs[member->rank].leaves, 1,
                                                  member, NULL},
                            "window free");
    nw_engine_lock();
    region->is_zombie = true;
    region->control->lock.is_broken = true;
    disconnect(region);
    nw_engine_unlock();
}

nw_result_t nw_region_free(nw_region_t *region)
{
    for (int rank = 0; rank < region->size; rank++)
        nw_offers_finish(region, &region->members[rank]);
    for (nw_member_t *member = region->members; member < &region->members[region->size]; member++)
        if (nw_neighbour_of(member->peer))
            nw_signal_raise(region, member, &region->control->pairs[region->rank].leaves, 1);
    const nw_result_t result = nw_region_barrier(region, "window free");
    if (region->failed_barrier != 0) {
        leave_zombie(region);
        return result;
    }
    const nw_spares_t spares = nw_region_take_spare(region);
    nw_region_destroy(region);
    keep_spares(&spares);
    return result;
}
