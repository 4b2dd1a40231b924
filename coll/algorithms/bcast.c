/* A broadcast takes the same way at any size, so that only the root need know the size. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

void nw_bcast_pair(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    if (call->root != schedule->hierarchy->rank)
        nw_plan_receive(schedule, call->root, nw_whole(&call->out.layout));
    else if (schedule->hierarchy->size == 2)
        nw_plan_send(schedule, 1 - call->root, nw_whole(&call->out.layout));
    schedule->stage.is_last = true;
}

/* Segments go down the tree until a short one ends them. A round passes on what the last received.
 */
NW_SHORT_CALLS void nw_bcast_pipeline(nw_schedule_t *schedule)
{
    const nw_span_t data = nw_whole(&schedule->call->out.layout);
    const nw_tree_t tree = nw_tree_of(schedule->hierarchy, schedule->call->root);
    nw_stage_t *stage = &schedule->stage;
    if (tree.parent < 0) {
        const nw_span_t segment = nw_part(data, stage->offset, NW_SHORT_SEGMENT);
        nw_plan_to_children(schedule, &tree, segment);
        stage->offset += segment.size;
        stage->is_last = segment.size < NW_SHORT_SEGMENT;
        return;
    }

    /* A rank that may lack room for a segment still owes its children all of it. */
    const bool is_leaf = tree.led == schedule->hierarchy->depth;
    const nw_span_t spare = nw_plan_scratch(schedule, is_leaf ? 0 : NW_SHORT_SEGMENT);
    nw_span_t room = nw_part(data, stage->offset, NW_SHORT_SEGMENT);
    if (stage->rounds > 0) {
        const nw_span_t segment =
            nw_part(room.size < spare.size ? spare : room, 0, stage->received);
        nw_plan_to_children(schedule, &tree, segment);
        nw_plan_copy(schedule, segment, room);
        stage->offset += stage->received;
        stage->is_last = stage->received < NW_SHORT_SEGMENT;
        if (stage->is_last)
            return;
        if (room.size < spare.size)
            nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
        room = nw_part(data, stage->offset, NW_SHORT_SEGMENT);
    }
    nw_plan_receive(schedule, tree.parent, room.size < spare.size ? spare : room);
}
