#include "coll/algorithms/tree.h"

nw_tree_t nw_tree_of(const nw_hierarchy_t *hierarchy, int root)
{
    const int led = nw_led_level(hierarchy, root);
    if (root == NW_NO_ROOT && hierarchy->depth > 0 && led <= 1 &&
        hierarchy->levels[0].count <= NW_MOST_EQUALS)
        return (nw_tree_t){.root = root, .led = 1, .parent = -1, .has_equals = true};
    return (nw_tree_t){
        .root = root, .led = led, .parent = led > 0 ? nw_leader_at(hierarchy, led - 1, root) : -1};
}

void nw_plan_to_parts(nw_schedule_t *schedule, const nw_tree_t *tree, int level, nw_span_t from)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    for (int part = 0; part < hierarchy->levels[level].count; part++)
        if (part != hierarchy->levels[level].own)
            nw_plan_multicast(schedule, nw_leader_of_part(hierarchy, level, part, tree->root),
                              from);
}

void nw_plan_to_children(nw_schedule_t *schedule, const nw_tree_t *tree, nw_span_t from)
{
    for (int level = tree->led; level < schedule->hierarchy->depth; level++)
        nw_plan_to_parts(schedule, tree, level, from);
}

void nw_plan_down(nw_schedule_t *schedule, const nw_tree_t *tree, nw_span_t bytes)
{
    if (tree->parent >= 0) {
        nw_plan_receive(schedule, tree->parent, bytes);
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    }
    nw_plan_to_children(schedule, tree, bytes);
}
