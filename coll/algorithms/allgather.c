/* An allgather as one broadcast for each block. A block enters each group once, through a rank
 * that depends on the block, so that all share the work of passing them on. */
#include "coll/algorithms/algorithms.h"

enum {
    /* Of all blocks together. What one rank passes on then fits in its shared area. */
    LARGEST_ROUND = 4 << 20,
    SMALLEST_SEGMENT = 8 << 10,
};

/* These take and give positions. `holder` has the block for the whole group. */
static int holder_in_part(const nw_level_t *level, int part, int block, int holder)
{
    const int first = level->starts[part];
    const int end = level->starts[part + 1];
    return holder >= first && holder < end ? holder : first + block % (end - first);
}

static int holder_at(const nw_hierarchy_t *hierarchy, int level, int block)
{
    int holder = block;
    for (int i = 0; i < level; i++)
        holder = holder_in_part(&hierarchy->levels[i], hierarchy->levels[i].own, block, holder);
    return holder;
}

static void pass_on(nw_schedule_t *schedule, const nw_level_t *level, int block, nw_span_t piece)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    for (int i = 1; i < level->count; i++) {
        const int part = (level->own + i) % level->count;
        const int to = holder_in_part(level, part, block, hierarchy->position);
        nw_plan_multicast(schedule, hierarchy->ranks[to], piece);
    }
}

/* This round's bytes of every block. */
typedef struct window {
    size_t offset;
    size_t size;
} window_t;

static nw_span_t piece_of(const nw_schedule_t *schedule, int block, window_t window)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    return nw_part(nw_block(&schedule->call->out, hierarchy->size, hierarchy->ranks[block]),
                   window.offset, window.size);
}

/* Some programs send from the place of another rank's block, and hosts let them. */
static bool is_clear_of_result(const nw_schedule_t *schedule, nw_span_t data)
{
    const nw_coll_buffer_t *out = &schedule->call->out;
    const uintptr_t start = (uintptr_t)nw_address_of(data);
    for (int i = 0; i < (out->blocks ? schedule->hierarchy->size : 1); i++) {
        const nw_span_t place = nw_whole(out->blocks ? &out->blocks[i] : &out->layout);
        if (nw_has_gaps(place))
            return false;
        const uintptr_t first = (uintptr_t)nw_address_of(place);
        if (start < first + place.size && first < start + data.size)
            return false;
    }
    return true;
}

/* Receivers may still have the lines of the program's own buffer, but never those of a new copy. */
static nw_span_t piece_to_send(const nw_schedule_t *schedule, int block, window_t window)
{
    const nw_collective_t *call = schedule->call;
    const nw_span_t piece = piece_of(schedule, block, window);
    const nw_span_t original = nw_whole(&call->in.layout);
    if (block != schedule->hierarchy->position || nw_is_in_place(call) || nw_has_gaps(original))
        return piece;
    const nw_span_t same = nw_part(original, window.offset, window.size);
    return same.size == piece.size && is_clear_of_result(schedule, same) ? same : piece;
}

static void send_at_level(nw_schedule_t *schedule, int level, window_t window)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    for (int block = 0; block < hierarchy->size; block++) {
        if (holder_at(hierarchy, level, block) != hierarchy->position)
            continue;
        const nw_span_t piece = piece_to_send(schedule, block, window);
        if (piece.size > 0)
            pass_on(schedule, &hierarchy->levels[level], block, piece);
    }
}

static void receive_at_level(nw_schedule_t *schedule, int level, window_t window)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_level_t *group = &hierarchy->levels[level];
    for (int block = 0; block < hierarchy->size; block++) {
        const int holder = holder_at(hierarchy, level, block);
        if (holder == hierarchy->position ||
            holder_in_part(group, group->own, block, holder) != hierarchy->position)
            continue;
        const nw_span_t piece = piece_of(schedule, block, window);
        if (piece.size > 0)
            nw_plan_receive(schedule, hierarchy->ranks[holder], piece);
    }
}

NW_SHORT_CALLS void nw_allgather_pipeline(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_block_survey_t blocks = nw_plan_survey(schedule, &call->out);
    const size_t share = nw_round_up(LARGEST_ROUND / blocks.unfinished, SMALLEST_SEGMENT);
    const size_t most = hierarchy->size > 2 ? nw_min_size(share, NW_LONG_SEGMENT) : blocks.largest;
    const window_t window = {nw_plan_segment(schedule, most, blocks.largest), most};
    if (window.offset == 0 && !nw_is_in_place(call))
        nw_plan_copy(schedule, nw_whole(&call->in.layout),
                     nw_block(&call->out, hierarchy->size, hierarchy->rank));
    for (int level = 0; level < hierarchy->depth; level++) {
        send_at_level(schedule, level, window);
        receive_at_level(schedule, level, window);
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    }
}
