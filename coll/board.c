#include "coll/board.h"

#include "base/error.h"

static nw_slot_t *own_slots(void)
{
    return nw_world()->peers[nw_engine.rank]->route.neighbour.coll_area;
}

int nw_slot_take(int users)
{
    nw_slot_t *slots = own_slots();
    for (int index = 0; slots && index < NW_SLOTS; index++) {
        nw_slot_t *slot = &slots[index];
        int none = 0;
        /* Acquires the last reads of the members that left. */
        if (!atomic_compare_exchange_strong(&slot->users, &none, users))
            continue;
        atomic_store_explicit(&slot->is_broken, false, memory_order_relaxed);
        for (int i = 0; i < NW_CELLS; i++)
            atomic_store_explicit(&slot->cells[i].stamp, 0, memory_order_relaxed);
        return index;
    }
    return -1;
}

void nw_slot_put_back(int slot)
{
    if (slot >= 0)
        atomic_store(&own_slots()[slot].users, 0);
}

nw_seat_t nw_seat_of(const nw_peer_t *peer, int slot)
{
    const nw_sm_neighbour_t *neighbour = &peer->route.neighbour;
    return (nw_seat_t){(nw_slot_t *)neighbour->coll_area + slot, *neighbour};
}

void nw_board_break(const nw_board_t *board)
{
    if (!board->seats || atomic_exchange(&board->own->is_broken, true))
        return;
    for (int rank = 0; rank < board->circle->size; rank++)
        nw_board_nudge(board, rank);
}

void nw_board_leave(const nw_board_t *board)
{
    for (int rank = 0; board->seats && rank < board->circle->size; rank++)
        atomic_fetch_sub(&board->seats[rank].slot->users, 1);
}

typedef struct watch {
    const nw_cell_t *cell;
    uint64_t step;
    const nw_slot_t *slot;
    const nw_route_t *route;
    const nw_comm_t *comm;
} watch_t;

static bool is_decided(void *context)
{
    const watch_t *watch = context;
    const uint64_t stamp = atomic_load_explicit(&watch->cell->stamp, memory_order_relaxed);
    return stamp >> NW_STAMP_SIZE_BITS >= watch->step || watch->slot->is_broken ||
           watch->route->state != NW_PEER_ALIVE || watch->comm->has_dead_member;
}

NW_OUT_OF_LINE const char *nw_board_await(const nw_board_t *board, int rank, size_t size)
{
    nw_relay_t *relay = board->circle->relay;
    const int member = nw_circle_member(board->circle, rank);
    const nw_peer_t *peer = relay->comm->peers[member];
    nw_slot_t *slot = board->seats[rank].slot;
    watch_t watch = {nw_board_cell(board, slot), board->step, slot, &peer->route, relay->comm};
    nw_progress_watch(relay->call_name, peer->number, is_decided, &watch);

    /* A post made before the poster failed or ended still counts. */
    const uint64_t stamp = atomic_load_explicit(&watch.cell->stamp, memory_order_acquire);
    if (stamp == nw_board_stamp(board, size))
        return watch.cell->payload;
    if (stamp == nw_board_stamp(board, NW_SENT_AS_MESSAGES))
        nw_relay_fail(relay,
                      NW_FAIL(NW_ERR_TRUNCATED,
                              "the ranks' collectives differ: rank %d has more bytes", member));
    else if (stamp >> NW_STAMP_SIZE_BITS == board->step)
        nw_relay_fail_on_sizes(relay, member, stamp - nw_board_stamp(board, 0), size);
    else
        nw_relay_fail(relay, NW_ERR_PEER_GONE);
    nw_board_break(board);
    return NULL;
}
