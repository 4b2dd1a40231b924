/* RDMA reads and writes. A copy is cut into pieces, and each takes the rail that has least to do,
 * so that a faster rail gets more. */
#include "verbs_btl/state.h"

enum {
    SMALLEST_STRIPE = 64 << 10,
    LARGEST_PIECE = 1 << 20,
    SLOTS_FOR_A_PIECE = 2,
    NO_RAIL = NW_VERBS_RAILS_MAX,
};

static bool may_copy(nw_btl_endpoint_t *endpoint)
{
    nw_verbs_connect(endpoint);
    const nw_verbs_peer_t *peer = nw_verbs_peer_of(endpoint);
    return !peer->remote.is_lost &&
           (peer->stage == NW_VERBS_CONNECTING || peer->stage == NW_VERBS_CONNECTED);
}

static nw_pin_t *pin(nw_btl_endpoint_t *endpoint, void *base, size_t size, nw_pin_use_t use)
{
    nw_verbs_pin_t *taken = nw_pins_take(&nw_verbs_peer_of(endpoint)->verbs->pins, base, size, use);
    return taken ? &taken->base : NULL;
}

static void unpin(nw_pin_t *pin)
{
    nw_pins_give_back(NW_CONTAINER_OF(pin, nw_verbs_pin_t, base));
}

static size_t choose_rail(const nw_verbs_peer_t *peer)
{
    size_t chosen = NO_RAIL;
    unsigned least = NW_VERBS_COPY_CREDITS - SLOTS_FOR_A_PIECE + 1;
    for (size_t turn = 0; turn < peer->address.rail_count; turn++) {
        const size_t rail = (turn + (size_t)peer->remote.number) % peer->address.rail_count;
        const nw_verbs_connection_t *connection = &peer->connections[rail];
        if ((peer->rails >> rail & 1) && connection->is_proven &&
            connection->posted[NW_WORK_COPY] < least) {
            chosen = rail;
            least = connection->posted[NW_WORK_COPY];
        }
    }
    return chosen;
}

static size_t size_of_piece(const nw_verbs_peer_t *peer, const nw_rdma_copy_t *copy, size_t rail)
{
    const size_t rails = (size_t)__builtin_popcount(peer->rails);
    const size_t share = nw_round_up((copy->size + rails - 1) / rails, SMALLEST_STRIPE);
    const size_t largest = nw_min_size(LARGEST_PIECE, peer->address.rails[rail].largest_message);
    return nw_min_size(nw_min_size(share, largest), copy->size - copy->started);
}

static bool post(nw_verbs_peer_t *peer, nw_rdma_copy_t *copy, size_t rail, struct ibv_sge local,
                 enum ibv_wr_opcode opcode)
{
    struct ibv_send_wr work = {
        .sg_list = &local,
        .num_sge = 1,
        .opcode = opcode,
        .wr.rdma = {copy->address + copy->started, copy->key.words[rail]},
    };
    nw_verbs_slot_t *slot = nw_verbs_slots_take(&peer->verbs->pool.bare, NW_WORK_COPY, peer);
    slot->copy = copy;
    const bool is_posted = nw_verbs_post(slot, rail, &work);
    copy->pieces_under_way += is_posted;
    return is_posted;
}

/* A write completes when the remote adapter has it, which may be before memory has, so a read
 * follows to flush it. */
static void start_piece(nw_verbs_peer_t *peer, nw_rdma_copy_t *copy, size_t rail)
{
    const nw_verbs_pin_t *local =
        NW_CONTAINER_OF(nw_without_const(copy->pin), nw_verbs_pin_t, base);
    const nw_rail_t *own = &peer->verbs->rails[rail];
    const size_t size = size_of_piece(peer, copy, rail);
    const struct ibv_sge piece = {(uintptr_t)copy->local + copy->started, (uint32_t)size,
                                  local->regions[rail]->lkey};
    const struct ibv_sge sink = {(uintptr_t)&own->sink, 1, own->sink_region->lkey};
    if (!post(peer, copy, rail, piece, copy->is_write ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ) ||
        (copy->is_write && !post(peer, copy, rail, sink, IBV_WR_RDMA_READ)))
        return;
    copy->started += size;
    peer->verbs->stats.copied += size;
    if (copy->started == copy->size)
        nw_list_remove(&copy->link);
}

/* Per-peer quota, as for frames: a peer may hold fewer slots than are free. */
static void start_pieces(nw_verbs_peer_t *peer)
{
    while (peer->stage == NW_VERBS_CONNECTED && !nw_list_is_empty(&peer->copies)) {
        const size_t rail = choose_rail(peer);
        if (rail == NO_RAIL || peer->verbs->pool.bare.free_count <
                                   peer->connections[rail].posted[NW_WORK_COPY] + SLOTS_FOR_A_PIECE)
            return;
        start_piece(peer, NW_CONTAINER_OF(peer->copies.next, nw_rdma_copy_t, link), rail);
    }
}

static void start(nw_btl_endpoint_t *endpoint, nw_rdma_copy_t *copy)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(endpoint);
    copy->started = 0;
    copy->pieces_under_way = 0;
    copy->has_failed = false;
    nw_list_append(&peer->copies, &copy->link);
    nw_verbs_connect(endpoint);
    start_pieces(peer);
    if (!nw_list_is_empty(&peer->copies))
        nw_remote_schedule(&peer->remote);
}

const nw_rdma_ops_t nw_verbs_rdma_ops = {
    .may_copy = may_copy,
    .pin = pin,
    .unpin = unpin,
    .start = start,
};

static void give_up(nw_rdma_copy_t *copy)
{
    copy->has_failed = true;
    nw_list_remove(&copy->link);
}

static void end_if_over(nw_rdma_copy_t *copy)
{
    if (copy->pieces_under_way == 0 && nw_list_is_empty(&copy->link))
        copy->on_end(copy, !copy->has_failed);
}

void nw_verbs_on_piece(nw_rdma_copy_t *copy, bool has_worked)
{
    copy->pieces_under_way--;
    if (!has_worked)
        give_up(copy);
    end_if_over(copy);
}

bool nw_verbs_advance_copies(nw_verbs_peer_t *peer)
{
    start_pieces(peer);
    while (!nw_list_is_empty(&peer->copies) && !may_copy(&peer->remote.base)) {
        nw_rdma_copy_t *copy = NW_CONTAINER_OF(peer->copies.next, nw_rdma_copy_t, link);
        give_up(copy);
        end_if_over(copy);
    }
    return nw_list_is_empty(&peer->copies) ||
           peer->verbs->pool.bare.free_count >= SLOTS_FOR_A_PIECE;
}
