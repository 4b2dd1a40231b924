#include "coll/group.h"

#include "base/error.h"
#include "coll/relayed.h"

#include <stdlib.h>

/* What each member tells all others. */
typedef struct card {
    int leader; /* the lowest rank that shares memory with it */
    int slot;
    nw_place_t place;
} card_t;

/* All the memory is taken before the members talk, so that a lack of it fails them all. */
typedef struct draft {
    nw_group_t *group;
    nw_group_place_t *locations;
    nw_seat_t *seats;
    card_t *cards;
    nw_tree_member_t *tree_members;
    int local_size;
    card_t own;
} draft_t;

static void free_group(nw_group_t *group)
{
    free(group->board.seats);
    free(group->locations);
    free(group->local.members);
    free(group->leaders.members);
    free(group);
}

void nw_group_release(nw_comm_t *comm)
{
    if (!comm->group)
        return;
    nw_board_leave(&comm->group->board);
    free_group(comm->group);
}

static bool is_local(const nw_comm_t *comm, int rank)
{
    return rank == comm->rank || comm->peers[rank]->route.neighbour.coll_area;
}

static void write_card(draft_t *draft, const nw_comm_t *comm)
{
    for (int rank = comm->size - 1; rank >= 0; rank--) {
        if (is_local(comm, rank)) {
            draft->own.leader = rank;
            draft->local_size++;
        }
    }
    draft->own.slot = draft->local_size > 1 ? nw_slot_take(draft->local_size) : -1;
    if (draft->local_size > NW_COHORT_MAX)
        draft->own.place = nw_topology_own_place();
}

static void allocate(draft_t *draft, nw_relay_t *relay)
{
    const size_t size = (size_t)relay->comm->size;
    const size_t local_size = (size_t)draft->local_size;
    draft->locations = nw_relay_allocate(relay, size * sizeof *draft->locations);
    draft->seats = nw_relay_allocate(relay, local_size * sizeof *draft->seats);
    draft->cards = nw_relay_allocate(relay, size * sizeof *draft->cards);
    draft->tree_members = nw_relay_allocate(relay, local_size * sizeof *draft->tree_members);
    nw_group_t *group = nw_relay_allocate(relay, sizeof *group);
    if (!group)
        return;
    *group = (nw_group_t){0};
    group->local.members = nw_relay_allocate(relay, local_size * sizeof(int));
    group->leaders.members = nw_relay_allocate(relay, (size - local_size + 1) * sizeof(int));
    draft->group = group;
}

/* Until the end, a leader's `rank` counts the other members that have been found on its node. */
static void find_nodes(nw_group_t *group, const card_t *cards)
{
    nw_group_place_t *locations = group->locations;
    group->most_on_a_node = 1;
    for (int rank = 0; rank < group->all.size; rank++) {
        nw_group_place_t *leader = &locations[cards[rank].leader];
        if (cards[rank].leader == rank) {
            *leader = (nw_group_place_t){group->leaders.size, 0};
            group->leaders.members[group->leaders.size++] = rank;
        } else {
            locations[rank] = (nw_group_place_t){leader->node, ++leader->rank};
            if (leader->rank == group->most_on_a_node)
                group->most_on_a_node++;
        }
    }
    for (int node = 0; node < group->leaders.size; node++)
        locations[group->leaders.members[node]].rank = 0;
    group->leaders.rank = locations[group->all.rank].node;
    group->local.rank = locations[group->all.rank].rank;
}

static void seat_members(draft_t *draft)
{
    nw_group_t *group = draft->group;
    nw_circle_t *local = &group->local;
    bool all_have_slots = true;
    for (int rank = 0; rank < group->all.size; rank++) {
        const card_t *card = &draft->cards[rank];
        if (card->leader != draft->own.leader)
            continue;
        all_have_slots &= card->slot >= 0;
        if (all_have_slots)
            draft->seats[local->size] = nw_seat_of(group->relay.comm->peers[rank], card->slot);
        draft->tree_members[local->size] = (nw_tree_member_t){card->place, local->size};
        local->members[local->size++] = rank;
    }
    nw_tree_build(&group->tree, draft->tree_members, local->size, local->rank);
    if (!all_have_slots)
        return;
    group->board = (nw_board_t){local, draft->seats, draft->seats[local->rank].slot, 0, 1};
    draft->seats = NULL;
    draft->own.slot = -1;
}

static void settle(draft_t *draft, const nw_circle_t *all)
{
    nw_group_t *group = draft->group;
    group->relay = *all->relay;
    group->all = *all;
    group->all.relay = group->local.relay = group->leaders.relay = &group->relay;
    group->locations = draft->locations;
    draft->locations = NULL;
    find_nodes(group, draft->cards);
    seat_members(draft);
    group->relay.comm->group = group;
    draft->group = NULL;
    if (group->relay.result != NW_OK)
        nw_board_break(&group->board);
}

static void discard(const draft_t *draft)
{
    nw_slot_put_back(draft->own.slot);
    if (draft->group)
        free_group(draft->group);
    free(draft->locations);
    free(draft->seats);
    free(draft->cards);
    free(draft->tree_members);
}

/* A member without the cards has no board on which to say that it has failed. The barrier keeps all
 * others from waiting for it there. */
static bool exchange_cards(const draft_t *draft, const nw_circle_t *all)
{
    nw_relay_t *relay = all->relay;
    if (draft->cards)
        draft->cards[all->rank] = draft->own;
    nw_relayed_spread(all, (char *)draft->cards,
                      (nw_slices_t){sizeof(card_t), (size_t)all->size * sizeof(card_t)});
    const bool has_cards = relay->result == NW_OK;
    nw_relayed_barrier(all);
    return has_cards;
}

nw_result_t nw_group_check(const nw_comm_t *comm)
{
    if (comm->rank >= comm->size || comm->peers[comm->rank]->number != nw_engine.rank)
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "a collective needs a communicator that holds this process at its own rank");
    return NW_OK;
}

nw_result_t nw_group_form(nw_comm_t *comm, const char *call_name)
{
    if (comm->context->is_revoked)
        return NW_FAIL(NW_ERR_PEER_GONE, "an earlier collective on this communicator has failed");
    if (nw_group_check(comm) != NW_OK)
        return NW_ERR_ARGUMENT;
    nw_relay_t relay = {.comm = comm, .call_name = call_name};
    const nw_circle_t all = {&relay, comm->rank, comm->size, NULL};
    draft_t draft = {0};
    write_card(&draft, comm);
    allocate(&draft, &relay);
    const bool has_cards = exchange_cards(&draft, &all);
    if (has_cards && draft.group) {
        settle(&draft, &all);
    } else {
        draft.own.slot = -1; /* lost, since members that have the cards will still leave it */
    }
    discard(&draft);
    return has_cards ? NW_OK : NW_FAIL(relay.result, "%s", relay.cause);
}
