/* Reductions in which each leader combines its parts' whole operands: the fewest messages. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/fold.h"
#include "coll/algorithms/tree.h"

static void fold_level(nw_schedule_t *schedule, const nw_tree_t *tree, int level, nw_span_t own,
                       nw_span_t sum)
{
    int leaders[NW_RADIX] = {0};
    const int count = schedule->hierarchy->levels[level].count;
    for (int part = 0; part < count; part++)
        leaders[part] = nw_leader_of_part(schedule->hierarchy, level, part, tree->root);
    nw_plan_fold(schedule, leaders, count, own, sum);
}

/* Leaves the whole result with the root, or with each of the equals. */
static void reduce_up(nw_schedule_t *schedule, const nw_tree_t *tree, nw_span_t own,
                      nw_span_t result)
{
    for (int level = schedule->hierarchy->depth - 1; level >= tree->led; level--) {
        const nw_span_t sum = level == 0 ? result : nw_plan_scratch(schedule, own.size);
        fold_level(schedule, tree, level, own, sum);
        own = sum;
    }
    if (tree->parent >= 0) {
        nw_plan_share(schedule, tree->parent, own);
        return;
    }
    if (tree->has_equals) {
        const bool is_being_sent = nw_is_same_place(own, result);
        const nw_span_t sum = is_being_sent ? nw_plan_scratch(schedule, own.size) : result;
        nw_plan_to_parts(schedule, tree, 0, own);
        fold_level(schedule, tree, 0, own, sum);
        if (is_being_sent)
            nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
        own = sum;
    }
    nw_plan_copy(schedule, own, result);
}

static void reduce_segment(nw_schedule_t *schedule, int root, size_t segment)
{
    const nw_collective_t *call = schedule->call;
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, root);
    const nw_span_t operand = nw_operand_of(call);
    const size_t most = operand.size <= segment ? operand.size : nw_whole_elements(call, segment);
    const size_t offset = nw_plan_segment(schedule, most, operand.size);
    const nw_span_t own = nw_plan_dense_input(schedule, nw_part(operand, offset, most));
    if (root != NW_NO_ROOT && tree.parent >= 0) {
        reduce_up(schedule, &tree, own, (nw_span_t){0});
        return;
    }
    const nw_span_t out = nw_part(nw_whole(&call->out.layout), offset, most);
    const nw_span_t result = nw_plan_dense_output(schedule, out);
    reduce_up(schedule, &tree, own, result);
    if (root == NW_NO_ROOT)
        nw_plan_down(schedule, &tree, result);
    nw_plan_copy(schedule, result, out);
}

NW_SHORT_CALLS void nw_reduce_tree(nw_schedule_t *schedule)
{
    reduce_segment(schedule, schedule->call->root, NW_SHORT_SEGMENT);
}

NW_SHORT_CALLS void nw_allreduce_tree(nw_schedule_t *schedule)
{
    reduce_segment(schedule, NW_NO_ROOT, NW_LONG_SEGMENT);
}

/* A reduce of all blocks to rank 0, which then sends each its own. */
void nw_reduce_scatter_tree(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int size = schedule->hierarchy->size;
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, 0);
    const nw_span_t own = nw_plan_scratch(schedule, nw_total_size(&call->in, size));
    const nw_span_t sum = nw_plan_scratch(schedule, own.size);
    const nw_span_t out = nw_whole(&call->out.layout);
    schedule->stage.is_last = true;
    if (own.size == 0)
        return;
    const int pieces = call->in.blocks ? size : 1;
    for (size_t offset = 0, rank = 0; rank < (size_t)pieces; rank++) {
        const nw_span_t block = nw_block(&call->in, pieces, (int)rank);
        nw_plan_copy(schedule, block, nw_part(own, offset, block.size));
        offset += block.size;
    }
    reduce_up(schedule, &tree, own, sum);
    if (tree.parent >= 0) {
        if (out.size > 0)
            nw_plan_receive(schedule, 0, out);
        return;
    }
    nw_plan_copy(schedule, nw_part(sum, 0, out.size), out);
    for (size_t offset = out.size, rank = 1; rank < (size_t)size; rank++) {
        const nw_span_t block = nw_part(sum, offset, nw_block(&call->in, size, (int)rank).size);
        if (block.size > 0)
            nw_plan_send(schedule, (int)rank, block);
        offset += block.size;
    }
}

static void hear_from_parts(nw_schedule_t *schedule, int level, nw_span_t nothing)
{
    const nw_level_t *group = &schedule->hierarchy->levels[level];
    for (int part = 0; part < group->count; part++)
        if (part != group->own)
            nw_plan_receive(
                schedule, nw_leader_of_part(schedule->hierarchy, level, part, NW_NO_ROOT), nothing);
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
}

void nw_barrier_tree(nw_schedule_t *schedule)
{
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, NW_NO_ROOT);
    const nw_span_t nothing = nw_plan_scratch(schedule, 0);
    for (int level = schedule->hierarchy->depth - 1; level >= tree.led; level--)
        hear_from_parts(schedule, level, nothing);
    if (tree.parent >= 0)
        nw_plan_send(schedule, tree.parent, nothing);
    if (tree.has_equals) {
        nw_plan_to_parts(schedule, &tree, 0, nothing);
        hear_from_parts(schedule, 0, nothing);
    }
    nw_plan_down(schedule, &tree, nothing);
    schedule->stage.is_last = true;
}
