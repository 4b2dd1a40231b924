/* The shared memory of a group on one node: a slot for each member, in that member's collectives'
 * area.
 *
 * Only a slot's owner writes its cells, and any member may read them. All members count the group's
 * steps alike, and in a step a member may post once, to the cell of that step. It stores the stamp
 * last, with release order, and readers acquire it: that orders the payload.
 *
 * Nobody acknowledges a post. A member that has heard from all others in step s, even at second
 * hand, knows that they are done with the steps before s, and so may post in any step before
 * s + NW_CELLS. Calls in which some do not hear from all put in a barrier when they get that far.
 *
 * A wait ends with an error if any member has died, or if the poster has ended or has marked its
 * slot as broken, which it does when it fails. A slot is used again only after every member has
 * left the board. */
#ifndef NW_COLL_BOARD_H
#define NW_COLL_BOARD_H

#include "base/copy.h"
#include "coll/relay.h"

#include <assert.h>
#include <stdalign.h>

enum {
    NW_CELLS = 8,
    NW_CELL_SIZE = 4 << 10,
    NW_STAMP_SIZE_BITS = 13,
    /* In place of a size: the call is too large for the board. */
    NW_SENT_AS_MESSAGES = NW_CELL_SIZE + 1,
    /* The payload that shares the stamp's cache line. */
    NW_CELL_HEAD = NW_CACHE_LINE - sizeof(uint64_t),
};

/* These two are part of the segment's layout: any change needs a new NW_SM_LAYOUT_ID. */
typedef struct nw_cell {
    alignas(NW_CACHE_LINE) _Atomic(uint64_t) stamp; /* the step, and below it the size */
    char payload[NW_CELL_SIZE];
} nw_cell_t;

typedef struct nw_slot {
    _Atomic(int) users; /* the members that have not left; each takes itself off */
    atomic_bool is_broken;
    nw_cell_t cells[NW_CELLS];
} nw_slot_t;

enum {
    NW_SLOTS = NW_SM_COLL_AREA_SIZE / sizeof(nw_slot_t)
};

static_assert(NW_SENT_AS_MESSAGES < 1 << NW_STAMP_SIZE_BITS, "a stamp has room for any size");

typedef struct nw_seat {
    nw_slot_t *slot;
    nw_sm_neighbour_t neighbour;
} nw_seat_t;

typedef struct nw_board {
    const nw_circle_t *circle;
    nw_seat_t *seats; /* by rank in the circle; NULL if the group has no board */
    nw_slot_t *own;
    uint64_t step;
    uint64_t heard_from_all; /* the last step in which this member did */
} nw_board_t;

/* A cleared slot of this process's, for that many members; -1 if none is free. */
int nw_slot_take(int users);
/* Only for a slot that no member will look at. */
void nw_slot_put_back(int slot);

nw_seat_t nw_seat_of(const nw_peer_t *peer, int slot);

/* Tells the members that this one will post no more. */
NW_COLD void nw_board_break(const nw_board_t *board);
void nw_board_leave(const nw_board_t *board);

NW_INLINE nw_cell_t *nw_board_cell(const nw_board_t *board, nw_slot_t *slot)
{
    return &slot->cells[board->step % NW_CELLS];
}

NW_INLINE uint64_t nw_board_stamp(const nw_board_t *board, size_t size)
{
    return board->step << NW_STAMP_SIZE_BITS | size;
}

/* For a payload that is in the cell already. Readers must then be nudged. */
NW_INLINE void nw_board_publish(const nw_board_t *board, size_t size)
{
    atomic_store_explicit(&nw_board_cell(board, board->own)->stamp, nw_board_stamp(board, size),
                          memory_order_release);
    /* Takes the next cell back from its last readers while this member waits anyway. */
    __builtin_prefetch(&board->own->cells[(board->step + 1) % NW_CELLS], 1);
}

/* The line that the readers are polling is written last, so that it changes hands only once. */
NW_INLINE void nw_board_post(const nw_board_t *board, const char *data, size_t size)
{
    char *payload = nw_board_cell(board, board->own)->payload;
    if (size > NW_CELL_HEAD)
        nw_copy(payload + NW_CELL_HEAD, data + NW_CELL_HEAD, size - NW_CELL_HEAD);
    nw_copy_short(payload, data, nw_min_size(size, NW_CELL_HEAD));
    nw_board_publish(board, size);
}

NW_INLINE void nw_board_nudge(const nw_board_t *board, int rank)
{
    if (rank != board->circle->rank)
        nw_neighbour_wake(&board->seats[rank].neighbour);
}

/* The rest of nw_board_read. */
const char *nw_board_await(const nw_board_t *board, int rank, size_t size);

/* A member's post in this step, or NULL after failing the relay. The first polls do nothing else,
 * because driving the transports would add to the latency. */
NW_INLINE const char *nw_board_read(const nw_board_t *board, int rank, size_t size)
{
    enum {
        BARE_POLLS = 64
    };
    const nw_cell_t *cell = nw_board_cell(board, board->seats[rank].slot);
    const uint64_t stamp = nw_board_stamp(board, size);
    for (int polls = nw_backoff_is_crowded() ? 1 : BARE_POLLS; polls > 0; polls--) {
        if (atomic_load_explicit(&cell->stamp, memory_order_acquire) == stamp)
            return cell->payload;
        nw_cpu_pause();
    }
    return nw_board_await(board, rank, size);
}

#endif
