#include "coll/span.h"

#include "coll/node.h"
#include "coll/relayed.h"

#include <stdlib.h>

enum {
    /* Below this, a network's latency costs more than sending the whole array in every round. */
    SMALLEST_SLICE = 16 << 10,
    /* Going through the leaders takes a second buffer and one more copy. */
    LARGEST_GATHER_THROUGH_LEADERS = 1 << 20,
};

/* The local rank that speaks for this node. */
static int speaker(const nw_group_t *group, int root)
{
    const bool is_here = root != NW_ALL_RANKS && group->locations[root].node == group->leaders.rank;
    return is_here ? group->locations[root].rank : 0;
}

static bool speaks(const nw_group_t *group, int root)
{
    return group->local.rank == speaker(group, root);
}

/* Puts a root in its leader's place among the leaders, or takes it out again. */
static void swap_leader(nw_group_t *group, int node, int *member)
{
    const int leader = group->leaders.members[node];
    group->leaders.members[node] = *member;
    *member = leader;
}

static void hand_out(const nw_group_t *group, char *data, size_t size)
{
    nw_relayed_bcast_bytes(&group->local, speaker(group, NW_ALL_RANKS), data, size);
}

void nw_span_barrier(nw_group_t *group)
{
    char token = 0;
    nw_node_barrier(group);
    if (speaks(group, NW_ALL_RANKS))
        nw_relayed_barrier(&group->leaders);
    hand_out(group, &token, sizeof token);
}

void nw_span_bcast(nw_group_t *group, int root, nw_bcast_t *bcast)
{
    const int node = group->locations[root].node;
    if (speaks(group, root)) {
        swap_leader(group, node, &root);
        nw_relayed_bcast(&group->leaders, node, bcast);
        swap_leader(group, node, &root);
    }
    nw_relayed_bcast(&group->local, speaker(group, root), bcast);
}

static void reduce_among_speakers(nw_group_t *group, nw_call_t call)
{
    int root = call.root;
    if (root != NW_ALL_RANKS) {
        call.root = group->locations[root].node;
        swap_leader(group, call.root, &root);
    }
    const bool is_large = call.size >= (size_t)group->leaders.size * SMALLEST_SLICE;
    (is_large ? nw_relayed_reduce_slices : nw_relayed_reduce_pairs)(&group->leaders, &call);
    if (root != NW_ALL_RANKS)
        swap_leader(group, call.root, &root);
}

void nw_span_reduce(nw_group_t *group, const nw_call_t *call)
{
    const bool is_speaker = speaks(group, call->root);
    char *spare = is_speaker && !call->out ? nw_relay_allocate(&group->relay, call->size) : NULL;
    char *subtotal = is_speaker && call->out ? call->out : spare;
    nw_node_reduce(group, &(nw_call_t){call->in, subtotal, call->size, speaker(group, call->root),
                                       call->combine});
    if (is_speaker)
        reduce_among_speakers(
            group, (nw_call_t){subtotal, call->out, call->size, call->root, call->combine});
    if (call->root == NW_ALL_RANKS)
        hand_out(group, call->out, call->size);
    free(spare);
}

/* Each node fills a shelf of equal size with its members' blocks, and the shelves are gathered. */
void nw_span_allgather(nw_group_t *group, const nw_call_t *call)
{
    const size_t size = call->size;
    const size_t shelf = (size_t)group->most_on_a_node * size;
    if (shelf > LARGEST_GATHER_THROUGH_LEADERS / (size_t)group->leaders.size) {
        nw_relayed_allgather(&group->all, call);
        return;
    }
    const size_t total = (size_t)group->leaders.size * shelf;
    char *shelves = nw_relay_allocate(&group->relay, total);
    char *own = shelves ? shelves + (size_t)group->leaders.rank * shelf : NULL;
    if (own)
        memset(own, 0, shelf);
    nw_node_allgather(group, &(nw_call_t){.in = call->in, .out = own, .size = size});
    if (speaks(group, NW_ALL_RANKS))
        nw_relayed_spread(&group->leaders, shelves, (nw_slices_t){shelf, total});
    hand_out(group, shelves, total);
    for (int rank = 0; shelves && group->relay.result == NW_OK && rank < group->all.size; rank++) {
        const nw_group_place_t location = group->locations[rank];
        nw_copy(call->out + (size_t)rank * size,
                shelves + (size_t)location.node * shelf + (size_t)location.rank * size, size);
    }
    free(shelves);
}
