#include "coll/on_board.h"

enum {
    /* Up the tree and down again. */
    MOST_STEPS_IN_A_PASS = 2
};

NW_INLINE bool is_flat(const nw_board_t *board, const nw_tree_t *tree)
{
    return tree->top_size == board->circle->size;
}

NW_INLINE void nudge_each(const nw_board_t *board, const int *ranks, int count)
{
    for (int i = 0; i < count; i++)
        nw_board_nudge(board, ranks[i]);
}

NW_INLINE void nudge_all(const nw_board_t *board)
{
    for (int rank = 0; rank < board->circle->size; rank++)
        nw_board_nudge(board, rank);
}

NW_INLINE bool read_into(const nw_board_t *board, int rank, char *out, size_t size)
{
    const char *post = nw_board_read(board, rank, size);
    if (post)
        nw_copy(out, post, size);
    return post;
}

/* Combines the posts of two or more ranks in their order, taking `own` for this rank's. */
NW_INLINE bool fold(const nw_board_t *board, const int *ranks, int count, const char *own,
                    char *out, size_t size, nw_combine_fn *combine)
{
    alignas(NW_CACHE_LINE) char partial[NW_CELL_SIZE];
    const char *sum = NULL;
    for (int i = 0; i < count; i++) {
        const char *operand =
            ranks[i] == board->circle->rank ? own : nw_board_read(board, ranks[i], size);
        if (!operand)
            return false;
        if (i > 0)
            combine(i == count - 1 ? out : partial, sum, operand, size);
        sum = i > 0 ? partial : operand;
    }
    return true;
}

/* A step in which the members of the top, which have the data, hand it down the tree. */
static bool pass_down(nw_board_t *board, const nw_tree_t *tree, char *data, size_t size)
{
    board->step++;
    if (tree->parent >= 0 && !read_into(board, tree->parent, data, size))
        return false;
    if (tree->family_size > 1) {
        nw_board_post(board, data, size);
        nudge_each(board, tree->family, tree->family_size);
    }
    return true;
}

/* A step that leaves the result with the root, or with every member of the top. */
NW_INLINE bool pass_up(nw_board_t *board, const nw_tree_t *tree, const char *in, char *out,
                       size_t size, const nw_call_t *call)
{
    alignas(NW_CACHE_LINE) char subtotal[NW_CELL_SIZE];
    const bool is_for_all = call->root == NW_ALL_RANKS;
    board->step++;
    if (tree->family_size > 1) {
        if (!fold(board, tree->family, tree->family_size, in, subtotal, size, call->combine))
            return false;
        in = subtotal;
    }
    nw_board_post(board, in, size);
    if (tree->parent >= 0)
        nw_board_nudge(board, tree->parent);
    else if (is_for_all)
        nudge_each(board, tree->top, tree->top_size);
    else
        nw_board_nudge(board, call->root);
    if (is_for_all ? tree->parent >= 0 : call->root != board->circle->rank)
        return true;
    return fold(board, tree->top, tree->top_size, in, out, size, call->combine);
}

/* Before a pass in which some members do not hear from all. Leaves room for any pass after it. */
static bool keep_in_step(nw_board_t *board, const nw_tree_t *tree)
{
    const uint64_t steps = is_flat(board, tree) ? 1 : MOST_STEPS_IN_A_PASS;
    if (board->step + steps + MOST_STEPS_IN_A_PASS >= board->heard_from_all + NW_CELLS)
        nw_on_board_barrier(board, tree);
    return board->circle->relay->result == NW_OK;
}

NW_INLINE bool allreduce_cell(nw_board_t *board, const nw_tree_t *tree, const char *in, char *out,
                              size_t size, const nw_call_t *call)
{
    board->heard_from_all = board->step + 1;
    return pass_up(board, tree, in, out, size, call) &&
           (is_flat(board, tree) || pass_down(board, tree, out, size));
}

