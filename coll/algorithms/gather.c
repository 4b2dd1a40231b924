/* Gather and scatter, and the allgather of small blocks. Large blocks go straight to their place.
 * Small ones travel along the tree, packed in the order of their ranks' positions. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

/* On a crowded node the senders run far ahead, and the root would copy their eager blocks twice. */
static bool waits_in_area(const nw_hierarchy_t *hierarchy, size_t size)
{
    enum {
        SMALLEST = 8 << 10
    };
    return hierarchy->is_crowded && size >= SMALLEST && size <= NW_SHORT_SEGMENT;
}

NW_SHORT_CALLS void nw_gather_linear(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int size = schedule->hierarchy->size;
    const nw_span_t own = nw_whole(&call->in.layout);
    schedule->stage.is_last = true;
    if (schedule->hierarchy->rank != call->root) {
        if (waits_in_area(schedule->hierarchy, own.size))
            nw_plan_share(schedule, call->root, own);
        else if (own.size > 0)
            nw_plan_send(schedule, call->root, own);
        return;
    }
    /* The copy comes first, for programs that pass one buffer twice. */
    if (!nw_is_in_place(call) && nw_block(&call->out, size, call->root).size > 0)
        nw_plan_copy(schedule, own, nw_block(&call->out, size, call->root));
    for (int rank = 0; rank < size; rank++) {
        const nw_span_t block = nw_block(&call->out, size, rank);
        if (rank != call->root && block.size > 0)
            nw_plan_receive(schedule, rank, block);
    }
}

NW_SHORT_CALLS void nw_scatter_linear(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int size = schedule->hierarchy->size;
    const nw_span_t own = nw_whole(&call->out.layout);
    schedule->stage.is_last = true;
    if (schedule->hierarchy->rank != call->root) {
        if (own.size > 0)
            nw_plan_receive(schedule, call->root, own);
        return;
    }
    for (int rank = 0; rank < size; rank++)
        if (rank != call->root && nw_block(&call->in, size, rank).size > 0)
            nw_plan_send(schedule, rank, nw_block(&call->in, size, rank));
    if (nw_is_in_place(call))
        return;
    if (own.layout->base == nw_block(&call->in, size, 0).layout->base) /* one buffer passed twice */
        nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
    const nw_span_t kept = nw_block(&call->in, size, call->root);
    if (kept.size > 0 || own.size > 0)
        nw_plan(schedule, NW_STEP_COPY, 0, kept, own);
}

typedef struct packed {
    nw_span_t all;
    size_t block;
    const size_t *bounds; /* if blocks vary */
} packed_t;

static packed_t pack_equal_blocks(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const size_t block = nw_call_size(schedule->call, hierarchy->rank, hierarchy->size);
    return (packed_t){nw_plan_scratch(schedule, (size_t)hierarchy->size * block), block, NULL};
}

/* The blocks of positions [first, end). */
static nw_span_t packed_range(const packed_t *packed, int first, int end)
{
    const size_t *bounds = packed->bounds;
    return bounds ? nw_part(packed->all, bounds[first], bounds[end] - bounds[first])
                  : nw_part(packed->all, (size_t)first * packed->block,
                            (size_t)(end - first) * packed->block);
}

static nw_span_t span_of_part(const packed_t *packed, const nw_level_t *level, int part)
{
    return packed_range(packed, level->starts[part], level->starts[part + 1]);
}

/* The blocks of the ranks that this one speaks for, unless it is the root. */
static nw_span_t own_span(const nw_schedule_t *schedule, const nw_tree_t *tree,
                          const packed_t *packed)
{
    const nw_level_t *level = &schedule->hierarchy->levels[tree->led - 1];
    return span_of_part(packed, level, level->own);
}

typedef void transfer_fn(nw_schedule_t *schedule, int peer, nw_span_t span);

