#include "coll/node.h"

#include "coll/on_board.h"
#include "coll/relayed.h"

/* Messages take more steps the more members there are, and a board the more bytes. */
enum {
    REDUCED_ON_BOARD_PER_MEMBER = 2 << 10,
    LARGEST_GATHERED_BLOCK = NW_CELL_SIZE,
    LARGEST_SWAPPED_BLOCK = 1 << 10,
    MOST_MEMBERS_SWAPPING_ON_BOARD = 512,
};

/* A member that has failed cannot, and tells those that would wait for it on the board. */
NW_INLINE bool can_post(const nw_group_t *group)
{
    if (NW_LIKELY(group->relay.result == NW_OK))
        return true;
    nw_board_break(&group->board);
    return false;
}

static void copy_alone(const nw_group_t *group, const nw_call_t *call)
{
    if (call->in != call->out && group->relay.result == NW_OK)
        nw_copy(call->out, call->in, call->size);
}

void nw_node_barrier(nw_group_t *group)
{
    if (!group->board.seats)
        nw_relayed_barrier(&group->local);
    else if (can_post(group))
        nw_on_board_barrier(&group->board, &group->tree);
}

/* Says whether the call goes by messages, and if so tells the board. */
static bool passes_board_by(nw_group_t *group, bool is_too_large)
{
    if (group->board.seats && is_too_large && can_post(group))
        nw_on_board_pass(&group->board);
    return !group->board.seats || is_too_large;
}

void nw_node_reduce(nw_group_t *group, const nw_call_t *call)
{
    const bool is_large = call->size > (size_t)group->local.size * REDUCED_ON_BOARD_PER_MEMBER;
    if (call->root == NW_ALL_RANKS)
        passes_board_by(group, is_large);
    if (group->local.size == 1)
        copy_alone(group, call);
    else if (is_large)
        nw_relayed_reduce_slices(&group->local, call);
    else if (!group->board.seats)
        nw_relayed_reduce_tree(&group->local, &group->tree, call);
    else if (can_post(group))
        nw_on_board_reduce(&group->board, &group->tree, call);
}

void nw_node_allgather(nw_group_t *group, const nw_call_t *call)
{
    if (passes_board_by(group, call->size > LARGEST_GATHERED_BLOCK))
        nw_relayed_allgather(&group->local, call);
    else if (can_post(group))
        nw_on_board_allgather(&group->board, call);
}

void nw_node_alltoall(nw_group_t *group, const nw_call_t *call)
{
    if (group->local.size == 1)
        copy_alone(group, call);
    else if (passes_board_by(group, call->size > LARGEST_SWAPPED_BLOCK ||
                                        group->local.size > MOST_MEMBERS_SWAPPING_ON_BOARD))
        nw_relayed_alltoall(&group->local, call);
    else if (can_post(group))
        nw_on_board_alltoall(&group->board, call);
}