NW_OUT_OF_LINE static void meet_through_tree(nw_board_t *board, const nw_tree_t *tree)
{
    char token = 0;
    const nw_call_t call = {.root = NW_ALL_RANKS, .combine = nw_combiner(NW_UINT8, NW_BITWISE_OR)};
    allreduce_cell(board, tree, &token, &token, sizeof token, &call);
}

void nw_on_board_barrier(nw_board_t *board, const nw_tree_t *tree)
{
    if (!is_flat(board, tree)) {
        meet_through_tree(board, tree);
        return;
    }
    board->heard_from_all = ++board->step;
    nw_board_publish(board, 0);
    nudge_all(board);
    for (int rank = 0; rank < board->circle->size; rank++)
        if (rank != board->circle->rank && !nw_board_read(board, rank, 0))
            return;
}

void nw_on_board_reduce(nw_board_t *board, const nw_tree_t *tree, const nw_call_t *call)
{
    bool is_well = true;
    for (size_t done = 0; is_well && done < call->size; done += NW_CELL_SIZE) {
        const size_t size = nw_min_size(call->size - done, NW_CELL_SIZE);
        char *out = call->out ? call->out + done : NULL;
        if (call->root == NW_ALL_RANKS)
            is_well = allreduce_cell(board, tree, call->in + done, out, size, call);
        else
            is_well =
                keep_in_step(board, tree) && pass_up(board, tree, call->in + done, out, size, call);
    }
}

void nw_on_board_pass(nw_board_t *board)
{
    board->heard_from_all = board->step + 1;
    for (int i = 0; i < MOST_STEPS_IN_A_PASS; i++) {
        board->step++;
        nw_board_publish(board, NW_SENT_AS_MESSAGES);
    }
    nudge_all(board);
}

/* Ends a step in which all have posted `posted` bytes: the `piece` of each post goes to the
 * poster's block. Members start with different posters, so as not to queue for one cache. */
static bool read_all(nw_board_t *board, size_t posted, nw_piece_t piece, char *blocks,
                     size_t block_size)
{
    nudge_all(board);
    board->heard_from_all = board->step;
    for (int distance = 1; distance < board->circle->size; distance++) {
        const int rank = nw_circle_rank_at(board->circle, distance);
        const char *post = nw_board_read(board, rank, posted);
        if (!post)
            return false;
        nw_copy(blocks + (size_t)rank * block_size, post + piece.offset, piece.size);
    }
    return true;
}

void nw_on_board_allgather(nw_board_t *board, const nw_call_t *call)
{
    char *own = call->out + (size_t)board->circle->rank * call->size;
    for (size_t done = 0; done < call->size; done += NW_CELL_SIZE) {
        const size_t size = nw_min_size(call->size - done, NW_CELL_SIZE);
        board->step++;
        nw_board_post(board, call->in + done, size);
        if (call->in != own)
            nw_copy(own + done, call->in + done, size);
        if (!read_all(board, size, (nw_piece_t){0, size}, call->out + done, call->size))
            return;
    }
}

void nw_on_board_alltoall(nw_board_t *board, const nw_call_t *call)
{
    const size_t ranks = (size_t)board->circle->size;
    const size_t own = (size_t)board->circle->rank;
    const size_t most = NW_CELL_SIZE / ranks;
    for (size_t done = 0; done < call->size; done += most) {
        const size_t size = nw_min_size(call->size - done, most);
        board->step++;
        char *payload = nw_board_cell(board, board->own)->payload;
        for (size_t to = ranks; to-- > 0;)
            if (to != own)
                nw_copy(payload + to * size, call->in + to * call->size + done, size);
        nw_board_publish(board, ranks * size);
        if (call->in != call->out)
            nw_copy(call->out + own * call->size + done, call->in + own * call->size + done, size);
        if (!read_all(board, ranks * size, (nw_piece_t){own * size, size}, call->out + done,
                      call->size))
            return;
    }
}