static void with_each_part(nw_schedule_t *schedule, const nw_tree_t *tree, int level,
                           const packed_t *packed, transfer_fn *transfer)
{
    const nw_level_t *group = &schedule->hierarchy->levels[level];
    for (int part = 0; part < group->count; part++)
        if (part != group->own)
            transfer(schedule, nw_leader_of_part(schedule->hierarchy, level, part, tree->root),
                     span_of_part(packed, group, part));
}

static void send_span(nw_schedule_t *schedule, int peer, nw_span_t from)
{
    nw_plan_send(schedule, peer, from);
}

static void receive_span(nw_schedule_t *schedule, int peer, nw_span_t to)
{
    nw_plan_receive(schedule, peer, to);
}

static void gather_up(nw_schedule_t *schedule, const nw_tree_t *tree, const packed_t *packed,
                      nw_span_t own)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    for (int level = hierarchy->depth - 1; level >= tree->led; level--)
        with_each_part(schedule, tree, level, packed, receive_span);
    nw_plan_copy(schedule, own, packed_range(packed, hierarchy->position, hierarchy->position + 1));
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    if (tree->parent >= 0)
        nw_plan_send(schedule, tree->parent, own_span(schedule, tree, packed));
    schedule->stage.is_last = true;
}

static void unpack_blocks(nw_schedule_t *schedule, const packed_t *packed)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    for (int i = 0; i < hierarchy->size; i++)
        if (i != hierarchy->position)
            nw_plan_copy(schedule, packed_range(packed, i, i + 1),
                         nw_block(&schedule->call->out, hierarchy->size, hierarchy->ranks[i]));
}

/* This rank's block of `out`, once its input is there. */
static nw_span_t place_own_block(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_span_t block =
        nw_block(&call->out, schedule->hierarchy->size, schedule->hierarchy->rank);
    if (!nw_is_in_place(call))
        nw_plan_copy(schedule, nw_whole(&call->in.layout), block);
    return block;
}

void nw_gather_tree(nw_schedule_t *schedule)
{
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, schedule->call->root);
    const packed_t packed = pack_equal_blocks(schedule);
    const bool is_root = tree.parent < 0;
    gather_up(schedule, &tree, &packed,
              is_root ? place_own_block(schedule) : nw_whole(&schedule->call->in.layout));
    if (is_root)
        unpack_blocks(schedule, &packed);
}

void nw_allgather_tree(nw_schedule_t *schedule)
{
    const size_t *bounds = nw_plan_bounds(schedule, &schedule->call->out, 0, SIZE_MAX);
    if (!bounds)
        return;
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, NW_NO_ROOT);
    const packed_t packed = {nw_plan_scratch(schedule, bounds[schedule->hierarchy->size]), 0,
                             bounds};
    gather_up(schedule, &tree, &packed, place_own_block(schedule));
    if (tree.has_equals) {
        nw_plan_to_parts(schedule, &tree, 0, own_span(schedule, &tree, &packed));
        with_each_part(schedule, &tree, 0, &packed, receive_span);
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    }
    nw_plan_down(schedule, &tree, packed.all);
    unpack_blocks(schedule, &packed);
}

void nw_scatter_tree(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_tree_t tree = nw_tree_of(hierarchy, call->root);
    const packed_t packed = pack_equal_blocks(schedule);
    if (tree.parent < 0) {
        for (int i = 0; i < hierarchy->size; i++)
            nw_plan_copy(schedule, nw_block(&call->in, hierarchy->size, hierarchy->ranks[i]),
                         packed_range(&packed, i, i + 1));
    } else {
        nw_plan_receive(schedule, tree.parent, own_span(schedule, &tree, &packed));
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    }
    for (int level = tree.led; level < hierarchy->depth; level++)
        with_each_part(schedule, &tree, level, &packed, send_span);
    if (!nw_is_in_place(call))
        nw_plan_copy(schedule, packed_range(&packed, hierarchy->position, hierarchy->position + 1),
                     nw_whole(&call->out.layout));
    schedule->stage.is_last = true;
}
